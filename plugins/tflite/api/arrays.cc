// TfLiteIntArray and TfLiteFloatArray.
#include "deputy/tflite/structs.h"

using deputy::tflite::items;

namespace {

template <class Array>
size_t size_in_bytes(int size) {
  return size < 0 ? 0 : sizeof(Array) + size * sizeof(Array::data[0]);
}

template <class Array>
Array* create(int size) {
  auto* array = size < 0 ? nullptr : static_cast<Array*>(std::malloc(size_in_bytes<Array>(size)));
  if (array != nullptr) array->size = size;
  return array;
}

template <class Array>
Array* copy(const Array* source) {
  Array* array = source != nullptr ? create<Array>(source->size) : nullptr;
  if (array != nullptr) std::ranges::copy(items(source), &array->data[0]);
  return array;
}

}  // namespace

size_t TfLiteIntArrayGetSizeInBytes(int size) { return size_in_bytes<TfLiteIntArray>(size); }
TfLiteIntArray* TfLiteIntArrayCreate(int size) { return create<TfLiteIntArray>(size); }
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array) { return copy(array); }
void TfLiteIntArrayFree(TfLiteIntArray* array) { std::free(array); }

int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b) {
  return a == b || (a != nullptr && b != nullptr && std::ranges::equal(items(a), items(b)));
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray* a, int size, const int values[]) {
  return std::ssize(items(a)) == size &&
         (size == 0 || (values != nullptr && std::equal(values, values + size, &a->data[0])));
}

int TfLiteFloatArrayGetSizeInBytes(int size) { return static_cast<int>(size_in_bytes<TfLiteFloatArray>(size)); }
TfLiteFloatArray* TfLiteFloatArrayCreate(int size) { return create<TfLiteFloatArray>(size); }
TfLiteFloatArray* TfLiteFloatArrayCopy(const TfLiteFloatArray* array) { return copy(array); }
void TfLiteFloatArrayFree(TfLiteFloatArray* array) { std::free(array); }
