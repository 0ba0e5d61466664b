// Places where one scale cannot serve, and whose nodes are better left wider. Scales that merely overflow are mended
// where they are chosen: in scales.cc and integer.cc.
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/choose/rules.h"

namespace deputy::quantize {
namespace {

class CollapseFinder {
 public:
  CollapseFinder(const Job& job, const FloatGraph& graph, Choices& choices, Findings& findings)
      : job_(job), graph_(graph), choices_(choices), findings_(findings) {}

  void visit(int n) {
    if (!choices_[n].is_layer) return;
    switch (graph_.node(n).code) {
      case OpCode::concatenation:
      case OpCode::pack: return check_join(n);
      case OpCode::average_pool_2d: return check_average(n);
      case OpCode::log_softmax: return check_log_softmax(n);
      case OpCode::softmax: return check_mask(n);
      case OpCode::logistic: return check_probability(n);
      case OpCode::topk_v2: return check_ranking(n);
      case OpCode::custom: return check_argmax_pool(n);
      case OpCode::log:
      case OpCode::rsqrt: return check_pole(n, graph_.node(n).inputs[0]);
      case OpCode::div: return check_pole(n, graph_.node(n).inputs[1]);
      default: return;
    }
  }

 private:
  const TensorRanges& ranges_of(int tensor) const { return job_.ranges_of(graph_, tensor); }
  bool is_quantized(int n) const { return n != kAbsent && is_integer(choices_[n].form); }
  bool is_kind(int n, Kind kind) const { return is_quantized(n) && rule_for(graph_.node(n).code)->kind == kind; }

  double step(int tensor) const {
    const ElementType type = job_.specs.inference_type;
    return encoding_for(ranges_of(tensor).for_type(type), type).scale();
  }

  // A concatenation has one scale, which fails parts of different sizes, such as boxes up to 640 and scores up to 1.
  void check_join(int n) {
    if (!is_quantized(n)) return;
    const double least_levels = job_.specs.inference_type == ElementType::int16 ? 256 : 32;
    const Node& node = graph_.node(n);
    for (const int t : node.inputs) {
      const Range& part = ranges_of(t).seen;
      const double levels = part.with_zero().width() / step(node.outputs[0]);
      if (part.width() == 0 || levels >= least_levels || !comes_apart(node.outputs[0], true)) continue;
      const bool ends_narrow = !comes_apart(node.outputs[0], job_.specs.output_type() == ElementType::float32);
      const Range& whole = ranges_of(node.outputs[0]).seen;
      return raise(n, {n}, "concatenation",
                   format("beside values from {:.3g} to {:.3g}, {} would have {:.1f} levels for its {:.3g} to {:.3g}",
                          whole.min, whole.max, graph_.graph.tensor_label(t), levels, part.min, part.max),
                   ends_narrow);
    }
  }

  // Whether the parts of a concatenation are later used separately. If a quantized layer reads the whole tensor, it
  // would round all parts to one scale anyway.
  bool comes_apart(int tensor, bool outputs_count) const {
    if (graph_.is_output[tensor] && outputs_count) return true;
    return std::ranges::any_of(graph_.readers[tensor], [&](int reader) {
      const Node& node = graph_.node(reader);
      return cuts(node.code) || !is_quantized(reader) ||
             (is_kind(reader, Kind::shared_scale) && comes_apart(node.outputs[0], outputs_count));
    });
  }

  // A pool must keep its input's scale, though averages over a whole image are far smaller. MEAN has its own.
  void check_average(int n) {
    constexpr double kLeastLevels = 96;
    const ops::Operands in = graph_.operands(n);
    const auto op = ops::decode<ops::AveragePool2D>(in.node());
    const Shape& image = in[0].shape;
    if (!is_quantized(n) || !is_quantized(graph_.writers[in.node().inputs[0]]) || !op.ok() || image.rank() != 4) return;
    const bool is_fixed = in[0].signature.size() != 4 || (in[0].signature[1] > 0 && in[0].signature[2] > 0);
    const bool is_whole =
        op->filter_h == image[1] && op->filter_w == image[2] && in.output().shape == Shape{image[0], 1, 1, image[3]};
    const double levels = ranges_of(in.node().outputs[0]).narrow.with_zero().width() / step(in.node().inputs[0]);
    if (!is_fixed || !is_whole || op->activation != ops::Activation::none || levels >= kLeastLevels) return;
    const bool repairs = job_.specs.repair_collapses;
    findings_.push_back(
        {Place{graph_.index, n}, "average",
         format("{}: its averages would have {:.0f} levels; {}", graph_.label(n), levels,
                repairs ? "it is now a MEAN, with a scale of its own" : "repair_collapses would repair that"),
         repairs});
    choices_[n].is_mean = choices_[n].is_raised = repairs;
  }

  void check_log_softmax(int n) {
    if (!is_quantized(n)) return;
    const double lowest = fixed_output(OpCode::log_softmax, ElementType::int8).range().min;
    const double seen = ranges_of(graph_.node(n).outputs[0]).seen.min;
    if (seen < lowest)
      raise(n, {n}, "log_softmax", format("its output reaches {:.3g}, and would be clipped at {:.3g}", seen, lowest));
  }

  // An attention mask adds a large negative number to some scores, which leaves too coarse a step for the others.
  void check_mask(int n) {
    const auto op = ops::decode<ops::Softmax>(graph_.node(n));
    const int scores = graph_.node(n).inputs[0];
    if (!op.ok() || !ranges_of(scores).is_known() || step(scores) * op->beta <= 1) return;
    std::vector<int> nodes = with_maker_of_input(n);
    if (!is_kind(nodes.back(), Kind::shared_scale) && !is_kind(nodes.back(), Kind::own_scales)) nodes.pop_back();
    if (nodes.size() > 1)
      raise(n, nodes, "mask", format("its input would have steps of {:.3g}, as after a mask", step(scores)));
  }

