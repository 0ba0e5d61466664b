#include "deputy/delegate/host_graph.h"

#include <set>

#include "deputy/graph/check.h"
#include "deputy/ops/definition.h"
#include "deputy/runtime/plan/planner.h"
#include "deputy/tflite/params.h"

namespace deputy::delegate {
namespace {

using tflite::items;

constexpr std::string_view kHostsOwn = "the host's own";

std::vector<int32_t> list_of(const TfLiteIntArray* array) { return {items(array).begin(), items(array).end()}; }

// As an unknown operator, it has the shapes that the host gives it.
void leave_to_host(Node& node) {
  node.code = OpCode::custom;
  node.custom_name = kHostsOwn;
  node.attributes = {};
}

Node convert(const TfLiteNode& source, const TfLiteRegistration& registration) {
  Node node{.code = static_cast<OpCode>(registration.builtin_code),
            .version = std::max(registration.version, 1),
            .inputs = list_of(source.inputs),
            .outputs = list_of(source.outputs),
            .intermediates = list_of(source.intermediates)};
  if (node.code == OpCode::custom) {
    node.custom_name =
        registration.custom_name != nullptr && *registration.custom_name != '\0' ? registration.custom_name : "unnamed";
    const auto* options = static_cast<const uint8_t*>(source.custom_initial_data);
    if (options != nullptr) node.custom_options.assign(options, options + source.custom_initial_data_size);
  } else if (ops::find_definition(node) != nullptr &&
             !tflite::may_exceed_version(node.code, node.version, source.builtin_data)) {
    node.attributes = tflite::attributes_of(node.code, node.version, source.builtin_data);
  } else {
    leave_to_host(node);  // as for control flow, resources and other delegates' kernels
  }
  return node;
}

// A host promises no alignment for constants.
Result<Tensor> convert(const TfLiteTensor& source, Model& model) {
  Tensor tensor = DEPUTY_TRY(tflite::from_c(source));
  const int alignment = std::clamp(bit_width(tensor.type) / 8, 1, 8);
  if (tensor.data && reinterpret_cast<uintptr_t>(tensor.data->data()) % alignment != 0)
    tensor.data = DEPUTY_TRY(model.keep(*tensor.data));
  return tensor;
}

// The tensors that a node needs to have a description of.
std::vector<int32_t> operands_of(const Node& node) {
  std::vector<int32_t> all = node.inputs;
  all.insert(all.end(), node.outputs.begin(), node.outputs.end());
  all.insert(all.end(), node.intermediates.begin(), node.intermediates.end());
  std::erase(all, kAbsent);
  return all;
}

// Calls `visit` for each of them, and for the tensors with their scales, once `graph` has those that lead there.
template <class Visit>
Status visit_operands(const Graph& graph, const Node& node, const Visit& visit) {
  for (const int tensor : operands_of(node)) {
    DEPUTY_TRY(visit(tensor));
    const std::optional<BlockQuantization> blocks = graph.tensors[tensor].quantization.blocks;
    if (blocks) DEPUTY_TRY(visit(blocks->scales));
    if (blocks && blocks->zero_points != kAbsent) DEPUTY_TRY(visit(blocks->zero_points));
  }
  return {};
}

// The host has kernels for more forms of it than our operators' definitions admit.
bool has_block_shape(const Graph& graph, const Node& node) {
  return std::ranges::any_of(operands_of(node), [&](int tensor) {
    const std::optional<BlockQuantization>& blocks = graph.tensors[tensor].quantization.blocks;
    return blocks && !blocks->shape.empty();
  });
}

// Those that are read, but neither written nor given.
void find_inputs(Graph& graph) {
  std::set<int32_t> written, inputs;
  for (const Node& node : graph.nodes) {
    for (const int tensor : node.inputs) {
      if (tensor != kAbsent && !written.contains(tensor) && !graph.tensors[tensor].data &&
          !graph.tensors[tensor].is_variable)
        inputs.insert(tensor);
    }
    written.insert(node.outputs.begin(), node.outputs.end());
  }
  graph.inputs.assign(inputs.begin(), inputs.end());
}

// For a backend that asks what its answers would give.
std::vector<Partition> partitions_for(const Graph& graph, const std::vector<int32_t>& nodes,
                                      const std::vector<int32_t>& candidates, const Answers& answers) {
  std::vector<Partition> units, partitions;
  std::vector<int> groups;
  for (size_t next = 0; const int node : nodes) {
    units.push_back(partition_of(graph, node));
    const bool is_candidate = next < candidates.size() && candidates[next] == node;
    groups.push_back(is_candidate && answers[next++].group != kUnclaimed ? DEPUTY_GROUP_DEFAULT : kUnclaimed);
  }
  const Partitioner partitioner(graph, nodes, graph.outputs);
  for (std::vector<int>& run : partitioner.sweep(units, groups)) {
    if (groups[run[0]] == kUnclaimed) continue;
    for (int& unit : run) unit = nodes[unit];
    partitions.push_back(partitioner.merge(std::move(run)));
  }
  return partitions;
}

}  // namespace

Result<HostGraph> HostGraph::read(TfLiteContext& context) {
  TfLiteIntArray* plan = nullptr;
  DEPUTY_REQUIRE(context.GetExecutionPlan(&context, &plan) == kTfLiteOk, "the host gives no execution plan");
  HostGraph result;
  result.host_indices_ = list_of(plan);
  result.writers_.assign(context.tensors_size, -1);
  Graph& graph = result.model_->graphs[0];
  graph.tensors.resize(context.tensors_size);

  std::vector<bool> is_known(context.tensors_size);
  const auto describe = [&](int tensor) -> Status {
    DEPUTY_REQUIRE(tensor >= 0 && tensor < std::ssize(is_known), "tensor {} does not exist", tensor);
    if (!is_known[tensor])
      graph.tensors[tensor] = DEPUTY_TRY(convert(context.tensors[tensor], *result.model_).within("tensor {}", tensor));
    is_known[tensor] = true;
    return {};
  };
  for (const int index : result.host_indices_) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    DEPUTY_REQUIRE(context.GetNodeAndRegistration(&context, index, &node, &registration) == kTfLiteOk,
                   "the host does not give node {}", index);
    DEPUTY_TRY(visit_operands(graph, graph.nodes.emplace_back(convert(*node, *registration)), describe));
    if (has_block_shape(graph, graph.nodes.back())) leave_to_host(graph.nodes.back());
    for (const int tensor : graph.nodes.back().outputs)
      result.writers_[tensor] = static_cast<int32_t>(graph.nodes.size() - 1);
  }
  find_inputs(graph);
  DEPUTY_TRY(check_structure(*result.model_));
  return result;
}

