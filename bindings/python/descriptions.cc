#include "descriptions.h"

#include <nanobind/stl/vector.h>

namespace deputy::python {
namespace {

using namespace nb::literals;

template <class... Fields>
nb::dict dictionary(Fields&&... fields) {
  return nb::steal<nb::dict>(
      nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Fields>(fields)...).release());
}

template <class Range, class Convert>
nb::list list_of(const Range& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

nb::object describe_sparsity(const std::optional<Sparsity>& sparsity) {
  if (!sparsity) return nb::none();
  const auto dimension = [](const Sparsity::Dimension& each) {
    return nb::make_tuple(each.compressed, each.dense_size, each.segments, each.indices);
  };
  return nb::make_tuple(sparsity->traversal_order, sparsity->block_map, list_of(sparsity->dimensions, dimension));
}

nb::dict describe_ports(const std::vector<Signature::Port>& ports) {
  nb::dict tensors;
  for (const Signature::Port& port : ports) tensors[text(port.name)] = port.tensor;
  return tensors;
}

}  // namespace

nb::tuple describe(const Shape& shape) {
  return nb::tuple(list_of(shape, [](int32_t size) { return size; }));
}

nb::dict describe(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  return dictionary("name"_a = text(tensor.name), "type"_a = text(to_string(tensor.type)),
                    "signature"_a = tensor.signature, "scales"_a = quantization.scales,
                    "zero_points"_a = quantization.zero_points, "axis"_a = quantization.axis,
                    "block_size"_a = quantization.blocks ? quantization.blocks->block_size : 0,
                    "block_scales"_a = quantization.blocks ? quantization.blocks->scales : kAbsent,
                    "block_zero_points"_a = quantization.blocks ? quantization.blocks->zero_points : kAbsent,
                    "sparsity"_a = describe_sparsity(tensor.sparsity), "is_constant"_a = tensor.data.has_value());
}

nb::dict describe(const Graph& graph) {
  const auto node = [](const Node& each) { return nb::make_tuple(text(each.op_name()), each.inputs, each.outputs); };
  return dictionary("inputs"_a = graph.inputs, "outputs"_a = graph.outputs, "tensor_count"_a = graph.tensors.size(),
                    "nodes"_a = list_of(graph.nodes, node));
}

nb::dict describe(const Signature& signature) {
  return dictionary("key"_a = text(signature.key), "graph"_a = signature.graph,
                    "inputs"_a = describe_ports(signature.inputs), "outputs"_a = describe_ports(signature.outputs));
}

nb::dict describe(const Plan& plan) {
  const auto node = [](const NodePlacement& each) {
    nb::dict declined;
    for (const Refusal& refusal : each.declined) declined[text(refusal.backend)] = text(refusal.reason);
    return nb::make_tuple(text(each.backend), each.partition, declined);
  };
  const auto partition = [](const PartitionSummary& each) {
    return dictionary("backend"_a = text(each.backend), "nodes"_a = each.nodes, "inputs"_a = each.inputs,
                      "outputs"_a = each.outputs, "dynamic"_a = each.dynamic);
  };
  const auto measurement = [](const Measurement& each) {
    return dictionary("backend"_a = text(each.backend), "nodes"_a = each.nodes,
                      "ms"_a = static_cast<double>(each.ns) / 1e6,
                      "baseline_ms"_a = static_cast<double>(each.baseline_ns) / 1e6, "kept"_a = each.kept);
  };
  const auto copy = [](const BufferCopy& each) {
    return dictionary("tensor"_a = each.tensor, "bytes"_a = each.size, "reason"_a = text(each.reason));
  };
  return dictionary("nodes"_a = list_of(plan.nodes, node), "partitions"_a = list_of(plan.partitions, partition),
                    "arena_bytes"_a = plan.arena_size, "measurements"_a = list_of(plan.measurements.all, measurement),
                    "measurements_are_cached"_a = plan.measurements.are_cached,
                    "copies"_a = list_of(plan.copies, copy));
}

nb::dict describe(const Event& event) {
  return dictionary("backend"_a = text(event.backend), "kind"_a = text(to_string(event.kind)),
                    "message"_a = text(event.message), "subgraph"_a = event.graph, "nodes"_a = event.nodes,
                    "successors"_a = list_of(event.successors, text), "line"_a = text(to_string(event)));
}

nb::dict describe(const ProfileSpan& span) {
  return dictionary("kernel"_a = text(span.kernel), "nodes"_a = span.nodes, "begin_ns"_a = span.begin_ns,
                    "end_ns"_a = span.end_ns);
}

}  // namespace deputy::python
