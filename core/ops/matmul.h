// Matrix products. See weights.h for their types.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: any tensor, read as rows of `depth` values; weights [unit, depth]; bias. Weights that have one scale may have
// any zero point.
struct FullyConnected {
  static constexpr Identity id{OpCode::fully_connected, "FullyConnectedOptions"};
  static constexpr Arity arity{.inputs = 2, .optional_inputs = 1, .outputs = Arity::kVariadic};
  static constexpr Traits traits = weighted_sum(count::gathered_products);

  // A format of uint8 weights: tiles of 4 units by 16 values, with every sign bit flipped. It comes with a second
  // output, which is scratch memory to LiteRT and zeros here.
  static constexpr int kShuffled = 1;
  static constexpr int kTileUnits = 4;
  static constexpr int kTileDepth = 16;

  Activation activation = Activation::none;
  bool keep_num_dims = false;
  bool asymmetric_quantize_inputs = false;  // how the hybrid form quantizes each row
  int weights_format = 0;

  static constexpr auto fields = std::tuple{
      Field{"fused_activation_function", &FullyConnected::activation},
      Field{"keep_num_dims", &FullyConnected::keep_num_dims},
      Field{"asymmetric_quantize_inputs", &FullyConnected::asymmetric_quantize_inputs},
      Field{"weights_format", &FullyConnected::weights_format},
  };

  Result<Shapes> infer(const Operands& in) const;
};

int64_t batch_matmul_products(const Operands& in);
int64_t batch_matmul_terms(const Operands& in);

// [..., rows, depth] times [..., depth, columns], with the leading dimensions broadcast. `adj_x` and `adj_y` say that
// an operand is stored transposed.
struct BatchMatMul {
  static constexpr Identity id{OpCode::batch_matmul, "BatchMatMulOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = weighted_sum(batch_matmul_products, batch_matmul_terms);

  bool adj_x = false;
  bool adj_y = false;
  bool asymmetric_quantize_inputs = false;

  static constexpr auto fields = std::tuple{
      Field{"adj_x", &BatchMatMul::adj_x},
      Field{"adj_y", &BatchMatMul::adj_y},
      Field{"asymmetric_quantize_inputs", &BatchMatMul::asymmetric_quantize_inputs},
  };

  struct Sizes {
    Shape left_batch;
    Shape right_batch;
    Shape batch;
    int rows = 0;
    int depth = 0;
    int columns = 0;
  };

  Result<Sizes> sizes(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

Definitions matmul_definitions();

}  // namespace deputy::ops
