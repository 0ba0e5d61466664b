// Reductions of the rows that share an id.
#pragma once

#include "deputy/ops/definition.h"
#include "deputy/ops/reducer.h"

namespace deputy::ops {

// Inputs: data, and an id for each index of its first axis. The ids start at 0 and rise in steps of 0 or 1.
struct SegmentSum {
  static constexpr Identity id{OpCode::segment_sum, "SegmentSumOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = sum_of(count::first_input);
  static constexpr Reducer reducer = Reducer::sum;

  static Result<Shapes> infer(const Operands& in);
};

// Inputs: data, ids in the shape of its leading axes, and the number of segments. A row with a negative id is left
// out. A segment without rows is 0, 1, or the type's largest or lowest finite value.
template <Reducer How>
struct UnsortedSegments {
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = How == Reducer::sum ? sum_of(count::first_input) : kOnePass;
  static constexpr Reducer reducer = How;

  static Result<Shapes> infer(const Operands& in);
};

struct UnsortedSegmentMax : UnsortedSegments<Reducer::maximum> {
  static constexpr Identity id{OpCode::unsorted_segment_max, "UnsortedSegmentMaxOptions"};
};

struct UnsortedSegmentMin : UnsortedSegments<Reducer::minimum> {
  static constexpr Identity id{OpCode::unsorted_segment_min, "UnsortedSegmentMinOptions"};
};

struct UnsortedSegmentProd : UnsortedSegments<Reducer::product> {
  static constexpr Identity id{OpCode::unsorted_segment_prod, "UnsortedSegmentProdOptions"};
};

struct UnsortedSegmentSum : UnsortedSegments<Reducer::sum> {
  static constexpr Identity id{OpCode::unsorted_segment_sum, "UnsortedSegmentSumOptions"};
};

Definitions segment_definitions();

}  // namespace deputy::ops
