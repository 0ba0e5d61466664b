// The three arithmetics in which convolutions and matrix products sum input times weight. An operator's loops are
// written once, over any of them:
//
//   Sum sum = 0;
//   sum += products.term(row, input position, weight position);
//   products.store(output position, sum, row, output channel);
#pragma once

#include "deputy/reference/kernel.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {

// How a sum of integer products is brought to the output's scale. LiteRT's operators differ in this.
enum class Rescale {
  fixed_point,  // a Multiplier
  wide,         // a Multiplier's short mantissa, for sums of more than 32 bits
  real,         // in double, rounded once
};

struct ProductLayout {
  int input = 0;  // the weights are always input 1
  int bias = 2;   // may be absent
  ops::Activation activation = ops::Activation::none;
  Rescale rescale = Rescale::fixed_point;
  bool float_scales = false;  // the input's scale times the weights' is rounded to float
  bool shuffled = false;      // the weights, as FullyConnected::kShuffled describes

  // A row is the part of the input that hybrid arithmetic quantizes as one: `row_size` values, `row_step` apart.
  int row_size = 1;
  int row_step = 1;
  RowRange row_range = RowRange::asymmetric;
};

class FloatProducts {
 public:
  using Sum = double;
  using Term = double;

  static size_t workspace_size(const Operands&, const ProductLayout&) { return 0; }
  FloatProducts(const Call& call, const ProductLayout& layout) : FloatProducts(call, layout, call.read<float>(1)) {}
  FloatProducts(const Call& call, const ProductLayout& layout, std::span<const float> weights);

  Term term(int /*row*/, int64_t input, int64_t weight) const { return double{input_[input]} * weights_[weight]; }
  void store(int64_t output, Sum sum, int row, int channel) const;

 private:
  std::span<const float> input_;
  std::span<const float> weights_;
  std::span<const float> bias_;
  std::span<float> output_;
  ops::Activation activation_;
};

// Adds the bias to a sum of integers, and stores it in the output's type and scale. An int32 output takes it as it is.
class RescaledOutput {
 public:
  static size_t workspace_size(const Operands& in);
  RescaledOutput(const Call& call, const ProductLayout& layout, Workspace& workspace);

  void store(int64_t output, int64_t sum, int channel) const;

 private:
  struct Factor {
    double real;
    Multiplier fixed;
  };

  int64_t steps(int64_t sum, const Factor& factor) const;

  ops::Integers bias_;
  ElementType type_;
  void* data_;
  int32_t zero_ = 0;
  int32_t low_ = INT32_MIN;
  int32_t high_ = INT32_MAX;
  Rescale rescale_;
  std::span<Factor> factors_;  // one for each scale of the weights
};

template <class T, class Weight>
class QuantizedProducts {
 public:
  using Sum = int64_t;
  using Term = std::conditional_t<sizeof(T) == 1, int32_t, int64_t>;

  static size_t workspace_size(const Operands& in, const ProductLayout& layout);
  QuantizedProducts(const Call& call, const ProductLayout& layout);

  Term term(int /*row*/, int64_t input, int64_t weight) const {
    return Term{static_cast<Difference>(input_[input] - input_zero_)} *
           static_cast<Difference>(weights_[weight] - weight_zero_);
  }
  void store(int64_t output, Sum sum, int /*row*/, int channel) const { output_.store(output, sum, channel); }

 private:
  using Difference = std::conditional_t<sizeof(T) == 1, int16_t, int32_t>;  // narrow, so that the compiler vectorizes

  Workspace workspace_;
  std::span<const T> input_;
  std::span<const Weight> weights_;
  int32_t input_zero_;
  int32_t weight_zero_;
  RescaledOutput output_;
};

// Float input and output, with weights of 8 bits or fewer.
class HybridProducts {
 public:
  using Sum = int64_t;
  using Term = int32_t;

  static size_t workspace_size(const Operands& in, const ProductLayout& layout);
  HybridProducts(const Call& call, const ProductLayout& layout);

  Term term(int row, int64_t input, int64_t weight) const {
    return static_cast<int16_t>(input_[input] - rows_[row].zero) *
           static_cast<int16_t>(weights_[weight] - weight_zero_);
  }
  void store(int64_t output, Sum sum, int row, int channel) const;

 private:
  Workspace workspace_;
  std::span<int8_t> input_;
  std::span<RowScale> rows_;
  std::span<const int8_t> weights_;
  const Quantization& weight_quantization_;
  int32_t weight_zero_;
  std::span<const float> bias_;
  std::span<float> output_;
  ops::Activation activation_;
};

// The sum of `count` terms whose inputs and weights are both consecutive. It goes in runs whose sums fit the type of a
// term, since the compiler vectorizes those better.
template <class Products>
typename Products::Sum dot(const Products& products, int row, int64_t input, int64_t weight, int count) {
  constexpr int64_t kLongestRun = INT32_MAX / (255 * 255);
  typename Products::Sum sum = 0;
  for (int64_t first = 0; first < count; first += kLongestRun) {
    const int64_t end = std::min<int64_t>(first + kLongestRun, count);
    typename Products::Term run = 0;
#pragma omp simd reduction(+ : run)
    for (int64_t i = first; i < end; ++i) run += products.term(row, input + i, weight + i);
    sum += run;
  }
  return sum;
}

// Whether the input has the one type, and the weights can be read as the other.
bool has_factors(const Operands& in, int input, ElementType type, ElementType weight_type);

// Makes kernels of `Loops`, which has
//
//   using Op = ...;
//   static constexpr int kInput = ...;
//   static ProductLayout layout(const Op&, const Operands&);
//   template <class Products> static Status run(const Op&, const Call&, const Products&);
template <class Loops, class Products, class T, class Weight>
Variant<typename Loops::Op> product_variant() {
  using Op = typename Loops::Op;
  return {
      [](const Operands& in) {
        return has_factors(in, Loops::kInput, element_type_of<T>(), element_type_of<Weight>());
      },
      [](const Op& op, const Call& call) { return Loops::run(op, call, Products(call, Loops::layout(op, call))); },
      [](const Op& op, const Operands& in) { return Products::workspace_size(in, Loops::layout(op, in)); },
  };
}

template <class Loops, class T, class Weight>
Variant<typename Loops::Op> quantized_variant() {
  return product_variant<Loops, QuantizedProducts<T, Weight>, T, Weight>();
}

// The arithmetics that every operator has, after any of its own.
template <class Loops, class... Own>
Entry product_entry(Own... own) {
  return entry<typename Loops::Op>({
      own...,
      product_variant<Loops, FloatProducts, float, float>(),
      product_variant<Loops, HybridProducts, float, int8_t>(),
      quantized_variant<Loops, int8_t, int8_t>(),
      quantized_variant<Loops, uint8_t, uint8_t>(),
      quantized_variant<Loops, int16_t, int8_t>(),
  });
}

}  // namespace deputy::reference
