#include "deputy/runtime/plan/inlining.h"

#include <algorithm>
#include <set>

#include "deputy/ops/control.h"

namespace deputy {
namespace {

using HasUserKernel = std::function<bool(const Node&)>;

// The copied nodes will see the caller's tensors in place of their own.
bool can_stand_for(const Graph& caller, std::span<const int32_t> outer, const Graph& body,
                   std::span<const int32_t> inner) {
  const auto fits = [&](int ours, int theirs) {
    return ours != kAbsent && !caller.tensors[ours].is_variable &&
           means_the_same(caller.tensors[ours], body.tensors[theirs]);
  };
  return std::ranges::equal(outer, inner, fits) && std::set(inner.begin(), inner.end()).size() == inner.size();
}

// All calls of a subgraph share its state, its generators and the subgraphs that it calls, which copies would not.
// Sparse and variant tensors have lists that could be too large to copy.
bool can_be_copied(const Graph& body, const HasUserKernel& has_user_kernel) {
  const auto is_special = [](const Tensor& tensor) {
    return tensor.is_variable || tensor.sparsity || !tensor.variant_elements.empty();
  };
  std::set<int32_t> written;
  for (const Node& node : body.nodes) {
    const bool is_control_flow = ops::calls_subgraphs(node) && !ops::Composite::id.matches(node);
    if (is_control_flow || ops::traits_of(node).is_random || has_user_kernel(node)) return false;
    written.insert(node.outputs.begin(), node.outputs.end());
  }
  return !body.nodes.empty() && std::ranges::none_of(body.tensors, is_special) &&
         std::ranges::all_of(body.outputs, [&](int tensor) { return written.contains(tensor); });
}

// What it costs to check or to copy, in ordinary nodes.
int64_t size_in_nodes(const Graph& body) {
  constexpr size_t kBytesInANode = 256;
  size_t bytes = 0;
  for (const Node& node : body.nodes) {
    bytes += kBytesInANode + node.custom_name.size() + node.custom_options.size() + node.mutates_input.size() +
             sizeof(int32_t) * (node.inputs.size() + node.outputs.size() + node.intermediates.size());
    for (const Attribute& field : node.attributes.fields) {
      std::visit(
          [&](const auto& value) {
            if constexpr (requires { value.size(); }) bytes += value.size() * sizeof value[0];
          },
          field.value);
    }
  }
  for (const Tensor& tensor : body.tensors) {
    const Quantization& q = tensor.quantization;
    bytes += kBytesInANode + tensor.name.size() + (q.custom ? q.custom->size() : 0) +
             sizeof(float) * (2 * q.scales.size() + q.min.size() + q.max.size() + tensor.signature.size());
  }
  return static_cast<int64_t>((bytes + sizeof(int32_t) * (body.inputs.size() + body.outputs.size())) / kBytesInANode) +
         1;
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

bool means_the_same(const Tensor& a, const Tensor& b) {
  const Quantization &p = a.quantization, &q = b.quantization;
  return a.type == b.type && !p.blocks && !q.blocks && p.scales == q.scales && p.zero_points == q.zero_points &&
         (!p.per_channel() || p.axis == q.axis) && p.custom == q.custom;
}

std::optional<Graph> inline_composites(const Model& model, int graph, int64_t& allowance,
                                       const HasUserKernel& has_user_kernel) {
  const auto is_composite = [](const Node& node) { return ops::Composite::id.matches(node); };
  if (std::ranges::none_of(model.graphs[graph].nodes, is_composite)) return std::nullopt;
  Graph result = model.graphs[graph];
  // The list grows meanwhile, and so composites inside composites get their turn.
  for (int node = 0; node < std::ssize(result.nodes); ++node) {
    const Node& composite = result.nodes[node];
    if (!is_composite(composite) || has_user_kernel(composite)) continue;
    const int index = ops::decode<ops::Composite>(composite)->graph;  // the session has checked it
    const Graph& body = model.graphs[index];
    if (allowance >= 0) allowance -= size_in_nodes(body);
    if (allowance < 0) return std::nullopt;
    if (can_stand_for(result, composite.inputs, body, body.inputs) &&
        can_stand_for(result, composite.outputs, body, body.outputs) && can_be_copied(body, has_user_kernel))
      append_copy(result, node, index, body);
  }
  return result.inlined.empty() ? std::nullopt : std::optional(std::move(result));
}

}  // namespace deputy
