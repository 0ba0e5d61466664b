// Convolutions over volumes in [batch, depth, height, width, channel] order.
#pragma once

#include "deputy/ops/activation.h"
#include "deputy/ops/definition.h"
#include "deputy/ops/window.h"

namespace deputy::ops {

struct Window3D {
  Slide z;
  Window plane;
};

// Forward, a window slides over the input. Its inputs: volume, filter [z, y, x, in channel, out channel], bias.
// Transposed, it slides over the output. Its inputs: the output's shape, filter [z, y, x, out channel, in channel],
// volume, bias.
template <bool Transposed>
struct Convolution3D {
  static constexpr Identity id{Transposed ? OpCode::conv_3d_transpose : OpCode::conv_3d, "Conv3DOptions"};
  static constexpr Arity arity{.inputs = Transposed ? 3 : 2, .optional_inputs = 1};
  static constexpr Traits traits = weighted_sum(Transposed ? count::scattered_products<2> : count::gathered_products);
  static constexpr int kVolume = Transposed ? 2 : 0;
  static constexpr int kBias = arity.inputs;

  Padding padding = Padding::same;
  int stride_d = 1;
  int stride_h = 1;
  int stride_w = 1;
  int dilation_d = 1;
  int dilation_h = 1;
  int dilation_w = 1;
  Activation activation = Activation::none;

  static constexpr auto fields = std::tuple{
      Field{"padding", &Convolution3D::padding},
      Field{"stride_d", &Convolution3D::stride_d},
      Field{"stride_h", &Convolution3D::stride_h},
      Field{"stride_w", &Convolution3D::stride_w},
      Field{"dilation_d_factor", &Convolution3D::dilation_d},
      Field{"dilation_h_factor", &Convolution3D::dilation_h},
      Field{"dilation_w_factor", &Convolution3D::dilation_w},
      Field{"fused_activation_function", &Convolution3D::activation},
  };

  Result<Window3D> window(const Shape& slid_over, const Shape& filter) const;
  Result<Shapes> infer(const Operands& in) const;
};

using Conv3D = Convolution3D<false>;
using Conv3DTranspose = Convolution3D<true>;

Definitions volume_definitions();

}  // namespace deputy::ops
