#include "deputy/ops/weights.h"

namespace deputy::ops {
namespace {

using enum ElementType;

Status expect_weight_quantization(const Tensor& weights, const Weighted& layout) {
  const Quantization& quantization = weights.quantization;
  if (!quantization.per_channel()) {
    DEPUTY_TRY(expect_per_tensor_quantization(weights, layout.role));
    if (weights.type == uint8 || !layout.symmetric) return {};
  } else {
    DEPUTY_REQUIRE(quantization.axis == layout.channel_axis,
                   "{} is quantized along axis {}, but its output channels are axis {}", layout.role, quantization.axis,
                   layout.channel_axis);
    DEPUTY_REQUIRE(std::ssize(quantization.scales) == weights.shape[layout.channel_axis],
                   "{} has {} scales for {} output channels", layout.role, quantization.scales.size(),
                   weights.shape[layout.channel_axis]);
  }
  for (const int32_t zero_point : quantization.zero_points) {
    DEPUTY_REQUIRE(zero_point == 0, "{} has the zero point {}, but must have 0", layout.role, zero_point);
  }
  return {};
}

Status expect_float_operands(const Operands& in, const Weighted& layout) {
  const Tensor& input = in[layout.input];
  DEPUTY_TRY(expect_same_type(in.output(), input, "output"));
  if (in.has(layout.bias)) DEPUTY_TRY(expect_same_type(in[layout.bias], input, "bias"));
  if (in[1].quantization.blocks) return expect_blocks(in, 1, layout.role);
  if (input.type != float32) return expect_same_type(in[1], input, layout.role);
  DEPUTY_TRY(expect_type(in[1], {float32, float16, int8, uint8, int4, int2}, layout.role));
  return in[1].type == float32 || in[1].type == float16 ? Status() : expect_weight_quantization(in[1], layout);
}

Status expect_integer_operands(const Operands& in, const Weighted& layout) {
  const Tensor& input = in[layout.input];
  DEPUTY_REQUIRE(!in[1].quantization.blocks, "{} has blocks of scales, but the input is {}", layout.role, input.type);
  if (input.type == uint8) {
    DEPUTY_TRY(expect_same_type(in[1], input, layout.role));
    DEPUTY_TRY(expect_per_tensor_quantization(in[1], layout.role));
    DEPUTY_TRY(expect_type(in.output(), {uint8, int16}, "output"));
  } else {
    DEPUTY_TRY(expect_type(in[1], {int8, int16, int4, int2}, layout.role));
    DEPUTY_TRY(expect_type(in.output(), {int8, int16, int32}, "output"));
  }
  if (in.has(layout.bias)) {
    DEPUTY_TRY(expect_type(in[layout.bias], {int32, int64}, "bias"));
    DEPUTY_REQUIRE(input.type == int16 || in[layout.bias].type == int32, "bias is int64, but the input is {}",
                   input.type);
  }
  const bool is_plain = input.quantization.empty() && in[1].quantization.empty();
  if (is_plain && in.node().code == OpCode::batch_matmul && in.output().type == int32) return {};
  DEPUTY_TRY(expect_per_tensor_quantization(input, "input"));
  if (in.output().type != int32) DEPUTY_TRY(expect_per_tensor_quantization(in.output(), "output"));
  return expect_weight_quantization(in[1], layout);
}

}  // namespace

Status expect_weighted(const Operands& in, const Weighted& layout) {
  const int channels = in[1].shape[layout.channel_axis];
  if (in.has(layout.bias)) {
    DEPUTY_REQUIRE(in[layout.bias].shape.elements() == channels, "bias has shape {}, but the {} has {}",
                   in[layout.bias].shape, layout.role, count_of(channels, "output channel"));
  }
  const ElementType type = in[layout.input].type;
  DEPUTY_TRY(expect_type(in[layout.input], {float32, float16, bfloat16, int8, uint8, int16}, "input"));
  const bool is_integer = type == int8 || type == uint8 || type == int16;
  return is_integer ? expect_integer_operands(in, layout) : expect_float_operands(in, layout);
}

Status expect_blocks(const Operands& in, int input, std::string_view role) {
  const Tensor& matrix = in[input];
  const BlockQuantization& blocks = *matrix.quantization.blocks;
  DEPUTY_TRY(expect_type(matrix, {int8, int4, int2}, role));
  DEPUTY_TRY(expect_rank(matrix, 2, role));
  DEPUTY_REQUIRE(!blocks.axes, "{} has scales along several axes, but must have them along its rows", role);
  DEPUTY_REQUIRE(!blocks.spans_rows(), "{} has the block_shape [{}], but a block must lie within one row", role,
                 join(blocks.shape));
  DEPUTY_REQUIRE(blocks.zero_points == kAbsent, "{} has blocks with zero points, but must have none", role);
  DEPUTY_REQUIRE(blocks.block_size > 0 && matrix.shape[1] % blocks.block_size == 0,
                 "{} has shape {}, whose rows do not divide into blocks of {}", role, matrix.shape, blocks.block_size);
  const Tensor& scales = in.tensor_at(blocks.scales);
  DEPUTY_TRY(expect_type(scales, {float16, float32}, "the tensor of scales"));
  const int64_t count = matrix.shape.elements() / blocks.block_size;
  DEPUTY_REQUIRE(scales.shape.elements() == count, "{} has {}, but {}", role, count_of(count, "block"),
                 count_of(scales.shape.elements(), "scale"));
  return {};
}

}  // namespace deputy::ops
