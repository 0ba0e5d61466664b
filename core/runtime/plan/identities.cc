#include "deputy/runtime/plan/identities.h"

namespace deputy {
namespace {

// A damaged model could give one buffer any number of meanings. Past this many, they share nothing.
constexpr size_t kMostMeanings = 16;

bool has_same_encoding(const Tensor& a, const Tensor& b) {
  const Quantization &p = a.quantization, &q = b.quantization;
  return a.type == b.type && p.scales == q.scales && p.zero_points == q.zero_points && p.axis == q.axis &&
         p.custom == q.custom;
}

bool has_same_data(const Tensor& a, const Tensor& b) {
  return a.data && b.data && a.data->data() == b.data->data() && a.data->size() == b.data->size() &&
         a.shape == b.shape && a.sparsity == b.sparsity && has_same_encoding(a, b);
}

bool is_same_value(const Graph& first, const Tensor& a, const Graph& second, const Tensor& b) {
  const auto &p = a.quantization.blocks, &q = b.quantization.blocks;
  if (!has_same_data(a, b) || p.has_value() != q.has_value()) return false;
  const auto is_same_part = [&](int ours, int theirs) {
    return ours == kAbsent || theirs == kAbsent ? ours == theirs
                                                : has_same_data(first.tensors[ours], second.tensors[theirs]);
  };
  return !p || (p->block_size == q->block_size && p->axes == q->axes && p->shape == q->shape &&
                is_same_part(p->scales, q->scales) && is_same_part(p->zero_points, q->zero_points));
}

bool is_same_operation(const Node& a, const Node& b) {
  return a.op_name() == b.op_name() && a.version == b.version && a.attributes == b.attributes &&
         a.custom_options == b.custom_options && a.outputs.size() == b.outputs.size();
}

}  // namespace

Identities::Identities(const Model& model) : model_(model) {
  if (model.graphs.size() == 1) return;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    const Graph& graph = model.graphs[index];
    for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
      const Tensor& stored = graph.tensors[tensor];
      if (!stored.data || stored.data->empty() || of_stored(index, graph, tensor) != &stored) continue;
      std::vector<Stored>& meanings = stored_[stored.data->data()];
      if (meanings.size() < kMostMeanings) meanings.push_back({&graph, tensor});
    }
  }
}

// The model's own where there is one, since other interpreters share that.
const Tensor* Identities::address_of(int index, const Graph& graph, int tensor) const {
  const Graph& original = model_.graphs[index];
  return &(tensor < std::ssize(original.tensors) ? original : graph).tensors[tensor];
}

const void* Identities::of_stored(int index, const Graph& graph, int tensor) const {
  const Tensor& wanted = graph.tensors[tensor];
  const auto meanings = wanted.data ? stored_.find(wanted.data->data()) : stored_.end();
  if (meanings == stored_.end()) return address_of(index, graph, tensor);
  for (const Stored& known : meanings->second) {
    const Tensor& candidate = known.graph->tensors[known.tensor];
    if (is_same_value(graph, wanted, *known.graph, candidate)) return &candidate;
  }
  return address_of(index, graph, tensor);
}

const void* Identities::of_folded(int index, const Graph& graph, const Node& node, int output,
                                  std::vector<const void*> inputs) {
  const Tensor* tensor = address_of(index, graph, node.outputs[output]);
  if (stored_.empty() || tensor->quantization.blocks || !node.intermediates.empty()) return tensor;
  std::vector<Folded>& meanings = folded_[std::move(inputs)];
  for (const Folded& known : meanings) {
    if (known.output == output && is_same_operation(*known.node, node) && has_same_encoding(*known.tensor, *tensor))
      return known.tensor;
  }
  if (meanings.size() < kMostMeanings) meanings.push_back({&node, output, tensor});
  return tensor;
}

}  // namespace deputy
