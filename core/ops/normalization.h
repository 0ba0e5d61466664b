// Operators that scale each element by its neighbours along the last axis.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"

namespace deputy::ops {

// Gives each row the length 1. An 8-bit output counts in steps of 1/128 from the middle of its range.
struct L2Normalization {
  static constexpr Identity id{OpCode::l2_normalization, "L2NormOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = sum_of(count::last_axis);
  static constexpr float kShortestLength = 1e-6f;  // stands in for any less

  Activation activation = Activation::none;  // must stay so

  static constexpr auto fields = std::tuple{Field{"fused_activation_function", &L2Normalization::activation}};

  Result<Shapes> infer(const Operands& in) const;
};

// x / (bias + alpha * sum)^beta, where the sum is of the squares of the elements up to `radius` away.
struct LocalResponseNormalization {
  static constexpr Identity id{OpCode::local_response_normalization, "LocalResponseNormalizationOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = sum_of(count::last_axis).reading([](const Operands& in) {
    return count::product(count::first_output(in), count::last_axis(in));
  });

  int radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;

  static constexpr auto fields =
      std::tuple{Field{"radius", &LocalResponseNormalization::radius}, Field{"bias", &LocalResponseNormalization::bias},
                 Field{"alpha", &LocalResponseNormalization::alpha}, Field{"beta", &LocalResponseNormalization::beta}};

  Result<Shapes> infer(const Operands& in) const;
};

Definitions normalization_definitions();

}  // namespace deputy::ops
