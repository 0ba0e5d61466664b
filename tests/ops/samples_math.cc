#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/select.h"
#include "deputy/ops/unary.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using Samples = std::vector<OneNode>;

Operand i16(const Shape& shape, float scale = 0x1p-12f) { return {int16, shape, Quantization::per_tensor(scale, 0)}; }

template <class... Ops>
void add(Samples& all, const std::vector<Operand>& inputs, const std::vector<Operand>& outputs = {}) {
  all.insert(all.end(), {OneNode(Ops{}, inputs, outputs)...});
}

void add_elementwise(Samples& all) {
  const Operand flags{boolean, {2, 3}};
  const Operand fractions = i16({2, 3}, 0x1p-15f);
  add<Abs, Exp, Log, Logistic, Relu6, Rsqrt, Tanh>(all, {i16({2, 3})}, {fractions});
  add<Sign, Tanh>(all, {{float16, {2, 3}}});
  add<LogicalNot>(all, {flags});
  add<ComplexAbs, Imag, Real>(all, {{complex64, {2, 3}}}, {f32({})});
  add<ComplexAbs, Imag, Real>(all, {{complex128, {2, 3}}}, {{float64}});
  all.push_back({Bucketize{{-0.5f, 0, 0.5f}}, {f32({2, 3})}, {i32({})}});

  add<Add, Sub, Mul, Prelu>(all, {i16({2, 3}), fractions});
  add<Mul>(all, {fractions, fractions}, {i8({}, 0x1p-7f)});
  add<Mul>(all, {{complex64, {2, 3}}, {complex64, {3}}});
  add<Equal, Less>(all, {i16({2, 3}), fractions}, {flags});
  add<Atan2, StablehloAdd, StablehloMaximum, StablehloMinimum, StablehloMultiply>(all, {f32({2, 3}), f32({2, 3})});
  add<BitwiseXor, RightShift, StablehloAnd, StablehloShiftLeft>(all, {{int8, {2, 3}}, {int8, {2, 3}}});
  add<LogicalAnd, LogicalOr>(all, {flags, {boolean, {3}}});
  add<AddN>(all, {f32({2, 3}), f32({2, 3}), f32({2, 3})});
  add<Select>(all, {{boolean, {2}}, f32({2, 3}), f32({2, 3})}, {f32({})});
  add<SelectV2>(all, {flags, i8({3}), i8({2, 1})}, {i8({})});
}

void add_conversions(Samples& all) {
  const Operand nibbles{
      int4, {3}, Quantization::per_tensor(0.25f, 1), Array{int4, {3}, {std::byte{0x9f}, std::byte{7}}}};
  add<Bitcast>(all, {f32({2, 3})}, {{int16}});
  for (const ElementType wide : {int16, int32, int64, complex128}) {
    add<Bitcast>(all, {{uint8, {3, bit_width(wide) / 8}}}, {{wide}});
  }
  add<Cast, Quantize>(all, {f32({3})}, {{int4, {}, nibbles.quantization}});
  add<Cast, Dequantize>(all, {nibbles}, {f32({})});
  add<NumericVerify>(all, {i8({2, 3}), f32({2, 3})}, {f32({})});
  all.push_back({FakeQuant{.min = -0.7f, .max = 0.9f, .num_bits = 4}, {f32({2, 3})}});
}

void add_rows(Samples& all) {
  add<ReduceAll, ReduceAny>(all, {{boolean, {2, 3, 4}}, integers({0, -1})});
  add<Mean, Sum, ReduceProd>(all, {i16({2, 3, 4}), integers({0, -1})});
  all.push_back({Cumsum{.reverse = true}, {f32({2, 3, 4}), integers({1})}});
  add<L2Normalization, LogSoftmax>(all, {f32({2, 5})});
  add<L2Normalization>(all, {u8({2, 5})}, {u8({}, 1.0f / 128, 128)});
  add<L2Normalization>(all, {i8({2, 5})}, {i8({}, 1.0f / 128)});
  add<LogSoftmax>(all, {u8({2, 5})}, {u8({}, 1.0f / 16, 255)});
  add<LogSoftmax>(all, {i8({2, 5})}, {i8({}, 1.0f / 16, 127)});
  add<Softmax>(all, {i16({2, 5})}, {i16({}, 0x1p-15f)});
  add<Softmax>(all, {i8({2, 5})}, {i16({}, 0x1p-15f)});
  all.push_back({LocalResponseNormalization{.radius = 1, .bias = 1, .alpha = 2, .beta = 0.75f}, {f32({1, 2, 1, 5})}});
}

}  // namespace

void add_math_samples(Samples& all) {
  add_elementwise(all);
  add_conversions(all);
  add_rows(all);
}

}  // namespace deputy::test
