// TFLite's C structs to and from our values. What these make comes from malloc(), since foreign code may free it.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "deputy/graph/graph.h"
#include "tensorflow/lite/c/common.h"

namespace deputy::tflite {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

// Zeroed. Throws std::bad_alloc.
void* allocate_zeroed(size_t size);

// TFLite's structs grow at the end and do not record their size. This many zeros follow each struct of parameters, so
// that a delegate built on later headers finds the members that we lack unset.
inline constexpr size_t kZeroedTail = 128;

template <class Params>
Params* new_params(const Params& params) {
  return new (allocate_zeroed(sizeof(Params) + kZeroedTail)) Params(params);
}

TfLiteIntArray* new_array(std::span<const int32_t> values);
TfLiteFloatArray* new_array(std::span<const float> values);

// Null has no items.
inline std::span<const int32_t> items(const TfLiteIntArray* array) {
  return array != nullptr ? std::span(&array->data[0], std::max(array->size, 0)) : std::span<const int32_t>();
}
inline std::span<const float> items(const TfLiteFloatArray* array) {
  return array != nullptr ? std::span(&array->data[0], std::max(array->size, 0)) : std::span<const float>();
}

TfLiteType to_c(ElementType type);
std::optional<ElementType> from_c(TfLiteType type);

// With its value if that is in the file, and else without memory. It borrows `tensor`'s name.
TfLiteTensor to_c(const Tensor& tensor);

// With its value if that is in the file.
Result<Tensor> from_c(const TfLiteTensor& tensor);

TfLiteQuantization copy_of(const TfLiteQuantization& quantization);
TfLiteSparsity* copy_of(const TfLiteSparsity& sparsity);

// Whether the struct frees and reallocates its data.
inline bool is_on_heap(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteDynamic || tensor.allocation_type == kTfLitePersistentRo;
}

// For a tensor on the heap. Keeps the contents.
bool reallocate(TfLiteTensor& tensor, size_t size, const TfLiteAllocator* allocator = nullptr);

// Each frees what its argument points to, and leaves it empty.
void free_data(TfLiteTensor& tensor, const TfLiteAllocator* allocator = nullptr);
void free_parts(TfLiteQuantization& quantization);
void free_parts(TfLiteSparsity& sparsity);
void free_parts(TfLiteTensor& tensor);

// "tensor 'logits' (float32[1, 10])"
std::string label_of(const TfLiteTensor& tensor);

}  // namespace deputy::tflite
