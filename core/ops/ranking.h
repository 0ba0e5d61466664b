// Operators that pick values by their order.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: values, and k. Outputs: the k largest along the last axis in falling order, and their indices. Of equal
// values the earlier comes first, and NaN is larger than any number.
struct TopK {
  static constexpr Identity id{OpCode::topk_v2, "TopKV2Options"};
  static constexpr Arity arity{.inputs = 2, .outputs = 2};
  static constexpr Traits traits = kOnePass.reading(count::sorting);

  static Result<Shapes> infer(const Operands& in);
};

// Outputs: the distinct values of a list in the order of their first appearance, and where each input is among them.
struct Unique {
  static constexpr Identity id{OpCode::unique, "UniqueOptions"};
  static constexpr Arity arity{.inputs = 1, .outputs = 2};
  static constexpr Traits traits = kOnePass.reading(count::sorting);

  ElementType index_type = ElementType::int32;

  static constexpr auto fields = std::tuple{Field{"idx_out_type", &Unique::index_type}};

  Result<Shapes> infer(const Operands& in) const;
};

// Picks boxes by falling score, and drops those that overlap a picked one.
// Inputs: boxes [n, 4] as two opposite corners (y, x), scores [n], then scalars: the most boxes to pick, the
// intersection over union that drops a box, and the score that a box must exceed.
// Outputs: the picked boxes' indices, padded with zeros, and their number.
//
// The soft form has a sixth input, sigma. If that is positive, a lesser overlap multiplies a box's score by
// exp(-overlap^2 / (2 sigma)). The final scores come between the other two outputs.
template <bool Soft>
struct NonMaxSuppression {
  static constexpr Identity id{Soft ? OpCode::non_max_suppression_v5 : OpCode::non_max_suppression_v4,
                               Soft ? "NonMaxSuppressionV5Options" : "NonMaxSuppressionV4Options"};
  static constexpr Arity arity{.inputs = Soft ? 6 : 5, .outputs = Soft ? 3 : 2};
  static constexpr Traits traits = kOnePass.reading(count::all_pairs);

  static Result<Shapes> infer(const Operands& in);
};

using NonMaxSuppressionV4 = NonMaxSuppression<false>;
using NonMaxSuppressionV5 = NonMaxSuppression<true>;

Definitions ranking_definitions();

}  // namespace deputy::ops
