// The rarer layers, and the rarer types of the common ones.
#include "deputy/ops/convolution.h"
#include "deputy/ops/embedding.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/reduce_window.h"
#include "deputy/ops/rotation.h"
#include "deputy/ops/segment.h"
#include "deputy/ops/volume.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using Samples = std::vector<OneNode>;

Operand scaled(ElementType type, const Shape& shape) { return {type, shape, Quantization::per_tensor(0.5f, 0)}; }

Operand reals(const std::vector<float>& values, const Shape& shape = {}) {
  return {float32, shape, {}, Array::of(values)};
}

void add_matrix_products(Samples& all) {
  const Operand image = scaled(int16, {1, 4, 3, 2});
  all.push_back({Conv2D{}, {image, i8({3, 2, 2, 2}), {int64, {3}}}});
  all.push_back({DepthwiseConv2D{}, {image, i8({1, 2, 2, 2})}});
  all.push_back({FullyConnected{}, {image, scaled(int16, {3, 2}), i32({3})}});
  all.push_back({FullyConnected{.weights_format = FullyConnected::kShuffled},
                 {u8({1, 16}), u8({4, 16})},
                 {scaled(int16, {}), u8({})}});
  all.push_back({FullyConnected{}, {f32({2, 0}), f32({3, 0}), f32({3})}});
  all.push_back({BatchMatMul{}, {i8({2, 3}), i8({3, 4})}, {i32({})}});
  all.push_back({BatchMatMul{}, {{int8, {2, 3}}, {int8, {3, 4}}}, {i32({})}});
}

void add_pooling(Samples& all) {
  const RawPoolOptions halve{{.stride_h = 2, .stride_w = 2, .filter_h = 2, .filter_w = 2}};
  all.push_back({L2Pool2D{.filter_h = 2}, {f32({1, 3, 4, 2})}});
  all.push_back({MaxPoolWithArgmax{halve}, {f32({1, 3, 4, 2})}, {f32({}), f32({})}});
  all.push_back({MaxUnpool{halve}, {f32({1, 1, 2, 1}), reals({3.1f, 0.1f}, {1, 1, 2, 1})}});
}

void add_ranking(Samples& all) {
  const Operand most = integers({3}, Shape{});
  const std::vector<Operand> boxes{f32({5, 4}), f32({5}), most, reals({0.5f}), reals({-1})};
  std::vector<Operand> soft = boxes;
  soft.push_back(reals({0.5f}));
  all.push_back({TopK{}, {f32({2, 5}), most}, {f32({}), i32({})}});
  all.push_back({Unique{}, {f32({5})}, {f32({}), i32({})}});
  all.push_back({NonMaxSuppressionV4{}, boxes, {i32({}), i32({})}});
  all.push_back({NonMaxSuppressionV5{}, soft, {i32({}), f32({}), i32({})}});
}

void add_lookups(Samples& all) {
  const Operand ids = integers({0, 0, 1});
  const std::vector<Operand> segments{f32({3, 2}), ids, integers({4})};
  all.push_back({EmbeddingLookup{}, {ids, f32({2, 4})}, {f32({})}});
  all.push_back({EmbeddingLookup{}, {ids, i8({2, 4})}, {f32({})}});
  all.push_back({EmbeddingLookupSparse{EmbeddingLookupSparse::Combiner::root},
                 {ids, integers({0, 0, 0, 1, 2, 0}, Shape{3, 2}), integers({3, 2}), f32({3}), f32({2, 4})},
                 {f32({})}});
  all.push_back({SegmentSum{}, {f32({3, 2}), ids}});
  all.push_back({UnsortedSegmentMax{}, segments});
  all.push_back({UnsortedSegmentMin{}, segments});
  all.push_back({UnsortedSegmentProd{}, segments});
  all.push_back({UnsortedSegmentSum{}, segments});
}

void add_windows(Samples& all) {
  const Operand filter = f32({2, 1, 2, 3, 2});
  all.push_back({Conv3D{.stride_d = 2}, {f32({1, 4, 2, 3, 3}), filter, f32({2})}});
  all.push_back(
      {Conv3DTranspose{.stride_d = 2}, {integers({1, 4, 2, 3, 3}), filter, f32({1, 2, 2, 3, 2}), f32({3})}, {f32({})}});
  const auto pair = [](int64_t y, int64_t x) { return Operand{int64, {2}, {}, Array::of<int64_t>({y, x})}; };
  all.push_back({ReduceWindow{Reducer::sum}, {f32({4, 5}), f32({}), pair(2, 2), pair(1, 2), pair(2, 1)}});
  all.push_back({StablehloReduceWindow{{2, 2}, {1, 2}, {2, 1}, {}, {1, 0, -1, 2}, 1}, {f32({4, 5}), f32({})}});
  all.back().body = {.tensors = {{"a"}, {"b"}, {"larger"}}, .inputs = {0, 1}, .outputs = {2}};
  all.back().body->nodes.push_back({.code = OpCode::maximum, .inputs = {0, 1}, .outputs = {2}});
  all.push_back({HadamardRotation{4}, {f32({2, 4})}});
}

}  // namespace

void add_layer_samples(Samples& all) {
  add_matrix_products(all);
  add_pooling(all);
  add_ranking(all);
  add_lookups(all);
  add_windows(all);
}

}  // namespace deputy::test
