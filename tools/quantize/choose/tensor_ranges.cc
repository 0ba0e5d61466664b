// Each tensor's range, from the first of these that has one: the specs, FAKE_QUANT, calibration, the model's own min
// and max, its neighbours, and the default.
#include <cmath>

#include "deputy/ops/pooling.h"
#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/choose/named_ranges.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/ranges.h"

namespace deputy::quantize {
namespace {

// A 16-bit range is twice that of the samples: clipping a later, larger value would cost far more than that one bit.
constexpr double kWideHeadroom = 2;

// Clipping keeps this share of the largest value, as LiteRT's kernels overflow on one that is 2^31 steps away.
constexpr double kLeastShare = 0x1p-15;

std::optional<Range> given(const GivenRange& range) {
  return range.first && range.second ? std::optional(Range{*range.first, *range.second}) : std::nullopt;
}

// In a model's inputs and outputs, and in scores that are ranked, the largest value is the one that matters.
bool must_not_clip(const FloatGraph& graph, int tensor) {
  const auto ranks = [&](int node) {
    const OpCode code = graph.node(node).code;
    const bool only_reshapes = code == OpCode::reshape || code == OpCode::squeeze;
    return code == OpCode::softmax || code == OpCode::log_softmax || code == OpCode::arg_max ||
           code == OpCode::arg_min || code == OpCode::topk_v2 || ops::MaxPoolWithArgmax::id.matches(graph.node(node)) ||
           (only_reshapes && graph.is_output[graph.node(node).outputs[0]]);
  };
  return graph.is_input[tensor] || graph.is_output[tensor] || std::ranges::any_of(graph.readers[tensor], ranks);
}

TensorRanges measured_ranges(const Job& job, const FloatGraph& graph, int tensor) {
  const auto from = [&](const Range& seen, const Range& narrow) {
    const Range wide = seen.times(kWideHeadroom).with_zero().within(domain_of(graph, tensor, 16));
    const Range least{0, seen.reach() * kLeastShare};
    return TensorRanges{seen, narrow.joined(least), wide.joined(least)};
  };
  const Range domain = domain_of(graph, tensor, 8);
  if (const TensorStatistics* measured = job.measured(graph, tensor)) {
    const Distribution& values = measured->values;
    if (values.non_finite > 0) return {.problem = "held NaN or infinity in calibration"};
    if (values.range.empty()) return TensorRanges::exactly({0, 0});  // it has no elements
    RangeChoice choice = job.specs.ranges;
    if (choice.method == RangeMethod::automatic && must_not_clip(graph, tensor)) choice.method = RangeMethod::min_max;
    return from(values.range, choose_range(values, choice, domain));
  }
  const Quantization& written = graph.tensor(tensor).quantization;
  if (written.min.size() != 1 || written.max.size() != 1) return {};
  const Range seen{written.min[0], written.max[0]};
  return std::isfinite(seen.width()) && !seen.empty() ? from(seen, seen.within(domain)) : TensorRanges();
}

TensorRanges constant_ranges(const Job& job, const FloatGraph& graph, int tensor) {
  const auto [range, all_finite] = range_of(graph.reals(tensor));
  if (!all_finite) return {.problem = "holds NaN or infinity"};
  if (job.specs.disable_infer_tensor_range && !job.source.trained_weights.contains({graph.index, tensor}))
    return {.problem = "has no FAKE_QUANT, and ranges are not inferred"};
  return TensorRanges::exactly(range.empty() ? Range{0, 0} : range);
}

Status add_trained_ranges(const FloatGraph& graph, std::vector<TensorRanges>& tensor_ranges) {
  for (int n = 0; n < graph.node_count(); ++n) {
    const Node& node = graph.node(n);
    if (node.code != OpCode::fake_quant || graph.only_expands_constant(n)) continue;
    const auto op = DEPUTY_TRY(ops::decode<ops::FakeQuant>(node));
    DEPUTY_REQUIRE(std::isfinite(op.max - op.min) && op.min < op.max, "{} has the range {} to {}", graph.label(n),
                   op.min, op.max);
    tensor_ranges[node.outputs[0]] = TensorRanges::exactly({op.min, op.max});
    TensorRanges& input = tensor_ranges[node.inputs[0]];
    if (!input.is_known() || graph.readers[node.inputs[0]].size() == 1) input = TensorRanges::exactly({op.min, op.max});
  }
  return {};
}

void infer_ranges(const Job& job, const FloatGraph& graph, std::vector<TensorRanges>& tensor_ranges) {
  for (int n = 0; n < graph.node_count(); ++n) {
    const Node& node = graph.node(n);
    const std::optional<Rule> rule = rule_for(node.code);
    // If an input has no range, calibration never ran this node.
    const auto is_unknown = [&](int t) { return graph.is_float(t) && !tensor_ranges[t].is_known(); };
    if (!rule || std::ranges::any_of(node.inputs, is_unknown)) continue;
    Range range;
    if (rule->kind == Kind::fixed_output_scale && !job.specs.disable_infer_tensor_range)
      range = fixed_output(node.code, ElementType::int8).range();
    for (const int t : node.inputs) {
      if (rule->kind == Kind::shared_scale && graph.is_float(t)) range = range.joined(tensor_ranges[t].narrow);
    }
    for (const int t : node.outputs) {
      if (is_unknown(t) && tensor_ranges[t].problem.empty()) tensor_ranges[t] = TensorRanges::exactly(range);
    }
  }
}

Result<std::map<Place, Range>> given_ranges(const Job& job) {
  const Specs& specs = job.specs;
  std::map<Place, Range> ranges;
  if (!holds_statistics(specs.serialized_quant_stats))
    ranges = DEPUTY_TRY(named_ranges(specs.serialized_quant_stats, job.source.model).within("serialized_quant_stats"));
  if (specs.input_ranges.empty() || specs.disable_set_input_nodes_quantization_params) return ranges;
  const std::vector<int32_t>& inputs = job.source.graphs[job.target].graph.inputs;
  DEPUTY_REQUIRE(specs.input_ranges.size() == inputs.size(), "input_ranges has {}, but the model has {}",
                 count_of(specs.input_ranges.size(), "range"), count_of(inputs.size(), "input"));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto range = given(specs.input_ranges[i])) ranges[{job.target, inputs[i]}] = *range;
  }
  return ranges;
}

