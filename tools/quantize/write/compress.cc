// Writes a subgraph that computes in floats, with smaller weights.
#include "deputy/ops/matmul.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/write/layer.h"

namespace deputy::quantize {
namespace {

class Compressor {
 public:
  explicit Compressor(Rewrite& rewrite) : rewrite_(rewrite), source_(rewrite.source), specs_(rewrite.job.specs) {}

  Result<Choice> write(int n, bool is_raised) {
    Node node = source_.node(n);
    const Weights weights = DEPUTY_TRY(find_weights(n));
    Choice choice = choose(n, weights, is_raised);
    for (const int input : choice.form == Form::float32 ? std::vector<int>() : weights.inputs) {
      const int stored = DEPUTY_TRY(store(node.inputs[input], weights.axis, choice.form));
      if (input == 1 && choice.form != Form::float16) DEPUTY_TRY(correct_bias(n, stored, node));
      node.inputs[input] = choice.form <= Form::weight_only ? widened(node.inputs[input], stored) : stored;
    }
    if (choice.form < Form::dynamic) {
      choice.written = static_cast<int>(rewrite_.graph.nodes.size());
      rewrite_.graph.nodes.push_back(std::move(node));
      return choice;
    }
    const bool rounds_its_input = node.code != OpCode::custom && node.code != OpCode::embedding_lookup;
    const bool always_asymmetric = node.code == OpCode::conv_2d || node.code == OpCode::depthwise_conv_2d;
    if (rounds_its_input && !always_asymmetric)
      set_attribute(node, ops::find_definition(node)->id.table, "asymmetric_quantize_inputs", 1);
    choice.written = choice.form == Form::int4 && node.code == OpCode::fully_connected
                         ? DEPUTY_TRY(emit_unfused(std::move(node)))
                         : rewrite_.emit(std::move(node));
    return choice;
  }

 private:
  // LiteRT's own kernel for blocks forgets a fused activation.
  Result<int> emit_unfused(Node layer) {
    const ops::Activation activation = DEPUTY_TRY(ops::decode<ops::FullyConnected>(layer)).activation;
    if (activation == ops::Activation::none) return rewrite_.emit(std::move(layer));
    const OpCode code = activation == ops::Activation::relu    ? OpCode::relu
                        : activation == ops::Activation::relu6 ? OpCode::relu6
                                                               : OpCode::relu_n1_to_1;
    Node clamp{.code = code, .inputs = {rewrite_.add_like(layer.outputs[0], {}, "sums")}, .outputs = layer.outputs};
    layer.outputs = clamp.inputs;
    set_attribute(layer, ops::FullyConnected::id.table, "fused_activation_function", 0);
    const int index = rewrite_.emit(std::move(layer));
    rewrite_.emit(std::move(clamp));
    return index;
  }

  Result<Weights> find_weights(int n) const {
    const Node& node = source_.node(n);
    const ops::Operands in = source_.operands(n);
    const auto custom = specs_.custom_map.find(node.custom_name);
    if (custom != specs_.custom_map.end()) {
      const std::vector<int32_t>& inputs = custom->second.quantizable_input_indices;
      for (const int input : inputs)
        DEPUTY_REQUIRE(input >= 0 && in.has(input), "custom_map: {} has no input {}", source_.label(n), input);
      return Weights{inputs, {}, !custom->second.is_weight_only};
    }
    Weights weights = weights_of(source_, n);
    if (specs_.inference_type != ElementType::float16) return weights;
    if (std::ranges::none_of(weights.inputs, [&](int i) { return source_.is_float_constant(node.inputs[i]); }))
      weights.inputs.clear();
    const bool is_layer = !weights.inputs.empty() || multiply_adds(source_, n) > 0;
    Weights constants;
    for (int i = 0; i < in.size(); ++i) {
      if (source_.is_float_constant(node.inputs[i]) &&
          (is_layer || in[i].shape.elements() >= specs_.minimum_elements_for_weights))
        constants.inputs.push_back(i);
    }
    return constants;
  }

