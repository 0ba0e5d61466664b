// The functions that read a TfLiteTensor, and copy its value in and out.
#include <array>
#include <cstring>

#include "deputy/tflite/api/checks.h"
#include "tensorflow/lite/c/c_api.h"

using namespace deputy;
using namespace deputy::tflite;

namespace {

Status copy_value(const TfLiteTensor& tensor, void* to, const void* from, size_t size) {
  if (size == 0 && tensor.bytes == 0) return {};
  DEPUTY_REQUIRE(tensor.data.data != nullptr, "{} has no memory until {}, and never if it lies inside a partition",
                 label_of(tensor),
                 tensor.allocation_type == kTfLiteDynamic ? "an invoke succeeds" : "tensors are allocated");
  DEPUTY_REQUIRE(size == tensor.bytes, "{} has {} bytes, but the buffer has {}", label_of(tensor), tensor.bytes, size);
  DEPUTY_REQUIRE(to != nullptr && from != nullptr, "the buffer for {} is null", label_of(tensor));
  std::memmove(to, from, size);
  return {};
}

}  // namespace

const char* TfLiteTypeGetName(TfLiteType type) {
  static constexpr std::array kNames = {
      "NOTYPE",    "FLOAT32", "INT32",   "UINT8",    "INT64",      "STRING", "BOOL",          "INT16",
      "COMPLEX64", "INT8",    "FLOAT16", "FLOAT64",  "COMPLEX128", "UINT64", "RESOURCE",      "VARIANT",
      "UINT32",    "UINT16",  "INT4",    "BFLOAT16", "INT2",       "UINT4",  "FLOAT8_E4M3FN", "FLOAT8_E5M2",
  };
  return static_cast<size_t>(type) < kNames.size() ? kNames[type] : "Unknown type";
}

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) {
  return is_present(tensor, "tensor") ? tensor->type : kTfLiteNoType;
}

const char* TfLiteTensorName(const TfLiteTensor* tensor) {
  return is_present(tensor, "tensor") ? tensor->name : nullptr;
}

int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) {
  return is_present(tensor, "tensor") && tensor->dims != nullptr ? tensor->dims->size : -1;
}

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t axis) {
  const auto check = [&]() -> Status {
    DEPUTY_REQUIRE(axis >= 0 && axis < TfLiteTensorNumDims(tensor), "{} has no axis {}", label_of(*tensor), axis);
    return {};
  };
  return with_tensor(tensor, check) == kTfLiteOk ? tensor->dims->data[axis] : -1;
}

const TfLiteIntArray* TfLiteTensorGetDimsSignature(const TfLiteTensor* tensor) {
  if (!is_present(tensor, "tensor")) return nullptr;
  return items(tensor->dims_signature).empty() ? tensor->dims : tensor->dims_signature;
}

size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return is_present(tensor, "tensor") ? tensor->bytes : 0; }

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return is_present(tensor, "tensor") ? tensor->params : TfLiteQuantizationParams{};
}

void* TfLiteTensorData(const TfLiteTensor* tensor) {
  return is_present(tensor, "tensor") ? tensor->data.data : nullptr;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* buffer, size_t size) {
  return with_tensor(tensor, [&]() -> Status {
    DEPUTY_REQUIRE(tensor->allocation_type != kTfLiteMmapRo, "{} is a constant", label_of(*tensor));
    if (tensor->type == kTfLiteString && buffer != nullptr) {
      DEPUTY_REQUIRE(TfLiteTensorRealloc(size, tensor) == kTfLiteOk, "{} keeps its value", label_of(*tensor));
    }
    return copy_value(*tensor, tensor->data.data, buffer, size);
  });
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* tensor, void* buffer, size_t size) {
  return with_tensor(tensor, [&] { return copy_value(*tensor, buffer, tensor->data.data, size); });
}
