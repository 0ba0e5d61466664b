// Convolutions over images in [batch, height, width, channel] order.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"
#include "deputy/ops/window.h"

namespace deputy::ops {

// Inputs: image, filter [out channel, y, x, in channel of the group], bias. See weights.h for the types.
struct Conv2D {
  static constexpr Identity id{OpCode::conv_2d, "Conv2DOptions"};
  static constexpr Arity arity{.inputs = 2, .optional_inputs = 1};
  static constexpr Traits traits = weighted_sum(count::gathered_products);

  Padding padding = Padding::same;
  int stride_h = 1;
  int stride_w = 1;
  int dilation_h = 1;
  int dilation_w = 1;
  Activation activation = Activation::none;
  ElementType bias_type = ElementType::float32;  // int32 asks for 32-bit sums of int16 products

  static constexpr auto fields = std::tuple{
      Field{"padding", &Conv2D::padding},
      Field{"stride_h", &Conv2D::stride_h},
      Field{"stride_w", &Conv2D::stride_w},
      Field{"dilation_h_factor", &Conv2D::dilation_h},
      Field{"dilation_w_factor", &Conv2D::dilation_w},
      Field{"fused_activation_function", &Conv2D::activation},
      Field{"quantized_bias_type", &Conv2D::bias_type},
  };

  static int groups(const Operands& in) { return in[0].shape[3] / in[1].shape[3]; }
  Result<Window> window(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: image, filter [1, y, x, out channel], bias. Output channel c reads input channel c / multiplier().
struct DepthwiseConv2D {
  static constexpr Identity id{OpCode::depthwise_conv_2d, "DepthwiseConv2DOptions"};
  static constexpr Arity arity{.inputs = 2, .optional_inputs = 1};
  static constexpr Traits traits = weighted_sum(count::gathered_products);

  Padding padding = Padding::same;
  int stride_h = 1;
  int stride_w = 1;
  int dilation_h = 1;
  int dilation_w = 1;
  Activation activation = Activation::none;
  int depth_multiplier = 1;  // some files have it wrong, so only the shapes count

  static constexpr auto fields = std::tuple{
      Field{"padding", &DepthwiseConv2D::padding},
      Field{"stride_h", &DepthwiseConv2D::stride_h},
      Field{"stride_w", &DepthwiseConv2D::stride_w},
      Field{"dilation_h_factor", &DepthwiseConv2D::dilation_h},
      Field{"dilation_w_factor", &DepthwiseConv2D::dilation_w},
      Field{"fused_activation_function", &DepthwiseConv2D::activation},
      Field{"depth_multiplier", &DepthwiseConv2D::depth_multiplier},
  };

  static int multiplier(const Operands& in) { return in[1].shape[3] / in[0].shape[3]; }
  Result<Window> window(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: the output's shape, filter [out channel, y, x, in channel], image, bias.
struct TransposeConv {
  static constexpr Identity id{OpCode::transpose_conv, "TransposeConvOptions"};
  static constexpr Arity arity{.inputs = 3, .optional_inputs = 1};
  static constexpr Traits traits = weighted_sum(count::scattered_products<2>);
  static constexpr int kImage = 2;
  static constexpr int kBias = 3;

  Padding padding = Padding::same;
  int stride_h = 1;
  int stride_w = 1;
  Activation activation = Activation::none;
  ElementType bias_type = ElementType::float32;  // int32 asks for 32-bit sums of int16 products

  static constexpr auto fields = std::tuple{
      Field{"padding", &TransposeConv::padding},
      Field{"stride_h", &TransposeConv::stride_h},
      Field{"stride_w", &TransposeConv::stride_w},
      Field{"fused_activation_function", &TransposeConv::activation},
      Field{"quantized_bias_type", &TransposeConv::bias_type},
  };

  // That of the forward convolution, which leads from this operator's output to its image.
  Result<Window> window(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// MediaPipe's transposed convolution. Inputs: image, filter [out channel, y, x, in channel], bias; all float32.
struct TransposeConvBias {
  static constexpr Identity id{OpCode::custom, "", "Convolution2DTransposeBias"};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = weighted_sum(count::scattered_products<0>);
  static constexpr int kImage = 0;
  static constexpr int kBias = 2;
  static constexpr Activation activation = Activation::none;
  static constexpr ElementType bias_type = ElementType::float32;

  Padding padding = Padding::same;
  int stride_h = 1;
  int stride_w = 1;

  static Result<TransposeConvBias> parse(Bytes options);
  std::vector<uint8_t> serialize() const;

  Result<Window> window(const Operands& in) const;  // as for TransposeConv
  Result<Shapes> infer(const Operands& in) const;
};

Definitions convolution_definitions();

}  // namespace deputy::ops
