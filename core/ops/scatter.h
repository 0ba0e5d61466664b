// Operators that write values at given places. Indices are data, so it is the kernel that checks their range.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Adds slices to zeros. Inputs: indices as GATHER_ND's, a slice for each, and the output's shape.
struct ScatterNd {
  static constexpr Identity id{OpCode::scatter_nd};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: indices [count, rank], the output's shape, a value for each index or one for all, and the value elsewhere.
// For an output of rank 1 the indices may be a list or a scalar. Of equal indices the last wins.
struct SparseToDense {
  static constexpr Identity id{OpCode::sparse_to_dense, "SparseToDenseOptions"};
  static constexpr Arity arity{.inputs = 4};
  static constexpr Traits traits = kOnePass;
  static constexpr int kValues = 2;
  static constexpr int kDefault = 3;

  static int index_count(const Operands& in) { return in[0].shape.rank() > 0 ? in[0].shape[0] : 1; }
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, a smaller one to write into it, and where that starts. The start moves as far as it must to fit.
struct DynamicUpdateSlice {
  static constexpr Identity id{OpCode::dynamic_update_slice};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits{.in_place = InPlace::update};

  Result<Shapes> infer(const Operands& in) const;
};

// Square matrices of zeros, with the input's last axis on their diagonals.
struct MatrixDiag {
  static constexpr Identity id{OpCode::matrix_diag};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: matrices, and their new diagonals.
struct MatrixSetDiag {
  static constexpr Identity id{OpCode::matrix_set_diag};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions scatter_definitions();

}  // namespace deputy::ops
