#include "deputy/tflite/structs.h"

#include <utility>

namespace deputy::tflite {
namespace {

// Foreign kernels read this far past the end of a dynamic tensor.
constexpr size_t kSpareBytes = 16;
constexpr size_t kHeapAlignment = alignof(std::max_align_t);

template <class Array, class T>
Array* array_of(std::span<const T> values) {
  auto* array = static_cast<Array*>(allocate_zeroed(sizeof(Array) + values.size_bytes()));
  array->size = static_cast<int>(values.size());
  std::ranges::copy(values, &array->data[0]);
  return array;
}

template <class Array>
auto vector_of(const Array* array) {
  return std::vector(items(array).begin(), items(array).end());
}

TfLiteQuantization to_c(const Quantization& quantization) {
  if (const auto& blocks = quantization.blocks; blocks && blocks->axes) {
    return {kTfLiteMultiAxisQuantization,
            new_params(TfLiteMultiAxisQuantization{blocks->scales, blocks->zero_points, blocks->block_size,
                                                   new_array(*blocks->axes)})};
  } else if (blocks && !blocks->shape.empty()) {
    return {kTfLiteBlockwiseQuantizationV2,
            new_params(TfLiteBlockwiseQuantizationV2{blocks->scales, blocks->zero_points, blocks->block_size,
                                                     quantization.axis, new_array(blocks->shape)})};
  } else if (blocks) {
    return {kTfLiteBlockwiseQuantization,
            new_params(TfLiteBlockwiseQuantization{blocks->scales, blocks->zero_points, blocks->block_size,
                                                   quantization.axis})};
  }
  if (quantization.empty()) return {};
  return {kTfLiteAffineQuantization,
          new_params(TfLiteAffineQuantization{new_array(quantization.scales), new_array(quantization.zero_points),
                                              quantization.axis})};
}

Result<Quantization> quantization_of(const TfLiteTensor& tensor) {
  const void* params = tensor.quantization.params;
  switch (static_cast<int>(tensor.quantization.type)) {
    case kTfLiteNoQuantization:
      return tensor.params.scale != 0 ? Quantization::per_tensor(tensor.params.scale, tensor.params.zero_point)
                                      : Quantization();
    case kTfLiteAffineQuantization: {
      const auto& affine = *static_cast<const TfLiteAffineQuantization*>(params);
      Quantization result{vector_of(affine.scale), vector_of(affine.zero_point), affine.quantized_dimension};
      // A host may keep one zero point for many scales.
      if (result.zero_points.size() == 1)
        result.zero_points.resize(result.scales.size(), int32_t{result.zero_points[0]});
      return result;
    }
    case kTfLiteBlockwiseQuantization: {
      const auto& blocks = *static_cast<const TfLiteBlockwiseQuantization*>(params);
      return Quantization{.axis = blocks.quantized_dimension,
                          .blocks = BlockQuantization{blocks.scale, blocks.zero_point, blocks.blocksize}};
    }
    case kTfLiteBlockwiseQuantizationV2: {
      const auto& blocks = *static_cast<const TfLiteBlockwiseQuantizationV2*>(params);
      BlockQuantization result{blocks.scale, blocks.zero_point, blocks.blocksize};
      result.set_shape(vector_of(blocks.block_shape));
      return Quantization{.axis = blocks.quantized_dimension, .blocks = std::move(result)};
    }
    case kTfLiteMultiAxisQuantization: {
      const auto& blocks = *static_cast<const TfLiteMultiAxisQuantization*>(params);
      return Quantization{.blocks = BlockQuantization{blocks.scales, blocks.zero_points, blocks.blocksize,
                                                      vector_of(blocks.quantized_dimensions)}};
    }
    default: return Error("its kind of quantization is unknown to Deputy " DEPUTY_VERSION);
  }
}

TfLiteSparsity* to_c(const Sparsity& sparsity) {
  const size_t count = sparsity.dimensions.size();
  auto* dimensions = static_cast<TfLiteDimensionMetadata*>(allocate_zeroed(count * sizeof(TfLiteDimensionMetadata)));
  for (size_t i = 0; i < count; ++i) {
    const Sparsity::Dimension& dimension = sparsity.dimensions[i];
    dimensions[i] = dimension.compressed
                        ? TfLiteDimensionMetadata{kTfLiteDimSparseCSR, 0, new_array(dimension.segments),
                                                  new_array(dimension.indices)}
                        : TfLiteDimensionMetadata{kTfLiteDimDense, dimension.dense_size};
  }
  return new_params(TfLiteSparsity{new_array(sparsity.traversal_order),
                                   sparsity.block_map.empty() ? nullptr : new_array(sparsity.block_map), dimensions,
                                   static_cast<int>(count)});
}

Sparsity sparsity_of(const TfLiteSparsity& sparsity) {
  Sparsity result{vector_of(sparsity.traversal_order), vector_of(sparsity.block_map)};
  for (const TfLiteDimensionMetadata& dimension : std::span(sparsity.dim_metadata, sparsity.dim_metadata_size)) {
    result.dimensions.push_back(
        dimension.format == kTfLiteDimSparseCSR
            ? Sparsity::Dimension{true, 0, vector_of(dimension.array_segments), vector_of(dimension.array_indices)}
            : Sparsity::Dimension{false, dimension.dense_size});
  }
  return result;
}

}  // namespace

void* allocate_zeroed(size_t size) {
  void* memory = std::calloc(std::max<size_t>(size, 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

TfLiteIntArray* new_array(std::span<const int32_t> values) { return array_of<TfLiteIntArray>(values); }
TfLiteFloatArray* new_array(std::span<const float> values) { return array_of<TfLiteFloatArray>(values); }

// The C API moves float16 from second place to tenth, and starts with "no type".
TfLiteType to_c(ElementType type) {
  if (type == ElementType::float32) return kTfLiteFloat32;
  if (type == ElementType::float16) return kTfLiteFloat16;
  return static_cast<TfLiteType>(static_cast<int>(type) + (type > ElementType::int8 ? 1 : 0));
}

std::optional<ElementType> from_c(TfLiteType type) {
  if (type == kTfLiteFloat32) return ElementType::float32;
  if (type == kTfLiteFloat16) return ElementType::float16;
  const ElementType ours{static_cast<int>(type) - (type > kTfLiteFloat16 ? 1 : 0)};
  return type != kTfLiteNoType && is_known(ours) ? std::optional(ours) : std::nullopt;
}

TfLiteTensor to_c(const Tensor& tensor) {
  TfLiteTensor result{.type = to_c(tensor.type),
                      .dims = new_array(tensor.shape.dims()),
                      .allocation_type = tensor.is_variable            ? kTfLiteArenaRwPersistent
                                         : bit_width(tensor.type) == 0 ? kTfLiteDynamic
                                                                       : kTfLiteArenaRw,
                      .bytes = tensor.byte_size(),
                      .name = tensor.name.c_str(),
                      .buffer_handle = kTfLiteNullBufferHandle,
                      .is_variable = tensor.is_variable,
                      .quantization = to_c(tensor.quantization),
                      .sparsity = tensor.sparsity ? to_c(*tensor.sparsity) : nullptr,
                      .dims_signature = new_array(tensor.signature)};
  if (tensor.quantization.scales.size() == 1)
    result.params = {tensor.quantization.scale(), tensor.quantization.zero_point()};
  if (tensor.data && !tensor.is_variable) {
    result.allocation_type = kTfLiteMmapRo;
    result.data.raw_const = reinterpret_cast<const char*>(tensor.data->data());
    if (tensor.sparsity || bit_width(tensor.type) == 0) result.bytes = tensor.data->size();
  }
  return result;
}

Result<Tensor> from_c(const TfLiteTensor& tensor) {
  const std::optional<ElementType> type = from_c(tensor.type);
  DEPUTY_REQUIRE(type, "its element type {} is unknown to Deputy " DEPUTY_VERSION, static_cast<int>(tensor.type));
  auto quantization = DEPUTY_TRY(quantization_of(tensor));
  const auto shape = DEPUTY_TRY(Shape::checked(items(tensor.dims)));
  Tensor result{.name = tensor.name != nullptr ? tensor.name : "",
                .type = *type,
                .shape = shape,
                .quantization = std::move(quantization),
                .is_variable = tensor.is_variable,
                .signature = vector_of(tensor.dims_signature)};
  if (tensor.allocation_type == kTfLiteMmapRo)
    result.data = Bytes(static_cast<const std::byte*>(tensor.data.data), tensor.bytes);
  if (tensor.sparsity != nullptr) result.sparsity = sparsity_of(*tensor.sparsity);
  return result;
}

TfLiteQuantization copy_of(const TfLiteQuantization& quantization) {
  const Result<Quantization> ours = quantization_of({.quantization = quantization});
  return ours.ok() ? to_c(*ours) : TfLiteQuantization{};
}

TfLiteSparsity* copy_of(const TfLiteSparsity& sparsity) { return to_c(sparsity_of(sparsity)); }

bool reallocate(TfLiteTensor& tensor, size_t size, const TfLiteAllocator* allocator) {
  if (size > SIZE_MAX - kSpareBytes) return false;
  void* data = tensor.data.data;
  if (allocator != nullptr) {
    data = data == nullptr ? allocator->allocate(allocator->data, size + kSpareBytes, kHeapAlignment)
                           : allocator->reallocate(allocator->data, data, tensor.bytes + kSpareBytes,
                                                   size + kSpareBytes, kHeapAlignment);
  } else if (data == nullptr || size > tensor.bytes) {
    data = std::realloc(tensor.data.data, size + kSpareBytes);
  }
  if (data == nullptr) return false;
  tensor.data.data = data;
  tensor.bytes = size;
  return true;
}

void free_data(TfLiteTensor& tensor, const TfLiteAllocator* allocator) {
  void* data = std::exchange(tensor.data.data, nullptr);
  if (data == nullptr || !is_on_heap(tensor)) return;
  if (allocator != nullptr) {
    allocator->deallocate(allocator->data, data, tensor.bytes + kSpareBytes, kHeapAlignment);
  } else {
    std::free(data);
  }
}

void free_parts(TfLiteQuantization& quantization) {
  void* params = quantization.type != kTfLiteNoQuantization ? quantization.params : nullptr;
  if (params != nullptr && quantization.type == kTfLiteAffineQuantization) {
    std::free(static_cast<TfLiteAffineQuantization*>(params)->scale);
    std::free(static_cast<TfLiteAffineQuantization*>(params)->zero_point);
  } else if (params != nullptr && quantization.type == kTfLiteMultiAxisQuantization) {
    std::free(static_cast<TfLiteMultiAxisQuantization*>(params)->quantized_dimensions);
  } else if (params != nullptr && quantization.type == kTfLiteBlockwiseQuantizationV2) {
    std::free(static_cast<TfLiteBlockwiseQuantizationV2*>(params)->block_shape);
  }
  std::free(params);
  quantization = {};
}

void free_parts(TfLiteSparsity& sparsity) {
  for (int i = 0; sparsity.dim_metadata != nullptr && i < sparsity.dim_metadata_size; ++i) {
    if (sparsity.dim_metadata[i].format != kTfLiteDimSparseCSR) continue;
    std::free(sparsity.dim_metadata[i].array_segments);
    std::free(sparsity.dim_metadata[i].array_indices);
  }
  std::free(sparsity.dim_metadata);
  std::free(sparsity.traversal_order);
  std::free(sparsity.block_map);
  sparsity = {};
}

void free_parts(TfLiteTensor& tensor) {
  free_data(tensor);
  free_parts(tensor.quantization);
  if (tensor.sparsity != nullptr) free_parts(*tensor.sparsity);
  std::free(std::exchange(tensor.sparsity, nullptr));
  std::free(std::exchange(tensor.dims, nullptr));
  std::free(const_cast<TfLiteIntArray*>(std::exchange(tensor.dims_signature, nullptr)));
}

std::string label_of(const TfLiteTensor& tensor) {
  const std::optional<ElementType> type = from_c(tensor.type);
  return format("tensor '{}' ({}[{}])", tensor.name != nullptr ? tensor.name : "", type ? to_string(*type) : "no type",
                join(items(tensor.dims)));
}

}  // namespace deputy::tflite
