#include "deputy/quantize/quantize.h"

#include "deputy/ops/convolution.h"
#include "deputy/ops/definition.h"
#include "deputy/quantize/choose/named_ranges.h"
#include "deputy/quantize/evaluate/candidate.h"
#include "deputy/quantize/sample_runner.h"
#include "deputy/quantize/write/model_file.h"

namespace deputy::quantize {
namespace {

size_t constant_bytes(const Model& model) {
  std::map<const std::byte*, size_t> buffers;
  for (const Graph& graph : model.graphs) {
    for (const Tensor& tensor : graph.tensors) {
      if (tensor.data) buffers[tensor.data->data()] = tensor.data->size();
    }
  }
  size_t total = 0;
  for (const auto& buffer : buffers) total += buffer.second;
  return total;
}

// Refuses a damaged model, whose quantized form would look sound. A model that only needs other input shapes, or a
// kernel that is missing here, is accepted.
Status check_runs(const Model& model, const Environment& environment) {
  Environment plain = environment;
  plain.backends = "reference";
  const Status status = DEPUTY_TRY(SampleRunner::open(model, plain))->runner(0).allocate_tensors();
  const Graph& graph = model.graphs[0];
  const auto is_open = [&](int t) {
    return std::ranges::count(graph.tensors[t].signature, -1) > 0 || !graph.tensors[t].has_rank;
  };
  return status.ok() || status.error().code() == ErrorCode::unresolved_op || std::ranges::any_of(graph.inputs, is_open)
             ? Status()
             : status;
}

// Only a vendor knows what such a tensor's values mean, so it can stay only where the quantizer leaves it alone: as
// integers that none but the vendor's own operators touch.
Status check_custom_quantization(const Model& model) {
  for (const Graph& graph : model.graphs) {
    std::vector<bool> is_touched(graph.tensors.size());
    for (const Node& node : graph.nodes) {
      if (node.code == OpCode::custom && ops::find_definition(node) == nullptr) continue;
      for (const auto* tensors : {&node.inputs, &node.outputs}) {
        for (const int t : *tensors) {
          if (t != kAbsent) is_touched[t] = true;
        }
      }
    }
    for (int t = 0; t < std::ssize(graph.tensors); ++t) {
      const Tensor& tensor = graph.tensors[t];
      DEPUTY_REQUIRE(!tensor.quantization.custom || !(is_touched[t] || data::is_floating(tensor.type)),
                     "{} has custom quantization, which Deputy cannot read and quantizing would lose",
                     graph.tensor_label(t));
    }
  }
  return {};
}

Result<Statistics> gather_statistics(const Model& model, const Specs& specs, const Statistics& measured) {
  Statistics statistics{fingerprint(model)};
  if (specs.runs_propagation_passes() && !specs.post_training_quantization) return statistics;
  if (!measured.model.empty()) DEPUTY_TRY(statistics.merge(measured));
  if (holds_statistics(specs.serialized_quant_stats)) {
    const Statistics saved =
        DEPUTY_TRY(parse_statistics(specs.serialized_quant_stats).within("serialized_quant_stats"));
    DEPUTY_TRY(statistics.merge(saved).within("serialized_quant_stats"));
  }
  return statistics;
}

Simplify simplifications_for(const Specs& specs) {
  const std::string custom(ops::TransposeConvBias::id.custom_name);
  const bool is_named = specs.ops_blocklist.contains(custom) || specs.custom_map.contains(custom);
  return {.dynamic_weights = specs.runs_propagation_passes() || specs.mode() == "int4",
          .custom_transposed = specs.runs_propagation_passes() && !is_named};
}

Status check_request(const Request& request, const CalibrationData& calibration) {
  DEPUTY_TRY(request.specs.check());
  DEPUTY_REQUIRE(!request.metric || !request.specs.max_error, "a budget is max_error or a metric, not both");
  DEPUTY_REQUIRE(!calibration.samples.empty() || !request.specs.max_error,
                 "there are no samples to measure max_error on");
  DEPUTY_REQUIRE(!calibration.samples.empty() || !request.measures_layers,
                 "there are no samples to measure the layers on");
  return {};
}

}  // namespace

Result<Quantized> quantize(Bytes file, const Request& request, const CalibrationData& calibration,
                           const Environment& environment) {
  const Specs& specs = request.specs;
  DEPUTY_TRY(check_request(request, calibration));
  const auto original = DEPUTY_TRY(read_model(file));
  DEPUTY_TRY(check_custom_quantization(*original));
  if (calibration.statistics.samples == 0) DEPUTY_TRY(check_runs(*original, environment));
  const Statistics statistics = DEPUTY_TRY(gather_statistics(*original, specs, calibration.statistics));
  const auto source = DEPUTY_TRY(Source::make(*original, simplifications_for(specs)));
  Job job{*source, specs, statistics, DEPUTY_TRY(find_function(*original, specs.target_func).within("target_func"))};
  DEPUTY_TRY(find_excluded(job));
  if (specs.runs_propagation_passes()) DEPUTY_TRY(find_tensor_ranges(job));

  Report report{.mode = std::string(specs.mode()),
                .samples = statistics.samples,
                .compared_samples = static_cast<int>(calibration.samples.size()),
                .pixel_ranges = calibration.pixel_ranges};
  std::optional<OutputComparator> comparator;
  if (!calibration.samples.empty())
    comparator.emplace(DEPUTY_TRY(OutputComparator::create(*original, calibration, environment)));
  Raised raised;
  if (request.metric || specs.max_error)
    std::tie(raised, report.budget) =
        DEPUTY_TRY(meet_budget(job, request, comparator ? &*comparator : nullptr, environment));

  Candidate candidate = DEPUTY_TRY(specs.inference_type == ElementType::float32 ? mark_precision(*original, specs)
                                                                                : make_candidate(job, raised));
  if (comparator) report.outputs = DEPUTY_TRY(comparator->compare(candidate.model));
  if (request.measures_layers) DEPUTY_TRY(measure_layers(job, *original, calibration, environment, candidate));
  AlignedBuffer written = DEPUTY_TRY(write_with_attachments(candidate.model, file));
  report.file_bytes = {file.size(), written.size()};
  report.constant_bytes = {constant_bytes(*original), constant_bytes(candidate.model)};
  report.layers = std::move(candidate.layers);
  report.findings = std::move(candidate.findings);
  return Quantized{std::move(written), std::move(report)};
}

}  // namespace deputy::quantize
