// Pooling and resizing.
#include <bit>

#include "deputy/gpu/lowering/reduce.h"
#include "deputy/gpu/lowering/window.h"
#include "deputy/ops/pooling.h"
#include "deputy/sdk/lowering/sampling.h"

namespace deputy::gpu {
namespace {

constexpr int kMostTapsForOneThread = 64;

bool covers_input(const ops::Slide& slide) { return slide.output == 1 && slide.taps - slide.before >= slide.input; }

auto pooling(int mode) {
  return [=](Lowering& to, const auto& op, const NodeView& node) -> Status {
    const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
    DEPUTY_REQUIRE(is_float(stored) || (stored.type != ElementType::int32 && mode != kSumOfSquares), "no kernel for {}",
                   node[0].type);
    const ops::Bounds bounds = ops::bounds_of(op.activation);
    const Range range =
        bounds == ops::Bounds{} ? range_of(stored) : range_of(DEPUTY_TRY(encoding_of(node.output())), bounds);
    const ops::Window window = DEPUTY_TRY(op.window(node));
    const int channels = node[0].shape[3];

    // The reduce kernel rounds a mean of integers differently, so integers use it only if the loop would be too long.
    const bool needs_teams =
        is_float(stored) ? taps_of(window) > kMostTapsForOneThread : !Lowering::allow_loop(taps_of(window)).ok();
    if (mode == kSum && needs_teams && covers_input(window.y) && covers_input(window.x) &&
        (is_float(stored) || bounds == ops::Bounds{})) {
      const int64_t pixels = node[0].shape.elements(1, 3);
      return add_reduce(to, {kSum, pixels, channels, stored, stored, 1.0 / static_cast<double>(pixels), bounds},
                        to.input(node, 0), to.output(node));
    }

    DEPUTY_TRY(Lowering::allow_loop(taps_of(window)));
    const int64_t quads = ceil_div(int64_t{channels}, 4);
    const PoolParameters p{window_of(window), divisor(quads), range,
                           static_cast<int>(node.output().shape.elements(0, 3) * quads), channels};
    auto& spec_constants = to.add(Kernel::pool, p, p.count, to.output(node), to.input(node, 0)).variant.spec_constants;
    spec_constants[MODE] = mode;
    spec_constants[FIRST_IN_QUADS] = spec_constants[RESULT_IN_QUADS] = channels % 4 == 0;
    return {};
  };
}

Contents table_of_samples(const Sampler& sampler, const Shape& in, const Shape& out) {
  std::vector<int32_t> words;
  for (const int axis : {1, 2}) {
    for (const auto& [first, second, weight] : sampler(in[axis], out[axis]))
      words.insert(words.end(), {first, second, std::bit_cast<int32_t>(weight), 0});
  }
  return contents_of(words);
}

auto resizing(int mode) {
  return [=](Lowering& to, const auto& op, const NodeView& node) -> Status {
    const Encoding stored = DEPUTY_TRY(stored_encoding_of(node[0]));
    DEPUTY_REQUIRE(mode == kNearest || stored.type != ElementType::int32, "no kernel for int32");
    const Shape& in = node[0].shape;
    const Shape& out = node.output().shape;
    const int64_t quads = ceil_div(int64_t{out[3]}, 4);
    const ResizeParameters p{
        divisor(out[1]), divisor(out[2]), divisor(quads), static_cast<int>(out.elements(0, 3) * quads),
        out[3],          in[1],           in[2]};
    Step& step = to.add(Kernel::resize, p, p.count, to.output(node), to.input(node, 0));
    step.table = to.constant(kInt32, 4 * (int64_t{out[1]} + out[2]),
                             std::bind_front(table_of_samples, sampler_for(op, node[0].type), in, out));
    step.variant.spec_constants[MODE] = mode;
    step.variant.spec_constants[FIRST_IN_QUADS] = step.variant.spec_constants[RESULT_IN_QUADS] = out[3] % 4 == 0;
    return {};
  };
}

}  // namespace

void add_image_rules(Rules& rules) {
  rules.add<ops::AveragePool2D>(pooling(kSum));
  rules.add<ops::MaxPool2D>(pooling(kLargest));
  rules.add<ops::L2Pool2D>(pooling(kSumOfSquares));
  rules.add<ops::ResizeBilinear>(resizing(kBilinear));
  rules.add<ops::ResizeNearestNeighbor>(resizing(kNearest));
}

}  // namespace deputy::gpu
