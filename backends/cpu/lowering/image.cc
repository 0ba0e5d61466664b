// Operators that combine neighbouring pixels: pooling and resampling.
#include "deputy/cpu/steps/image.h"

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/resize.h"

namespace deputy::cpu {
namespace {

template <class Op>
Status lower_pool(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kAverages = std::is_same_v<Op, ops::AveragePool2D>;
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
  const Encoding out = op.activation == ops::Activation::none ? stored : DEPUTY_TRY(encoding_of(node.output()));
  const double area = double{1} * op.filter_h * op.filter_w;
  const bool can_be_exact = kAverages && Pool::divides_exactly(stored.format, area);
  if (kAverages && !can_be_exact) DEPUTY_TRY(to.allow_rounding(out));
  DEPUTY_REQUIRE(int64_t{op.filter_h} * op.filter_w <= Pool::most_summed(stored.format), "its window is too large");
  const Pool::Spec spec{kAverages ? Pooling::sum : Pooling::max,
                        kAverages,
                        node[0].shape[0],
                        DEPUTY_TRY(op.window(node)),
                        node[0].shape[3],
                        stored,
                        stored,
                        out.clamp(ops::bounds_of(op.activation)),
                        std::nullopt,
                        can_be_exact && !Pool::averages_exactly(stored.format, area)};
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
Status lower_resize(Lowering& to, const Op& op, const NodeView& node) {
  constexpr bool kBlends = std::is_same_v<Op, ops::ResizeBilinear>;
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
  if (kBlends && stored.format != Format::int8) DEPUTY_TRY(to.allow_rounding(stored));
  to.add<Resize>(to.input(node, 0), node[0].shape, to.output(node), node.output().shape, stored.format,
                 sampler_for(op, node[0].type), kBlends);
  return {};
}

}  // namespace

void add_image_rules(Rules& rules) {
  rules.add<ops::AveragePool2D>(lower_pool<ops::AveragePool2D>);
  rules.add<ops::MaxPool2D>(lower_pool<ops::MaxPool2D>);
  rules.add<ops::MaxPoolWithArgmax>(lower_pool_with_argmax);
  rules.add<ops::ResizeBilinear>(lower_resize<ops::ResizeBilinear>);
  rules.add<ops::ResizeNearestNeighbor>(lower_resize<ops::ResizeNearestNeighbor>);
}

}  // namespace deputy::cpu
