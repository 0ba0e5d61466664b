#include "deputy/gpu/lowering/weights.h"

#include <bit>
#include <cstring>

#include "deputy/graph/numbers.h"
#include "deputy/sdk/lowering/finite.h"

namespace deputy::gpu {
namespace {

template <class T, class Read>
Contents pack_as(Layer::Matrices matrices, const Layer::Index& index, T zero, const Read& read) {
  const size_t width = matrices.padded_columns();
  std::vector<T> packed(matrices.count * width * matrices.depth, zero);
  // A few columns at a time keep both the reads and the writes within the cache.
  constexpr int kBand = 16;
  for (int matrix = 0; matrix < matrices.count; ++matrix) {
    for (int band = 0; band < matrices.columns; band += kBand) {
      for (int k = 0; k < matrices.depth; ++k) {
        T* line = &packed[(int64_t{matrix} * matrices.depth + k) * width];
        for (int column = band; column < std::min(band + kBand, matrices.columns); ++column) {
          if (const int64_t at = index(matrix * matrices.columns + column, k); at >= 0) line[column] = read(at);
        }
      }
    }
  }
  return contents_of(packed);
}

}  // namespace

Result<Layer> Layer::of(const NodeView& node, ops::Activation activation, int image, int bias) {
  Layer layer(node, bias);
  layer.in = DEPUTY_TRY(encoding_of(node[image]));
  layer.out = DEPUTY_TRY(encoding_of(node.output()));
  DEPUTY_REQUIRE(layer.in.type != ElementType::int16, "no kernel for int16, whose sums need more than 32 bits");
  DEPUTY_REQUIRE(!node.has(bias) || node.has_value(bias), "its bias must be a constant");
  layer.range = range_of(layer.out, ops::bounds_of(activation));

  const Tensor& weights = node[1];
  if (weights.type == ElementType::float32) return layer;
  const bool is_small = weights.type == ElementType::int4 || weights.type == ElementType::int2;
  const bool is_unsigned = weights.type == ElementType::uint8;
  DEPUTY_REQUIRE(weights.type == ElementType::int8 || is_unsigned || is_small, "no kernel for {} weights",
                 weights.type);
  // Old converters stored signed dynamic-range weights as uint8.
  const bool is_mislabelled = is_unsigned && is_float(layer.in);
  DEPUTY_REQUIRE(node.has_value(1) || !(is_small || is_mislabelled), "its weights must be constants");
  layer.weight_type = is_unsigned && !is_mislabelled ? kUint8 : kInt8;
  layer.weight_zero = is_mislabelled ? 0 : weights.quantization.zero_point();
  const int lowest = layer.weight_type == kUint8 ? 0 : -128;
  DEPUTY_REQUIRE(layer.weight_zero >= lowest && layer.weight_zero <= lowest + 255,
                 "its weights' zero point is no byte");
  return layer;
}

Status Layer::allow_depth(int64_t depth) const {
  if (is_float(in)) return {};
  const int64_t largest_product = int64_t{255} * (weight_type == kInt8 ? 128 + std::abs(weight_zero) : 255);
  int64_t largest_bias = 0;
  const ops::Integers biases = node_.has(bias_) ? DEPUTY_TRY(node_.integers(bias_)) : ops::Integers();
  for (int i = 0; i < biases.size(); ++i) largest_bias = std::max(largest_bias, std::abs(biases[i]));
  DEPUTY_REQUIRE(depth * largest_product + largest_bias <= INT32_MAX, "its sums could exceed 32 bits");
  return {};
}

Value* Layer::pack(Lowering& to, Matrices matrices, Index index) const {
  return to.constant(
      weight_type, int64_t{matrices.count} * matrices.depth * matrices.padded_columns(),
      [layer = *this, matrices, index = std::move(index)] { return layer.packed(matrices, index); },
      node_.node().inputs[1]);
}

Result<Contents> Layer::packed(Matrices matrices, const Index& index) const {
  if (weight_type == kFloat32) {
    const std::span<const float> floats = DEPUTY_TRY(node_.values<float>(1));
    if (pads) DEPUTY_TRY(expect_finite_weights(floats));
    return pack_as(matrices, index, 0.0f, [&](int64_t at) { return floats[at]; });
  }
  const Bytes bytes = DEPUTY_TRY(node_.bytes(1));
  return pack_as(matrices, index, static_cast<uint8_t>(weight_zero), [&, type = node_[1].type](int64_t at) {
    return static_cast<uint8_t>(small_integer(type, bytes, at));
  });
}

Value* Layer::table(Lowering& to, Matrices matrices, int channels) const {
  return to.constant(kInt32, int64_t{3} * matrices.count * matrices.padded_columns(),
                     [layer = *this, matrices, channels] { return layer.tabulated(matrices, channels); });
}

Result<Contents> Layer::tabulated(Matrices matrices, int channels) const {
  const Bytes bias_bytes = node_.has(bias_) ? DEPUTY_TRY(node_.bytes(bias_)) : Bytes();
  const auto* biases = reinterpret_cast<const uint32_t*>(bias_bytes.data());  // float32 or int32
  std::vector<int32_t> words(size_t{3} * matrices.count * matrices.padded_columns());
  for (int column = 0; column < matrices.count * matrices.columns; ++column) {
    const int channel = column % channels;
    const size_t padded =
        size_t{1} * (column / matrices.columns) * matrices.padded_columns() + column % matrices.columns;
    int32_t* entry = &words[padded / 4 * 12 + padded % 4];
    if (!bias_bytes.empty()) std::memcpy(entry, &biases[channel], sizeof *entry);
    const float scale = weight_type == kFloat32 ? 1 : node_[1].quantization.scale(channel);
    if (is_float(in)) {
      entry[4] = std::bit_cast<int32_t>(scale);
      continue;
    }
    // TFLite rounds the product of the scales to float for uint8.
    const double product = in.type == ElementType::uint8 ? double{in.scale * scale} : double{in.scale} * scale;
    const Factor fixed = factor(product / out.scale);
    entry[4] = fixed.mantissa;
    entry[8] = fixed.exponent;
  }
  return contents_of(words);
}

}  // namespace deputy::gpu
