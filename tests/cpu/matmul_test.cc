#include "deputy/ops/matmul.h"

#include <cmath>

#include "cases.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/embedding.h"

namespace deputy::test {
namespace {

TEST(Matrix, FullyConnected) {
  sweep(kAllKinds, 30, [](Case& c) {
    const int depth = c.one_of({1, 2, 7, 64, 257, 1025});
    const int x = c.data({c.one_of({1, 1, 2, 5, 6, 7, 100}), depth});
    const auto [weights, bias] = c.weighted(x, {c.one_of({c.awkward_size(), 130, 300}), depth}, 0);
    const ops::FullyConnected op{.activation = c.activation(), .asymmetric_quantize_inputs = c.between(0, 1) == 0};
    c.expect_like_reference(c.add(op, {x, weights, bias}, c.result()));
  });
}

TEST(Matrix, ExtremeBytesDoNotSaturateTheSum) {
  Case c(Kind::int8, 0);
  const int x = c.input(ElementType::int8, {7, 512}, Quantization::per_tensor(1, 127));
  const int weights = c.constant({20, 512}, std::vector<int8_t>(10240, -128), Quantization::per_tensor(1, 0));
  c.expect_like_reference(
      c.add(ops::FullyConnected{}, {x, weights}, {{ElementType::int8, Quantization::per_tensor(40000, -128)}}));
}

// As unsigned bytes these inputs are 255, and their products pass 2^31 before the zero point comes off.
TEST(Matrix, UnsignedSumsMayWrapAround) {
  Case c(Kind::int8, 0);
  constexpr int kDepth = 70'001;
  const Quantization unit = Quantization::per_tensor(1, 0);
  const int x = c.given({2, kDepth}, std::vector<int8_t>(size_t{2} * kDepth, 127), unit);
  const int weights = c.constant({3, kDepth}, std::vector<int8_t>(size_t{3} * kDepth, -128), unit);
  const int bias = c.constant({3}, std::vector<int32_t>{-500'000'000, 7, 900'000'000}, unit);
  c.expect_like_reference(
      c.add(ops::FullyConnected{}, {x, weights, bias}, {{ElementType::int8, Quantization::per_tensor(2e7f, 0)}}));
}

// Products of about 2^34 in all, which the bias takes off again: every bit of the sum shows.
TEST(Matrix, Int16SumsAreExact) {
  Case c(Kind::int16, 0);
  constexpr int kDepth = 4099;
  const Quantization unit = Quantization::per_tensor(1, 0);
  const int x = c.given({7, kDepth}, std::vector<int16_t>(size_t{7} * kDepth, INT16_MAX), unit);
  const int weights = c.constant({20, kDepth}, std::vector<int8_t>(size_t{20} * kDepth, -127), unit);
  const int bias = c.constant({20}, std::vector<int64_t>(20, int64_t{kDepth} * INT16_MAX * 127 + 12345), unit);
  c.expect_like_reference(c.add(ops::FullyConnected{}, {x, weights, bias}, {{ElementType::int16, unit}}));
}

// Small integers [units, depth] whose values are below 1 / sqrt(depth).
int block_weights(Case& c, ElementType type, int units, int depth, int block_size) {
  const float range = std::ldexp(1 / std::sqrt(static_cast<float>(depth)), 1 - bit_width(type));
  std::vector<float> scales(static_cast<size_t>(units) * depth / block_size);
  std::vector<Float16> halves;
  for (float& scale : scales) halves.push_back(to_float16(scale = range * static_cast<float>(c.between(1, 99)) / 100));
  const Shape shape{units, depth / block_size};
  const int tensor = c.between(0, 1) == 0 ? c.constant(shape, scales) : c.constant(shape, halves);
  return c.random_constant(type, {units, depth}, 0, {.blocks = BlockQuantization{tensor, kAbsent, block_size}});
}

TEST(Matrix, BlocksOfScales) {
  sweep(std::array{Kind::float32}, 90, [](Case& c) {
    const int block_size = c.one_of({1, 3, 16, 32, 128});
    const int depth = block_size * c.one_of({1, 2, 5});
    const int units = c.one_of({c.awkward_size(), 130, 300});
    const ElementType type = c.one_of({ElementType::int4, ElementType::int4, ElementType::int8, ElementType::int2});
    const int x = c.data({c.one_of({1, 1, 2, 6, 7, 40}), depth});
    const int bias = c.one_of({kAbsent, c.fixed({units})});
    c.expect_like_reference(c.add(ops::FullyConnected{.activation = c.activation()},
                                  {x, block_weights(c, type, units, depth, block_size), bias}));
  });
}

TEST(Matrix, WeightsBehindDequantize) {
  sweep(std::array{Kind::hybrid_by_int4}, 30, [](Case& c) {
    const int units = c.awkward_size();
    const int x = c.data({c.one_of({1, 7}), 96});
    const int stored = c.one_of(
        {c.weighted(x, {units, 96}, 0).weights, block_weights(c, ElementType::int4, units, 96, 32),
         c.random_constant(ElementType::int4, {units, 96}, 0, Quantization::per_tensor(0.01f, c.between(0, 1)))});
    c.expect_like_reference(c.add(ops::FullyConnected{}, {x, c.add(ops::Dequantize{}, {stored}, ops::OutputType{})}));
  });
}

TEST(Matrix, WeightsBehindDequantizeAreNeverExpanded) {
  Case c(Kind::hybrid_by_int4, 0);
  const int weights = c.add(ops::Dequantize{}, {block_weights(c, ElementType::int4, 512, 512, 32)}, ops::OutputType{});
  c.output(c.add(ops::FullyConnected{}, {c.data({1, 512}), weights}));
  const auto allocate = [model = share(c)](const char* backends) {
    const Limits half_of_the_floats{.memory_bytes = 512 << 10};
    return must(create_interpreter(model, {.backends = backends, .limits = half_of_the_floats}))->allocate_tensors();
  };
  EXPECT_OK(allocate("cpu:required=all"));
  EXPECT_ERROR(allocate("reference"), "memory_bytes");
}

// The table is often also the weights of a layer, as in a language model whose embeddings are tied.
TEST(Matrix, RowsOfATableThatALayerPacks) {
  sweep(std::array{Kind::float32, Kind::hybrid, Kind::hybrid_per_channel, Kind::hybrid_by_int4}, 24, [](Case& c) {
    const int width = 3 * c.one_of({1, 5, 32});
    const int x = c.data({1, width});
    const int table = c.one_of({c.weighted(x, {75, width}, 0).weights,
                                block_weights(c, c.one_of({ElementType::int4, ElementType::int8}), 75, width, 3)});
    if (c.between(0, 2) != 0) c.output(c.add(ops::FullyConnected{}, {x, table}));
    const int ids = c.given<int32_t>({5}, {74, 0, c.between(0, 74), 13, 60});
    c.expect_like_reference(c.add(ops::EmbeddingLookup{}, {ids, table}, ops::OutputType{}));
  });
}

TEST(Matrix, AnIdOutsideAQuantizedTableFails) {
  Case c(Kind::hybrid, 0);
  const int table = c.random_constant(ElementType::int8, {11, 4}, 0, Quantization::per_tensor(1, 0));
  c.output(c.add(ops::EmbeddingLookup{}, {c.input(ElementType::int32, {1}), table}, ops::OutputType{}));
  for (const int32_t id : {-1, 11})
    EXPECT_ERROR(run(share(c), {Array::of<int32_t>({id})}, "cpu:required=all"), format("index {} is out of range", id));
}

TEST(Matrix, BatchedProductsBroadcastAndTranspose) {
  sweep(std::array{Kind::float32, Kind::int8}, 80, [](Case& c) {
    const ops::BatchMatMul op{.adj_x = c.between(0, 1) == 0, .adj_y = c.between(0, 1) == 0};
    const int rows = c.awkward_size();
    const int depth = c.between(1, 20);
    const int columns = c.awkward_size();
    const int left = c.data({c.one_of({1, 2}), c.one_of({1, 3}), op.adj_x ? depth : rows, op.adj_x ? rows : depth});
    const Shape right{c.one_of({1, 3}), op.adj_y ? columns : depth, op.adj_y ? depth : columns};
    c.expect_like_reference(c.add(op, {left, c.between(0, 1) == 0 ? c.data(right) : c.fixed(right)}, c.result(3)));
  });
}

TEST(Matrix, AFewRowsMeetATransposedOperandWhereItLies) {
  sweep(std::array{Kind::float32}, 80, [](Case& c) {
    const int rows = c.between(1, 7);
    const int depth = c.one_of({32, 33, 47, 64, 71});
    const int left = c.data({c.one_of({1, 2}), 3, rows, depth});
    const int right = c.data({3, c.one_of({c.awkward_size(), 301}), depth});
    const int product = c.add(ops::BatchMatMul{.adj_y = true}, {left, right});
    c.expect_kernels(product, {"dots"});
    c.expect_like_reference(product);
  });
}

// A row's last vector reaches into the next row.
TEST(Matrix, ANaNSpoilsOnlyItsOwnDotProducts) {
  Case c(Kind::float32, 0);
  std::vector<float> values(size_t{2} * 9, 1);
  values[9] = NAN;
  const int product = c.add(ops::BatchMatMul{.adj_y = true}, {c.given({2, 9}, values), c.given({2, 9}, values)});
  c.expect_kernels(product, {"dots"});
  c.expect_like_reference(product);
}

}  // namespace
}  // namespace deputy::test
