#include "deputy/cpu/lowering/lowering.h"

#include "deputy/base/immortal.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/map.h"
#include "deputy/cpu/steps/rows.h"
#include "deputy/sdk/lowering/encoding.h"

namespace deputy::cpu {

Status Lowering::lower(const NodeView& node) {
  const Rules& rules = immortal([] {
    Rules all;
    for (const auto add_family : {add_convolution_rules, add_elementwise_rules, add_image_rules, add_indexing_rules,
                                  add_matmul_rules, add_movement_rules, add_recurrent_rules, add_reduction_rules}) {
      add_family(all);
    }
    return all;
  });
  const Rules::Rule* rule = DEPUTY_TRY(rules.find(node.node()));
  for (int i = 0; i < node.output_count(); ++i) DEPUTY_REQUIRE(node.output(i).byte_size() > 0, "an output is empty");
  for (int i = 0; i < node.size(); ++i) {
    // An empty list of integers is a parameter, such as the shape of a scalar.
    const bool is_parameter = i > 0 && node.has(i) && node[i].type == ElementType::int32;
    DEPUTY_REQUIRE(!node.has(i) || is_parameter || node[i].byte_size() > 0, "input {} is empty", i);
  }
  const bool reads_blocks = node.node().code == OpCode::fully_connected || node.node().code == OpCode::embedding_lookup;
  for (const auto* operands : {&node.node().inputs, &node.node().outputs}) {
    for (const int& tensor : *operands) {
      if (reads_blocks && &tensor == &node.node().inputs[1]) continue;
      DEPUTY_REQUIRE(tensor == kAbsent || !node.tensor_at(tensor).quantization.blocks,
                     "no kernel for blocks of scales");
    }
  }
  node_ = node.index();
  return (*rule)(*this, node);
}

Value* Lowering::named(const NodeView& node, int index) {
  const int tensor = node.node().inputs[index];
  return values.find_or_add(tensor, [&] {
    return Value{{.tensor = tensor, .is_constant = node.has_value(index)}, node[index].byte_size()};
  });
}

// Reshapes share their input's memory and fusion delays steps, so either could see a variable's later value.
Value* Lowering::input(const NodeView& node, int index) {
  Value* value = named(node, index);
  if (!node[index].is_variable) return value;
  return add<Copy>(value, temporary(value->size), value->size).output;
}

Value* Lowering::borrowed(const NodeView& node, int index) {
  return node.has_value(index) ? borrowed_constant(node, node.node().inputs[index]) : input(node, index);
}

Value* Lowering::borrowed_constant(const NodeView& node, int tensor) {
  return values.add({{.tensor = tensor}, node.tensor_at(tensor).byte_size()});
}

Value* Lowering::known_input(const NodeView& node, int index) const {
  return node[index].is_variable ? nullptr : values.find(node.node().inputs[index]);
}

Value* Lowering::output(const NodeView& node, int index) {
  return values.find_or_add(node.node().outputs[index], [&] { return Value{.size = node.output(index).byte_size()}; });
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
  const sdk::lowering::Encoding real = DEPUTY_TRY(sdk::lowering::encoding_of(tensor));
  return Encoding{stored.format, real.scale, real.zero_point};
}

}  // namespace deputy::cpu
