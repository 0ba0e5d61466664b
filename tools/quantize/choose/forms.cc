// Which nodes compute in integers.
#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/choose/rules.h"
#include "deputy/quantize/write/lstm.h"

namespace deputy::quantize {
namespace {

class FormChooser {
 public:
  FormChooser(const Job& job, const FloatGraph& graph) : job_(job), graph_(graph), choices_(graph.node_count()) {}

  Result<Choices> choose(const Raised& raised, Findings& findings) {
    for (int n = 0; n < graph_.node_count(); ++n) {
      choices_[n].is_layer = has_floats(n);
      if (choices_[n].is_layer) DEPUTY_TRY(start(n));
    }
    repair_collapses(job_, graph_, choices_, findings);
    for (const auto& [place, form] : raised) {
      if (place.graph == graph_.index) choices_[place.index] = {form, "the budget needs it", true, true};
    }
    const std::vector<bool> wanted = wanted_in_integers();
    for (int n = 0; n < graph_.node_count(); ++n) {
      if (follows(n)) follow_inputs(n, wanted[n]);
    }
    return std::move(choices_);
  }

 private:
  bool has_floats(int n) const {
    const Node& node = graph_.node(n);
    const auto is_float = [&](int t) { return graph_.is_float(t); };
    const bool converts = node.code == OpCode::quantize || node.code == OpCode::dequantize;
    return !graph_.only_expands_constant(n) && !converts &&
           (std::ranges::any_of(node.inputs, is_float) || std::ranges::any_of(node.outputs, is_float));
  }

  Status start(int n) {
    const OpCode code = graph_.node(n).code;
    const auto excluded = job_.excluded.find({graph_.index, n});
    if (excluded != job_.excluded.end() || only_carries(code)) {
      choices_[n].reason =
          only_carries(code) ? "values cross between subgraphs and resources as floats" : excluded->second;
      return {};
    }
    const ElementType type = type_for(n);
    const Status possible = check_form(n, type);
    DEPUTY_REQUIRE(possible.ok() || job_.specs.allow_float, "{} would stay float, which allow_float forbids: {}",
                   graph_.label(n), possible.error().message());
    choices_[n].reason =
        !possible.ok() ? possible.error().message() : std::string(job_.specs.allow_float ? caveat_for(code, type) : "");
    if (!choices_[n].reason.empty()) return {};
    choices_[n].form = integer_form(type);
    if (type != job_.specs.inference_type) choices_[n].reason = "it was trained with more than 8 bits";
    return {};
  }

  ElementType type_for(int n) const {
    const auto is_wide = [&](int other) {
      if (other == kAbsent || graph_.node(other).code != OpCode::fake_quant) return false;
      const auto op = ops::decode<ops::FakeQuant>(graph_.node(other));
      return op.ok() && op->num_bits > 8;
    };
    const Node& node = graph_.node(n);
    const std::optional<Rule> rule = rule_for(node.code);
    bool needs_16 = is_wide(n);
    for (const int t : node.inputs) needs_16 = needs_16 || (t != kAbsent && is_wide(graph_.writers[t]));
    for (const int t : node.outputs) needs_16 = needs_16 || std::ranges::any_of(graph_.readers[t], is_wide);
    return needs_16 && job_.specs.use_fake_quant_num_bits && rule && rule->has_int16 ? ElementType::int16
                                                                                     : job_.specs.inference_type;
  }