  Status check_weights(int n, const Weights& weights) const {
    const ops::Operands in = source_.operands(n);
    const bool is_half = specs_.inference_type == ElementType::float16;
    int64_t elements = 0;
    for (const int input : weights.inputs) {
      DEPUTY_REQUIRE(in.has_value(input), "its weights are computed at run time");
      DEPUTY_REQUIRE(in[input].type == ElementType::float32, "its weights are already {}", in[input].type);
      const auto [range, all_finite] = range_of(source_.reals(in.node().inputs[input]));
      DEPUTY_REQUIRE(is_half || all_finite, "its weights hold NaN or infinity");
      DEPUTY_REQUIRE(!is_half || range.reach() <= 65504, "its constants reach {:.3g}, which float16 does not",
                     range.reach());
      DEPUTY_REQUIRE(!is_half || input != weights.inputs[0] || range.reach() <= 0 || range.reach() >= 0x1p-14,
                     "its constants are under {:.3g}, where float16 loses digits", range.reach());
      elements += in[input].shape.elements();
    }
    DEPUTY_REQUIRE(is_half || elements >= specs_.minimum_elements_for_weights,
                   "it has fewer weights than minimum_elements_for_weights");
    return {};
  }

  Choice choose(int n, const Weights& weights, bool is_raised) const {
    const ops::Operands in = source_.operands(n);
    const bool has_work = !weights.inputs.empty() || multiply_adds(source_, n) > 0;
    const bool is_layer = has_work && in.output_count() > 0 && in.output().type == ElementType::float32;
    const auto as = [&](Form form, std::string reason = "") {
      return Choice{form, std::move(reason), is_layer, is_raised};
    };
    const auto excluded = rewrite_.job.excluded.find({source_.index, n});
    const bool is_excluded = excluded != rewrite_.job.excluded.end();
    const bool rounds_inputs = specs_.inference_type != ElementType::float16 && !specs_.weight_only_quantization;
    if (!is_layer) return as(Form::float32);
    if (weights.inputs.empty())
      return as(Form::float32,
                in.node().code == OpCode::custom ? "custom_map does not name it" : "it has no float weights");
    if (is_raised) return as(Form::float32, "the budget needs it");
    if (is_excluded && !(rounds_inputs && excluded->second == kBlockedOperator))
      return as(Form::float32, excluded->second);
    if (const Status fit = check_weights(n, weights); !fit.ok()) return as(Form::float32, fit.error().message());
    if (specs_.inference_type == ElementType::float16) return as(Form::float16);
    if (!rounds_inputs) return as(Form::weight_only);
    if (is_excluded) return as(Form::weight_only, excluded->second);
    const std::string_view op = in.node().op_name();
    if (!weights.has_dynamic_form) return as(Form::weight_only, format("{} has no dynamic-range form", op));
    if (const std::string_view gap = dynamic_gap(in); !gap.empty()) return as(Form::weight_only, std::string(gap));
    if (specs_.inference_type == ElementType::int8) return as(Form::dynamic);
    if (!weights.has_blocks) return as(Form::dynamic, format("{} has no blockwise form", op));
    if (in[1].shape[1] % specs_.block_size != 0) return as(Form::dynamic, "block_size does not divide its rows");
    return as(Form::int4);
  }

  // What LiteRT's dynamic-range kernels refuse, or get wrong.
  std::string_view dynamic_gap(const ops::Operands& in) const {
    const OpCode code = in.node().code;
    if (code == OpCode::batch_matmul && in[1].shape.elements(0, in[1].shape.rank() - 2) > 1)
      return "a batch of matrices has no dynamic-range form";
    if (code != OpCode::conv_2d && code != OpCode::depthwise_conv_2d) return "";
    if (code == OpCode::conv_2d && in[0].shape.rank() == 4 && in[0].shape[3] != in[1].shape[3])
      return "a grouped convolution has no dynamic-range form";
    const WeightRounding how = rounding_for(rewrite_, in.node().inputs[1], 0);
    return code == OpCode::depthwise_conv_2d && !how.axis ? "DEPTHWISE_CONV_2D has no dynamic-range form with one scale"
                                                          : "";
  }

