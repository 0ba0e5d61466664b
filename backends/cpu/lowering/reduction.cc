// Operators that combine neighbouring elements: pooling, reductions, softmax and resampling.
#include "deputy/ops/reduction.h"

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/exact_softmax.h"
#include "deputy/cpu/steps/image.h"
#include "deputy/cpu/steps/rows.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/resize.h"

namespace deputy::cpu {
namespace {

// Past this many, a sum of integers could overflow.
constexpr int64_t most_summed(Format format) { return INT32_MAX / (format == Format::int16 ? 1 << 15 : 255); }

template <class Op>
Status lower_pool(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kAverages = std::is_same_v<Op, ops::AveragePool2D>;
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
  const Encoding out = op.activation == ops::Activation::none ? stored : DEPUTY_TRY(encoding_of(node.output()));
  if (kAverages && !Pool::averages_exactly(stored.format, double{1} * op.filter_h * op.filter_w))
    DEPUTY_TRY(to.allow_rounding(out));
  DEPUTY_REQUIRE(int64_t{op.filter_h} * op.filter_w <= most_summed(stored.format), "its window is too large");
  const Pool::Spec spec{kAverages ? Pooling::sum : Pooling::max,
                        kAverages,
                        node[0].shape[0],
                        DEPUTY_TRY(op.window(node)),
                        node[0].shape[3],
                        stored,
                        stored,
                        out.clamp(ops::bounds_of(op.activation))};
  to.add<Pool>(spec, to.input(node, 0), to.output(node));
  return {};
}

Status lower_pool_with_argmax(Lowering& to, const ops::MaxPoolWithArgmax& op, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type == ElementType::float32, "no kernel for {}", node[0].type);
  DEPUTY_REQUIRE(int64_t{op.pool.filter_h} * op.pool.filter_w <= INT32_MAX, "its window is too large");
  const Pool::Spec spec{.pooling = Pooling::max_with_tap,
                        .batch = node[0].shape[0],
                        .window = DEPUTY_TRY(op.pool.window(node)),
                        .channels = node[0].shape[3],
                        .clamp = Encoding().clamp(ops::bounds_of(op.pool.activation))};
  to.add<Pool>(spec, to.input(node, 0), to.output(node)).side_output = to.output(node, 1);
  return {};
}

template <class Op>
Status lower_reduction(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kSums = !std::is_same_v<Op, ops::ReduceMax>;
  constexpr bool kAverages = std::is_same_v<Op, ops::Mean>;
  const auto encoding = kSums ? encoding_of : stored_encoding_of;
  const Encoding in = DEPUTY_TRY(encoding(node[0]));
  const Encoding out = DEPUTY_TRY(encoding(node.output()));
  const double factor = double{in.scale} / out.scale;
  const bool is_exact = kSums && to.options().exact && is_byte(in.format) && factor < 0x1p18;
  if (kSums && !is_exact) DEPUTY_TRY(to.allow_rounding(out));

  // The tensor as [outer, reduced, inner].
  const ops::AxisSet axes = DEPUTY_TRY(op.axes(node));
  int outer = 1;
  int reduced = 1;
  int inner = 1;
  for (int axis = 0; axis < node[0].shape.rank(); ++axis) {
    const int size = node[0].shape[axis];
    DEPUTY_REQUIRE(!axes[axis] || size == 1 || inner == 1, "its axes are not adjacent");
    (axes[axis] ? reduced : reduced == 1 ? outer : inner) *= size;
  }
  DEPUTY_REQUIRE(in.format == Format::f32 || reduced <= most_summed(in.format), "it sums too many elements");

  if (kSums && in.format == Format::f32 && inner == 1) {
    to.add<RowSum>(to.input(node, 0), to.output(node), reduced, kAverages);
  } else {
    const ops::Window window{{.input = 1, .output = 1}, {.input = reduced, .taps = reduced, .output = 1}};
    Pool::Spec spec{kSums ? Pooling::sum : Pooling::max, kAverages, outer, window, inner, in, out, out.clamp()};
    if (is_exact) spec.exact = FixedFactor::of(factor).divided_by(kAverages ? reduced : 1);
    to.add<Pool>(spec, to.input(node, 0), to.output(node));
  }
  return {};
}

Status lower_softmax(Lowering& to, const ops::Softmax& op, const NodeView& node) {
  DEPUTY_REQUIRE(op.beta > 0, "beta is not positive");
  const Encoding in = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(encoding_of(node.output()));
  const int columns = node[0].shape.back();
  const double scale = double{op.beta} * in.scale;
  if (to.options().exact && is_byte(out.format) && ExactSoftmax::can_take(scale)) {
    to.add<ExactSoftmax>(to.input(node, 0), to.output(node), in.format, columns, scale);
    return {};
  }
  DEPUTY_TRY(to.allow_rounding(out));
  // TFLite interpolates in tables for int16, and so is many steps from the true result.
  DEPUTY_REQUIRE(out.format != Format::int16, "no kernel for an int16 output");
  if (in.format == Format::f32) {
    to.add<Softmax>(to.input(node, 0), to.output(node), columns, op.beta);
    return {};
  }
  Value* logits = to.convert(to.input(node, 0), in, {});
  Value* probabilities = to.temporary(logits->size);
  to.add<Softmax>(logits, probabilities, columns, op.beta);
  to.convert(probabilities, {}, {out.format, 1.f / 256, out.format == Format::int8 ? -128 : 0}, to.output(node));
  return {};
}

template <class Op>
Status lower_resize(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kBlends = std::is_same_v<Op, ops::ResizeBilinear>;
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
  if (kBlends && stored.format != Format::int8) DEPUTY_TRY(to.allow_rounding(stored));
  to.add<Resize>(to.input(node, 0), node[0].shape, to.output(node), node.output().shape, stored.format,
                 sampler_for(op, node[0].type), kBlends);
  return {};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.add<ops::AveragePool2D>(lower_pool<ops::AveragePool2D>);
  rules.add<ops::MaxPool2D>(lower_pool<ops::MaxPool2D>);
  rules.add<ops::MaxPoolWithArgmax>(lower_pool_with_argmax);
  rules.add<ops::Mean>(lower_reduction<ops::Mean>);
  rules.add<ops::Sum>(lower_reduction<ops::Sum>);
  rules.add<ops::ReduceMax>(lower_reduction<ops::ReduceMax>);
  rules.add<ops::Softmax>(lower_softmax);
  rules.add<ops::ResizeBilinear>(lower_resize<ops::ResizeBilinear>);
  rules.add<ops::ResizeNearestNeighbor>(lower_resize<ops::ResizeNearestNeighbor>);
}

}  // namespace deputy::cpu
