// What the runtime and the tools need to know of an operator, beside its shapes. Every definition states its traits,
// usually as one of the kinds below, so a new operator cannot be forgotten in some list elsewhere.
#pragma once

#include "deputy/ops/operands.h"

namespace deputy::ops {

// What must be known for a node to be evaluated ahead of time.
enum class Folding { from_values, from_shapes, never };

// How the first output can share the memory of the first input.
enum class InPlace {
  no,
  view,   // it has the same bytes
  update  // it has the same bytes, but for a part that the node overwrites
};

// A figure of a node whose operands are valid and have their shapes. Each saturates rather than overflows.
using Count = int64_t (*)(const Operands&);

namespace count {

inline int64_t zero(const Operands&) { return 0; }
inline int64_t one(const Operands&) { return 1; }
int64_t inputs(const Operands& node);              // the elements of all inputs
int64_t first_input(const Operands& node);         // its elements
int64_t first_output(const Operands& node);        // its elements
int64_t last_axis(const Operands& node);           // the length of the first input's
int64_t operands(const Operands& node);            // how many inputs it has
int64_t reduced(const Operands& node);             // the first input's elements for each of the output's
int64_t pixels(const Operands& node);              // of one of the first input's images
int64_t all_pairs(const Operands& node);           // the first input's elements times the output's
int64_t sorting(const Operands& node);             // the elements that a sort or a Fourier transform visits
int64_t filter_depth(const Operands& node);        // the weights, which are input 1, for one output channel
int64_t gathered_products(const Operands& node);   // each weight is used once for each row of the output
int64_t recurrent_products(const Operands& node);  // each matrix is used once for each row of the first input

int64_t product(int64_t a, int64_t b);
int64_t rows_times(const Tensor& rows, const Tensor& weights);

// For a transposed convolution: each weight is used once for each row of that input.
template <int Input>
int64_t scattered_products(const Operands& node) {
  return rows_times(node[Input], node[1]);
}

}  // namespace count

struct Traits {
  Folding folding = Folding::from_values;
  InPlace in_place = InPlace::no;
  bool is_random = false;     // its results differ from one invoke to the next
  bool is_recurrent = false;  // it carries a state from one time step to the next
  Count multiply_adds = count::zero;
  Count terms = nullptr;        // that one of its float results sums; null if it sums nothing
  Count reads = count::inputs;  // at most, apart from its products

  constexpr Traits reading(Count elements) const {
    Traits traits = *this;
    traits.reads = elements;
    return traits;
  }
};

// It sums nothing, and visits each input element about once.
inline constexpr Traits kOnePass{};
// It picks its output from an input that may be far larger.
inline constexpr Traits kLookup{.reads = count::first_output};
inline constexpr Traits kView{.in_place = InPlace::view};
inline constexpr Traits kShapeOnly{.folding = Folding::from_shapes};
inline constexpr Traits kRandom{.folding = Folding::never, .is_random = true};
inline constexpr Traits kRecurrent{
    .is_recurrent = true, .multiply_adds = count::recurrent_products, .terms = count::first_input};

constexpr Traits sum_of(Count terms) { return {.terms = terms}; }
constexpr Traits weighted_sum(Count multiply_adds, Count terms = count::filter_depth) {
  return {.multiply_adds = multiply_adds, .terms = terms};
}

}  // namespace deputy::ops
