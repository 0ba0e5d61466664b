// TfLiteOpaqueTensor, which is a TfLiteTensor.
#include <utility>

#include "deputy/graph/strings.h"
#include "deputy/tflite/api/opaque.h"

using namespace deputy;
using namespace deputy::tflite;

namespace {

Result<Strings> strings_of(const TfLiteTensor& tensor) {
  DEPUTY_REQUIRE(tensor.type == kTfLiteString, "{} does not hold strings", label_of(tensor));
  const Bytes bytes(static_cast<const std::byte*>(tensor.data.data), tensor.data.data != nullptr ? tensor.bytes : 0);
  return Strings::parse(bytes, bytes.size() >= sizeof(int32_t) ? tensor.data.i32[0] : 0).within("{}", label_of(tensor));
}

}  // namespace

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor) { return TfLiteTensorType(plain(tensor)); }
const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor) { return TfLiteTensorName(plain(tensor)); }
int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor) { return TfLiteTensorNumDims(plain(tensor)); }
size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor) { return TfLiteTensorByteSize(plain(tensor)); }
TfLiteAllocationStrategy TfLiteOpaqueTensorGetAllocationStrategy(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetAllocationStrategy(plain(tensor));
}
TfLiteRunStability TfLiteOpaqueTensorGetBufferAddressStability(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetBufferAddressStability(plain(tensor));
}
TfLiteRunStability TfLiteOpaqueTensorGetDataStability(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetDataStability(plain(tensor));
}
TfLiteRunStep TfLiteOpaqueTensorGetDataKnownStep(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetDataKnownStep(plain(tensor));
}
TfLiteRunStep TfLiteOpaqueTensorGetShapeKnownStep(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorGetShapeKnownStep(plain(tensor));
}
int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t axis) {
  return TfLiteTensorDim(plain(tensor), axis);
}
TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor) {
  return TfLiteTensorQuantizationParams(plain(tensor));
}
TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* buffer, size_t size) {
  return TfLiteTensorCopyFromBuffer(plain(tensor), buffer, size);
}
TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* buffer, size_t size) {
  return TfLiteTensorCopyToBuffer(plain(tensor), buffer, size);
}

// Kernels pass it an absent optional input.
void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor) {
  return tensor != nullptr ? plain(tensor)->data.data : nullptr;
}

int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor* tensor) {
  return is_present(tensor, "tensor") && plain(tensor)->is_variable;
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor* tensor) {
  return is_present(tensor, "tensor") ? plain(tensor)->allocation_type : kTfLiteMemNone;
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor) {
  return is_present(tensor, "tensor") ? plain(tensor)->quantization : TfLiteQuantization{};
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor, int32_t* rank) {
  return with_tensor(plain(tensor), [&] {
    const TfLiteIntArray* signature = plain(tensor)->dims_signature;
    return give(rank, signature != nullptr ? signature->size : -1);
  });
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t axis, int32_t* size) {
  return with_tensor(plain(tensor), [&]() -> Status {
    const std::span<const int32_t> signature = items(TfLiteTensorGetDimsSignature(plain(tensor)));
    DEPUTY_REQUIRE(axis >= 0 && axis < std::ssize(signature), "{} has no axis {}", label_of(*plain(tensor)), axis);
    return give(size, signature[axis]);
  });
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor) {
  if (!is_present(tensor, "tensor") || plain(tensor)->allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(plain(tensor));
  plain(tensor)->allocation_type = kTfLiteDynamic;
}

void TfLiteOpaqueTensorSetNonCpuAllocation(TfLiteOpaqueTensor* tensor) {
  if (is_present(tensor, "tensor")) plain(tensor)->allocation_type = kTfLiteNonCpu;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor) {
  int count = -1;
  with_tensor(plain(tensor), [&]() -> Status { return give(&count, DEPUTY_TRY(strings_of(*plain(tensor))).size()); });
  return count;
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index, const char** text, int* length) {
  return with_tensor(plain(tensor), [&]() -> Status {
    const Strings strings = DEPUTY_TRY(strings_of(*plain(tensor)));
    DEPUTY_REQUIRE(index >= 0 && index < strings.size(), "{} has no string {}", label_of(*plain(tensor)), index);
    DEPUTY_TRY(give(text, strings[index].data()));
    return give(length, static_cast<int>(strings[index].size()));
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts, int count,
                                            const int* lengths) {
  return with_tensor(plain(tensor), [&]() -> Status {
    TfLiteTensor& target = *plain(tensor);
    DEPUTY_REQUIRE(target.type == kTfLiteString && target.allocation_type != kTfLiteMmapRo,
                   "{} cannot be given strings", label_of(target));
    DEPUTY_REQUIRE(count == 0 || (count > 0 && texts != nullptr && lengths != nullptr),
                   "the list of {} strings is null", count);
    std::vector<std::string_view> strings;
    for (int i = 0; i < count; ++i) {
      DEPUTY_REQUIRE(lengths[i] == 0 || (lengths[i] > 0 && texts[i] != nullptr),
                     "string {} is null or has a negative length", i);
      strings.emplace_back(texts[i], lengths[i]);
    }
    TfLiteTensor encoded{.allocation_type = kTfLiteDynamic};  // apart, since the strings may lie in the old value
    Owned<TfLiteIntArray> dims(new_array(std::span<const int32_t>(&count, 1)));
    DEPUTY_REQUIRE(reallocate(encoded, DEPUTY_TRY(encoded_size(strings))), "out of memory");
    encode_strings(strings, {static_cast<std::byte*>(encoded.data.data), encoded.bytes});
    TfLiteTensorDataFree(&target);
    std::free(std::exchange(target.dims, dims.release()));
    target.allocation_type = kTfLiteDynamic;
    target.data = encoded.data;
    target.bytes = encoded.bytes;
    return {};
  });
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int length) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &length);
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderCreate() { return new (std::nothrow) TfLiteOpaqueTensorBuilder{}; }
void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder* builder) { delete builder; }

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder* builder, TfLiteType type) {
  if (is_present(builder, "builder")) builder->type = type;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder* builder, void* data) {
  if (is_present(builder, "builder")) builder->data.data = data;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetAllocationType(TfLiteOpaqueTensorBuilder* builder,
                                                                      TfLiteAllocationType type) {
  if (is_present(builder, "builder")) builder->allocation_type = type;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantizationParams(TfLiteOpaqueTensorBuilder* builder,
                                                                          TfLiteQuantizationParams params) {
  if (is_present(builder, "builder")) builder->params = params;
  return builder;
}

TfLiteOpaqueTensorBuilder* TfLiteOpaqueTensorBuilderSetQuantization(TfLiteOpaqueTensorBuilder* builder,
                                                                    TfLiteQuantization quantization) {
  if (is_present(builder, "builder")) builder->quantization = quantization;
  return builder;
}
