#include "deputy/conformance/diff/backend_process.h"

#include "deputy/conformance/diff/cut.h"
#include "deputy/conformance/diff/messages.h"
#include "deputy/data/signature.h"
#include "deputy/runtime/supervise/verifier.h"

namespace deputy::conformance {
namespace {

constexpr size_t kMostKeptRuns = 8;  // of a partition, in one invoke
constexpr int64_t kSpareRuns = 100'000;

struct SentRun {
  int32_t graph = 0;
  std::string backend;
  std::vector<int32_t> nodes;
  SentValues operands, results;
  DEPUTY_FIELDS(graph, backend, nodes, operands, results)
};

struct SentWhole {
  std::string description, failure;
  std::vector<std::string> idle;
  std::vector<SentRun> runs;
  std::vector<SentValues> outputs;
  int32_t has_dropped_runs = 0;
  DEPUTY_FIELDS(description, failure, idle, runs, outputs, has_dropped_runs)
};

struct AttemptRequest {
  int32_t graph = 0;
  std::string backend;
  std::vector<int32_t> nodes;
  int32_t has_all_outputs = 0;
  std::vector<SentValues> operands;
  DEPUTY_FIELDS(graph, backend, nodes, has_all_outputs, operands)
};

struct AttemptReply {
  std::vector<int32_t> taken;
  std::vector<std::string> backends;
  std::vector<SentValues> results;
  std::string failure;
  DEPUTY_FIELDS(taken, backends, results, failure)
};

// It keeps the first few runs of each partition and the last, and finds fault with none.
class RunKeeper final : public Verifier {
 public:
  Result<Verification> check(Trial& trial, const ObservedRun& run) override {
    if (--runs_left == 0) interpreter->cancel();
    const int graph = trial.overlay().index();
    const std::vector<int32_t>& nodes = run.step.partition.nodes;
    std::vector<SentRun>& kept = runs[{graph, nodes[0]}];
    if (kept.size() == kMostKeptRuns) {
      kept.pop_back();
      has_dropped_runs = true;
    }
    kept.push_back({graph, run.step.name, nodes, to_send(run.operands), to_send(run.results)});
    return Verification();
  }

  std::map<std::pair<int, int>, std::vector<SentRun>> runs;
  bool has_dropped_runs = false;
  Interpreter* interpreter = nullptr;
  int64_t runs_left = 0;  // a wrong counter can keep a loop going for ever, in calls that each return at once
};

}  // namespace

BackendProcess::BackendProcess(const CheckSettings& settings, Task task)
    : settings_(settings),
      task_(std::move(task)),
      child_(settings.timeout_seconds, [this](const Message& request) { return serve(request); }) {}

// An empty request is for the whole model.
Result<Message> BackendProcess::serve(const Message& request) {
  if (!tested_) tested_ = DEPUTY_TRY(TestedBackends::load(settings_));
  Message reply;
  reply.push_back(DEPUTY_TRY(request.empty() ? serve_whole() : serve_attempt(request[0])));
  return reply;
}

Result<std::string> BackendProcess::serve_whole() const {
  const auto keeper = std::make_shared<RunKeeper>();
  const auto interpreter = DEPUTY_TRY(tested_->start(task_.model, settings_.threads, keeper));
  Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, task_.signature));
  keeper->interpreter = interpreter.get();
  keeper->runs_left = kSpareRuns + 100 * task_.recording.steps;
  SentWhole whole;
  for (const Arrays& inputs : task_.invokes) {
    Result<Arrays> outputs = invoke_on(runner, inputs);
    if (!outputs.ok() && !runner.is_allocated() && !first_failure(*interpreter)) return outputs.error();
    if (whole.outputs.empty() && task_.describe && runner.is_allocated())
      whole.description = task_.describe(*interpreter, runner);
    if (keeper->runs_left <= 0) outputs = Error("a loop did not end");
    if (const std::optional<Event> failure = first_failure(*interpreter); failure || !outputs.ok())
      return encode_message(SentWhole{whole.description, failure ? to_string(*failure) : outputs.error().message()});
    Values by_position;
    for (data::Array& output : *outputs) by_position.emplace(by_position.size(), std::move(output));
    whole.outputs.push_back(to_send(by_position));
    for (auto& [place, runs] : std::exchange(keeper->runs, {})) std::ranges::move(runs, std::back_inserter(whole.runs));
    whole.has_dropped_runs = keeper->has_dropped_runs ? 1 : 0;
  }
  for (const Event& event : interpreter->events()) whole.idle.push_back(to_string(event));
  return encode_message(whole);
}

