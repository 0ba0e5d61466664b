#include "deputy/ops/conversion.h"

#include <cmath>

#include "deputy/ops/custom_options.h"

namespace deputy::ops {
namespace {

using enum ElementType;

bool is_float(ElementType type) {
  return type == float32 || type == float16 || type == bfloat16 || type == float8_e4m3fn || type == float8_e5m2;
}

constexpr auto kVerifyOptions =
    std::tuple{Field{"tolerance", &NumericVerify::tolerance}, Field{"log_if_failed", &NumericVerify::log_if_failed}};

// Blocks lie along the last axis.
Status expect_blocks(const Operands& in, const BlockQuantization& blocks) {
  const Shape& shape = in[0].shape;
  DEPUTY_REQUIRE(!blocks.axes, "blocks along several axes are not supported");
  DEPUTY_REQUIRE(!blocks.spans_rows(), "the block_shape is [{}], but a block must lie along the last axis",
                 join(blocks.shape));
  DEPUTY_REQUIRE(blocks.block_size > 0 && shape.rank() > 0 && shape.back() % blocks.block_size == 0,
                 "shape {} does not divide into blocks of {}", shape, blocks.block_size);
  const int64_t count = shape.elements() / blocks.block_size;
  const Tensor& scales = in.tensor_at(blocks.scales);
  DEPUTY_REQUIRE(is_float(scales.type) && scales.shape.elements() == count, "the scales of {} are {}",
                 count_of(count, "block"), type_and_shape(scales));
  if (blocks.zero_points == kAbsent) return {};
  const Tensor& zeros = in.tensor_at(blocks.zero_points);
  DEPUTY_REQUIRE(bit_width(zeros.type) > 0 && zeros.shape.elements() == count, "the zero points of {} are {}",
                 count_of(count, "block"), type_and_shape(zeros));
  return {};
}

// `tensor` has the first input's shape, which a resize may have made differ from the file's.
Status expect_quantization(const Operands& in, const Tensor& tensor, std::string_view role) {
  const Shape& shape = in[0].shape;
  DEPUTY_TRY(expect_type(tensor, {int8, uint8, int16, uint16, int32, int4, uint4, int2}, role));
  const Quantization& quantization = tensor.quantization;
  if (quantization.blocks) return expect_blocks(in, *quantization.blocks).within("{}", role);
  if (!quantization.per_channel()) return expect_per_tensor_quantization(tensor, role);
  const int axis = quantization.axis;
  DEPUTY_REQUIRE(axis >= 0 && axis < shape.rank() && shape[axis] == std::ssize(quantization.scales),
                 "{} has {} scales for axis {} of shape {}", role, quantization.scales.size(), axis, shape);
  return {};
}

}  // namespace

Result<Shapes> Cast::infer(const Operands& in) const {
  DEPUTY_REQUIRE(bit_width(in[0].type) > 0 && bit_width(in.output().type) > 0, "{} cannot be cast to {}", in[0].type,
                 in.output().type);
  return Shapes{in[0].shape};
}

Result<Shapes> Bitcast::infer(const Operands& in) const {
  const int from = bit_width(in[0].type);
  const int to = bit_width(in.output().type);
  DEPUTY_REQUIRE(from >= 8 && to >= 8, "{} cannot be read as {}", in[0].type, in.output().type);
  Shape shape = in[0].shape;
  if (from > to) {
    DEPUTY_REQUIRE(shape.rank() < Shape::kMaxRank, "shape {} has no room for another axis", shape);
    shape.push_back(from / to);
  } else if (from < to) {
    DEPUTY_REQUIRE(shape.rank() > 0 && shape.back() == to / from,
                   "input is {}, but its last axis must be {} to make {}", type_and_shape(in[0]), to / from,
                   in.output().type);
    shape = Shape(in[0].shape.dims().first(shape.rank() - 1));
  }
  return Shapes{shape};
}

Result<Shapes> Quantize::infer(const Operands& in) const {
  DEPUTY_TRY(expect_quantization(in, in.output(), "output"));
  for (const float scale : in.output().quantization.scales) {
    DEPUTY_REQUIRE(scale > 0, "output has the quantization scale 0");
  }
  if (!is_float(in[0].type)) {
    DEPUTY_TRY(expect_type(in[0], {float32, int8, uint8, int16, int32}, "input"));
    DEPUTY_TRY(expect_per_tensor_quantization(in[0], "input"));
    DEPUTY_TRY(expect_per_tensor_quantization(in.output(), "output"));
  }
  return Shapes{in[0].shape};
}

Result<Shapes> Dequantize::infer(const Operands& in) const {
  DEPUTY_TRY(expect_type(in.output(), {float32}, "output"));
  DEPUTY_REQUIRE(in[0].type != float32, "input is float32 already");
  if (!is_float(in[0].type)) DEPUTY_TRY(expect_quantization(in, in[0], "input"));
  return Shapes{in[0].shape};
}

Result<Shapes> FakeQuant::infer(const Operands& in) const {
  DEPUTY_REQUIRE(num_bits >= 2 && num_bits <= 16, "num_bits is {}, but must be from 2 to 16", num_bits);
  DEPUTY_REQUIRE(min < max && std::isfinite(max - min), "the range from {} to {} is empty or endless", min, max);
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  return Shapes{in[0].shape};
}

Result<NumericVerify> NumericVerify::parse(Bytes options) {
  return parse_options<NumericVerify>(options, kVerifyOptions);
}

std::vector<uint8_t> NumericVerify::serialize() const { return write_options(options_of(*this, kVerifyOptions)); }

Result<Shapes> NumericVerify::infer(const Operands& in) const {
  DEPUTY_REQUIRE(in[1].type == float32 && in[1].shape.elements() == in[0].shape.elements(),
                 "the expected values are {}, but must be float32{}", type_and_shape(in[1]), in[0].shape);
  return Dequantize().infer(in);
}

Definitions conversion_definitions() {
  return define_all<Cast, Bitcast, Quantize, Dequantize, FakeQuant, NumericVerify>();
}

}  // namespace deputy::ops
