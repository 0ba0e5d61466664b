#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "deputy/graph/element_type.h"
#include "deputy/graph/shape.h"
#include "deputy/platform/memory.h"

namespace deputy {

// Scales that are tensors of their own, one for each block of values.
struct BlockQuantization {
  int scales = -1;
  int zero_points = -1;
  int block_size = 0;
  std::optional<std::vector<int32_t>> axes;  // present in the multi-axis form
  std::vector<int32_t> shape;                // a block's size along each axis, if the file gives that

  // A shape overrides `block_size`, which becomes 0 if a block is no run of values along the last axis.
  void set_shape(std::vector<int32_t> sizes);
  bool spans_rows() const { return !shape.empty() && block_size == 0; }

  bool operator==(const BlockQuantization&) const = default;
};

// real = scale * (stored - zero point)
struct Quantization {
  std::vector<float> scales;         // none, one, or one for each index along `axis`
  std::vector<int32_t> zero_points;  // as many as scales
  int axis = 0;
  std::vector<float> min;  // ranges seen in calibration
  std::vector<float> max;
  std::optional<BlockQuantization> blocks;
  std::optional<std::vector<uint8_t>> custom;

  static Quantization per_tensor(float scale, int32_t zero_point) { return {{scale}, {zero_point}}; }

  bool empty() const { return scales.empty(); }
  bool per_channel() const { return scales.size() > 1; }
  float scale(int channel = 0) const { return scales[per_channel() ? channel : 0]; }
  int32_t zero_point(int channel = 0) const { return zero_points[per_channel() ? channel : 0]; }

  bool operator==(const Quantization&) const = default;
};

// A constant that stores only some of its values, in compressed sparse rows along some dimensions.
struct Sparsity {
  struct Dimension {
    bool compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;

    bool operator==(const Dimension&) const = default;
  };

  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Dimension> dimensions;

  bool operator==(const Sparsity&) const = default;
};

// What a variant tensor holds.
struct VariantElement {
  ElementType type = ElementType::float32;
  std::vector<int32_t> shape;
  bool has_rank = false;

  bool operator==(const VariantElement&) const = default;
};

struct Tensor {
  std::string name;
  ElementType type = ElementType::float32;
  Shape shape;
  Quantization quantization;
  std::optional<Bytes> data;  // a constant's value, in memory that the model keeps alive
  bool is_variable = false;
  std::vector<int32_t> signature;  // the shape with -1 where it may be resized; empty if the file has none
  bool has_rank = true;
  std::optional<Sparsity> sparsity;
  std::vector<VariantElement> variant_elements;

  size_t byte_size() const { return (static_cast<size_t>(shape.elements()) * bit_width(type) + 7) / 8; }
};

// "float32[1, 224, 224, 3]"
std::string type_and_shape(const Tensor& tensor);

}  // namespace deputy
