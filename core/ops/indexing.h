// Operators that read or produce indices. Indices are data, so it is the kernel that checks their range.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: a tensor, and indices along one of its axes. Both begin with the same `batch_dims` dimensions.
struct Gather {
  static constexpr Identity id{OpCode::gather, "GatherOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kLookup;

  int axis = 0;
  int batch_dims = 0;

  static constexpr auto fields = std::tuple{Field{"axis", &Gather::axis}, Field{"batch_dims", &Gather::batch_dims}};

  struct Axes {
    int axis = 0;
    int batch_dims = 0;
  };

  Result<Axes> axes(const Operands& in) const;  // counted from the front
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and indices whose last axis holds a position along each of the tensor's first axes.
struct GatherNd {
  static constexpr Identity id{OpCode::gather_nd};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kLookup;

  Result<Shapes> infer(const Operands& in) const;
};

// The positions of the elements that are not zero, as int64 [count, rank]. Only its kernel knows the count.
struct Where {
  static constexpr Identity id{OpCode::where};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits{.folding = Folding::never};

  Result<Shapes> infer(const Operands& in) const;
};

// StableHLO's gather and scatter pair each element of a tensor of slices with one of the operand. Some axes of the
// slices are a window's, and count from a start in the operand. The others choose that start from the indices.
struct SliceIndexing {
  static constexpr int kBatch = -1;
  using PerAxis = std::array<int, Shape::kMaxRank>;

  // For each axis of the slices.
  PerAxis operand_axis{};  // or kBatch
  PerAxis index_stride{};  // in the indices; 0 along a window

  // A start has `start_size` numbers, which lie `start_stride` apart in the indices. It is 0 along the other axes.
  int start_size = 0;
  int start_stride = 0;
  PerAxis start_axis{};

  Shape batch;  // the indices' shape without the axis along which a start lies
};

// Inputs: an operand and indices. A start moves as far as it must for its slice to fit.
struct StablehloGather {
  static constexpr Identity id{OpCode::stablehlo_gather, "StablehloGatherOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  std::vector<int64_t> offset_dims;
  std::vector<int64_t> collapsed_slice_dims;
  std::vector<int64_t> start_index_map;
  int64_t index_vector_dim = 0;
  std::vector<int64_t> slice_sizes;

  static constexpr auto fields = std::tuple{
      Field{"offset_dims", &StablehloGather::offset_dims},
      Field{"collapsed_slice_dims", &StablehloGather::collapsed_slice_dims},
      Field{"start_index_map", &StablehloGather::start_index_map},
      Field{"index_vector_dim", &StablehloGather::index_vector_dim},
      Field{"slice_sizes", &StablehloGather::slice_sizes},
  };

  Result<SliceIndexing> indexing(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: an operand, indices and updates. A subgraph combines an element with its update. An update that falls
// outside the operand is ignored.
struct StablehloScatter {
  static constexpr Identity id{OpCode::stablehlo_scatter, "StablehloScatterOptions"};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  std::vector<int64_t> update_window_dims;
  std::vector<int64_t> inserted_window_dims;
  std::vector<int64_t> scatter_dims_to_operand_dims;
  int64_t index_vector_dim = 0;
  int body = 0;

  static constexpr auto fields = std::tuple{
      Field{"update_window_dims", &StablehloScatter::update_window_dims},
      Field{"inserted_window_dims", &StablehloScatter::inserted_window_dims},
      Field{"scatter_dims_to_operand_dims", &StablehloScatter::scatter_dims_to_operand_dims},
      Field{"index_vector_dim", &StablehloScatter::index_vector_dim},
      Field{"update_computation_subgraph_index", &StablehloScatter::body},
  };

  Result<SliceIndexing> indexing(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

Status expect_index_type(const Tensor& indices);  // int32 or int64

// The shape of what GATHER_ND takes from a tensor.
Result<Shape> indexed_slices(const Shape& tensor, const Shape& indices);

Definitions indexing_definitions();

}  // namespace deputy::ops
