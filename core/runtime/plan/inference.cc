#include "deputy/runtime/plan/inference.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"
#include "deputy/ops/definition.h"

namespace deputy {
namespace {

// Ahead of time only constants and empty tensors have values; just before a node runs, all of its inputs do.
class Source final : public ops::TensorSource {
 public:
  Source(const Overlay& overlay, Constants* constants) : overlay_(overlay), constants_(constants) {}

  const Tensor& tensor(int index) const override { return overlay_.tensor(index); }
  bool has_value(int index) const override {
    return constants_ == nullptr || overlay_.is_constant(index) || is_empty(index);
  }
  Result<const void*> value(int index) const override {
    if (is_empty(index)) return static_cast<const void*>(this);  // any address serves
    return constants_ != nullptr ? constants_->value(index) : overlay_.buffer(index).data;
  }
  size_t value_size(int index) const override { return overlay_.buffer(index).size; }

 private:
  bool is_empty(int index) const { return tensor(index).shape.elements() == 0 && has_fixed_size(tensor(index)); }

  const Overlay& overlay_;
  Constants* constants_;
};

struct InferenceCall : DeputyInference {
  static void on_shape(DeputyInference* self, size_t output, DeputyShape shape) {
    auto& call = static_cast<InferenceCall&>(*self);
    if (call.status.ok()) call.status = call.set(output, shape);
  }

  Status set(size_t output, DeputyShape shape) const {
    const std::vector<int32_t>& outputs = overlay.graph().nodes[node].outputs;
    DEPUTY_REQUIRE(output < outputs.size(), "its kernel gives a shape for output {}, but it has {}", output,
                   count_of(outputs.size(), "output"));
    overlay.set_shape(outputs[output], DEPUTY_TRY(checked_shape(shape)));
    return {};
  }

