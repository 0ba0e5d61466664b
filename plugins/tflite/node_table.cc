#include "deputy/tflite/node_table.h"

#include <numeric>
#include <utility>

#include "deputy/tflite/params.h"

namespace deputy::tflite {
namespace {

bool has_side_effects(const Graph& graph, const Node& node) {
  const auto is_resource = [&](int t) { return t != kAbsent && graph.tensors[t].type == ElementType::resource; };
  return node.code == OpCode::if_ || node.code == OpCode::while_ || node.code == OpCode::call_once ||
         std::ranges::any_of(node.inputs, is_resource) || std::ranges::any_of(node.outputs, is_resource);
}

constexpr std::span<const int32_t> kNone;

}  // namespace

NodeEntry::NodeEntry(const Graph& graph, int index) : params_(params_of(graph.nodes[index])) {
  const Node& source = graph.nodes[index];
  node = {.inputs = new_array(source.inputs),
          .outputs = new_array(source.outputs),
          .intermediates = new_array(source.intermediates),
          .temporaries = new_array(kNone),
          .builtin_data = params_.get(),
          .custom_initial_data = source.custom_options.empty() ? nullptr : source.custom_options.data(),
          .custom_initial_data_size = static_cast<int>(source.custom_options.size()),
          .might_have_side_effect = has_side_effects(graph, source)};
  const char* name = source.code == OpCode::custom ? source.custom_name.c_str() : nullptr;
  registration = {.builtin_code = static_cast<int32_t>(source.code), .custom_name = name, .version = source.version};
  opaque = {static_cast<TfLiteBuiltinOperator>(source.code), name, source.version};
}

NodeEntry::NodeEntry(const KernelCallbacks& callbacks, std::vector<int32_t> nodes, std::span<const int32_t> inputs,
                     std::span<const int32_t> outputs, TfLiteDelegate& delegate)
    : registration{.builtin_code = kTfLiteBuiltinDelegate,
                   .custom_name = callbacks.name(),
                   .version = callbacks.version()},
      opaque{kTfLiteBuiltinDelegate, callbacks.name(), callbacks.version()},
      replaced(std::move(nodes)) {
  auto& [in_nodes, in_inputs, in_outputs] = lists_;
  in_nodes.reset(new_array(replaced));
  in_inputs.reset(new_array(inputs));
  in_outputs.reset(new_array(outputs));
  if (const TfLiteOpaqueDelegateBuilder* builder = builder_of(delegate)) {
    params_.reset(new_params(
        TfLiteOpaqueDelegateParams{&delegate, builder->data, in_nodes.get(), in_inputs.get(), in_outputs.get()}));
  } else {
    params_.reset(new_params(TfLiteDelegateParams{&delegate, in_nodes.get(), in_inputs.get(), in_outputs.get()}));
  }
  node = {.inputs = new_array(inputs),
          .outputs = new_array(outputs),
          .intermediates = new_array(kNone),
          .temporaries = new_array(kNone),
          .builtin_data = params_.get(),
          .delegate = &delegate};
}

NodeEntry::~NodeEntry() {
  for (TfLiteIntArray* array : {node.inputs, node.outputs, node.intermediates, node.temporaries}) std::free(array);
}

NodeEntry& NodeTable::original(int index) { return originals_.try_emplace(index, graph_, index).first->second; }

NodeEntry* NodeTable::find(int index) {
  if (index < 0 || index >= size()) return nullptr;
  return index < std::ssize(graph_.nodes) ? &original(index) : kernels_[index - graph_.nodes.size()];
}

void NodeTable::remove_kernel(const NodeEntry& kernel) {
  std::ranges::replace(kernels_, &kernel, nullptr);
  while (!kernels_.empty() && kernels_.back() == nullptr) kernels_.pop_back();
}

// For each of the file's nodes, the one that is in the plan for it.
std::vector<int> NodeTable::stand_ins() const {
  std::vector<int> result(graph_.nodes.size());
  std::iota(result.begin(), result.end(), 0);
  for (int k = static_cast<int>(kernels_.size()) - 1; k >= 0; --k) {
    if (kernels_[k] == nullptr || !kernels_[k]->is_in_plan) continue;
    for (const int node : kernels_[k]->replaced) result[node] = static_cast<int>(graph_.nodes.size()) + k;
  }
  return result;
}

std::vector<int32_t> NodeTable::execution_plan() const {
  const int count = static_cast<int>(graph_.nodes.size());
  const std::vector<int> stand_in = stand_ins();
  std::vector<int> writer(graph_.tensors.size(), -1);
  for (int node = 0; node < count; ++node) {
    for (const int tensor : graph_.nodes[node].outputs) writer[tensor] = stand_in[node];
  }

  // Depth first, since a kernel may have to wait for nodes that come after its first.
  enum class State : uint8_t { unseen, waiting, placed };
  std::vector<State> states(size());
  std::vector<int32_t> plan;
  for (std::vector<int> stack(stand_in.rbegin(), stand_in.rend()); !stack.empty();) {
    const int unit = stack.back();
    if (states[unit] != State::unseen) {
      if (std::exchange(states[unit], State::placed) == State::waiting) plan.push_back(unit);
      stack.pop_back();
      continue;
    }
    states[unit] = State::waiting;
    for (const int tensor :
         unit < count ? std::span(graph_.nodes[unit].inputs) : items(kernels_[unit - count]->node.inputs)) {
      const int before = tensor >= 0 && tensor < std::ssize(writer) ? writer[tensor] : -1;
      if (before >= 0 && states[before] == State::unseen) stack.push_back(before);
    }
  }
  return plan;
}

bool NodeTable::is_read_outside(int tensor, const TfLiteDelegate* delegate) const {
  for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
    if (std::ranges::count(graph_.nodes[node].inputs, tensor) == 0) continue;
    const auto runs_it = [&](const NodeEntry* kernel) {
      return kernel != nullptr && kernel->is_in_plan && kernel->node.delegate == delegate &&
             std::ranges::binary_search(kernel->replaced, node);
    };
    if (std::ranges::none_of(kernels_, runs_it)) return true;
  }
  return false;
}

void NodeTable::restore_inputs() {
  for (auto& [index, entry] : originals_) {
    if (std::ranges::equal(items(entry.node.inputs), graph_.nodes[index].inputs)) continue;
    std::free(std::exchange(entry.node.inputs, new_array(graph_.nodes[index].inputs)));
  }
}

}  // namespace deputy::tflite
