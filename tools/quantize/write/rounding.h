// Between real numbers and the integers that stand for them.
#pragma once

#include "deputy/graph/graph.h"
#include "deputy/quantize/range.h"

namespace deputy::quantize {

using Reals = std::span<const float>;

inline Reals floats_in(Bytes bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

// How a tensor stores its values. The default is plain floats.
struct Encoding {
  ElementType type = ElementType::float32;
  Quantization quantization;

  static Encoding of(const Tensor& tensor);

  bool is_float() const { return type == ElementType::float32; }
  double scale() const { return quantization.scale(); }
  Range range() const;  // that it can represent, with one scale

  bool operator==(const Encoding&) const = default;
};

Range levels_of(ElementType type);

// For activations: int8 and uint8 span the range and 0, and int16 is symmetric. `legacy` divides in float32.
Encoding encoding_for(Range range, ElementType type, bool legacy = false);

// The levels of a FAKE_QUANT: `bits` of them from min to max, moved so that one is 0.
struct Grid {
  Grid(Range asked, int bits, bool narrow);

  double scale;
  int zero;  // counted from 0, or from 1 if narrow
  Range range;
};

// For weights: symmetric, from -`levels` to `levels`, with one scale or one for each index along `axis`.
struct WeightRounding {
  ElementType type = ElementType::int8;
  std::optional<int> axis;
  int levels = 127;
  std::optional<double> reach;       // in place of the largest weight
  std::vector<double> least_scales;  // none, or one for each channel
  bool legacy = false;
};

Encoding encoding_for(Reals weights, const Shape& shape, const WeightRounding& how);

// To the nearest level, and ties away from 0. Whole bytes only.
std::vector<std::byte> round_values(Reals values, const Encoding& encoding, const Shape& shape);

// Blocks of int4 with a float16 scale each.
struct Blocks {
  std::vector<std::byte> values;
  std::vector<Float16> scales;
};

Blocks round_to_blocks(Reals weights, int block_size);

// What `bytes` stand for, as a tensor of that graph with that shape. Empty for a type that holds no real numbers.
std::vector<float> real_values(const Graph& graph, const Tensor& tensor, const Shape& shape, Bytes bytes);

}  // namespace deputy::quantize
