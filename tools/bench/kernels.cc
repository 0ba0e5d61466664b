#include "deputy/bench/kernels.h"

#include <algorithm>
#include <map>
#include <set>

#include "deputy/bench/statistics.h"
#include "deputy/ops/work.h"

namespace deputy::bench {
namespace {

std::vector<int32_t> dims_of(const Runner& runner, int tensor) {
  const Shape shape = runner.tensor_shape(tensor);
  return {shape.begin(), shape.end()};
}

int64_t bytes_of(const Runner& runner, int tensor) {
  return static_cast<int64_t>(
      Tensor{.type = runner.graph().tensors[tensor].type, .shape = runner.tensor_shape(tensor)}.byte_size());
}

// The node of a user's kernel has not been validated.
void count_products(const Runner& runner, Node node, Kernel& kernel) {
  if (kernel.backend == kUserKernelName) return;
  std::vector<Tensor> operands;
  for (auto* list : {&node.inputs, &node.outputs}) {
    for (int32_t& tensor : *list) {
      if (tensor == kAbsent) continue;
      operands.push_back({.type = runner.graph().tensors[tensor].type, .shape = runner.tensor_shape(tensor)});
      tensor = static_cast<int32_t>(operands.size()) - 1;
    }
  }
  const ops::TensorList shapes(operands);
  const int64_t count = ops::multiply_adds({node, shapes});
  kernel.multiply_adds += count;
  if (count > 0) kernel.has_integer_weights = operands[node.inputs[1]].type != ElementType::float32;
}

Kernel describe(const Runner& runner, const ProfileSpan& span) {
  constexpr size_t kMostNamed = 4;  // a span of more nodes is a whole partition, and is not named by its operators
  Kernel kernel{runner.plan().partitions[span.partition].backend, span.kernel, span.partition, span.nodes};
  std::vector<std::string_view> ops;
  std::set<int32_t> seen = {kAbsent};
  for (const int32_t index : span.nodes) {
    const Node& node = runner.graph().nodes[index];
    ops.push_back(node.op_name());
    for (const int32_t tensor : node.inputs) {
      if (!seen.insert(tensor).second) continue;
      kernel.inputs.push_back(dims_of(runner, tensor));
      kernel.bytes += bytes_of(runner, tensor);
    }
    seen.insert(node.outputs.begin(), node.outputs.end());
    if (!node.outputs.empty()) kernel.output = dims_of(runner, node.outputs[0]);
    if (!node.outputs.empty() && index == span.nodes.back()) kernel.bytes += bytes_of(runner, node.outputs[0]);
    count_products(runner, node, kernel);
  }
  kernel.ops = ops.size() > kMostNamed ? format("({} nodes at once)", ops.size()) : join(ops, "+");
  if (ops.empty()) kernel.ops = format("({})", span.kernel);
  return kernel;
}

}  // namespace

int64_t Kernel::median_ns() const {
  std::vector<int64_t> samples;
  for (const Interval& run : runs) samples.push_back(run.duration_ns());
  return summarize(std::move(samples)).median_ns;
}

void add_profile(std::vector<Kernel>& kernels, const Runner& runner, const Profile& profile, int64_t begin_ns) {
  size_t next = 0;  // invokes keep their order, so the search for a span's kernel starts after the last one's
  for (const ProfileSpan& span : profile) {
    const auto is_same = [&](const Kernel& kernel) {
      return kernel.partition == span.partition && kernel.nodes == span.nodes && kernel.name == span.kernel;
    };
    while (next < kernels.size() && !is_same(kernels[next])) ++next;
    if (next == kernels.size()) kernels.push_back(describe(runner, span));
    kernels[next++].runs.push_back({begin_ns + span.begin_ns, begin_ns + span.end_ns});
  }
}

void credit_work_once(std::vector<Kernel>& kernels) {
  std::map<int32_t, const Kernel*> owners;
  const auto claim = [](const Kernel& kernel) { return std::pair(kernel.nodes.size(), kernel.median_ns()); };
  for (const Kernel& kernel : kernels) {
    for (const int32_t node : kernel.nodes) {
      const Kernel*& owner = owners[node];
      if (!owner || claim(kernel) > claim(*owner)) owner = &kernel;
    }
  }
  for (Kernel& kernel : kernels) {
    if (std::ranges::none_of(kernel.nodes, [&](int32_t node) { return owners[node] == &kernel; }))
      kernel.multiply_adds = kernel.bytes = 0;
  }
}

std::vector<OperatorTime> by_operator(const std::vector<Kernel>& kernels) {
  std::vector<OperatorTime> operators;
  for (const Kernel& kernel : kernels) {
    auto entry = std::ranges::find(operators, kernel.ops, &OperatorTime::ops);
    if (entry == operators.end()) entry = operators.insert(entry, {kernel.ops});
    ++entry->kernels;
    entry->total_ns += kernel.median_ns();
  }
  std::ranges::stable_sort(operators, std::greater(), &OperatorTime::total_ns);
  return operators;
}

}  // namespace deputy::bench
