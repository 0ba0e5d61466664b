#include "deputy/remote/server/hosted_plan.h"

#include <algorithm>

#include "deputy/ops/definition.h"

namespace deputy::remote {
namespace {

class PlannedOperands final : public ops::TensorSource {
 public:
  using ReadValue = std::function<Result<Bytes>(int tensor)>;

  PlannedOperands(const std::vector<Tensor>& tensors, const ReadValue& value) : tensors_(tensors), value_(value) {}

  const Tensor& tensor(int index) const override { return tensors_[index]; }
  bool has_value(int index) const override { return value_(index).ok(); }
  Result<const void*> value(int index) const override {
    return static_cast<const void*>(DEPUTY_TRY(value_(index)).data());
  }
  size_t value_size(int index) const override { return value_(index)->size(); }

 private:
  const std::vector<Tensor>& tensors_;
  const ReadValue& value_;
};

bool are_ascending_below(const Indices& indices, size_t count) {
  return std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end() &&
         (indices.empty() || (indices.front() >= 0 && static_cast<size_t>(indices.back()) < count));
}

}  // namespace

Result<std::shared_ptr<HostedPlan>> HostedPlan::make(const Model& model, const Claim& claim, Channel& channel,
                                                     AbiGraph::FindSubgraph find_subgraph) {
  DEPUTY_REQUIRE(claim.graph >= 0 && claim.graph < std::ssize(model.graphs), "the model has no subgraph {}",
                 claim.graph);
  const Graph& graph = model.graphs[claim.graph];
  DEPUTY_REQUIRE(
      claim.tensors.size() == graph.tensors.size() && are_ascending_below(claim.candidates, graph.nodes.size()),
      "the plan does not fit the model");
  const std::shared_ptr<HostedPlan> plan(new HostedPlan(graph, channel));
  for (size_t t = 0; t < claim.tensors.size(); ++t) {
    if (claim.tensors[t].shape.is_known != 0) plan->tensors_[t].shape = DEPUTY_TRY(claim.tensors[t].shape.checked());
    const Tensor &now = plan->tensors_[t], &before = graph.tensors[t];
    const bool follows_shape = before.quantization.per_channel() || before.quantization.blocks ||
                               (before.data && claim.tensors[t].is_constant != 0);
    DEPUTY_REQUIRE(!follows_shape || now.shape == before.shape, "{} cannot change its shape",
                   graph.tensor_label(static_cast<int>(t)));
  }
  AbiGraph& abi = plan->abi_.emplace(claim.graph, graph, plan->tensors_, std::move(find_subgraph));
  for (int t = 0; t < std::ssize(claim.tensors); ++t) {
    if (claim.tensors[t].shape.is_known == 0) abi.tensor(t).shape.rank = -1;
    if (claim.tensors[t].is_constant != 0) abi.tensor(t).flags |= DEPUTY_TENSOR_CONSTANT;
  }
  abi.evaluate_constant = [raw = plan.get()](int tensor) -> Result<const void*> {
    const Bytes bytes = DEPUTY_TRY(raw->constant(tensor)).bytes;
    return bytes.empty() ? static_cast<const void*>(raw) : bytes.data();  // any address serves
  };

  const auto value = [&](int tensor) -> Result<Bytes> {
    return plan->tensor(tensor).shape.elements() == 0 ? Bytes() : DEPUTY_TRY(plan->constant(tensor)).bytes;
  };
  for (const int node : claim.candidates) {
    const auto is_static = [&](int t) { return t == kAbsent || plan->has_shape(t); };
    if (const ops::Definition* definition = ops::find_definition(graph.nodes[node]))
      DEPUTY_TRY(definition->check_arity(graph.nodes[node]));
    if (std::ranges::all_of(graph.nodes[node].inputs, is_static) &&
        std::ranges::all_of(graph.nodes[node].outputs, is_static))
      DEPUTY_TRY(plan->check_node(node, plan->tensors_, value));
  }
  plan->offered_ = claim.candidates;
  return plan;
}

Result<HostedPlan::HeldConstant> HostedPlan::constant(int index) {
  DEPUTY_REQUIRE(index >= 0 && index < std::ssize(tensors_) && is_constant(index), "tensor {} is not a constant",
                 index);
  const Tensor& wanted = tensors_[index];
  if (wanted.data && !wanted.sparsity)
    return HeldConstant{bit_width(wanted.type) > 0 ? wanted.data->first(wanted.byte_size()) : *wanted.data};
  if (!fetched_.contains(index)) {
    ConstantValue value;
    DEPUTY_TRY(ask_host(channel_, ConstantRequest{index}, value));
    DEPUTY_REQUIRE(value.bytes.size() == wanted.byte_size(), "the host sent {} bytes for {}", value.bytes.size(),
                   type_and_shape(wanted));
    fetched_[index] = std::make_shared<AlignedBuffer>(DEPUTY_TRY(AlignedBuffer::copy_of(value.bytes)));
  }
  return HeldConstant{fetched_[index]->bytes(), fetched_[index]};
}

Status HostedPlan::check_node(int index, const std::vector<Tensor>& tensors,
                              const std::function<Result<Bytes>(int tensor)>& value,
                              const std::function<bool(int tensor)>& is_sized) const {
  const Node& node = graph_.nodes[index];
  const ops::Definition* definition = ops::find_definition(node);
  if (definition == nullptr) return {};
  const PlannedOperands source(tensors, value);
  const Result<ops::Shapes> shapes = definition->infer(ops::Operands(node, source));
  if (!shapes.ok() && shapes.error().code() == ErrorCode::data_dependent && is_sized &&
      std::ranges::none_of(node.outputs, is_sized))
    return {};
  if (!shapes.ok()) return shapes.error().within(graph_.node_label(index));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Tensor& output = tensors[node.outputs[i]];
    const bool has_memory = !is_sized || is_sized(node.outputs[i]) || bit_width(output.type) == 0;
    DEPUTY_REQUIRE(has_memory && (*shapes)[i] == output.shape, "{} does not give the shape that the host has",
                   graph_.node_label(index));
  }
  return {};
}

// Each tensor that the nodes read must be an input or come from an earlier one, and each output must come from one.
Status HostedPlan::check_partition(const WirePartition& partition) const {
  bool fits = !partition.nodes.empty() && are_ascending_below(partition.inputs, tensors_.size()) &&
              are_ascending_below(partition.outputs, tensors_.size());
  std::vector<bool> is_input(tensors_.size()), is_written(tensors_.size());
  for (const int t : fits ? partition.inputs : Indices()) is_input[t] = true;
  for (const int n : partition.nodes) {
    fits = fits && std::ranges::binary_search(offered_, n);
    if (!fits) break;
    const auto is_there = [&](int t) {
      return t == kAbsent || ((is_input[t] || is_written[t]) && (has_shape(t) || partition.nodes.size() == 1));
    };
    for (const int t : graph_.nodes[n].inputs) {
      const auto& blocks = t == kAbsent ? std::nullopt : tensors_[t].quantization.blocks;
      fits = fits && is_there(t) &&
             (!blocks || is_written[t] || (is_there(blocks->scales) && is_there(blocks->zero_points)));
    }
    for (const int t : graph_.nodes[n].outputs) {
      fits = fits && !is_input[t] && !is_written[t] && !is_constant(t) &&
             (has_shape(t) || std::ranges::binary_search(partition.outputs, t));
      is_written[t] = true;
    }
  }
  DEPUTY_REQUIRE(fits && std::ranges::all_of(partition.outputs, [&](int t) { return is_written[t]; }),
                 "the partition does not fit the plan");
  return {};
}

}  // namespace deputy::remote
