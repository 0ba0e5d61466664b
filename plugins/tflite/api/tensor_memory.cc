// The functions of common.h that free, copy and reallocate what a TfLiteTensor owns.
#include <cstring>
#include <utility>

#include "deputy/tflite/api/checks.h"
#include "deputy/tflite/context.h"

using namespace deputy;
using namespace deputy::tflite;

namespace {

struct Lifetime {
  TfLiteAllocationStrategy strategy = kTfLiteAllocationStrategyUnknown;
  TfLiteRunStability address = kTfLiteRunStabilityUnknown;
  TfLiteRunStability data = kTfLiteRunStabilityUnknown;
  TfLiteRunStep data_step = kTfLiteRunStepUnknown;
  TfLiteRunStep shape_step = kTfLiteRunStepUnknown;
};

Lifetime lifetime_of(const TfLiteTensor* tensor, const char* function = __builtin_FUNCTION()) {
  if (!is_present(tensor, "tensor", function)) return {};
  constexpr TfLiteRunStability kUnstable = kTfLiteRunStabilityUnstable, kOneRun = kTfLiteRunStabilitySingleRun,
                               kAllRuns = kTfLiteRunStabilityAcrossRuns;
  constexpr TfLiteRunStep kInit = kTfLiteRunStepInit, kPrepare = kTfLiteRunStepPrepare, kEval = kTfLiteRunStepEval;
  switch (tensor->allocation_type) {
    case kTfLiteMemNone: return {kTfLiteAllocationStrategyNone, kAllRuns, kAllRuns, kInit, kInit};
    case kTfLiteMmapRo: return {kTfLiteAllocationStrategyMMap, kAllRuns, kAllRuns, kInit, kInit};
    case kTfLiteArenaRw: return {kTfLiteAllocationStrategyArena, kUnstable, kOneRun, kEval, kPrepare};
    case kTfLiteArenaRwPersistent: return {kTfLiteAllocationStrategyArena, kUnstable, kAllRuns, kEval, kPrepare};
    case kTfLiteDynamic: return {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kEval, kEval};
    case kTfLitePersistentRo: return {kTfLiteAllocationStrategyMalloc, kOneRun, kOneRun, kPrepare, kPrepare};
    case kTfLiteVariantObject: return {kTfLiteAllocationStrategyNew, kAllRuns, kOneRun, kEval, kEval};
    default: return {};
  }
}

// A dynamic tensor of an interpreter's may point at the runtime's memory, which is not for the heap to take back.
void own_data(TfLiteTensor& tensor, bool keep_value) {
  Context* context = is_on_heap(tensor) && tensor.data.data != nullptr ? Context::owner_of(&tensor) : nullptr;
  if (context == nullptr) return;
  TensorTable& table = context->tensor_table;
  const int index = *table.index_of(&tensor);
  if (table.has_own_memory(index)) return;
  const void* lent = tensor.data.data;
  table.lend(index, {});
  if (keep_value && reallocate(tensor, tensor.bytes)) std::memcpy(tensor.data.data, lent, tensor.bytes);
}

}  // namespace

void TfLiteTensorDataFree(TfLiteTensor* tensor) { TfLiteTensorDataFreeWithAllocator(tensor, nullptr); }

void TfLiteTensorDataFreeWithAllocator(TfLiteTensor* tensor, TfLiteAllocator* allocator) {
  if (tensor == nullptr) return;
  own_data(*tensor, false);
  free_data(*tensor, allocator);
}

void TfLiteQuantizationFree(TfLiteQuantization* quantization) {
  if (quantization != nullptr) free_parts(*quantization);
}

void TfLiteSparsityFree(TfLiteSparsity* sparsity) {
  if (sparsity != nullptr) free_parts(*sparsity);
  std::free(sparsity);
}

