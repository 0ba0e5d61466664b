#include "deputy/format/tensor_writer.h"

#include <algorithm>
#include <utility>

namespace deputy::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <class Kind>
struct UnionValue {
  Kind kind = Kind::NONE;
  Offset<void> table;
};

UnionValue<schema::QuantizationDetails> write_details(FlatBufferBuilder& out, const Quantization& quantization) {
  using Kind = schema::QuantizationDetails;
  if (const auto& blocks = quantization.blocks; blocks && blocks->axes) {
    const auto table = schema::CreateMultiAxisQuantizationDirect(out, blocks->scales, blocks->zero_points,
                                                                 blocks->block_size, &*blocks->axes);
    return {Kind::MultiAxisQuantization, table.Union()};
  }
  if (const auto& blocks = quantization.blocks) {
    const auto table = schema::CreateBlockwiseQuantization(out, blocks->scales, blocks->zero_points, blocks->block_size,
                                                           write_list(out, blocks->shape));
    return {Kind::BlockwiseQuantization, table.Union()};
  }
  if (const auto& custom = quantization.custom) {
    return {Kind::CustomQuantization, schema::CreateCustomQuantizationDirect(out, &*custom).Union()};
  }
  return {};
}

Offset<schema::QuantizationParameters> write_quantization(FlatBufferBuilder& out, const Quantization& quantization) {
  if (quantization == Quantization{}) return 0;
  const auto min = write_list(out, quantization.min);
  const auto max = write_list(out, quantization.max);
  const auto scales = write_list(out, quantization.scales);
  const auto zero_points = write_list<int64_t>(out, {quantization.zero_points.begin(), quantization.zero_points.end()});
  const auto details = write_details(out, quantization);
  return schema::CreateQuantizationParameters(out, min, max, scales, zero_points, details.kind, details.table,
                                              quantization.axis);
}

template <class T>
bool all_fit(const std::vector<int32_t>& values) {
  return std::ranges::all_of(values, [](int32_t value) { return std::in_range<T>(value); });
}

// In the narrowest type that holds them.
UnionValue<schema::SparseIndexVector> write_indices(FlatBufferBuilder& out, const std::vector<int32_t>& values) {
  using Kind = schema::SparseIndexVector;
  if (all_fit<uint8_t>(values)) {
    const std::vector<uint8_t> narrow(values.begin(), values.end());
    return {Kind::Uint8Vector, schema::CreateUint8VectorDirect(out, &narrow).Union()};
  }
  if (all_fit<uint16_t>(values)) {
    const std::vector<uint16_t> narrow(values.begin(), values.end());
    return {Kind::Uint16Vector, schema::CreateUint16VectorDirect(out, &narrow).Union()};
  }
  return {Kind::Int32Vector, schema::CreateInt32VectorDirect(out, &values).Union()};
}

Offset<schema::DimensionMetadata> write_dimension(FlatBufferBuilder& out, const Sparsity::Dimension& dimension) {
  if (!dimension.compressed)
    return schema::CreateDimensionMetadata(out, schema::DimensionType::DENSE, dimension.dense_size);
  const auto segments = write_indices(out, dimension.segments);
  const auto indices = write_indices(out, dimension.indices);
  return schema::CreateDimensionMetadata(out, schema::DimensionType::SPARSE_CSR, dimension.dense_size, segments.kind,
                                         segments.table, indices.kind, indices.table);
}

Offset<schema::SparsityParameters> write_sparsity(FlatBufferBuilder& out, const Sparsity& sparsity) {
  std::vector<Offset<schema::DimensionMetadata>> dimensions;
  for (const auto& dimension : sparsity.dimensions) dimensions.push_back(write_dimension(out, dimension));
  return schema::CreateSparsityParametersDirect(out, &sparsity.traversal_order, &sparsity.block_map, &dimensions);
}

}  // namespace

Offset<schema::Tensor> write_tensor(FlatBufferBuilder& out, const Tensor& tensor, uint32_t buffer) {
  std::vector<Offset<schema::VariantSubType>> elements;
  for (const VariantElement& element : tensor.variant_elements) {
    const auto type = static_cast<schema::TensorType>(element.type);
    elements.push_back(schema::CreateVariantSubTypeDirect(out, &element.shape, type, element.has_rank));
  }
  const auto variants = write_list(out, elements);
  const auto shape = out.CreateVector(tensor.shape.begin(), tensor.shape.rank());
  const auto name = out.CreateString(tensor.name);
  const auto quantization = write_quantization(out, tensor.quantization);
  const auto sparsity = tensor.sparsity ? write_sparsity(out, *tensor.sparsity) : 0;
  const auto signature = write_list(out, tensor.signature);
  return schema::CreateTensor(out, shape, static_cast<schema::TensorType>(tensor.type), buffer, name, quantization,
                              tensor.is_variable, sparsity, signature, tensor.has_rank, variants);
}

}  // namespace deputy::tflite
