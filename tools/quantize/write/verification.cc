// Float twins inside the model, each followed by a NumericVerify node whose output is the quantized node's error.
#include "deputy/quantize/write/rewrite.h"

namespace deputy::quantize {
namespace {

class Verifier {
 public:
  Verifier(Rewrite& rewrite, const Choices& choices) : rewrite_(rewrite), source_(rewrite.source), choices_(choices) {}

  Status add() {
    const bool whole = rewrite_.job.specs.whole_model_verify;
    for (int n = 0; n < source_.node_count(); ++n) {
      const Node& node = source_.node(n);
      const ops::Definition* definition = ops::find_definition(node);
      const bool is_quantized = is_integer(choices_[n].form);
      // What has side effects runs once, and both paths go on from its result.
      const bool is_repeatable = definition != nullptr && definition->traits.folding != ops::Folding::never;
      if (rewrite_.drops(n) || !(is_quantized || (whole && is_repeatable))) continue;
      const Node twin = DEPUTY_TRY(add_twin(node));
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (whole) floats_[node.outputs[i]] = twin.outputs[i];
        if (is_quantized && source_.is_float(node.outputs[i])) compare(node.outputs[i], twin.outputs[i]);
      }
    }
    return {};
  }

 private:
  Result<Node> add_twin(Node twin) {
    for (int32_t& t : twin.inputs) {
      if (t == kAbsent) continue;
      if (floats_.contains(t)) {
        t = floats_[t];
      } else if (source_.tensor(t).is_variable) {
        t = copy_of(t);
        rewrite_.graph.tensors[t].is_variable = true;
      } else if (source_.is_float(t)) {
        t = DEPUTY_TRY(rewrite_.read(t, {}));
      }
    }
    for (int32_t& t : twin.intermediates) t = copy_of(t);
    for (int32_t& t : twin.outputs) t = copy_of(t);
    return rewrite_.graph.nodes.emplace_back(std::move(twin));
  }

  int copy_of(int tensor) { return rewrite_.add_like(tensor, Encoding::of(source_.tensor(tensor)), "twin"); }

  void compare(int tensor, int twin) {
    Node check = ops::encode(ops::NumericVerify{.tolerance = 5});
    check.inputs = {rewrite_.as_written(tensor), twin};
    check.outputs = {rewrite_.add_like(tensor, {}, "")};
    rewrite_.graph.tensors.back().name = format("NumericVerify/{}:{}", source_.tensor(tensor).name, tensor);
    rewrite_.emit(std::move(check));
  }

  Rewrite& rewrite_;
  const FloatGraph& source_;
  const Choices& choices_;
  std::map<int, int> floats_;  // the float path's tensors
};

}  // namespace

Status add_verification(Rewrite& rewrite, const Choices& choices) { return Verifier(rewrite, choices).add(); }

}  // namespace deputy::quantize
