#include "deputy/gpu/lowering/lowering.h"

#include <bit>

#include "deputy/base/immortal.h"

namespace deputy::gpu {
namespace {

constexpr int kLargestGroup = 256;  // enough to hide latency, and few enough for any device's registers
constexpr int kSmallestGroup = 16;
constexpr int kSharedBytesPerThread = 64;  // the block of a product

// Lavapipe allows a thread 65,535 turns of all of its loops together, and no kernel has more than three long ones.
constexpr int64_t kLongestLoop = 16384;

// Kernels index with int, and pass a value's end by less than this before they test for it.
constexpr int64_t kLargestValue = INT32_MAX - (1 << 16);

Status expect_plain_operands(const NodeView& node) {
  for (int i = 0; i < node.output_count(); ++i) DEPUTY_REQUIRE(node.output(i).byte_size() > 0, "an output is empty");
  for (const auto* operands : {&node.node().inputs, &node.node().outputs}) {
    for (const int tensor : *operands) {
      DEPUTY_REQUIRE(tensor == kAbsent || !node.tensor_at(tensor).quantization.blocks,
                     "no kernel for blocks of scales");
    }
  }
  for (int i = 0; i < node.size(); ++i) {
    // An empty list of integers is a parameter, such as the shape of a scalar.
    const bool is_parameter = i > 0 && node.has(i) && node[i].type == ElementType::int32 && node.has_value(i);
    DEPUTY_REQUIRE(!node.has(i) || is_parameter || node[i].byte_size() > 0, "input {} is empty", i);
  }
  return {};
}

Value value_for(const Tensor& tensor) {
  const int type = storage_type(tensor.type);
  const auto parts = static_cast<int>(bit_width(tensor.type) / 8 / size_of(type));
  return {.type = type, .count = tensor.shape.elements() * parts, .parts = parts};
}

}  // namespace

Lowering::Lowering(const Limits& limits) : limits_(limits) {
  const size_t largest =
      std::min<size_t>(std::min(limits.group_size, kLargestGroup), limits.shared_bytes / kSharedBytesPerThread);
  limits_.group_size = static_cast<int>(std::bit_floor(largest));
}

Status Lowering::lower(const NodeView& node) {
  const Rules& rules = immortal([] {
    Rules all;
    for (const auto add_family : {add_elementwise_rules, add_image_rules, add_indexing_rules, add_layer_rules,
                                  add_movement_rules, add_reduction_rules}) {
      add_family(all);
    }
    return all;
  });
  const Rules::Rule* rule = DEPUTY_TRY(rules.find(node.node()));
  DEPUTY_REQUIRE(limits_.buffers >= kSlots, "the kernels use {} buffers, and the device's limit is {}", +kSlots,
                 limits_.buffers);
  DEPUTY_REQUIRE(limits_.group_size >= kSmallestGroup, "the kernels need groups of {} threads, and the limit is {}",
                 kSmallestGroup, limits_.group_size);
  DEPUTY_TRY(expect_plain_operands(node));

  node_ = node.index();
  const size_t values_before = values.size();
  DEPUTY_TRY((*rule)(*this, node));
  const size_t most_bytes = std::min(limits_.slice_bytes, limits_.buffer_bytes) / 4 * 4;
  for (size_t i = values_before; i < values.size(); ++i) {
    const Value& value = values[i];
    DEPUTY_REQUIRE(value.parts > 0, "no kernel for elements of less than a byte");
    DEPUTY_REQUIRE(value.count <= kLargestValue, "an operand has {} elements, and the limit is {}", value.count,
                   kLargestValue);
    DEPUTY_REQUIRE(value.size() <= most_bytes, "an operand has {} bytes, and the device's limit is {}", value.size(),
                   most_bytes);
  }
  return {};
}

Value* Lowering::input(const NodeView& node, int index) {
  const int tensor = node.node().inputs[index];
  return values.find_or_add(tensor, [&] {
    Value value = value_for(node[index]);
    if (!node.has_value(index)) {
      value.tensor = tensor;
      return value;
    }
    value.is_constant = true;
    value.made_from = tensor;
    value.contents = [node, index]() -> Result<Contents> {
      const Bytes bytes = DEPUTY_TRY(node.bytes(index));
      return Contents(bytes.begin(), bytes.end());
    };
    return value;
  });
}

Value* Lowering::output(const NodeView& node, int index) {
  return values.find_or_add(node.node().outputs[index], [&] { return value_for(node.output(index)); });
}

Value* Lowering::temporary_like(const Value& model, int64_t elements) {
  return values.add({.type = model.type, .count = elements * model.parts, .parts = model.parts});
}

Value* Lowering::constant(int type, int64_t count, std::function<Result<Contents>()> contents, int made_from) {
  Value* value = values.add({.type = type, .count = count, .contents = std::move(contents), .made_from = made_from});
  value->is_constant = true;
  return value;
}

Step& Lowering::add(Kernel kernel, Bytes parameters, int64_t threads, Value* result, Value* first) {
  Step& step = *steps.emplace_back(std::make_unique<Step>());
  step = {.variant = {kernel},
          .parameters = {parameters.begin(), parameters.end()},
          .groups = static_cast<int>(ceil_div(threads, limits_.group_size)),
          .result = result,
          .first = first,
          .nodes = {node_}};
  const bool has_teams = kernel == Kernel::reduce || kernel == Kernel::rows;
  step.variant.spec_constants[GROUP_SIZE] = limits_.group_size;
  step.variant.spec_constants[SHARED_QUADS] = has_teams ? limits_.group_size : 1;
  return step;
}

Result<Teams> Lowering::teams_for(int64_t count, int64_t terms, bool terms_are_neighbours) const {
  // A team grows while its members have work, and while that either fills the device or keeps reads together.
  constexpr int kTogether = 32;
  const int64_t filling = int64_t{4} * limits_.compute_units * limits_.group_size;
  int size = 1;
  while (size < limits_.group_size && terms > int64_t{4} * size &&
         (count * size < filling || terms > kLongestLoop * size || (terms_are_neighbours && size < kTogether))) {
    size *= 2;
  }
  DEPUTY_TRY(allow_loop(ceil_div(terms, size)));
  return Teams{divisor(size), divisor(terms_are_neighbours ? 1 : limits_.group_size / size), static_cast<int>(count)};
}

Status Lowering::allow_loop(int64_t turns) {
  DEPUTY_REQUIRE(turns <= kLongestLoop, "a thread would loop {} times, and the limit is {}", turns, kLongestLoop);
  return {};
}

}  // namespace deputy::gpu
