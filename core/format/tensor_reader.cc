#include "deputy/format/tensor_reader.h"

#include <utility>

namespace deputy::tflite {
namespace {

Status read_details(const schema::QuantizationParameters& source, Copier& copier, Quantization& quantization) {
  DEPUTY_REQUIRE(source.details_type() <= schema::QuantizationDetails::MAX,
                 "its quantization is of kind {}, which is unknown to Deputy " DEPUTY_VERSION,
                 static_cast<int>(source.details_type()));
  if (const auto* custom = source.details_as_CustomQuantization()) {
    quantization.custom = copier.list(custom->custom());
  } else if (const auto* blocks = source.details_as_BlockwiseQuantization()) {
    quantization.blocks = {blocks->scales(), blocks->zero_points(), blocks->block_size()};
    quantization.blocks->set_shape(copier.list(blocks->block_shape()));
  } else if (const auto* multi = source.details_as_MultiAxisQuantization()) {
    quantization.blocks = {multi->scales(), multi->zero_points(), multi->block_size(),
                           copier.list(multi->quantized_dimensions())};
  }
  return {};
}

Result<Quantization> read_quantization(const schema::QuantizationParameters& source, int rank, Copier& copier) {
  Quantization quantization{.scales = copier.list(source.scale()),
                            .axis = source.quantized_dimension(),
                            .min = copier.list(source.min()),
                            .max = copier.list(source.max())};
  DEPUTY_TRY(read_details(source, copier, quantization));
  if (quantization.empty()) return quantization;  // zero points alone mean nothing

  for (const int64_t zero_point : copier.list(source.zero_point())) {
    DEPUTY_REQUIRE(std::in_range<int32_t>(zero_point), "has the zero point {}, which is beyond int32", zero_point);
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  // Some converters leave out zero points that are all zero, or write only one of many that are equal.
  if (quantization.zero_points.size() <= 1) {
    const int32_t common = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
    quantization.zero_points.assign(quantization.scales.size(), common);
  }
  // Old converters gave a bias the axis of its filter.
  if (rank == 1) quantization.axis = 0;
  return quantization;
}

Result<std::vector<int32_t>> read_indices(schema::SparseIndexVector kind, const void* table, Copier& copier) {
  using enum schema::SparseIndexVector;
  if (kind == NONE || (table == nullptr && kind <= MAX)) return std::vector<int32_t>();
  if (kind == Int32Vector) return copier.list(static_cast<const schema::Int32Vector*>(table)->values());
  if (kind == Uint16Vector)
    return copier.list<uint16_t, int32_t>(static_cast<const schema::Uint16Vector*>(table)->values());
  if (kind == Uint8Vector)
    return copier.list<uint8_t, int32_t>(static_cast<const schema::Uint8Vector*>(table)->values());
  return Error("its sparse indices are of the unknown kind {}", static_cast<int>(kind));
}

Result<Sparsity> read_sparsity(const schema::SparsityParameters& source, Copier& copier) {
  Sparsity sparsity{copier.list(source.traversal_order()), copier.list(source.block_map())};
  for (const schema::DimensionMetadata* dimension : each(source.dim_metadata())) {
    const bool compressed = dimension->format() == schema::DimensionType::SPARSE_CSR;
    DEPUTY_REQUIRE(compressed || dimension->format() == schema::DimensionType::DENSE,
                   "a sparse dimension has the unknown format {}", static_cast<int>(dimension->format()));
    if (!copier.spend(sizeof(Sparsity::Dimension))) break;
    auto segments = DEPUTY_TRY(read_indices(dimension->array_segments_type(), dimension->array_segments(), copier));
    auto indices = DEPUTY_TRY(read_indices(dimension->array_indices_type(), dimension->array_indices(), copier));
    sparsity.dimensions.push_back({compressed, dimension->dense_size(), std::move(segments), std::move(indices)});
  }
  return sparsity;
}

}  // namespace

Status read_tensor(const schema::Tensor& source, Copier& copier, Tensor& tensor) {
  tensor.name = copier.text(source.name());
  tensor.type = static_cast<ElementType>(source.type());
  tensor.shape = DEPUTY_TRY(Shape::checked(copier.list(source.shape())));
  tensor.is_variable = source.is_variable();
  tensor.signature = copier.list(source.shape_signature());
  tensor.has_rank = source.has_rank() || tensor.shape.rank() > 0;  // older files lack the flag
  if (const auto* quantization = source.quantization()) {
    tensor.quantization = DEPUTY_TRY(read_quantization(*quantization, tensor.shape.rank(), copier));
  }
  if (const auto* sparsity = source.sparsity()) tensor.sparsity = DEPUTY_TRY(read_sparsity(*sparsity, copier));
  for (const schema::VariantSubType* element : each(source.variant_tensors())) {
    if (!copier.spend(sizeof(VariantElement))) break;
    tensor.variant_elements.push_back(
        {static_cast<ElementType>(element->type()), copier.list(element->shape()), element->has_rank()});
  }
  return copier.status();
}

}  // namespace deputy::tflite
