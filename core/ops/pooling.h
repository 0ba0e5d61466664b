// Pooling over images in [batch, height, width, channel] order.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"
#include "deputy/ops/window.h"

namespace deputy::ops {

int64_t pool_reads(const Operands& in);

// Padding takes no part, and every window meets the input. Quantized values are pooled as they are stored.
template <OpCode Code>
struct Pool2D {
  static constexpr Identity id{Code, "Pool2DOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = (Code == OpCode::max_pool_2d ? kOnePass : sum_of(count::pixels)).reading(pool_reads);

  Padding padding = Padding::same;
  int stride_h = 1;
  int stride_w = 1;
  int filter_h = 1;
  int filter_w = 1;
  Activation activation = Activation::none;

  static constexpr auto fields = std::tuple{
      Field{"padding", &Pool2D::padding},       Field{"stride_h", &Pool2D::stride_h},
      Field{"stride_w", &Pool2D::stride_w},     Field{"filter_height", &Pool2D::filter_h},
      Field{"filter_width", &Pool2D::filter_w}, Field{"fused_activation_function", &Pool2D::activation},
  };

  Result<Window> window(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using AveragePool2D = Pool2D<OpCode::average_pool_2d>;
using MaxPool2D = Pool2D<OpCode::max_pool_2d>;
using L2Pool2D = Pool2D<OpCode::l2_pool_2d>;  // the root of the mean square

// The options that MediaPipe's two operators share, which the file holds as a C struct.
struct RawPoolOptions {
  MaxPool2D pool;

  static Result<RawPoolOptions> parse_raw(Bytes options);
  std::vector<uint8_t> serialize() const;
};

// Outputs, both float32: the maxima, and for each the first tap that holds it, as y * filter_w + x + kTapMargin.
struct MaxPoolWithArgmax : RawPoolOptions {
  static constexpr Identity id{OpCode::custom, "", "MaxPoolingWithArgmax2D"};
  static constexpr Arity arity{.inputs = 1, .outputs = 2};
  static constexpr Traits traits = kOnePass;
  static constexpr float kTapMargin = 0.1f;  // so that truncation survives a small error

  static Result<MaxPoolWithArgmax> parse(Bytes options);
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: MaxPoolWithArgmax's outputs. Puts each value back at its tap, in an image of zeros that is larger by the
// window's size. The padding and the activation have no effect.
struct MaxUnpool : RawPoolOptions {
  static constexpr Identity id{OpCode::custom, "", "MaxUnpooling2D"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  static Result<MaxUnpool> parse(Bytes options);
  Result<Window> window(const Operands& in) const;  // of the pooling that leads from the output to the input
  Result<Shapes> infer(const Operands& in) const;
};

Definitions pooling_definitions();

}  // namespace deputy::ops
