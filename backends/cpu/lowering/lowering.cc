#include "deputy/cpu/lowering/lowering.h"

#include <cmath>

#include "deputy/base/immortal.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/map.h"
#include "deputy/cpu/steps/rows.h"

namespace deputy::cpu {

Status Lowering::lower(const NodeView& node) {
  const Rules& rules = immortal([] {
    Rules all;
    for (const auto add_family :
         {add_convolution_rules, add_elementwise_rules, add_image_rules, add_indexing_rules, add_matmul_rules,
          add_movement_rules, add_padding_rules, add_recurrent_rules, add_reduction_rules}) {
      add_family(all);
    }
    return all;
  });
  const Rules::Rule* rule = rules.find(node.node());
  DEPUTY_REQUIRE(rule != nullptr, "no kernel for {}", node.node().op_name());
  for (int i = 0; i < node.output_count(); ++i) DEPUTY_REQUIRE(node.output(i).byte_size() > 0, "an output is empty");
  for (int i = 0; i < node.size(); ++i) {
    // An empty list of integers is a parameter, such as the shape of a scalar.
    const bool is_parameter = i > 0 && node.has(i) && node[i].type == ElementType::int32;
    DEPUTY_REQUIRE(!node.has(i) || is_parameter || node[i].byte_size() > 0, "input {} is empty", i);
  }
  for (const auto* operands : {&node.node().inputs, &node.node().outputs}) {
    for (const int& tensor : *operands) {
      if (node.node().code == OpCode::fully_connected && &tensor == &node.node().inputs[1]) continue;
      DEPUTY_REQUIRE(tensor == kAbsent || !node.tensor_at(tensor).quantization.blocks,
                     "no kernel for blocks of scales");
    }
  }
  node_ = node.index();
  return (*rule)(*this, node);
}

Value* Lowering::named(const NodeView& node, int index) {
  const int tensor = node.node().inputs[index];
  Value*& value = value_of_[tensor];
  if (value == nullptr) value = &values.emplace_back(Value{node[index].byte_size(), tensor, node.has_value(index)});
  return value;
}

// Reshapes share their input's memory and fusion delays steps, so either could see a variable's later value.
Value* Lowering::input(const NodeView& node, int index) {
  Value* value = named(node, index);
  if (!node[index].is_variable) return value;
  return add<Copy>(value, temporary(value->size), value->size, Axes{}).output;
}

Value* Lowering::borrowed(const NodeView& node, int index) {
  if (!node.has_value(index)) return input(node, index);
  return &values.emplace_back(Value{node[index].byte_size(), node.node().inputs[index]});
}

Value* Lowering::known_input(const NodeView& node, int index) const {
  const auto found = value_of_.find(node.node().inputs[index]);
  return found != value_of_.end() && !node[index].is_variable ? found->second : nullptr;
}

Value* Lowering::output(const NodeView& node, int index) {
  Value*& value = value_of_[node.node().outputs[index]];
  if (value == nullptr) value = temporary(node.output(index).byte_size());
  return value;
}

Value* Lowering::convert(Value* from, Encoding in, Encoding out, Value* to) {
  if (to == nullptr) to = temporary(from->size / size_of(in.format) * size_of(out.format));
  add<Map>(Formula(Function::identity, in, in, out), from, to);
  return to;
}

const Step& Lowering::quantizer_of(Value* floats, int run_length, bool asymmetric) {
  const Step*& step = quantizers_[{floats, run_length, asymmetric}];
  if (step == nullptr || !options_.fuse) {
    const size_t count = floats->size / sizeof(float);
    Value* quantized = temporary(count * sizeof(int16_t));
    step = &add<DynamicQuantize>(floats, quantized, temporary(count / run_length * sizeof(RunEncoding)), run_length,
                                 asymmetric);
  }
  return *step;
}

Status Lowering::allow_rounding(Encoding out) const {
  DEPUTY_REQUIRE(!options_.exact || out.format == Format::f32,
                 "it may round otherwise than the reference, and exact=true");
  return {};
}

IndexRange outputs_inside(const ops::Slide& slide, int tap) {
  const auto outputs_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - slide.at(0, tap), 0);
    return static_cast<int>(std::min<int64_t>(ceil_div(distance, slide.stride), slide.output));
  };
  return IndexRange::from(outputs_before(0), slide.output, outputs_before(slide.input));
}

Result<size_t> element_size(const Tensor& tensor) {
  const int bits = bit_width(tensor.type);
  DEPUTY_REQUIRE(bits >= 8, "no kernel for {}", tensor.type);
  return bits / 8;
}

Result<Encoding> stored_encoding_of(const Tensor& tensor) {
  switch (tensor.type) {
    case ElementType::float32: return Encoding{Format::f32};
    case ElementType::int8: return Encoding{Format::int8};
    case ElementType::uint8: return Encoding{Format::uint8};
    case ElementType::int16: return Encoding{Format::int16};
    default: return Error("{} is not float32, int8, uint8 or int16", tensor.type);
  }
}

Result<Encoding> encoding_of(const Tensor& tensor) {
  const Encoding stored = DEPUTY_TRY(stored_encoding_of(tensor));
  if (stored.format == Format::f32) return stored;
  DEPUTY_TRY(ops::expect_per_tensor_quantization(tensor, "an operand"));
  DEPUTY_REQUIRE(is_byte(stored.format) || tensor.quantization.zero_point() == 0,
                 "no kernel for int16 with a zero point");
  // The kernels multiply scales and their reciprocals in float.
  const float scale = tensor.quantization.scale();
  DEPUTY_REQUIRE(std::abs(std::log2(scale)) < 50, "the quantization scale {} is too extreme", scale);
  return Encoding{stored.format, scale, tensor.quantization.zero_point()};
}

}  // namespace deputy::cpu