Result<std::vector<int32_t>> HostGraph::claim(const InterpreterSetup& setup) {
  const Graph& graph = model_->graphs[0];
  Session session(model_, setup);
  DEPUTY_TRY(session.check_limits());
  Planner planner(session, 0);
  DEPUTY_TRY(planner.infer());
  Overlay& overlay = planner.overlay();
  const Constants& constants = planner.constants();

  is_weight_.assign(graph.tensors.size(), false);
  const auto is_fixed = [&](int tensor) {
    return tensor == kAbsent || is_weight_[tensor] || graph.tensors[tensor].data;
  };
  const auto is_plain = [&](int tensor) { return bit_width(graph.tensors[tensor].type) > 0; };
  std::vector<int32_t> wanted, candidates, unfolded;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    if (!constants.is_folded(index)) {
      unfolded.push_back(index);
      if (node.custom_name != kHostsOwn && overlay.has_shapes(node) && std::ranges::all_of(operands_of(node), is_plain))
        candidates.push_back(index);
    } else if (std::ranges::all_of(node.inputs, is_fixed)) {
      for (const int tensor : node.outputs) is_weight_[tensor] = true;
    } else if (std::ranges::all_of(operands_of(node), is_plain)) {
      wanted.push_back(index);  // arithmetic on shapes, which would otherwise cut the partition in two
    }
  }

  const auto preview = [&](const Answers& so_far, bool) { return partitions_for(graph, unfolded, candidates, so_far); };
  const Answers answers = DEPUTY_TRY(setup.backends.front()->claim(overlay, candidates, preview));
  const size_t folded = wanted.size();
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].group != kUnclaimed) {
      wanted.push_back(candidates[i]);
    } else if (first_refusal_.empty()) {
      first_refusal_ = format("node {} ({}): {}", host_indices_[candidates[i]], graph.nodes[candidates[i]].op_name(),
                              answers[i].reason);
    }
  }
  if (wanted.size() == folded) wanted.clear();
  std::ranges::sort(wanted);
  for (int32_t& node : wanted) node = host_indices_[node];
  return wanted;
}

std::shared_ptr<const Model> HostGraph::extract(const TfLiteDelegateParams& partition) const {
  const Graph& whole = model_->graphs[0];
  const std::set<int32_t> chosen(items(partition.nodes_to_replace).begin(), items(partition.nodes_to_replace).end());
  std::vector<bool> is_needed(whole.nodes.size());
  for (int node = static_cast<int>(whole.nodes.size()) - 1; node >= 0; --node) {
    if (!is_needed[node] && !chosen.contains(host_indices_[node])) continue;
    is_needed[node] = true;
    for (const int tensor : whole.nodes[node].inputs) {
      if (tensor != kAbsent && is_weight_[tensor]) is_needed[writers_[tensor]] = true;
    }
  }

  Graph graph{.tensors = std::vector<Tensor>(whole.tensors.size()), .outputs = list_of(partition.output_tensors)};
  for (size_t node = 0; node < whole.nodes.size(); ++node) {
    if (!is_needed[node]) continue;
    visit_operands(whole, graph.nodes.emplace_back(whole.nodes[node]), [&](int tensor) {
      graph.tensors[tensor] = whole.tensors[tensor];
      return Status();
    }).value();
  }
  find_inputs(graph);
  return std::make_shared<Model>(Model{.graphs = {std::move(graph)}, .buffers = model_->buffers});
}

}  // namespace deputy::delegate
