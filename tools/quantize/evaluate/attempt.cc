#include "deputy/quantize/evaluate/attempt.h"

#include "deputy/data/bytes.h"
#include "deputy/graph/check.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/instance.h"
#include "deputy/quantize/shadow.h"
#include "deputy/quantize/write/rewrite.h"

namespace deputy::quantize {
namespace {

Result<Choices> write_graph(Rewrite& rewrite, const Raised& raised) {
  const Job& job = rewrite.job;
  if (job.specs.weight_quantization) return write_compressed_graph(rewrite, raised);
  Choices choices = DEPUTY_TRY(choose_forms(job, rewrite.source, raised, rewrite.findings));
  DEPUTY_TRY(write_integer_graph(rewrite, choices));
  if (job.specs.verify_numeric) DEPUTY_TRY(add_verification(rewrite, choices));
  return choices;
}

Status update_metadata(const Specs& specs, Draft& draft, Findings& findings) {
  constexpr std::string_view kPrecisionKey = "reduced_precision_support";
  const std::string precision = DEPUTY_TRY(reduced_precision_text(specs.support_mask));
  std::erase_if(draft.model.metadata, [&](const Metadata& entry) {
    const bool is_stale = specs.inference_type != ElementType::float32 &&
                          (entry.name == "model_control_dependencies" || entry.name == "OfflineMemoryAllocation");
    if (is_stale)
      findings.push_back(
          {{},
           "metadata",
           format("the metadata '{}' is dropped: it counts nodes or tensors that have moved", entry.name)});
    return is_stale || (entry.name == kPrecisionKey && !precision.empty());
  });
  if (precision.empty()) return {};
  const Bytes kept = DEPUTY_TRY(draft.keep(data::as_bytes(precision)));
  draft.model.metadata.push_back({std::string(kPrecisionKey), kept});
  return {};
}

}  // namespace

Result<Attempt> make_attempt(const Job& job, const Raised& raised) {
  Attempt attempt;
  Draft draft(job.source.model);
  const std::vector<bool> callable = callable_graphs(job.source.model);
  for (const FloatGraph& graph : job.source.graphs) {
    if (!callable[graph.index]) continue;
    Rewrite rewrite(job, graph, draft, attempt.findings);
    const Choices choices = DEPUTY_TRY(write_graph(rewrite, raised));
    for (int n = 0; n < graph.node_count(); ++n) {
      const Choice& choice = choices[n];
      const Node& node = graph.node(n);
      if (!choice.is_layer || rewrite.drops(n)) continue;
      attempt.layers.push_back({{graph.index, n},
                                std::string(node.op_name()),
                                node.outputs.empty() ? "" : graph.tensor(node.outputs[0]).name,
                                choice.form,
                                choice.reason,
                                multiply_adds(graph, n),
                                choice.written});
    }
  }
  DEPUTY_TRY(update_metadata(job.specs, draft, attempt.findings));
  attempt.model = std::move(draft).finish();
  // Products of very large ranges can overflow a scale.
  DEPUTY_TRY(check_structure(attempt.model).within("the quantized model would not be valid"));
  return attempt;
}

Result<Attempt> mark_precision(const Model& original, const Specs& specs) {
  Attempt attempt;
  Draft draft(original);
  DEPUTY_TRY(update_metadata(specs, draft, attempt.findings));
  attempt.model = std::move(draft.model);
  return attempt;
}

Result<OutputJudge> OutputJudge::create(const Model& original, const Evidence& evidence,
                                        const Environment& environment) {
  OutputJudge judge(evidence, environment);
  judge.right_ = DEPUTY_TRY(judge.run(original, environment.trusted()));
  return judge;
}

Result<std::vector<OutputJudge::Outputs>> OutputJudge::run(const Model& model, const Environment& environment) const {
  const auto instance = DEPUTY_TRY(Instance::open(model, environment));
  std::vector<Outputs> all;
  for (const Sample& sample : evidence_.samples) {
    if (evidence_.resets_state) DEPUTY_TRY(instance->reset());
    DEPUTY_TRY(instance->run(sample).within("{}", sample.label));
    const Runner runner = instance->runner(sample.graph);
    Outputs& outputs = all.emplace_back();
    for (int i = 0; i < runner.output_count(); ++i) outputs.push_back(real_values(runner.output(i)));
  }
  return all;
}

Result<std::vector<OutputError>> OutputJudge::compare(const Model& model) const {
  const std::vector<Outputs> got = DEPUTY_TRY(run(model, environment_));
  std::map<Place, Deviation> deviations;
  for (size_t s = 0; s < got.size(); ++s) {
    for (int i = 0; i < std::ssize(got[s]); ++i)
      deviations[{evidence_.samples[s].graph, i}].add(got[s][i], right_[s][i]);
  }
  std::vector<OutputError> errors;
  for (const auto& [place, deviation] : deviations) {
    const Graph& graph = model.graphs[place.graph];
    if (deviation.count > 0) errors.push_back({place.graph, graph.tensors[graph.outputs[place.index]].name, deviation});
  }
  return errors;
}

}  // namespace deputy::quantize
