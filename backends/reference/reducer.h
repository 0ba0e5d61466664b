#pragma once

#include <algorithm>
#include <cmath>

#include "deputy/ops/reducer.h"

namespace deputy::reference {

template <class T>
T reduce(ops::Reducer reducer, T a, T b) {
  switch (reducer) {
    case ops::Reducer::sum: return static_cast<T>(a + b);
    case ops::Reducer::product: return static_cast<T>(a * b);
    case ops::Reducer::minimum: return std::min(a, b);
    case ops::Reducer::maximum: return std::max(a, b);
    case ops::Reducer::all: return a != 0 && b != 0 ? 1 : 0;
    default: return a != 0 || b != 0 ? 1 : 0;
  }
}

// A product that rounds as a double does. Its exponent is kept apart, so that no partial result leaves the range.
class WideProduct {
 public:
  explicit WideProduct(double start = 1) : mantissa_(start) {}

  WideProduct times(double factor) const {
    int exponent = 0;
    WideProduct product(std::frexp(mantissa_ * factor, &exponent));
    if (std::isfinite(product.mantissa_)) product.exponent_ = exponent_ + exponent;
    return product;
  }

  double value() const { return std::ldexp(mantissa_, static_cast<int>(std::clamp<int64_t>(exponent_, -4096, 4096))); }

 private:
  double mantissa_;
  int64_t exponent_ = 0;
};

// A running result in T. Floats also keep a wider one, for when a partial result overflows and the whole does not.
template <class T>
class Running {
 public:
  explicit Running(T start) : value_(start), wide_(static_cast<double>(start)) {}

  void add(ops::Reducer reducer, T x) {
    value_ = reduce(reducer, value_, x);
    if constexpr (kHasWide)
      wide_ =
          reducer == ops::Reducer::product ? wide_.times(x) : WideProduct(reduce<double>(reducer, wide_.value(), x));
  }

  T result() const { return kHasWide && !std::isfinite(value_) ? static_cast<T>(wide_.value()) : value_; }

 private:
  static constexpr bool kHasWide = std::is_same_v<T, float>;

  T value_;
  WideProduct wide_;
};

}  // namespace deputy::reference