Result<WholeRun> BackendProcess::run_whole() {
  const Reply reply = DEPUTY_TRY(child_.ask({}));
  if (!reply.death.empty()) return WholeRun{.failure = reply.death};
  SentWhole sent = DEPUTY_TRY(decode_message<SentWhole>(reply.message.at(0)));
  WholeRun whole{std::move(sent.description), std::move(sent.failure), std::move(sent.idle)};
  whole.has_dropped_runs = sent.has_dropped_runs != 0;
  for (const SentValues& outputs : sent.outputs) {
    Arrays& arrays = whole.outputs.emplace_back();
    for (auto& [position, output] : received(outputs)) arrays.push_back(std::move(output));
  }
  std::map<std::tuple<int, std::string, accuracy::Nodes>, size_t> places;
  for (const SentRun& run : sent.runs) {
    const auto [place, is_new] = places.try_emplace({run.graph, run.backend, run.nodes}, places.size());
    if (is_new) whole.partitions.push_back({run.graph, run.backend, run.nodes});
    whole.partitions[place->second].invokes.push_back({received(run.operands), received(run.results)});
  }
  return whole;
}

Result<std::string> BackendProcess::serve_attempt(const std::string& text) const {
  auto request = DEPUTY_TRY(decode_message<AttemptRequest>(text));
  const auto outputs = request.has_all_outputs != 0 ? accuracy::Outputs::all : accuracy::Outputs::needed;
  const Cut cut = DEPUTY_TRY(
      cut_out(task_.model, task_.recording.graphs.at(request.graph), request.nodes, outputs, InputShapes::of_file));
  const auto interpreter = DEPUTY_TRY(tested_->start_part(cut.model, settings_.threads, request.backend));
  AttemptReply reply;
  for (const SentValues& operands : request.operands) {
    Result<Values> results = cut.run(*interpreter, received(operands));
    if (const std::optional<Event> failure = first_failure(*interpreter); failure || !results.ok()) {
      const std::string backend = failure ? failure->backend : request.backend;
      return encode_message(AttemptReply{request.nodes,
                                         std::vector(request.nodes.size(), backend),
                                         {},
                                         failure ? failure->message : results.error().message()});
    }
    reply.results.push_back(to_send(*results));
  }
  for (size_t node = 0; node < cut.nodes.size(); ++node) {
    const std::string& backend = interpreter->plan().nodes[node].backend;
    if (!tested_->includes(backend)) continue;
    reply.taken.push_back(cut.nodes[node]);
    reply.backends.push_back(backend);
  }
  return encode_message(reply);
}

Result<accuracy::Attempt> BackendProcess::attempt(int graph, const std::string& backend, const accuracy::Nodes& nodes,
                                                  accuracy::Outputs outputs, std::span<const Values> operands,
                                                  std::map<int32_t, std::string>& backends) {
  AttemptRequest request{graph, backend, nodes, outputs == accuracy::Outputs::all ? 1 : 0};
  for (const Values& values : operands) request.operands.push_back(to_send(values));
  const Reply reply = DEPUTY_TRY(child_.ask({encode_message(request)}));
  if (!reply.death.empty()) return accuracy::Attempt{.failure = reply.death, .has_crashed = true};
  auto sent = DEPUTY_TRY(decode_message<AttemptReply>(reply.message.at(0)));
  for (size_t i = 0; i < sent.taken.size(); ++i) backends[sent.taken[i]] = sent.backends.at(i);
  accuracy::Attempt attempt{.taken = std::move(sent.taken), .failure = std::move(sent.failure)};
  for (const SentValues& results : sent.results) attempt.results.push_back(received(results));
  return attempt;
}

}  // namespace deputy::conformance
