#include "deputy/quantize/evaluate/candidate.h"

#include "deputy/data/bytes.h"
#include "deputy/graph/check.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/sample_runner.h"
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

Status update_metadata(const Specs& specs, ModelBuilder& builder, Findings& findings) {
  constexpr std::string_view kPrecisionKey = "reduced_precision_support";
  const std::string precision = DEPUTY_TRY(reduced_precision_text(specs.support_mask));
  std::erase_if(builder.model.metadata, [&](const Metadata& entry) {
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
  const Bytes kept = DEPUTY_TRY(builder.keep(data::as_bytes(precision)));
  builder.model.metadata.push_back({std::string(kPrecisionKey), kept});
  return {};
}

}  // namespace

Result<Candidate> make_candidate(const Job& job, const Raised& raised) {
  Candidate candidate;
  ModelBuilder builder(job.source.model);
  const std::vector<bool> callable = callable_graphs(job.source.model);
  for (const FloatGraph& graph : job.source.graphs) {
    if (!callable[graph.index]) continue;
    Rewrite rewrite(job, graph, builder, candidate.findings);
    const Choices choices = DEPUTY_TRY(write_graph(rewrite, raised));
    for (int n = 0; n < graph.node_count(); ++n) {
      const Choice& choice = choices[n];
      const Node& node = graph.node(n);
      if (!choice.is_layer || rewrite.drops(n)) continue;
      candidate.layers.push_back({{graph.index, n},
                                  std::string(node.op_name()),
                                  node.outputs.empty() ? "" : graph.tensor(node.outputs[0]).name,
                                  choice.form,
                                  choice.reason,
                                  multiply_adds(graph, n),
                                  choice.written});
    }
  }
  DEPUTY_TRY(update_metadata(job.specs, builder, candidate.findings));
  candidate.model = std::move(builder).finish();
  // Products of very large ranges can overflow a scale.
  DEPUTY_TRY(check_structure(candidate.model).within("the quantized model would not be valid"));
  return candidate;
}

Result<Candidate> mark_precision(const Model& original, const Specs& specs) {
  Candidate candidate;
  ModelBuilder builder(original);
  DEPUTY_TRY(update_metadata(specs, builder, candidate.findings));
  candidate.model = std::move(builder.model);
  return candidate;
}

Result<OutputComparator> OutputComparator::create(const Model& original, const CalibrationData& calibration,
                                                  const Environment& environment) {
  OutputComparator comparator(calibration, environment);
  comparator.right_ = DEPUTY_TRY(comparator.run(original, environment.trusted()));
  return comparator;
}

Result<std::vector<OutputComparator::Outputs>> OutputComparator::run(const Model& model,
                                                                     const Environment& environment) const {
  const auto instance = DEPUTY_TRY(SampleRunner::open(model, environment));
  std::vector<Outputs> all;
  for (const Sample& sample : calibration_.samples) {
    if (calibration_.resets_state) DEPUTY_TRY(instance->reset());
    DEPUTY_TRY(instance->run(sample).within("{}", sample.label));
    const Runner runner = instance->runner(sample.graph);
    Outputs& outputs = all.emplace_back();
    for (int i = 0; i < runner.output_count(); ++i) outputs.push_back(real_values(runner.output(i)));
  }
  return all;
}

Result<std::vector<OutputError>> OutputComparator::compare(const Model& model) const {
  const std::vector<Outputs> got = DEPUTY_TRY(run(model, environment_));
  std::map<Place, Deviation> deviations;
  for (size_t s = 0; s < got.size(); ++s) {
    for (int i = 0; i < std::ssize(got[s]); ++i)
      deviations[{calibration_.samples[s].graph, i}].add(got[s][i], right_[s][i]);
  }
  std::vector<OutputError> errors;
  for (const auto& [place, deviation] : deviations) {
    const Graph& graph = model.graphs[place.graph];
    if (deviation.count > 0) errors.push_back({place.graph, graph.tensors[graph.outputs[place.index]].name, deviation});
  }
  return errors;
}

}  // namespace deputy::quantize
