#include "deputy/quantize/choose/scales.h"

#include "deputy/quantize/choose/rules.h"

namespace deputy::quantize {
namespace {

// An output this much finer than the steps that it is made of holds only their noise, and kernels refuse the ratio:
// XNNPACK at 256, and LiteRT's own ADD, which aborts, at 2^14.
constexpr double kMostRefinement = 128;

// Whether the tensor holds booleans that were cast to 0 and 1.
bool is_mask(const FloatGraph& graph, int tensor) {
  for (int writer = graph.writers[tensor]; writer != kAbsent; writer = graph.writers[tensor]) {
    const Node& node = graph.node(writer);
    if (node.code != OpCode::cast && node.code != OpCode::reshape && node.code != OpCode::expand_dims) return false;
    tensor = node.inputs[0];
    if (node.code == OpCode::cast) return graph.tensor(tensor).type == ElementType::boolean;
  }
  return false;
}

}  // namespace

Scales::Scales(const Job& job, const FloatGraph& graph, const Choices& choices, Findings& findings)
    : job_(job), graph_(graph) {
  for (const TensorRanges& ranges : job.tensor_ranges[graph.index]) {
    for (const Range& range : {ranges.narrow, ranges.wide})
      groups_.push_back({static_cast<int>(groups_.size()), range});
  }
  for (int n = 0; n < graph.node_count(); ++n) {
    if (!is_integer(choices[n].form)) continue;
    const Node& node = graph.node(n);
    const ElementType type = activation_type(choices[n].form);
    const Kind kind = rule_for(node.code)->kind;
    if (kind == Kind::fixed_output_scale) group(node.outputs[0], type).pinned = fixed_output(node.code, type);
    if (kind == Kind::shared_scale && !choices[n].is_mean) share(n, type);
    if (node.code == OpCode::mul) share_through_mask(n, type);
    if (node.code == OpCode::fake_quant) pin_trained(n, type);
  }
  for (int n = 0; n < graph.node_count(); ++n) {
    if (is_integer(choices[n].form)) widen_output(n, activation_type(choices[n].form), findings);
  }
}

int Scales::root(int tensor, ElementType type) const {
  int index = 2 * tensor + (type == ElementType::int16 ? 1 : 0);
  while (groups_[index].parent != index) index = groups_[index].parent;
  return index;
}

Encoding Scales::of(int tensor, ElementType type) const {
  const Group& found = groups_[root(tensor, type)];
  if (!found.pinned) return encoding_for(found.range, type, job_.specs.legacy_float_scale);
  Encoding encoding = *found.pinned;  // a model's inputs and outputs may be the other kind of byte
  encoding.quantization.zero_points[0] += static_cast<int32_t>(levels_of(type).min - levels_of(encoding.type).min);
  encoding.type = type;
  return encoding;
}

void Scales::tie(int tensor, int output, ElementType type) {
  Group& first = group(tensor, type);
  Group& second = group(output, type);
  first.range = first.range.joined(second.range);
  if (!first.pinned) first.pinned = second.pinned;
  first.is_alone = false;
  second.parent = first.parent;
}

// Gives the node's operands one scale. An input that would lose precision by that keeps its own, and is converted.
void Scales::share(int n, ElementType type) {
  const Node& node = graph_.node(n);
  const int output = node.outputs[0];
  std::vector<int> inputs;
  std::ranges::copy_if(node.inputs, std::back_inserter(inputs), [&](int t) { return graph_.is_float(t); });
  for (const int other : node.outputs) {
    if (graph_.is_float(other)) tie(output, other, type);
  }
  if (inputs.empty()) return;
  const auto is_like_first = [&](int t) {
    return root(t, type) == root(inputs[0], type) ||
           (group(t, type).pinned && group(t, type).pinned == group(inputs[0], type).pinned);
  };
  if (std::ranges::all_of(inputs, is_like_first)) return tie(inputs[0], output, type);
  const double width = group(output, type).range.with_zero().width();
  for (const int t : inputs) {
    const Group& part = group(t, type);
    const bool is_private = part.is_alone && graph_.has_one_use(t);
    const double own = part.range.with_zero().width();
    if (!graph_.has_value(t) && !part.pinned && own <= 2 * width && (is_private || width <= 2 * own))
      tie(t, output, type);
  }
}

// A product with a mask only picks values, which another scale would round a second time.
void Scales::share_through_mask(int n, ElementType type) {
  const Node& node = graph_.node(n);
  for (const int slot : {0, 1}) {
    const int values = node.inputs[slot], output = node.outputs[0];
    if (!is_mask(graph_, node.inputs[1 - slot]) || graph_.has_value(values)) continue;
    if (group(values, type).range.with_zero().width() <= 2 * group(output, type).range.with_zero().width())
      return tie(values, output, type);
  }
}

void Scales::pin_trained(int n, ElementType type) {
  const Node& node = graph_.node(n);
  const Grid grid = trained_grid(ops::decode<ops::FakeQuant>(node).value(), job_.specs, type);
  const auto zero = static_cast<int32_t>(levels_of(type).min) + grid.zero;
  const Encoding bytes{type, Quantization::per_tensor(static_cast<float>(grid.scale), zero)};
  group(node.outputs[0], type).pinned = type == ElementType::int16 ? encoding_for(grid.range, type) : bytes;
  const int input = node.inputs[0];
  const Group& before = group(input, type);
  if (before.is_alone && !before.pinned && graph_.has_one_use(input)) tie(input, node.outputs[0], type);
}

double Scales::least_output_scale(int n, ElementType type) const {
  const Node& node = graph_.node(n);
  const auto scale = [&](int input) { return of(node.inputs[input], type).scale(); };
  if (const auto layout = layout_of(graph_, n))
    return scale(layout->input) * job_.ranges_of(graph_, node.inputs[1]).seen.reach() / 127 / kMostRefinement;
  switch (node.code) {
    case OpCode::add:
    case OpCode::sub: return std::max(scale(0), scale(1)) / kMostRefinement;
    case OpCode::mul:
    case OpCode::batch_matmul:
    case OpCode::squared_difference: return scale(0) * scale(1) / kMostRefinement;
    case OpCode::abs:
    case OpCode::average_pool_2d:
    case OpCode::mean:
    case OpCode::sum:
    case OpCode::relu:
    case OpCode::relu6:
    case OpCode::relu_0_to_1:
    case OpCode::relu_n1_to_1:
    case OpCode::leaky_relu:
    case OpCode::prelu:
    case OpCode::hard_swish: return scale(0) / kMostRefinement;
    default: return 0;
  }
}

void Scales::widen_output(int n, ElementType type, Findings& findings) {
  const Node& node = graph_.node(n);
  const double least = least_output_scale(n, type);
  if (least == 0) return;
  const double scale = of(node.outputs[0], type).scale();
  Group& output = group(node.outputs[0], type);
  if (scale >= least || output.pinned) return;
  const bool repairs = job_.specs.repair_collapses;
  if (node.code == OpCode::add || node.code == OpCode::sub) {
    findings.push_back({Place{graph_.index, n}, "tiny_scale",
                        format("{}: its output would have steps of {:.3g}, and its inputs have {:.3g}; {}",
                               graph_.label(n), scale, least * kMostRefinement,
                               repairs ? format("they are now {:.3g}", least) : "repair_collapses would repair that"),
                        repairs});
  }
  if (!repairs) return;
  const Range shape = output.range.with_zero().width() > 0 ? output.range.with_zero() : Range{-1, 1};
  const double span =
      type == ElementType::int16 ? shape.reach() / levels_of(type).max : shape.width() / levels_of(type).width();
  output.range = shape.times(least / span);
}

Grid trained_grid(const ops::FakeQuant& op, const Specs& specs, ElementType type) {
  const int bits = specs.use_fake_quant_num_bits ? std::clamp(op.num_bits, 2, bit_width(type)) : bit_width(type);
  return {{op.min, op.max}, bits, op.narrow_range};
}

}  // namespace deputy::quantize