  // The format fixes the step of LOGISTIC's output at 1/256, which is too coarse for probabilities that are all small.
  // The node before it must stay wide too, as the logit is clipped where that output no longer changes.
  void check_probability(int n) {
    constexpr double kLeastLevels = 32;
    const int output = graph_.node(n).outputs[0];
    if (!is_quantized(n) || !graph_.is_output[output]) return;
    const double highest = ranges_of(output).seen.max;
    const double levels = highest / fixed_output(OpCode::logistic, job_.specs.inference_type).scale();
    if (levels >= kLeastLevels) return;
    raise(n, with_maker_of_input(n), "probability",
          format("its output stays under {:.3g}, and would have {:.1f} levels", highest, levels),
          job_.specs.output_type() != ElementType::float32);
  }

  // Scores that round to one level are ranked by their index. The layer that makes them must stay wide too.
  void check_ranking(int n) {
    constexpr double kLeastLevelsToARank = 8;  // about one in eight then ties
    const Node& node = graph_.node(n);
    if (!is_quantized(n) || graph_.tensor(node.outputs[0]).shape.rank() == 0) return;
    const int ranks = graph_.tensor(node.outputs[0]).shape.back(), indices = node.outputs[1];
    const double levels = ranges_of(node.outputs[0]).seen.width() / step(node.inputs[0]);
    if (ranks < 2 || !graph_.is_used(indices) || levels >= kLeastLevelsToARank * ranks) return;
    raise(n, with_maker_of_input(n), "ranking",
          format("its {} best scores would share {:.0f} levels, and tie", ranks, levels));
  }

  // Neighbouring pixels are alike, so rounded they often tie, and the pool then names the wrong one.
  void check_argmax_pool(int n) {
    const Node& node = graph_.node(n);
    if (!ops::MaxPoolWithArgmax::id.matches(node) || job_.specs.inference_type == ElementType::int16) return;
    if (graph_.is_used(node.outputs[1]))
      raise(n, with_maker_of_input(n), "ranking", "the pixels that it compares would tie");
  }

  // The node, the quantized node that computes its first input, and any between them that only move values.
  std::vector<int> with_maker_of_input(int n) const {
    std::vector<int> nodes{n};
    do {
      const int first = graph_.node(nodes.back()).inputs[0];
      const int writer = graph_.is_float(first) ? graph_.writers[first] : kAbsent;
      if (!is_quantized(writer)) break;
      nodes.push_back(writer);
    } while (is_kind(nodes.back(), Kind::shared_scale));
    return nodes;
  }

  // The operator has a pole at 0, so a small operand that rounds to 0 gives infinity. The nodes that compute that
  // operand from signed values must stay wide too.
  void check_pole(int n, int operand) {
    constexpr double kLeastSteps = 8;
    if (!graph_.is_float(operand) || !ranges_of(operand).is_known()) return;
    const Range& seen = ranges_of(operand).seen;
    const double nearest = std::max({0.0, seen.min, -seen.max});
    if (nearest >= kLeastSteps * step(operand)) return;
    std::vector<int> nodes{n};
    if (graph_.writers[operand] != kAbsent) nodes.push_back(graph_.writers[operand]);
    for (size_t i = 1; i < nodes.size(); ++i) {
      for (const int t : graph_.node(nodes[i]).inputs) {
        const int writer =
            graph_.is_float(t) && ranges_of(t).is_known() && ranges_of(t).seen.min >= 0 ? graph_.writers[t] : kAbsent;
        if (writer != kAbsent && multiply_adds(graph_, writer) == 0 && std::ranges::count(nodes, writer) == 0)
          nodes.push_back(writer);
      }
    }
    raise(n, nodes, "pole",
          format("its input comes within {:.3g} of 0, and would have steps of {:.3g}", nearest, step(operand)));
  }

  void raise(int at, std::vector<int> nodes, std::string_view kind, const std::string& hazard,
             bool ends_narrow = false) {
    std::erase_if(nodes, [&](int n) { return !is_quantized(n); });
    if (nodes.empty()) return;
    const Specs& specs = job_.specs;
    const Form wider = specs.allow_float ? Form::float32 : Form::int16;
    const auto has_int16 = [&](int n) { return rule_for(graph_.node(n).code)->has_int16; };
    const bool has_wider =
        specs.allow_float || (specs.inference_type == ElementType::int8 && std::ranges::all_of(nodes, has_int16));
    const bool repairs = specs.repair_collapses && has_wider && !ends_narrow;
    const std::string remedy =
        repairs       ? format("{} now {}", nodes.size() == 1 ? "it is" : format("{} nodes are", nodes.size()), wider)
        : ends_narrow ? "a float output would repair that"
        : has_wider   ? "repair_collapses would repair that"
                      : "allow_float would repair that";
    findings_.push_back(
        {Place{graph_.index, at}, std::string(kind), format("{}: {}; {}", graph_.label(at), hazard, remedy), repairs});
    for (const int n : repairs ? nodes : std::vector<int>())
      choices_[n] = {wider, format("it would collapse ({})", kind), true, true};
  }

  const Job& job_;
  const FloatGraph& graph_;
  Choices& choices_;
  Findings& findings_;
};

}  // namespace

void repair_collapses(const Job& job, const FloatGraph& graph, Choices& choices, Findings& findings) {
  CollapseFinder finder(job, graph, choices, findings);
  for (int n = 0; n < graph.node_count(); ++n) finder.visit(n);
}

}  // namespace deputy::quantize
