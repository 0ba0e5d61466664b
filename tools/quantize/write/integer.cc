// Writes a subgraph whose activations are integers, with conversions wherever two neighbours differ.
#include "deputy/ops/reduction.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/choose/scales.h"
#include "deputy/quantize/write/layer.h"
#include "deputy/quantize/write/lstm.h"

namespace deputy::quantize {
namespace {

class IntegerWriter {
 public:
  IntegerWriter(Rewrite& rewrite, Choices& choices)
      : rewrite_(rewrite),
        source_(rewrite.source),
        specs_(rewrite.job.specs),
        choices_(choices),
        scales_(rewrite.job, source_, choices, rewrite.findings) {}

  Status write() {
    for (const int t : source_.graph.inputs) {
      if (!source_.is_float(t)) continue;
      rewrite_.write(t, DEPUTY_TRY(port_encoding(t, specs_.inference_input_type)));
      warn_if_always_zero(t);
    }
    for (int n = 0; n < source_.node_count(); ++n) {
      if (rewrite_.drops(n)) continue;
      DEPUTY_TRY(is_integer(choices_[n].form) ? write_integer(n) : write_float(n));
    }
    for (int i = 0; i < std::ssize(source_.graph.outputs); ++i) {
      const int t = source_.graph.outputs[i];
      if (source_.is_float(t))
        rewrite_.set_output(i, DEPUTY_TRY(rewrite_.read(t, DEPUTY_TRY(port_encoding(t, specs_.output_type())))));
    }
    return {};
  }

 private:
  // An input that holds a cache or a state is always zero if each sample starts afresh, and so gets no useful range.
  void warn_if_always_zero(int input) {
    const auto is_quantized = [&](int reader) { return is_integer(choices_[reader].form); };
    if (rewrite_.job.ranges_of(source_, input).seen.reach() != 0 ||
        std::ranges::none_of(source_.readers[input], is_quantized))
      return;
    rewrite_.findings.push_back({{},
                                 "always_zero",
                                 format("the input {} was always 0 in calibration, so it may lose any other value",
                                        source_.graph.tensor_label(input))});
  }

  // The chosen input and output types apply only to the target graph, and to the signatures that have quantized nodes.
  Result<Encoding> port_encoding(int tensor, ElementType type) const {
    const Job& job = rewrite_.job;
    const bool is_target = source_.index == job.target;
    const bool is_signature = std::ranges::count(job.source.model.signatures, source_.index, &Signature::graph) > 0;
    const auto is_quantized = [](const Choice& choice) { return is_integer(choice.form); };
    if (type == ElementType::float32 || !(is_target || (is_signature && std::ranges::any_of(choices_, is_quantized))))
      return Encoding();
    const TensorRanges& ranges = job.ranges_of(source_, tensor);
    DEPUTY_REQUIRE(!source_.tensor(tensor).is_variable, "{} cannot be {}: it is a variable",
                   source_.graph.tensor_label(tensor), type);
    DEPUTY_REQUIRE(ranges.is_known(), "{} cannot be {}: it {}", source_.graph.tensor_label(tensor), type,
                   ranges.problem);
    return scales_.of(tensor, type);
  }

  Status write_float(int n) {
    Node node = source_.node(n);
    for (int32_t& t : node.inputs) {
      if (source_.is_float(t)) t = DEPUTY_TRY(rewrite_.read(t, {}));
    }
    choices_[n].written = static_cast<int>(rewrite_.graph.nodes.size());
    rewrite_.graph.nodes.push_back(std::move(node));
    return {};
  }

  Status write_integer(int n) {
    Node node = source_.node(n);
    const ElementType type = activation_type(choices_[n].form);
    if (node.code == OpCode::fake_quant) return write_trained_range(node, type);
    const Kind kind = rule_for(node.code)->kind;
    const std::optional<LayerLayout> layout = layout_of(source_, n);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const bool is_activation = layout ? i == layout->input : kind != Kind::recurrent || i == 0;
      if (is_activation && source_.is_float(node.inputs[i]))
        node.inputs[i] = DEPUTY_TRY(rewrite_.read(node.inputs[i], operand_encoding(n, i, type)));
    }
    for (const int t : node.outputs) {
      if (source_.is_float(t)) rewrite_.write(t, scales_.of(t, type));
    }
    if (choices_[n].is_mean) node = DEPUTY_TRY(as_mean(node));
    if (kind == Kind::weighted) DEPUTY_TRY(quantize_layer(rewrite_, n, node));
    if (kind == Kind::recurrent) DEPUTY_TRY(quantize_lstm(rewrite_, n, node));
    if (type == ElementType::int16 && (node.code == OpCode::add || node.code == OpCode::sub))
      set_attribute(node, ops::find_definition(node)->id.table, "pot_scale_int16", 0);
    choices_[n].written = rewrite_.emit(std::move(node));
    return {};
  }

  Result<Node> as_mean(const Node& pool) {
    constexpr int32_t kImageAxes[] = {1, 2};
    Node mean = ops::encode(ops::Mean{.keep_dims = true});
    const std::string name = source_.tensor(pool.outputs[0]).name + "_axes";
    mean.inputs = {pool.inputs[0], DEPUTY_TRY(rewrite_.add_constant(name, {2}, {ElementType::int32},
                                                                    std::as_bytes(std::span(kImageAxes))))};
    mean.outputs = pool.outputs;
    return mean;
  }

  Encoding operand_encoding(int n, int input, ElementType type) const {
    const Node& node = source_.node(n);
    const int tensor = node.inputs[input];
    if (rule_for(node.code)->kind == Kind::shared_scale && !choices_[n].is_mean)
      return scales_.of(node.outputs[0], type);
    if (node.code == OpCode::batch_matmul && input == 1 && source_.has_value(tensor))
      return encoding_for(source_.reals(tensor), source_.tensor(tensor).shape, rounding_for(rewrite_, tensor, {}));
    return scales_.of(tensor, type);
  }

  // The scale does a FAKE_QUANT's work, unless the type has levels beyond its range.
  Status write_trained_range(const Node& node, ElementType type) {
    const int output = node.outputs[0];
    const Encoding encoding = scales_.of(output, type);
    const Range trained = trained_grid(DEPUTY_TRY(ops::decode<ops::FakeQuant>(node)), specs_, type).range;
    const Range whole = encoding.range();
    int value = DEPUTY_TRY(rewrite_.read(node.inputs[0], encoding));
    for (const auto& [code, spare, end] : {std::tuple{OpCode::maximum, trained.min - whole.min, trained.min},
                                           std::tuple{OpCode::minimum, whole.max - trained.max, trained.max}}) {
      if (spare < 1.5 * encoding.scale()) continue;
      const float bound[] = {static_cast<float>(end)};
      const int constant =
          DEPUTY_TRY(rewrite_.add_rounded(format("{}_bound", source_.tensor(output).name), {}, encoding, bound));
      const int clamped = rewrite_.add_like(output, encoding, to_string(code));
      rewrite_.emit({.code = code, .inputs = {value, constant}, .outputs = {clamped}});
      value = clamped;
    }
    rewrite_.alias(output, value);
    return {};
  }

  Rewrite& rewrite_;
  const FloatGraph& source_;
  const Specs& specs_;
  Choices& choices_;
  const Scales scales_;
};

}  // namespace

Status write_integer_graph(Rewrite& rewrite, Choices& choices) { return IntegerWriter(rewrite, choices).write(); }

}  // namespace deputy::quantize
