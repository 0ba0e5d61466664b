// Operators that take parts of a tensor, as they are stored. Their resolving methods allocate nothing.
#pragma once

#include <array>

#include "deputy/ops/definition.h"

namespace deputy::ops {

// The positions begin + i * step, for i below count. All of them lie inside the axis.
struct AxisRange {
  int begin = 0;
  int step = 1;
  int count = 0;
};
using Region = std::array<AxisRange, Shape::kMaxRank>;  // for each axis of the input

// Inputs: a tensor, where to begin, and sizes. A size of -1 reaches the end.
struct Slice {
  static constexpr Identity id{OpCode::slice};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kLookup;

  Result<Region> region(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// NumPy's basic indexing. Inputs: a tensor, and the begin, end and stride of each entry. Bit i of a mask is entry i's.
struct StridedSlice {
  static constexpr Identity id{OpCode::strided_slice, "StridedSliceOptions"};
  static constexpr Arity arity{.inputs = 4};
  static constexpr Traits traits = kLookup;

  int begin_mask = 0;
  int end_mask = 0;
  int ellipsis_mask = 0;
  int new_axis_mask = 0;
  int shrink_axis_mask = 0;
  bool offset = false;  // each end counts from its begin

  static constexpr auto fields = std::tuple{
      Field{"begin_mask", &StridedSlice::begin_mask},
      Field{"end_mask", &StridedSlice::end_mask},
      Field{"ellipsis_mask", &StridedSlice::ellipsis_mask},
      Field{"new_axis_mask", &StridedSlice::new_axis_mask},
      Field{"shrink_axis_mask", &StridedSlice::shrink_axis_mask},
      Field{"offset", &StridedSlice::offset},
  };

  Result<Region> region(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: an axis, and a tensor to cut into equal parts.
struct Split {
  static constexpr Identity id{OpCode::split, "SplitOptions"};
  static constexpr Arity arity{.inputs = 2, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kOnePass;
  static constexpr int kData = 1;

  int num_splits = 0;

  static constexpr auto fields = std::tuple{Field{"num_splits", &Split::num_splits}};

  Result<int> resolved_axis(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, the sizes of its parts, and an axis. One size may be -1, for the rest.
struct SplitV {
  static constexpr Identity id{OpCode::split_v, "SplitVOptions"};
  static constexpr Arity arity{.inputs = 3, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kOnePass;
  static constexpr int kData = 0;

  int num_splits = 0;

  static constexpr auto fields = std::tuple{Field{"num_splits", &SplitV::num_splits}};

  Result<int> resolved_axis(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// One output for each position along an axis, without that axis.
struct Unpack {
  static constexpr Identity id{OpCode::unpack, "UnpackOptions"};
  static constexpr Arity arity{.inputs = 1, .outputs = Arity::kVariadic};
  static constexpr Traits traits = kOnePass;
  static constexpr int kData = 0;

  int num = 0;
  int axis = 0;

  static constexpr auto fields = std::tuple{Field{"num", &Unpack::num}, Field{"axis", &Unpack::axis}};

  Result<int> resolved_axis(const Operands& in) const { return resolve_axis(axis, in[0].shape.rank()); }
  Result<Shapes> infer(const Operands& in) const;
};

Definitions slicing_definitions();

}  // namespace deputy::ops