Status check_has_ranges(const Job& job) {
  const FloatGraph& target = job.source.graphs[job.target];
  const auto is_known = [](const FloatGraph& graph, const TensorRanges& ranges, int t) {
    return ranges.is_known() && !graph.has_value(t);
  };
  if (!job.specs.post_training_quantization) {
    for (const int t : target.graph.inputs) {
      DEPUTY_REQUIRE(!target.is_float(t) || job.ranges_of(target, t).is_known(),
                     "the input {} has no range: without post_training_quantization, it needs input_ranges",
                     target.graph.tensor_label(t));
    }
    return {};
  }
  for (const FloatGraph& graph : job.source.graphs) {
    for (int t = 0; t < graph.tensor_count(); ++t) {
      if (job.statistics.samples > 0 || is_known(graph, job.ranges_of(graph, t), t)) return {};
    }
  }
  return Error("there are no samples, and the mode {} needs data, statistics or a calibrated model", job.specs.mode());
}

}  // namespace

const TensorStatistics* Job::measured(const FloatGraph& graph, int tensor) const {
  const auto found = statistics.tensors.find({graph.index, tensor});
  return found != statistics.tensors.end() ? &found->second : nullptr;
}

Range domain_of(const FloatGraph& graph, int tensor, int bits) {
  Range domain = graph.is_output[tensor] || graph.readers[tensor].empty() ? Range::all() : Range();
  for (const int reader : graph.readers[tensor]) domain = domain.joined(domain_of(graph.node(reader).code, bits));
  return domain;
}

Status find_tensor_ranges(Job& job) {
  const std::map<Place, Range> ranges = DEPUTY_TRY(given_ranges(job));
  const std::optional<Range> fallback = given(job.specs.default_ranges);
  for (const FloatGraph& graph : job.source.graphs) {
    std::vector<TensorRanges>& tensor_ranges = job.tensor_ranges.emplace_back(graph.tensor_count());
    bool was_reached = false;
    for (int t = 0; t < graph.tensor_count(); ++t) {
      was_reached = was_reached || job.measured(graph, t) != nullptr || !graph.tensor(t).quantization.min.empty();
      if (graph.is_float(t)) tensor_ranges[t] = (graph.has_value(t) ? constant_ranges : measured_ranges)(job, graph, t);
    }
    DEPUTY_TRY(add_trained_ranges(graph, tensor_ranges));
    for (const auto& [place, range] : ranges) {
      if (place.graph == graph.index && !graph.has_value(place.index))
        tensor_ranges[place.index] = TensorRanges::exactly(range);
    }
    infer_ranges(job, graph, tensor_ranges);
    for (TensorRanges& each : tensor_ranges) {
      if (each.is_known() || !each.problem.empty()) continue;
      if (fallback) each = TensorRanges::exactly(*fallback);
      if (!fallback)
        each.problem =
            job.specs.post_training_quantization && !was_reached ? "was never reached in calibration" : "has no range";
    }
  }
  return check_has_ranges(job);
}

}  // namespace deputy::quantize