void TfLiteTensorFree(TfLiteTensor* tensor) {
  TfLiteTensorDataFree(tensor);
  if (tensor != nullptr) free_parts(*tensor);
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims, TfLiteQuantizationParams quantization,
                       char* buffer, size_t size, TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor) {
  if (!is_present(tensor, "tensor")) return;
  TfLiteTensorFree(tensor);
  *tensor = {type,
             {buffer},
             dims,
             quantization,
             allocation_type,
             size,
             allocation,
             name,
             tensor->delegate,
             tensor->buffer_handle,
             tensor->data_is_stale,
             is_variable};
}

TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* from, TfLiteTensor* to) {
  if (from == nullptr || to == nullptr || from == to) return kTfLiteOk;
  return with_tensor(to, [&]() -> Status {
    DEPUTY_REQUIRE(from->bytes == to->bytes, "{} has {} bytes, but {} has {}", label_of(*from), from->bytes,
                   label_of(*to), to->bytes);
    DEPUTY_REQUIRE(to->allocation_type != kTfLiteMmapRo, "{} is a constant", label_of(*to));
    if (from->bytes > 0) {
      DEPUTY_REQUIRE(from->data.data != nullptr && to->data.data != nullptr, "{} or {} has no memory", label_of(*from),
                     label_of(*to));
      std::memmove(to->data.data, from->data.data, from->bytes);
    }
    std::free(std::exchange(to->dims, TfLiteIntArrayCopy(from->dims)));
    to->type = from->type;
    to->delegate = from->delegate;
    to->buffer_handle = from->buffer_handle;
    to->data_is_stale = from->data_is_stale;
    return {};
  });
}

TfLiteTensor TfLiteTensorClone(TfLiteTensor tensor) {
  TfLiteTensor clone = tensor;
  const auto body = [&]() -> Status {
    clone.quantization = copy_of(tensor.quantization);
    if (tensor.sparsity != nullptr) clone.sparsity = copy_of(*tensor.sparsity);
    clone.dims = TfLiteIntArrayCopy(tensor.dims);
    clone.dims_signature = TfLiteIntArrayCopy(tensor.dims_signature);
    if (is_on_heap(tensor) && tensor.data.data != nullptr) {
      clone.data.data = nullptr;
      DEPUTY_REQUIRE(reallocate(clone, tensor.bytes), "out of memory for {} bytes", tensor.bytes);
      std::memcpy(clone.data.data, tensor.data.data, tensor.bytes);
    }
    return {};
  };
  return with_tensor(&tensor, body) == kTfLiteOk ? clone : TfLiteTensor{};
}

TfLiteStatus TfLiteTensorResizeMaybeCopyWithAllocator(size_t bytes, TfLiteTensor* tensor, bool preserve_data,
                                                      TfLiteAllocator* allocator) {
  return with_tensor(tensor, [&]() -> Status {
    if (!is_on_heap(*tensor)) return {};
    own_data(*tensor, preserve_data);
    DEPUTY_REQUIRE(reallocate(*tensor, bytes, allocator), "{}: out of memory for {} bytes", label_of(*tensor), bytes);
    return {};
  });
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor* tensor, bool preserve_data) {
  return TfLiteTensorResizeMaybeCopyWithAllocator(bytes, tensor, preserve_data, nullptr);
}

TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor) {
  return TfLiteTensorResizeMaybeCopyWithAllocator(bytes, tensor, true, nullptr);
}

TfLiteStatus TfLiteTensorReallocWithAllocator(size_t bytes, TfLiteTensor* tensor, TfLiteAllocator* allocator) {
  return TfLiteTensorResizeMaybeCopyWithAllocator(bytes, tensor, true, allocator);
}

TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor* tensor) {
  return lifetime_of(tensor).strategy;
}
TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor* tensor) {
  return lifetime_of(tensor).address;
}
TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor* tensor) { return lifetime_of(tensor).data; }
TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor* tensor) { return lifetime_of(tensor).data_step; }
TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor* tensor) { return lifetime_of(tensor).shape_step; }
