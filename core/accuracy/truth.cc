#include "deputy/accuracy/truth.h"

#include <algorithm>
#include <limits>

#include "deputy/ops/builder.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::accuracy {
namespace {

bool has_scales(const Tensor& tensor) {
  return !arrays::is_floating(tensor.type) && (!tensor.quantization.empty() || tensor.quantization.blocks);
}

// Wider integers are indices and sizes, even where a converter has left a scale on them, or else a bias.
bool stands_for_reals(const Tensor& tensor) { return has_scales(tensor) && bit_width(tensor.type) <= 16; }

// Runs variants of one node on the oracle, each as a model of its own in which the operands are constants.
struct LoneNode {
  const Node& node;
  std::span<const Tensor> tensors;
  const std::function<Result<arrays::Array>(int)>& value_of;
  int output;
  const std::function<Result<std::shared_ptr<Backend>>()>& make_oracle;

  const Tensor& result() const { return tensors[node.outputs[output]]; }
  bool is_conversion() const { return node.code == OpCode::quantize || node.code == OpCode::dequantize; }
  bool is_weighted_sum() const { return ops::traits_of(node).multiply_adds != ops::count::zero; }

  Result<int> add_constant(ops::Builder& builder, int tensor, Quantization quantization) const {
    if (tensor == kAbsent) return kAbsent;
    const arrays::Array value = DEPUTY_TRY(value_of(tensor));
    DEPUTY_REQUIRE(value.bytes.size() == arrays::byte_size(value.type, value.shape), "an operand is not dense");
    if (std::optional<BlockQuantization>& blocks = quantization.blocks) {
      blocks->scales = DEPUTY_TRY(add_constant(builder, blocks->scales, {}));
      blocks->zero_points = DEPUTY_TRY(add_constant(builder, blocks->zero_points, {}));
    }
    return builder.constant(value.type, value.shape, value.bytes, std::move(quantization));
  }

  // A bias counts in steps of a product, whatever scale the file states for it.
  Result<int> add_real_bias(ops::Builder& builder, int bias, const Tensor& image, const Tensor& weights) const {
    const arrays::Array stored = DEPUTY_TRY(value_of(bias));
    const int64_t count = stored.shape.elements();
    DEPUTY_REQUIRE(!image.quantization.empty() &&
                       (weights.quantization.scales.size() == 1 || std::ssize(weights.quantization.scales) == count),
                   "the bias has no scale");
    std::vector<float> reals(count);
    for (int i = 0; i < count; ++i)
      reals[i] =
          static_cast<float>(arrays::get(stored, i) * image.quantization.scale() * weights.quantization.scale(i));
    return builder.constant(stored.shape, reals);
  }

  // The oracle's own DEQUANTIZE knows every layout of scales and every packed type.
  Result<int> add_real_input(ops::Builder& builder, int input) const {
    const int index = node.inputs[input];
    if (index == kAbsent) return kAbsent;
    const Tensor& tensor = tensors[index];
    const bool is_transposed = node.code == OpCode::transpose_conv;
    if (is_weighted_sum() && input == (is_transposed ? ops::TransposeConv::kBias : 2) &&
        !arrays::is_floating(tensor.type)) {
      const Tensor& image = tensors[node.inputs[is_transposed ? ops::TransposeConv::kImage : 0]];
      return add_real_bias(builder, index, image, tensors[node.inputs[1]]);
    }
    const int stored = DEPUTY_TRY(add_constant(builder, index, tensor.quantization));
    const bool is_real = is_conversion() ? tensor.type != ElementType::float32 : stands_for_reals(tensor);
    return is_real ? builder.add(ops::Dequantize{}, {stored}, ops::OutputType{}) : stored;
  }

  int add_copy(ops::Builder& builder, std::vector<int32_t> inputs, const std::vector<ops::OutputType>& outputs) const {
    Node copy = node;
    copy.outputs.clear();
    copy.debug_metadata = -1;
    return builder.add_node(std::move(copy), std::move(inputs), outputs)[output];
  }

  Result<arrays::Array> evaluate(ops::Builder builder, int tensor) const {
    builder.output(tensor);
    InterpreterSetup setup{.backends = {DEPUTY_TRY(make_oracle())}, .on_event = [](const Event&) {}};
    const auto interpreter =
        DEPUTY_TRY(Interpreter::create(std::make_shared<const Model>(std::move(builder).finish()), std::move(setup)));
    DEPUTY_TRY(interpreter->allocate_tensors());
    DEPUTY_TRY(interpreter->invoke());
    const TensorView view = interpreter->output(0);
    return arrays::Array{view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}};
  }

  Result<arrays::Array> run_in_floats() const {
    ops::Builder builder;
    std::vector<int32_t> inputs(node.inputs.size());
    for (int i = 0; i < std::ssize(inputs); ++i) inputs[i] = DEPUTY_TRY(add_real_input(builder, i));
    std::vector<ops::OutputType> outputs;
    for (const int index : node.outputs) {
      const Tensor& tensor = tensors[index];
      outputs.push_back({stands_for_reals(tensor) ? ElementType::float32 : tensor.type, {}, tensor.shape});
    }
    const int real = is_conversion() ? inputs.at(0) : add_copy(builder, inputs, outputs);
    return evaluate(std::move(builder), real);
  }

