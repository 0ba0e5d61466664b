#include "deputy/runtime/plan/inlining.h"

#include <algorithm>
#include <set>

#include "deputy/ops/control.h"

namespace deputy {
namespace {

using HasUserKernel = std::function<bool(const Node&)>;

// The copied nodes will see the caller's tensor in place of their own.
bool can_stand_for(const Tensor& outer, const Tensor& inner) {
  const Quantization &p = outer.quantization, &q = inner.quantization;
  return outer.type == inner.type && !outer.is_variable && !p.blocks && !q.blocks && p.scales == q.scales &&
         p.zero_points == q.zero_points && (!p.per_channel() || p.axis == q.axis) && p.custom == q.custom;
}

bool can_stand_for(const Graph& caller, std::span<const int32_t> outer, const Graph& body,
                   std::span<const int32_t> inner) {
  const auto fits = [&](int ours, int theirs) {
    return ours != kAbsent && can_stand_for(caller.tensors[ours], body.tensors[theirs]);
  };
  return std::ranges::equal(outer, inner, fits) && std::set(inner.begin(), inner.end()).size() == inner.size();
}

// All calls of a subgraph share its state, its generators and the subgraphs that it calls, which copies would not.
bool can_be_copied(const Graph& body, const HasUserKernel& has_user_kernel) {
  std::set<int32_t> written;
  for (const Node& node : body.nodes) {
    const bool is_control_flow = ops::calls_subgraphs(node) && !ops::Composite::id.matches(node);
    if (is_control_flow || ops::traits_of(node).is_random || has_user_kernel(node)) return false;
    written.insert(node.outputs.begin(), node.outputs.end());
  }
  return !body.nodes.empty() && std::ranges::none_of(body.tensors, &Tensor::is_variable) &&
         std::ranges::all_of(body.outputs, [&](int tensor) { return written.contains(tensor); });
}

// The subgraph of a composite that can be inlined.
std::optional<int> body_of(const Model& model, const Graph& caller, const Node& node,
                           const HasUserKernel& has_user_kernel) {
  if (!ops::Composite::id.matches(node) || has_user_kernel(node)) return std::nullopt;
  const int index = ops::decode<ops::Composite>(node)->graph;  // the session has checked it
  const Graph& body = model.graphs[index];
  const bool fits = can_stand_for(caller, node.inputs, body, body.inputs) &&
                    can_stand_for(caller, node.outputs, body, body.outputs) && can_be_copied(body, has_user_kernel);
  return fits ? std::optional(index) : std::nullopt;
}

void append_copy(Graph& caller, int composite, int body_index, const Graph& body) {
  std::vector<int32_t> index_of(body.tensors.size(), kAbsent);
  for (size_t i = 0; i < body.inputs.size(); ++i) index_of[body.inputs[i]] = caller.nodes[composite].inputs[i];
  for (size_t i = 0; i < body.outputs.size(); ++i) index_of[body.outputs[i]] = caller.nodes[composite].outputs[i];
  const size_t first_copy = caller.tensors.size();
  for (size_t tensor = 0; tensor < body.tensors.size(); ++tensor) {
    if (index_of[tensor] != kAbsent) continue;
    index_of[tensor] = static_cast<int32_t>(caller.tensors.size());
    caller.tensors.push_back(body.tensors[tensor]);
  }

  const auto renumber = [&](int32_t& tensor) { tensor = tensor == kAbsent ? kAbsent : index_of[tensor]; };
  for (Tensor& copy : std::span(caller.tensors).subspan(first_copy)) {
    if (!copy.quantization.blocks) continue;
    renumber(copy.quantization.blocks->scales);
    renumber(copy.quantization.blocks->zero_points);
  }
  for (int node = 0; node < std::ssize(body.nodes); ++node) {
    Node& copy = caller.nodes.emplace_back(body.nodes[node]);
    for (auto* tensors : {&copy.inputs, &copy.outputs, &copy.intermediates}) std::ranges::for_each(*tensors, renumber);
    caller.inlined.push_back({composite, body_index, node});
  }
}

}  // namespace

std::optional<Graph> inline_composites(const Model& model, int graph, int64_t most_nodes,
                                       const HasUserKernel& has_user_kernel) {
  const auto is_composite = [](const Node& node) { return ops::Composite::id.matches(node); };
  if (std::ranges::none_of(model.graphs[graph].nodes, is_composite)) return std::nullopt;
  Graph result = model.graphs[graph];
  int64_t size = std::ssize(result.nodes);
  // The list grows meanwhile, and so composites inside composites get their turn.
  for (int node = 0; node < std::ssize(result.nodes); ++node) {
    const std::optional<int> index = body_of(model, result, result.nodes[node], has_user_kernel);
    if (!index) continue;
    const Graph& body = model.graphs[*index];
    size += std::max(std::ssize(body.nodes), std::ssize(body.tensors));
    if (size > most_nodes) return std::nullopt;
    append_copy(result, node, *index, body);
  }
  return result.inlined.empty() ? std::nullopt : std::optional(std::move(result));
}

}  // namespace deputy
