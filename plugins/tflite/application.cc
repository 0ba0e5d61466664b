#include "deputy/tflite/application.h"

#include "deputy/runtime/host/partition.h"

namespace deputy::tflite {
namespace {

constexpr const char* kNotChosen = "the delegate did not choose it";

}  // namespace

Application::~Application() {
  kernels_.clear();
  context_.node_table.restore_inputs();
}

std::vector<int32_t> Application::offered(const sdk::Claim& claim) const {
  std::vector<int32_t> nodes;
  for (const int node : claim.candidates()) {
    if (takes_dynamic_shapes() || claim.graph().node(node).has_static_shapes()) nodes.push_back(node);
  }
  return nodes;
}

void Application::decline_all(sdk::Claim& claim) const {
  for (const int node : claim.candidates()) {
    claim.decline(node,
                  std::ranges::binary_search(offered_, node) ? kNotChosen : "its shapes are known only at run time");
  }
}

Status Application::prepare(sdk::Claim& claim) {
  offered_ = offered(claim);
  decline_all(claim);
  Host& host = context_.host();
  claim_ = &claim;
  context_.negotiation = this;
  ++host.preparing;
  const Status status = host.call("Prepare", [&] {
    const TfLiteStatus outcome = call_prepare(delegate_, &context_);
    return failure_.ok() ? outcome : kTfLiteError;  // some do not look at what Replace returns
  });
  --host.preparing;
  context_.negotiation = nullptr;
  claim_ = nullptr;
  previewed_.clear();
  previewed_lists_.clear();
  for (const auto& [node, kernel] : kernels_) kernel->entry().is_in_plan = false;  // until it is compiled
  situation_ = situation();
  return status;
}

// A delegate that takes dynamic shapes follows a resize by itself, but may have built on the folded values.
std::vector<int32_t> Application::situation() const {
  std::vector<int32_t> tensors;
  if (!takes_dynamic_shapes()) tensors = context_.graph().inputs;
  for (const auto& [node, kernel] : kernels_) {
    for (const int tensor : kernel->inputs()) {
      if (context_.tensor_table[tensor].allocation_type == kTfLitePersistentRo) tensors.push_back(tensor);
    }
  }
  std::vector<int32_t> description;
  describe_situation(context_.tensor_table, tensors, description);
  const Graph& graph = context_.graph();
  for (const std::vector<int32_t>& round : rounds_) {
    for (const int index : round) {
      const Node& node = graph.nodes[index];
      for (const int tensor : node.outputs) {  // a custom allocation brings a tensor out of its partition
        if (context_.tensor_table[tensor].allocation_type == kTfLiteCustom &&
            std::ranges::count(graph.outputs, tensor) == 0)
          description.push_back(tensor);
      }
      if (node.code == OpCode::pack)  // the axis that it was shown holds for one rank
        description.push_back(static_cast<int32_t>(items(context_.tensor_table[node.inputs[0]].dims).size()));
    }
  }
  return description;
}

bool Application::fits(const sdk::Claim& claim) const {
  return offered(claim) == offered_ && situation() == situation_;
}

void Application::repeat(sdk::Claim& claim) {
  decline_all(claim);
  for (const std::vector<int32_t>& nodes : rounds_) {
    for (const int node : nodes) claim.accept(node);
    claim.commit();
  }
}

bool Application::is_running() const {
  return std::ranges::any_of(kernels_, [](const auto& entry) { return entry.second->entry().is_in_plan; });
}

Result<std::shared_ptr<Kernel>> Application::kernel_for(const sdk::Partition& partition) const {
  const auto found = kernels_.find(std::ranges::min(partition.nodes()));
  const auto has = [&](int node) { return std::ranges::binary_search(found->second->entry().replaced, node); };
  DEPUTY_REQUIRE(found != kernels_.end() && std::ranges::all_of(partition.nodes(), has) &&
                     std::ranges::equal(partition.outputs(), found->second->outputs()),
                 "the partition is not one that the delegate was given");
  return found->second;
}

// Of the nodes that it asks for, it gets those that nobody else has.
std::vector<int32_t> Application::accept(std::span<const int32_t> nodes) {
  std::vector<int32_t> accepted;
  for (const int node : nodes) {
    if (!std::ranges::binary_search(offered_, node)) continue;
    claim_->accept(node);
    accepted.push_back(node);
  }
  return accepted;
}

// Its inputs come from the nodes' structs, which the delegate may have rewired.
Result<Application::Subset> Application::subset_for(const DeputyPartition& partition,
                                                    const std::set<int32_t>& wanted) const {
  const sdk::GraphView& graph = claim_->graph();
  const auto can_join = [&](int node) {
    const auto is_constant = [&](int tensor) { return tensor == kAbsent || graph.has_value(tensor); };
    return wanted.contains(node) && std::ranges::all_of(context_.graph().nodes[node].inputs, is_constant);
  };
  std::set<int32_t> nodes(partition.nodes, partition.nodes + partition.node_count), inputs;
  for (std::vector<int32_t> open(nodes.begin(), nodes.end()); !open.empty();) {
    const int node = open.back();
    open.pop_back();
    for (const int tensor : items(context_.node_table.original(node).node.inputs)) {
      if (tensor == kAbsent) continue;
      DEPUTY_TRY(context_.tensor_table.check_index(tensor).within("node {}", node));
      const int producer = tensor < std::ssize(context_.graph().tensors) ? graph.raw().tensors[tensor]->producer : -1;
      if (nodes.contains(producer)) continue;
      if (producer >= 0 && graph.has_value(tensor) && can_join(producer)) {
        nodes.insert(producer);
        open.push_back(producer);
      } else {
        inputs.insert(tensor);
      }
    }
  }
  return Subset{{nodes.begin(), nodes.end()},
                {inputs.begin(), inputs.end()},
                {partition.outputs, partition.outputs + partition.output_count}};
}

Result<std::span<TfLiteDelegateParams>> Application::preview(std::span<const int32_t> nodes) {
  const std::set<int32_t> wanted(nodes.begin(), nodes.end());
  const std::vector<int32_t> accepted = accept(nodes);
  const auto partitions = claim_->preview();
  for (const int node : accepted) claim_->decline(node, kNotChosen);

  std::vector<Owned<TfLiteIntArray>> lists;
  const auto list = [&](const std::vector<int32_t>& values) { return lists.emplace_back(new_array(values)).get(); };
  previewed_.clear();
  for (const DeputyPartition* partition : partitions) {
    const Subset subset = DEPUTY_TRY(subset_for(*partition, wanted));
    previewed_.push_back({nullptr, list(subset.nodes), list(subset.inputs), list(subset.outputs)});
  }
  previewed_lists_ = std::move(lists);
  return std::span(previewed_);
}

Status Application::replace(const KernelCallbacks& callbacks, std::span<const int32_t> nodes,
                            TfLiteDelegate& delegate) {
  const std::set<int32_t> wanted(nodes.begin(), nodes.end());
  rounds_.push_back(accept(nodes));
  return failure_ = [&]() -> Status {
    DEPUTY_TRY(failure_);
    // An `init` may ask for a preview, which would end the life of these partitions.
    std::map<int32_t, Subset> subsets;
    for (const DeputyPartition* partition : claim_->commit()) {
      subsets[*std::min_element(partition->nodes, partition->nodes + partition->node_count)] =
          DEPUTY_TRY(subset_for(*partition, wanted));
    }
    for (const auto& [first, subset] : subsets) {
      auto entry = std::make_unique<NodeEntry>(callbacks, subset.nodes, subset.inputs, subset.outputs, delegate);
      Kernel& kernel = *(kernels_[first] = std::make_shared<Kernel>(context_, callbacks, std::move(entry)));
      context_.node_table.add_kernel(kernel.entry());
      DEPUTY_TRY(
          kernel.init().within("the kernel for {}", deputy::label_of(context_.graph(), Partition{subset.nodes})));
      for (const int index : subset.outputs) {
        TfLiteTensor& tensor = context_.tensor_table[index];
        DEPUTY_REQUIRE(tensor.buffer_handle == kTfLiteNullBufferHandle || tensor.delegate == nullptr ||
                           tensor.delegate == &delegate,
                       "{} has another delegate's buffer handle", label_of(tensor));
        tensor.delegate = &delegate;
      }
    }
    for (const auto& [first, subset] : subsets) kernels_[first]->entry().is_in_plan = true;
    return {};
  }();
}

void Application::take_over(TfLiteOperator* op) {
  if (std::ranges::count(operators_, op, &std::unique_ptr<TfLiteOperator>::get) == 0) operators_.emplace_back(op);
}

}  // namespace deputy::tflite