  Overlay& overlay;
  Status status;
};

template <class Predicate>
bool any_input(const Node& node, Predicate predicate) {
  return std::ranges::any_of(node.inputs, [&](int tensor) { return tensor != kAbsent && predicate(tensor); });
}

}  // namespace

Inference::Inference(Session& session, Overlay& overlay, Constants& constants, std::span<const int32_t> kept)
    : session_(session),
      overlay_(overlay),
      constants_(constants),
      intrinsics_(overlay.graph().nodes.size()),
      is_read_(overlay.tensor_count(), !session.setup.reuse_memory),
      guessed_(overlay.tensor_count()) {
  const auto read = [&](std::span<const int32_t> tensors) {
    for (const int tensor : tensors) {
      if (tensor != kAbsent) is_read_[tensor] = true;
    }
  };
  for (const Node& node : overlay.graph().nodes) read(node.inputs);
  read(overlay.graph().outputs);
  read(kept);
}

const DeputyOperator* Inference::user_kernel(int node) const {
  return session_.user_kernel(overlay_.graph().nodes[node]);
}

Status Inference::run_ahead() {
  FoldBudget budget(overlay_.graph(), session_.planning.folding);
  for (const int node : overlay_.order()) {
    if (const Status status = infer_ahead(node); !status.ok()) {
      return status.error().within(overlay_.graph().node_label(node));
    }
    DEPUTY_TRY(constants_.check_cancelled());
    if (can_fold(node, budget)) constants_.fold(node);
  }
  return {};
}

Status Inference::infer_ahead(int index) {
  const Node& node = overlay_.graph().nodes[index];
  const ops::Definition* definition = ops::find_definition(node);
  const DeputyOperator* kernel = user_kernel(index);
  if (definition != nullptr && kernel == nullptr) DEPUTY_TRY(definition->check_arity(node));

  if (definition == nullptr && kernel == nullptr) DEPUTY_TRY(make_intrinsic(index));

  const bool is_opaque = definition == nullptr && kernel == nullptr && intrinsic(index) == nullptr;
  const bool rests_on_a_guess = is_opaque || any_input(node, [&](int tensor) { return guessed_[tensor]; });
  for (const int tensor : node.outputs) {
    overlay_.forget_shape(tensor);
    guessed_[tensor] = rests_on_a_guess;
  }
  if (!overlay_.has_shapes(node.inputs)) return {};
  if (is_opaque) trust_file(index);

  // If a guessed shape does not fit, the fault may be the guess's. The check is made again with the real one.
  Status status = infer(index, When::ahead);
  if (!status.ok() && !rests_on_a_guess) return status;
  for (const int tensor : node.outputs) {
    if (!has_fixed_size(overlay_.tensor(tensor))) overlay_.forget_shape(tensor);
    if (overlay_.has_shape(tensor)) DEPUTY_TRY(session_.budget.check_tensor(overlay_.tensor(tensor)).within("output"));
  }
  return {};
}

Status Inference::make_intrinsic(int index) {
  const Intrinsic::Site site{session_, overlay_, constants_, *this, overlay_.graph().nodes[index]};
  std::unique_ptr<Intrinsic>& made = intrinsics_[index];
  made = DEPUTY_TRY(make_control_flow(site));
  if (!made) made = DEPUTY_TRY(make_resource_operator(site));
  if (!made) return {};
  DEPUTY_REQUIRE(std::ranges::count(site.node.inputs, kAbsent) == 0, "an input is absent");
  return made->check();
}

Status Inference::run_late(int node) { return infer(node, When::late); }

Status Inference::infer(int index, When when) {
  if (intrinsic(index) != nullptr) return when == When::ahead ? intrinsic(index)->infer() : Status();
  const DeputyOperator* kernel = user_kernel(index);
  if (kernel != nullptr && kernel->infer != nullptr) return infer_by_user(index, *kernel);

  const Node& node = overlay_.graph().nodes[index];
  const ops::Definition* definition = ops::find_definition(node);
  if (definition == nullptr) return {};
  const Source source(overlay_, when == When::ahead ? &constants_ : nullptr);
  const Result<ops::Shapes> shapes = definition->infer(ops::Operands(node, source));
  if (!shapes.ok()) return shapes.error().code() == ErrorCode::data_dependent ? Status() : shapes.status();
  for (size_t i = 0; i < node.outputs.size(); ++i) overlay_.set_shape(node.outputs[i], (*shapes)[i]);
  return {};
}

Status Inference::infer_by_user(int node, const DeputyOperator& kernel) {
  InferenceCall call{{sizeof(DeputyInference), &overlay_.abi(), node, InferenceCall::on_shape}, overlay_};
  DEPUTY_TRY(call_across(kernel.infer, kernel.user_data, static_cast<DeputyInference*>(&call)));
  return call.status;
}

// An operator without a definition, such as a compiled Edge TPU graph, has the shapes that the file gives it, as long
// as its inputs have theirs.
void Inference::trust_file(int index) {
  const Graph& graph = overlay_.graph();
  const Node& node = graph.nodes[index];
  if (any_input(node, [&](int t) { return overlay_.tensor(t).shape != graph.tensors[t].shape; })) return;
  const auto is_open = [&](int t) { return std::ranges::count(graph.tensors[t].signature, -1) > 0; };
  for (const int tensor : node.outputs) {
    const bool varies_with_data = is_open(tensor) && !any_input(node, is_open);
    if (!varies_with_data) overlay_.set_shape(tensor, graph.tensors[tensor].shape);
  }
}

bool Inference::can_fold(int index, FoldBudget& budget) const {
  const Node& node = overlay_.graph().nodes[index];
  const ops::Definition* definition = ops::find_definition(node);
  if (definition == nullptr || user_kernel(index) != nullptr || !overlay_.has_shapes(node)) return false;
  switch (definition->traits.folding) {
    case ops::Folding::from_values:
      return !any_input(node, [&](int tensor) { return !overlay_.is_constant(tensor); }) &&
             budget.spend_on(ops::Operands(node, Source(overlay_, &constants_)));
    case ops::Folding::from_shapes: return true;
    case ops::Folding::never: return false;
  }
  return false;
}

}  // namespace deputy
