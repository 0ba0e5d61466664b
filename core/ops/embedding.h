// Rows of a table, by their ids.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: a list of ids, and the table. The output has the table's type, or is the real numbers of a table of small
// integers with one scale, one for each row, or blocks of scales.
struct EmbeddingLookup {
  static constexpr Identity id{OpCode::embedding_lookup};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kLookup;

  static Result<Shapes> infer(const Operands& in);
};

// Looks up the entries of a sparse tensor of ids, and combines them along its last axis.
// Inputs: ids [entry], their positions [entry, axis], the sparse tensor's shape, weights [entry], and the table.
struct EmbeddingLookupSparse {
  static constexpr Identity id{OpCode::embedding_lookup_sparse, "EmbeddingLookupSparseOptions"};
  static constexpr Arity arity{.inputs = 5};
  static constexpr Traits traits = kOnePass;

  // What divides the weighted sum: nothing, the sum of the weights, or the root of the sum of their squares.
  enum class Combiner { sum, mean, root };

  Combiner combiner = Combiner::sum;

  static constexpr auto fields = std::tuple{Field{"combiner", &EmbeddingLookupSparse::combiner}};

  Result<Shapes> infer(const Operands& in) const;
};

Definitions embedding_definitions();

}  // namespace deputy::ops