  Status check_form(int n, ElementType type) const {
    const Node& node = graph_.node(n);
    const std::optional<Rule> rule = rule_for(node.code);
    DEPUTY_REQUIRE(rule && rule->has(type), "{} has no {} form", node.op_name(), type);
    DEPUTY_REQUIRE(rule->kind == Kind::no_float_output || graph_.is_float(node.outputs[0]),
                   "its output is not float32");
    std::vector<int32_t> ranged = node.inputs;
    if (rule->kind == Kind::recurrent) {
      ranged = DEPUTY_TRY(ranged_lstm_tensors(graph_, n));
    } else if (rule->kind == Kind::weighted) {
      const std::optional<LayerLayout> layout = layout_of(graph_, n);
      DEPUTY_REQUIRE(layout && graph_.is_float(node.inputs[layout->input]),
                     "its operands are not those of a float layer");
      const ops::Operands in = graph_.operands(n);
      DEPUTY_REQUIRE(in.has_value(1) && (!in.has(layout->bias) || in.has_value(layout->bias)),
                     "its weights are computed at run time");
      DEPUTY_REQUIRE(graph_.is_float(node.inputs[1]), "its weights are already {}", in[1].type);
      DEPUTY_REQUIRE(!in.has(layout->bias) || (graph_.is_float(node.inputs[layout->bias]) &&
                                               range_of(graph_.reals(node.inputs[layout->bias])).second),
                     "its bias is not finite floats");
      DEPUTY_REQUIRE(!in[layout->input].is_variable, "it reads a variable");
      ranged = {node.inputs[layout->input], node.inputs[1]};
    } else {
      for (const int t : node.inputs) {
        if (t == kAbsent) continue;
        const Tensor& input = graph_.tensor(t);
        DEPUTY_REQUIRE(graph_.is_float(t) || (input.quantization.empty() && !input.quantization.blocks),
                       "its weights are already {}", input.type);
        DEPUTY_REQUIRE(!input.is_variable, "it reads a variable");
      }
    }
    ranged.insert(ranged.end(), node.outputs.begin(), node.outputs.end());
    for (const int t : ranged) {
      DEPUTY_REQUIRE(!graph_.is_float(t) || job_.ranges_of(graph_, t).is_known(), "{} {}", graph_.graph.tensor_label(t),
                     job_.ranges_of(graph_, t).problem);
    }
    return {};
  }

  // A node that only moves values gains nothing from integers of its own.
  bool follows(int n) const {
    if (!is_integer(choices_[n].form) || choices_[n].is_raised) return false;
    const Kind kind = rule_for(graph_.node(n).code)->kind;
    return kind == Kind::shared_scale || kind == Kind::no_float_output;
  }

  // For each node that only moves values, says whether its outputs are going to be quantized anyway.
  std::vector<bool> wanted_in_integers() const {
    std::vector<bool> wanted(graph_.node_count());
    for (int n = graph_.node_count() - 1; n >= 0; --n) {
      wanted[n] = is_integer(choices_[n].form) && !follows(n);
      if (!follows(n)) continue;
      for (const int t : graph_.node(n).outputs) {
        const bool is_integer_output = graph_.is_output[t] && job_.specs.output_type() != ElementType::float32;
        wanted[n] =
            wanted[n] || is_integer_output || std::ranges::any_of(graph_.readers[t], [&](int r) { return wanted[r]; });
      }
    }
    return wanted;
  }

  void follow_inputs(int n, bool is_wanted) {
    const Node& node = graph_.node(n);
    const bool named = !job_.specs.only_nodes.empty();
    bool has_float = false, has_integer = false, has_wide = false, has_variable = false;
    for (const int t : node.inputs) {
      if (!graph_.is_float(t) || graph_.has_value(t)) continue;
      has_variable = true;
      const int writer = graph_.writers[t];
      if (writer == kAbsent || !choices_[writer].is_layer || only_carries(graph_.node(writer).code)) {
        has_integer = has_integer || (writer == kAbsent && job_.specs.inference_input_type != ElementType::float32);
        continue;
      }
      (is_integer(choices_[writer].form) ? has_integer : has_float) = true;
      has_wide = has_wide || choices_[writer].form == Form::int16;
    }
    Choice& choice = choices_[n];
    if (job_.specs.allow_float && !named && has_variable && (has_float || !(has_integer || is_wanted))) {
      choice = {Form::float32, "it only moves floats", true};
    } else if (has_wide && choice.form != Form::int16 && rule_for(node.code)->has_int16) {
      choice = {Form::int16, "it only moves int16 values", true};
    }
  }

  const Job& job_;
  const FloatGraph& graph_;
  Choices choices_;
};

}  // namespace

ElementType activation_type(Form form) {
  if (!is_integer(form)) return ElementType::float32;
  return form == Form::int16 ? ElementType::int16 : form == Form::uint8 ? ElementType::uint8 : ElementType::int8;
}

Form integer_form(ElementType type) {
  return type == ElementType::int16 ? Form::int16 : type == ElementType::uint8 ? Form::uint8 : Form::int8;
}

Result<Choices> choose_forms(const Job& job, const FloatGraph& graph, const Raised& raised, Findings& findings) {
  return FormChooser(job, graph).choose(raised, findings);
}

}  // namespace deputy::quantize
