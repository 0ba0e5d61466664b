#include "deputy/accuracy/fingerprint.h"

#include "deputy/base/wire.h"
#include "deputy/platform/disk_cache.h"

namespace deputy::accuracy {
namespace {

template <class Range>
void put_bytes(wire::Buffer& out, const Range& values) {
  wire::put(out, std::as_bytes(std::span(values)));
}

void describe(wire::Buffer& out, const Node& node) {
  wire::put(out, format("{} {} {}", node.op_name(), node.version, node.attributes.fields.size()));
  for (const auto* tensors : {&node.inputs, &node.outputs, &node.intermediates}) wire::put(out, *tensors);
  wire::put(out, node.custom_options);
  for (const Attribute& field : node.attributes.fields) {
    wire::put(out, field.name);
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) {
            put_bytes(out, std::span(&value, 1));
          } else {
            put_bytes(out, value);
          }
        },
        field.value);
  }
}

// Weights count too: they can change a backend's speed, and whether it is right.
void describe(wire::Buffer& out, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  wire::put(out, format("{} {} {} {} {}", type_and_shape(tensor), tensor.is_variable, quantization.axis,
                        quantization.blocks ? quantization.blocks->block_size : 0,
                        tensor.data ? digest_of(*tensor.data) : ""));
  put_bytes(out, quantization.scales);
  put_bytes(out, quantization.zero_points);
  for (const Sparsity::Dimension& dimension :
       tensor.sparsity ? std::span(tensor.sparsity->dimensions) : std::span<const Sparsity::Dimension>()) {
    put_bytes(out, dimension.segments);
    put_bytes(out, dimension.indices);
  }
}

}  // namespace

std::string fingerprint(const Graph& graph, std::span<const Tensor> tensors) {
  wire::Buffer facts;
  put_bytes(facts, graph.outputs);
  for (const Node& node : graph.nodes) describe(facts, node);
  for (const Tensor& tensor : tensors) describe(facts, tensor);
  return digest_of(facts);
}

}  // namespace deputy::accuracy