  Result<int> store(int tensor, std::optional<int> axis, Form form) {
    const Tensor& weights = source_.tensor(tensor);
    const Reals values = source_.reals(tensor);
    const auto [entry, is_new] = stored_.try_emplace({tensor, axis, form});
    if (!is_new) return entry->second;
    if (form == Form::float16) {
      std::vector<Float16> halves;
      for (const float value : values) halves.push_back(to_float16(value));
      return entry->second = DEPUTY_TRY(rewrite_.add_constant(weights.name, weights.shape, {ElementType::float16},
                                                              std::as_bytes(std::span(halves))));
    }
    if (form == Form::int4) {
      const Blocks blocks = round_to_blocks(values, specs_.block_size);
      const Shape table{weights.shape[0], weights.shape[1] / specs_.block_size};
      const int scales = DEPUTY_TRY(rewrite_.add_constant(weights.name + "_scales", table, {ElementType::float16},
                                                          std::as_bytes(std::span(blocks.scales))));
      const Encoding encoding{ElementType::int4, {.blocks = BlockQuantization{scales, kAbsent, specs_.block_size}}};
      return entry->second = DEPUTY_TRY(rewrite_.add_constant(weights.name, weights.shape, encoding, blocks.values));
    }
    WeightRounding how = rounding_for(rewrite_, tensor, axis);
    how.least_scales.assign(how.axis ? weights.shape[*how.axis] : 1, 1e-20);
    return entry->second = DEPUTY_TRY(
               rewrite_.add_rounded(weights.name, weights.shape, encoding_for(values, weights.shape, how), values));
  }

  int widened(int tensor, int stored) {
    const auto [entry, is_new] = widened_.try_emplace(stored);
    if (is_new) entry->second = rewrite_.convert(stored, rewrite_.add_like(tensor, {}, "float32"));
    return entry->second;
  }

  Status correct_bias(int n, int stored, Node& node) {
    const std::optional<LayerLayout> layout = layout_of(source_, n);
    if (!layout || !specs_.correct_biases || rewrite_.job.measured(source_, node.inputs[layout->input]) == nullptr)
      return {};
    const bool has_bias = source_.operands(n).has(layout->bias);
    if (has_bias && !source_.is_float_constant(node.inputs[layout->bias])) return {};
    const std::vector<float> bias = corrected_bias(rewrite_.job, source_, n, [&] {
      const Tensor& rounded = rewrite_.graph.tensors[stored];
      return real_values(rewrite_.graph, rounded, rounded.shape, *rounded.data);
    });
    const std::string name =
        has_bias ? source_.tensor(node.inputs[layout->bias]).name : source_.tensor(node.inputs[1]).name + "_bias";
    node.inputs.resize(layout->bias + 1);
    node.inputs[layout->bias] = DEPUTY_TRY(
        rewrite_.add_constant(name, {static_cast<int32_t>(bias.size())}, {}, std::as_bytes(std::span(bias))));
    if (node.code == OpCode::transpose_conv) node.version = std::max(node.version, 3);  // which brought the bias
    return {};
  }

  Rewrite& rewrite_;
  const FloatGraph& source_;
  const Specs& specs_;
  std::map<std::tuple<int, std::optional<int>, Form>, int> stored_;
  std::map<int, int> widened_;
};

}  // namespace

Result<Choices> write_compressed_graph(Rewrite& rewrite, const Raised& raised) {
  Compressor compressor(rewrite);
  Choices choices(rewrite.source.node_count());
  for (int n = 0; n < rewrite.source.node_count(); ++n) {
    if (!rewrite.drops(n)) choices[n] = DEPUTY_TRY(compressor.write(n, raised.contains({rewrite.source.index, n})));
  }
  return choices;
}

}  // namespace deputy::quantize
