#include "deputy/conformance/harness/check_model.h"

#include <array>
#include <cstring>

#include "deputy/accuracy/verifier.h"

namespace deputy::conformance {
namespace {

// It notes what the search finds, and leaves the backend's results and nodes as they are.
class Examiner final : public Verifier {
 public:
  Examiner(const TestedBackends& tested, const std::shared_ptr<const Model>& model, int threads)
      : tested_(tested), model_(model), threads_(threads) {}

  Result<Verification> check(Trial& trial, const ObservedRun& run) override {
    if (!fault.empty()) return Verification();
    const auto make_instance = [&] { return tested_.instance_of(run.step.name, model_, threads_); };
    const Result<accuracy::Report> report = accuracy::search_run(trial, make_instance, tested_.accuracy(), run);
    has_missed_a_run = has_missed_a_run || !report.ok();
    if (!report.ok()) return Verification();
    if (doubt.empty()) doubt = report->doubt;
    if (report->culprits.empty()) return Verification();
    const accuracy::Culprit& culprit = report->culprits[0];
    const Graph& graph = trial.graph();
    fault =
        graph.nodes.size() > 1 ? format("{}: {}", label_of(graph, {culprit.nodes}), culprit.message) : culprit.message;
    // A case's tensors have no names that mean anything, but its outputs are in the reproducer's order.
    for (size_t i = 0; i < graph.outputs.size() && trial.overlay().index() == 0; ++i) {
      const std::string label = graph.tensor_label(graph.outputs[i]);
      if (const size_t at = fault.find(label); at != std::string::npos)
        fault.replace(at, label.size(), format("output {}", i));
    }
    interpreter->cancel();  // or a wrong counter could keep a loop going for ever
    return Verification();
  }

  Interpreter* interpreter = nullptr;
  std::string fault, doubt;
  bool has_missed_a_run = false;  // as of a random node, or of a composite that a backend takes whole

 private:
  const TestedBackends& tested_;
  const std::shared_ptr<const Model>& model_;
  int threads_;
};

// Notes who ran the nodes, or else why not.
void note_plan(const TestedBackends& tested, const Interpreter& interpreter, Verdict& verdict) {
  const std::vector<NodePlacement>& nodes = interpreter.plan().nodes;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (tested.includes(nodes[node].backend)) {
      verdict.backend = nodes[node].backend;
    } else if (!nodes[node].declined.empty() && verdict.outcome == Outcome::passed) {
      verdict.outcome = Outcome::declined;
      verdict.message = nodes[node].declined.front().reason;
      if (nodes.size() > 1) verdict.message = format("{}: {}", interpreter.graph().node_label(node), verdict.message);
    }
  }
}

// Then the oracle need not run the model, which for a large case takes far longer than planning it.
bool is_sure_to_run_nothing(const TestedBackends& tested, Interpreter& interpreter, const Invokes& invokes) {
  if (!interpreter.allocate_tensors().ok() || first_failure(interpreter)) return false;
  const auto may_be_theirs = [&](const PartitionSummary& partition) {
    return tested.includes(partition.backend) || partition.dynamic || partition.backend == kRuntimeName;
  };
  for (const Arrays& inputs : invokes) {
    for (int i = 0; i < interpreter.input_count(); ++i) {
      if (inputs[i].shape != interpreter.input(i).shape) return false;
    }
  }
  return std::ranges::none_of(interpreter.plan().partitions, may_be_theirs);
}

// With no room for rounding errors to grow.
std::string compare_outputs(const Graph& graph, const Accuracy& accuracy, const Arrays& expected,
                            const Arrays& actual) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const accuracy::Bound bound = accuracy.bound(graph.tensors[graph.outputs[i]]);
    if (!compare(expected[i], actual[i], bound).ok())
      return format("output {} {}", i, explain(expected[i], actual[i], bound));
  }
  return "";
}

template <class T>
std::string pack(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
void unpack(const std::string& field, T& value) {
  std::memcpy(&value, field.data(), std::min(field.size(), sizeof value));
}

}  // namespace

