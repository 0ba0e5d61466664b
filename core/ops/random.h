// Sources of random numbers.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// The operators that keep a generator, which moves on with every run. Two seeds of 0 ask for arbitrary ones.
struct Seeded {
  int64_t seed = 0;
  int64_t seed2 = 0;

  static constexpr auto fields = std::tuple{Field{"seed", &Seeded::seed}, Field{"seed2", &Seeded::seed2}};
};

// Float32 values of the shape that the input lists.
struct RandomFill : Seeded {
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kRandom;

  Result<Shapes> infer(const Operands& in) const;
};

// From 0 up to, but without, 1.
struct RandomUniform : RandomFill {
  static constexpr Identity id{OpCode::random_uniform, "RandomOptions"};
};

struct RandomStandardNormal : RandomFill {
  static constexpr Identity id{OpCode::random_standard_normal, "RandomOptions"};
};

// Inputs: float32 logits [batch, class]; how many classes to draw for each row. A logit that is not finite is never
// drawn.
struct Multinomial : Seeded {
  static constexpr Identity id{OpCode::multinomial, "RandomOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kRandom;

  Result<Shapes> infer(const Operands& in) const;
};

// From a uint64 state (a key, and a counter of one word or two) to the next state and random integers, of the shape
// that the model declares.
struct RngBitGenerator {
  static constexpr Identity id{OpCode::stablehlo_rng_bit_generator, "StablehloRngBitGeneratorOptions"};
  static constexpr Arity arity{.inputs = 1, .outputs = 2};
  static constexpr Traits traits = kOnePass;

  enum class Algorithm { unspecified, philox, threefry };  // unspecified is Philox

  Algorithm algorithm = Algorithm::unspecified;

  static constexpr auto fields = std::tuple{Field{"algorithm", &RngBitGenerator::algorithm}};

  Result<Shapes> infer(const Operands& in) const;
};

Definitions random_definitions();

}  // namespace deputy::ops
