// Nodes that share all but one thing. A cache of kernels or packed weights whose key lacks that thing confuses them,
// as does a search for common subexpressions or equal constants.
#include <algorithm>

#include "deputy/cases/operators.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/unary.h"

namespace deputy::cases {
namespace {

// A copy of a node that reads `x`, before it is added.
struct Twin {
  int x;
  Node node;
  Values result;
};

using Difference = std::function<void(CaseBuilder&, Twin&)>;

// The operator, and a copy for each difference. The image is a cube, so most copies have the original's shape.
void add_copies(const Subject& subject, const ImageOperator& op, const std::string& variant,
                const std::vector<Difference>& differences) {
  subject.add(op.name + "/" + variant, [=, apply = op.apply](CaseBuilder& g) {
    const int x = g.input({1, 5, 5, 5}, Values::within(variant == "fused_activation_function" ? 9 : 2.5));
    const int y = apply(g, x);
    const Twin original{x, g.last_node(), g.like(y)};
    for (const Difference& difference : differences) {
      Twin twin = original;
      difference(g, twin);
      g.add(twin.node, twin.node.inputs, twin.result);
    }
  });
}

Difference with_attribute(const std::string& name, const AttributeValue& value) {
  return [=](CaseBuilder&, Twin& twin) {
    std::vector<Attribute>& fields = twin.node.attributes.fields;
    const auto found = std::ranges::find(fields, name, &Attribute::name);
    (found != fields.end() ? *found : fields.emplace_back(Attribute{name})).value = value;
  };
}

data::Array stored_in(const Tensor& tensor) {
  return {tensor.type, tensor.shape, {tensor.data->begin(), tensor.data->end()}};
}

bool has_weights(OpCode code) {
  return code == OpCode::conv_2d || code == OpCode::depthwise_conv_2d || code == OpCode::transpose_conv ||
         code == OpCode::fully_connected;
}

// The same bytes, which now stand for other numbers.
void rescale_constant(CaseBuilder& g, int32_t& operand, float ratio) {
  Quantization quantization = g.tensor(operand).quantization;
  for (float& scale : quantization.scales) scale *= ratio;
  operand = g.constant(stored_in(g.tensor(operand)), quantization);
}

// The last value moves to the end of the constant's range that is farther from it.
void change_last_value(CaseBuilder& g, int32_t& operand) {
  const data::Array old = stored_in(g.tensor(operand));
  std::vector<double> numbers(old.shape.elements());
  for (int i = 0; i < std::ssize(numbers); ++i) numbers[i] = static_cast<double>(data::get(old, i));
  const auto [low, high] = std::ranges::minmax(numbers);
  numbers.back() = numbers.back() > (low + high) / 2 ? low : high;
  const Quantization quantization = g.tensor(operand).quantization;
  operand = g.constant(array_of(old.type, old.shape, [&](int i) { return numbers[i]; }), quantization);
}

void adjust(Values& values, float ratio, int shift) {
  values.quantization.scales[0] *= ratio;
  int32_t& zero_point = values.quantization.zero_points[0];
  zero_point += zero_point > (values.type == ElementType::uint8 ? 128 : 0) ? -shift : shift;
}

// Whatever must have the input's scale and zero point follows it.
Difference with_other_input(float ratio, int shift) {
  return [=](CaseBuilder& g, Twin& twin) {
    const Quantization old = g.tensor(twin.x).quantization;
    Values values = g.like(twin.x);
    adjust(values, ratio, shift);
    for (int32_t& operand : twin.node.inputs) {
      if (g.tensor(operand).quantization == old) operand = g.input(g.shape(operand), values);
    }
    if (twin.result.quantization == old) twin.result = values;
    if (has_weights(twin.node.code) && ratio != 1) rescale_constant(g, twin.node.inputs.back(), ratio);
  };
}

void add_attribute_twins(const Subject& subject, const ImageOperator& op) {
  const auto vary = [&](const char* name, std::initializer_list<int64_t> values) {
    std::vector<Difference> differences;
    for (const int64_t value : values) differences.push_back(with_attribute(name, value));
    add_copies(subject, op, name, differences);
  };
  const bool is_pool = op.code == OpCode::max_pool_2d || op.code == OpCode::average_pool_2d;
  const bool is_convolution = op.code == OpCode::conv_2d || op.code == OpCode::depthwise_conv_2d;
  const bool is_arithmetic = op.code == OpCode::add || op.code == OpCode::sub || op.code == OpCode::mul;
  if (has_weights(op.code) || is_pool || is_arithmetic) vary("fused_activation_function", {1, 2, 3});
  if (is_convolution || is_pool) {
    vary("stride_h", {3, 4});  // which give the same shape
    vary("stride_w", {3, 4});
    if (op.name != "pointwise") vary("padding", {1});
  }
  if (is_convolution && op.name != "pointwise") {
    vary("dilation_h_factor", {2});
    vary("dilation_w_factor", {2});
  }
  if (is_pool) {
    vary("filter_height", {3});
    vary("filter_width", {3});
  }
  if (op.code == OpCode::fully_connected) vary("keep_num_dims", {0});
  if (op.code == OpCode::mean) vary("keep_dims", {0});
  if (op.code == OpCode::concatenation) vary("axis", {1, 2});
  if (op.code == OpCode::batch_matmul) {
    vary("adj_x", {1});
    vary("adj_y", {1});
  }
  if (op.code == OpCode::resize_bilinear) vary("half_pixel_centers", {0});
  if (op.code == OpCode::softmax) add_copies(subject, op, "beta", {with_attribute("beta", 0.5f)});
  if (op.code == OpCode::leaky_relu) add_copies(subject, op, "alpha", {with_attribute("alpha", 0.45f)});
}

void add_operand_twins(const Subject& subject, const ImageOperator& op) {
  add_copies(subject, op, "equal", {[](CaseBuilder&, Twin&) {}});
  const auto on_input = [](const Shape& shape) {
    return [=](CaseBuilder& g, Twin& twin) {
      *std::ranges::find(twin.node.inputs, twin.x) = g.input(shape, g.like(twin.x));
    };
  };
  add_copies(subject, op, "input", {on_input({1, 5, 5, 5})});
  constexpr std::array kBoundToShape{OpCode::transpose_conv, OpCode::reshape, OpCode::concatenation};
  if (std::ranges::count(kBoundToShape, op.code) == 0 && op.name != "add_input") {
    add_copies(subject, op, "input_shape", {on_input({1, 7, 5, 5}), on_input({1, 5, 7, 5}), on_input({2, 5, 5, 5})});
  }
  if (op.code == OpCode::sub) {
    add_copies(subject, op, "order", {[](CaseBuilder&, Twin& twin) { std::ranges::reverse(twin.node.inputs); }});
  }
  if (has_weights(op.code)) {
    add_copies(subject, op, "bias",
               {[](CaseBuilder& g, Twin& twin) { change_last_value(g, twin.node.inputs.back()); }});
    add_copies(subject, op, "no_bias", {[](CaseBuilder&, Twin& twin) {
                 twin.node.inputs.back() = kAbsent;
                 if (twin.node.code == OpCode::depthwise_conv_2d || twin.node.code == OpCode::transpose_conv)
                   twin.node.inputs.pop_back();
               }});
  }
  constexpr std::array kWithConstant{OpCode::batch_matmul, OpCode::mul, OpCode::prelu};
  if (!has_weights(op.code) && std::ranges::count(kWithConstant, op.code) == 0 && op.name != "add") return;
  add_copies(subject, op, "last_weight",
             {[](CaseBuilder& g, Twin& twin) { change_last_value(g, twin.node.inputs[1]); }});
  add_copies(subject.only(kQuantized), op, "weight_scale", {[](CaseBuilder& g, Twin& twin) {
               rescale_constant(g, twin.node.inputs[1], 0.5f);
               if (has_weights(twin.node.code)) rescale_constant(g, twin.node.inputs.back(), 0.5f);
             }});
}

void add_quantization_twins(const Subject& subject, const ImageOperator& op) {
  const Subject scaled = subject.only(kQuantized), shifted = subject.only({kInt8, kUint8});
  add_copies(scaled, op, "input_scale", {with_other_input(0.5f, 0)});
  add_copies(shifted, op, "input_zero_point", {with_other_input(1, 23)});
  constexpr std::array kWithoutChoice{
      OpCode::max_pool_2d, OpCode::average_pool_2d, OpCode::resize_bilinear, OpCode::pad,     OpCode::slice,
      OpCode::transpose,   OpCode::reshape,         OpCode::concatenation,   OpCode::softmax, OpCode::logistic,
      OpCode::tanh};
  if (std::ranges::count(kWithoutChoice, op.code) > 0) return;
  add_copies(scaled, op, "output_scale", {[](CaseBuilder&, Twin& twin) { adjust(twin.result, 1.5f, 0); }});
  add_copies(shifted, op, "output_zero_point", {[](CaseBuilder&, Twin& twin) { adjust(twin.result, 1, 23); }});
}

// These differ in the operator, or in a list of integers.
void add_lookalikes(std::vector<Case>& all) {
  const auto add = [&](const Schemes& schemes, const std::string& variant,
                       const std::function<void(CaseBuilder&, int x, bool is_first)>& build) {
    Subject(all, "pattern/twins", schemes).add(variant, [=](CaseBuilder& g) {
      const int x = g.input({1, 4, 4, 4}, Values::within(2.5));
      build(g, x, true);
      build(g, x, false);
    });
  };
  using G = CaseBuilder;
  for (const AxisOperator& op : axis_operators()) {
    if (op.code == OpCode::split) continue;
    add(op.schemes, format("{}/axis", op.code),
        [apply = op.apply](G& g, int x, bool is_first) { apply(g, x, is_first ? 1 : 2); });
  }
  add(kCommon, "slice/begin", [](G& g, int x, bool is_first) { slice(g, x, 3, is_first ? 0 : 2, 2); });
  add(kCommon, "slice/step", [](G& g, int x, bool is_first) { stride_along(g, x, 2, 0, is_first ? 2 : 3); });
  add(kCommon, "pad/side", [](G& g, int x, bool is_first) { pad(g, x, {0, 0, is_first, !is_first, 0, 0, 0, 0}); });
  add(kCommon, "pad/value", [](G& g, int x, bool is_first) { pad(g, x, {0, 0, 1, 1, 1, 1, 0, 0}, is_first ? 1 : -1); });
  add(kCommon, "pad/mode", [](G& g, int x, bool is_first) {
    using Mode = ops::MirrorPad::Mode;
    g.move(encode(ops::MirrorPad{is_first ? Mode::reflect : Mode::symmetric}),
           {x, g.integers({0, 0, 1, 1, 1, 1, 0, 0}, {4, 2})});
  });
  add(kCommon, "transpose/order", [](G& g, int x, bool is_first) {
    transpose(g, x, is_first ? List{0, 2, 3, 1} : List{0, 3, 1, 2});
  });
  add(kCommon, "resize/align_corners", [](G& g, int x, bool is_first) {
    resize(g, OpCode::resize_bilinear, x, {7, 7}, is_first);
  });
  add(kCommon, "resize/operator", [](G& g, int x, bool is_first) {
    resize(g, is_first ? OpCode::resize_bilinear : OpCode::resize_nearest_neighbor, x, {8, 8});
  });
  add(kCommon, "pool/operator",
      [](G& g, int x, bool is_first) { pool(g, is_first ? OpCode::max_pool_2d : OpCode::average_pool_2d, x, {}); });
  add(kFloatOnly, "gelu/approximate", [](G& g, int x, bool is_first) { unary(g, encode(ops::Gelu{is_first}), x); });
  // Both get the same scales, so only the operator tells their tables or kernels apart.
  add(kCommon, "activation/operator", [](G& g, int x, bool is_first) {
    g.move(is_first ? Node{.code = OpCode::hard_swish} : encode(ops::Gelu{}), {x});
  });
  add(kCommon, "arithmetic/operator", [](G& g, int x, bool is_first) {
    binary(g, is_first ? OpCode::add : OpCode::mul, x, x, Activation::none, g.like(x));
  });
}

// One filter in two layers that pack it in different ways.
void add_tied_weights(std::vector<Case>& all) {
  const Subject subject(all, "pattern/twins", kFloatOnly);
  subject.add("tied/conv_and_transpose_conv", [](CaseBuilder& g) {
    const int y = transposed_conv(g, g.input({1, 4, 4, 5}), {5, {{3}, {2}}});
    const List tied = g.last_node().inputs;
    g.move(encode(ops::Conv2D{}), {y, tied[1], tied[3]});
  });
  subject.add("tied/conv_and_depthwise", [](CaseBuilder& g) {
    const int y = depthwise(g, g.input({1, 4, 4, 5}), {});
    g.move(encode(ops::Conv2D{}), {y, g.last_node().inputs[1], kAbsent});
  });
  subject.add("tied/dense_and_matmul", [](CaseBuilder& g) {
    const int y = dense(g, g.input({3, 6}), {});
    matmul(g, y, g.last_node().inputs[1]);
  });
  subject.add("tied/dense_and_gather", [](CaseBuilder& g) {
    const int table = g.constant({9, 6});
    const int rows = g.move(encode(ops::Gather{}), {table, g.input({4}, Values::plain(ElementType::int32, 0, 8))});
    g.move(encode(ops::FullyConnected{}), {rows, table, kAbsent});
  });
  Subject(all, "pattern/twins", kCommon).add("tied/same_bytes_in_two_shapes", [](CaseBuilder& g) {
    const int x = g.input({1, 3, 5, 5}), by_channel = g.constant({5});
    const Quantization quantization = g.tensor(by_channel).quantization;
    data::Array by_column = stored_in(g.tensor(by_channel));
    by_column.shape = {5, 1};
    binary(g, OpCode::add, x, by_channel);
    binary(g, OpCode::add, x, g.constant(by_column, quantization), Activation::none, Values::within(2));
  });
}

}  // namespace

void add_twins(std::vector<Case>& all) {
  for (const ImageOperator& op : image_operators()) {
    const Subject subject(all, "pattern/twins", op.schemes);
    for (const auto add : {add_attribute_twins, add_operand_twins, add_quantization_twins}) add(subject, op);
  }
  add_lookalikes(all);
  add_tied_weights(all);
}

}  // namespace deputy::cases