std::string_view to_string(Outcome outcome) {
  constexpr std::array<std::string_view, 5> kNames{"passed", "failed", "declined", "crashed", "inconclusive"};
  return kNames[static_cast<size_t>(outcome)];
}

Result<Verdict> check_model(const TestedBackends& tested, const std::shared_ptr<const Model>& model,
                            const Invokes& invokes, int threads) {
  const auto ask_oracle = [&] {
    return run_oracle(tested.settings().registry, model, invokes).within("the reference backend");
  };
  Verdict verdict;
  const auto fail = [&](size_t invoke, const std::string& message) {
    return Verdict{Outcome::failed, (invoke > 0 ? format("on invoke {}, ", invoke + 1) : "") + message, verdict.backend,
                   static_cast<int>(invoke)};
  };

  const auto examiner = std::make_shared<Examiner>(tested, model, threads);
  const auto interpreter = DEPUTY_TRY(tested.start(model, threads, examiner));
  examiner->interpreter = interpreter.get();
  const bool is_idle = is_sure_to_run_nothing(tested, *interpreter, invokes);
  if (is_idle) note_plan(tested, *interpreter, verdict);
  Invokes actual;
  for (const Arrays& inputs : std::span(invokes).first(is_idle ? 0 : invokes.size())) {
    Result<Arrays> outputs = invoke_on(*interpreter, inputs);
    note_plan(tested, *interpreter, verdict);
    const std::optional<Event> failure = first_failure(*interpreter);
    if (!examiner->fault.empty()) {
      verdict = fail(actual.size(), examiner->fault);
      // A wrong variable shows in the outputs only on the next invoke, which a reproducer then needs.
      const bool has_state = std::ranges::any_of(model->graphs[0].tensors, &Tensor::is_variable);
      if (has_state && actual.size() + 1 < invokes.size()) ++verdict.invoke;
      return verdict;
    }
    if (failure || !outputs.ok()) {
      DEPUTY_TRY(ask_oracle());
      if (failure) verdict.backend = failure->backend;
      return fail(actual.size(), failure ? failure->message : outputs.error().message());
    }
    actual.push_back(std::move(*outputs));
  }
  if (verdict.backend.empty() && verdict.outcome == Outcome::passed)
    return Verdict{Outcome::declined, "no node was left to be offered"};

  const Invokes expected = examiner->has_missed_a_run ? DEPUTY_TRY(ask_oracle()) : Invokes();
  for (size_t invoke = 0; invoke < expected.size(); ++invoke) {
    const std::string message = compare_outputs(model->graphs[0], tested.accuracy(), expected[invoke], actual[invoke]);
    if (!message.empty()) return fail(invoke, message);
  }
  if (verdict.outcome == Outcome::passed && !examiner->doubt.empty())
    return Verdict{Outcome::inconclusive, examiner->doubt, verdict.backend};
  return verdict;
}

Status check_in_children(const CheckSettings& settings, int count,
                         const std::function<Result<Verdict>(const TestedBackends&, int)>& check_one,
                         const std::function<void(int, const Verdict&)>& on_result) {
  std::unique_ptr<TestedBackends> tested;  // stays null in this process
  const auto work = [&](int index) -> Result<Message> {
    if (!tested) tested = DEPUTY_TRY(TestedBackends::load(settings));
    const Verdict v = DEPUTY_TRY(check_one(*tested, index));
    return Message{pack(v.outcome), v.message, v.backend, pack(v.invoke)};
  };
  return run_in_children(count, settings.jobs, settings.timeout_seconds, work, [&](int index, const Reply& reply) {
    Verdict verdict{Outcome::crashed, reply.death, "", 0, reply.seconds};
    if (const Message& fields = reply.message; reply.death.empty()) {
      unpack(fields.at(0), verdict.outcome);
      verdict.message = fields.at(1);
      verdict.backend = fields.at(2);
      unpack(fields.at(3), verdict.invoke);
    }
    on_result(index, verdict);
  });
}

}  // namespace deputy::conformance
