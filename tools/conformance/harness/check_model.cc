#include "deputy/conformance/harness/check_model.h"

#include <array>
#include <cstring>

#include "deputy/conformance/harness/noisy_oracle.h"
#include "deputy/ops/work.h"

namespace deputy::conformance {
namespace {

using accuracy::Noise;

// For each output of the graph, as its shapes are now.
std::vector<int64_t> terms_of_outputs(const Interpreter& interpreter) {
  const Graph& graph = interpreter.graph();
  std::vector<Tensor> planned = graph.tensors;
  for (int t = 0; t < std::ssize(planned); ++t) planned[t].shape = interpreter.tensor_shape(t);
  const ops::TensorList tensors(planned);
  std::vector<int64_t> terms;
  for (const int output : graph.outputs) {
    const auto writer = std::ranges::find_if(
        graph.nodes, [&](const Node& node) { return std::ranges::count(node.outputs, output) > 0; });
    terms.push_back(writer != graph.nodes.end() ? terms_of(ops::Operands(*writer, tensors)) : 1);
  }
  return terms;
}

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

// After a fallback the outputs are right, so only the events show that the backend failed.
std::optional<Event> first_failure(const Interpreter& interpreter) {
  const auto found = std::ranges::find_if(interpreter.events(),
                                          [](const Event& event) { return event.kind != EventKind::claimed_nothing; });
  return found != interpreter.events().end() ? std::optional(*found) : std::nullopt;
}

struct Comparison {
  const Graph& graph;
  const Accuracy& accuracy;
  const Invokes &expected, &actual;
  std::vector<std::vector<int64_t>> terms;  // these two are indexed by invoke and then by output
  std::vector<std::vector<double>> slack;

  // Fills in the verdict's figures, and on a difference its message.
  bool agrees(Verdict& verdict, std::string& message) const {
    verdict.error = verdict.ratio = 0;
    message.clear();
    for (int invoke = 0; invoke < std::ssize(expected); ++invoke) {
      for (size_t i = 0; i < graph.outputs.size(); ++i) {
        const accuracy::Difference difference =
            compare(graph.tensors[graph.outputs[i]], expected[invoke][i], actual[invoke][i], accuracy, terms[invoke][i],
                    slack[invoke][i]);
        verdict.error = std::max(verdict.error, difference.largest);
        verdict.ratio = std::max(verdict.ratio, difference.ratio);
        if (difference.ok() || !message.empty()) continue;
        verdict.invoke = invoke;
        message =
            format("{}output {} {}", invoke > 0 ? format("on invoke {}, ", invoke + 1) : "", i, difference.message);
      }
    }
    return message.empty();
  }

  void widen(const Invokes& moved) {
    for (size_t invoke = 0; invoke < moved.size(); ++invoke) {
      for (size_t i = 0; i < graph.outputs.size(); ++i)
        slack[invoke][i] = std::max(slack[invoke][i],
                                    Noise::kSafetyFactor * accuracy::distance(expected[invoke][i], moved[invoke][i]));
    }
  }
};

bool is_the_same_apart(const TestedBackends& tested, const std::shared_ptr<const Model>& model, const Invokes& invokes,
                       int threads, const Comparison& together) {
  const Result<std::unique_ptr<Interpreter>> interpreter = tested.start_apart(model, threads);
  Invokes apart;
  for (const Arrays& inputs : invokes) {
    Result<Arrays> outputs = interpreter.ok() ? invoke_on(**interpreter, inputs) : interpreter.error();
    if (!outputs.ok()) return false;
    apart.push_back(std::move(*outputs));
  }
  Verdict figures;
  std::string message;
  return Comparison{together.graph, together.accuracy, apart, together.actual, together.terms, together.slack}.agrees(
      figures, message);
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
  constexpr std::array<std::string_view, 4> kNames{"passed", "failed", "declined", "crashed"};
  return kNames[static_cast<size_t>(outcome)];
}

Result<Verdict> check_model(const TestedBackends& tested, const std::shared_ptr<const Model>& model,
                            const Invokes& invokes, int threads, KnownResults known) {
  const CheckSettings& settings = tested.settings();
  Verdict verdict;
  const auto fail = [&](std::string message) {
    verdict.outcome = Outcome::failed;
    verdict.message = std::move(message);
    return verdict;
  };

  const auto interpreter = DEPUTY_TRY(tested.start(model, threads));
  Invokes actual, computed;
  Comparison comparison{model->graphs[0], settings.accuracy, known.outputs != nullptr ? *known.outputs : computed,
                        actual};
  for (const Arrays& inputs : invokes) {
    Result<Arrays> outputs = invoke_on(*interpreter, inputs);
    note_plan(tested, *interpreter, verdict);
    const std::optional<Event> failure = first_failure(*interpreter);
    if (failure || !outputs.ok()) {
      DEPUTY_TRY(run_oracle(settings.registry, model, invokes).within("the reference backend"));
      verdict.invoke = static_cast<int>(actual.size());
      verdict.ratio = verdict.error = std::numeric_limits<double>::infinity();
      if (failure) verdict.backend = failure->backend;
      return fail(failure ? failure->message : outputs.error().message());
    }
    actual.push_back(std::move(*outputs));
    comparison.terms.push_back(terms_of_outputs(*interpreter));
    comparison.slack.emplace_back(actual.back().size());
  }
  if (verdict.backend.empty()) {
    if (verdict.outcome == Outcome::passed) verdict = {Outcome::declined, "no node was left to be offered"};
    return verdict;
  }

  if (known.outputs == nullptr)
    computed = DEPUTY_TRY(run_oracle(settings.registry, model, invokes).within("the reference backend"));
  std::string message;
  for (int pattern = 0; !comparison.agrees(verdict, message); ++pattern) {
    if (pattern == 0 && known.nodes_are_right && is_the_same_apart(tested, model, invokes, threads, comparison)) break;
    if (pattern == Noise::kPatterns) return fail(message);
    const sdk::BackendTable noisy(noisy_oracle(settings.accuracy, pattern));
    // Noise can make an index or a shape invalid, and then tells nothing.
    if (const Result<Invokes> moved = run_oracle(settings.registry, model, invokes, &noisy); moved.ok())
      comparison.widen(*moved);
  }
  return verdict;
}

Status check_in_children(const CheckSettings& settings, int count,
                         const std::function<Result<Verdict>(const TestedBackends&, int)>& check_one,
                         const std::function<void(int, const Verdict&)>& on_result) {
  std::unique_ptr<TestedBackends> tested;  // stays null in this process
  const auto work = [&](int index) -> Result<Message> {
    if (!tested) tested = DEPUTY_TRY(TestedBackends::load(settings));
    const Verdict v = DEPUTY_TRY(check_one(*tested, index));
    return Message{pack(v.outcome), v.message, v.backend, pack(v.error), pack(v.ratio), pack(v.invoke)};
  };
  return run_in_children(count, settings.jobs, settings.timeout_seconds, work, [&](int index, const Reply& reply) {
    constexpr double kUnknown = std::numeric_limits<double>::infinity();
    Verdict verdict{Outcome::crashed, reply.death, "", kUnknown, kUnknown, 0, reply.seconds};
    if (const Message& fields = reply.message; reply.death.empty()) {
      unpack(fields.at(0), verdict.outcome);
      verdict.message = fields.at(1);
      verdict.backend = fields.at(2);
      unpack(fields.at(3), verdict.error);
      unpack(fields.at(4), verdict.ratio);
      unpack(fields.at(5), verdict.invoke);
    }
    on_result(index, verdict);
  });
}

}  // namespace deputy::conformance