  // As it is, but with the scales of the inputs multiplied by `factor`, and those of the outputs divided by it.
  Result<arrays::Array> run_rescaled(float factor) const {
    const auto rescaled = [&](int index, float by) {
      Quantization quantization = index == kAbsent ? Quantization() : tensors[index].quantization;
      for (float& scale : quantization.scales) scale *= by;
      return quantization;
    };
    ops::Builder builder;
    std::vector<int32_t> inputs = node.inputs;
    for (int32_t& index : inputs) index = DEPUTY_TRY(add_constant(builder, index, rescaled(index, factor)));
    std::vector<ops::OutputType> outputs;
    for (const int index : node.outputs)
      outputs.push_back({tensors[index].type, rescaled(index, 1 / factor), tensors[index].shape});
    const int stored = add_copy(builder, inputs, outputs);
    return evaluate(std::move(builder), stored);
  }

  // An operator that ignores scales means what its twin does only if a stored value stands for the same throughout.
  bool means_what_its_twin_does() const {
    if (is_conversion() || is_weighted_sum()) return true;
    const auto is_like_result = [&](int index) {
      if (index == kAbsent) return true;
      const Tensor& tensor = tensors[index];
      if (!stands_for_reals(tensor)) return !arrays::is_floating(tensor.type) && tensor.type != result().type;
      return tensor.type == result().type && tensor.quantization.scales == result().quantization.scales &&
             tensor.quantization.zero_points == result().quantization.zero_points;
    };
    if (std::ranges::all_of(node.inputs, is_like_result)) return true;
    const auto has_blocks = [&](int index) { return index != kAbsent && tensors[index].quantization.blocks; };
    if (std::ranges::any_of(node.inputs, has_blocks)) return true;
    const Result<arrays::Array> plain = run_rescaled(1), other = run_rescaled(2);
    return plain.ok() && (!other.ok() || *other != *plain);  // some operators insist on one scale
  }
};

// The oracle adds these in 32 bits, as LiteRT does.
Result<std::vector<double>> sum_in_double(const LoneNode& lone) {
  const std::vector<int32_t>& inputs = lone.node.inputs;
  std::vector<double> sums(lone.result().shape.elements());
  const auto add = [&](const arrays::Array& terms, int64_t from, int64_t to, int64_t count) -> Status {
    DEPUTY_REQUIRE(from + count <= terms.shape.elements() && to + count <= std::ssize(sums), "the shapes do not fit");
    for (int64_t i = 0; i < count; ++i) sums[to + i] += static_cast<double>(arrays::get(terms, from + i));
    return {};
  };
  if (lone.node.code == OpCode::add_n) {
    for (const int input : inputs) DEPUTY_TRY(add(DEPUTY_TRY(lone.value_of(input)), 0, 0, std::ssize(sums)));
    return sums;
  }
  const arrays::Array rows = DEPUTY_TRY(lone.value_of(inputs[0])), ids = DEPUTY_TRY(lone.value_of(inputs[1]));
  for (int64_t row = 0; row < ids.shape.elements(); ++row) {
    const int64_t width = rows.shape.elements() / ids.shape.elements();
    const auto id = static_cast<int64_t>(arrays::get(ids, row));
    if (id >= 0) DEPUTY_TRY(add(rows, row * width, id * width, width));
  }
  return sums;
}

std::vector<double> in_stored_units(const arrays::Array& reals, const Tensor& tensor) {
  std::vector<double> values(reals.shape.elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(arrays::get(reals, i));
  const Quantization& quantization = tensor.quantization;
  const auto channels = static_cast<int64_t>(quantization.scales.size());
  if (channels > 1 && tensor.type != ElementType::float32 &&
      (quantization.axis < 0 || quantization.axis >= reals.shape.rank() || reals.shape[quantization.axis] != channels))
    return {};
  visit_type<int8_t, uint8_t, int16_t, uint16_t>(tensor.type, [&]<class T>(T) {
    const int64_t run = channels > 1 ? reals.shape.elements(quantization.axis + 1, reals.shape.rank()) : 1;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const auto channel = static_cast<int>(i / run % channels);
      values[i] = std::clamp<double>(values[i] / quantization.scale(channel) + quantization.zero_point(channel),
                                     std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    }
  });
  return values;
}

}  // namespace

std::vector<double> true_result(const Node& node, std::span<const Tensor> tensors,
                                const std::function<Result<arrays::Array>(int tensor)>& value_of, int output,
                                const std::function<Result<std::shared_ptr<Backend>>()>& make_oracle) {
  const LoneNode lone{node, tensors, value_of, output, make_oracle};
  const Tensor& result = lone.result();
  const auto any_input = [&](const auto& is_such) {
    return std::ranges::any_of(node.inputs, [&](int index) { return index != kAbsent && is_such(tensors[index]); });
  };
  const ops::Traits& traits = ops::traits_of(node);
  if (ops::find_definition(node) == nullptr || traits.is_random || traits.is_recurrent ||
      any_input([](const Tensor& tensor) { return tensor.is_variable; }))
    return {};
  if (result.type == ElementType::float32 &&
      (node.code == OpCode::add_n || node.code == OpCode::segment_sum || node.code == OpCode::unsorted_segment_sum)) {
    Result<std::vector<double>> sums = sum_in_double(lone);
    return sums.ok() ? std::move(*sums) : std::vector<double>();
  }
  const bool is_stepped = stands_for_reals(result) && arrays::is_numeric(result.type) && !result.quantization.empty() &&
                          result.type != ElementType::boolean;
  if (!is_stepped && (result.type != ElementType::float32 || !any_input(stands_for_reals))) return {};
  if (!lone.means_what_its_twin_does()) return {};
  const Result<arrays::Array> reals = lone.run_in_floats();
  return reals.ok() ? in_stored_units(*reals, result) : std::vector<double>();
}

}  // namespace deputy::accuracy
