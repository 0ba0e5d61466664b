// The exported functions on an interpreter and its main graph.
#include "calls.h"
#include "model.h"
#include "tensorflow/lite/c/c_api_experimental.h"

using namespace deputy;
using namespace deputy::c;
using Self = TfLiteInterpreter;

namespace {

Self* create(const TfLiteModel* model, const TfLiteInterpreterOptions* options, Self::Operators operators) {
  return value_or<Self*>(nullptr, options != nullptr ? options->reporter : Reporter(), [&]() -> Result<Self*> {
    DEPUTY_REQUIRE(model != nullptr, "cannot create an interpreter: the model is null");
    return DEPUTY_TRY(Self::create(model->model, options != nullptr ? *options : TfLiteInterpreterOptions(), operators))
        .release();
  });
}

struct Side {
  const char* noun;
  std::span<const int32_t> (*tensors)(Self&);
};

constexpr Side kInputs{"input", [](Self& self) { return std::span(self.runtime().graph().inputs); }};
constexpr Side kOutputs{"output", [](Self& self) { return std::span(self.runtime().graph().outputs); }};
constexpr Side kVariables{"variable", [](Self& self) { return self.main().context().variables(); }};

int32_t count_on(const Self* handle, Side side, const char* function = __builtin_FUNCTION()) {
  return ask(
      handle, -1, [&](Self& self) { return static_cast<int32_t>(side.tensors(self).size()); }, function);
}

const int* indices_on(const Self* handle, Side side, const char* function = __builtin_FUNCTION()) {
  return ask<const int*>(
      handle, nullptr, [&](Self& self) { return side.tensors(self).data(); }, function);
}

int32_t index_on(const Self* handle, Side side, int index, const char* function = __builtin_FUNCTION()) {
  return ask(
      handle, -1,
      [&](Self& self) -> Result<int32_t> { return *DEPUTY_TRY(item_at(side.tensors(self), index, side.noun)); },
      function);
}

TfLiteTensor* tensor_on(const Self* handle, Side side, int index, const char* function = __builtin_FUNCTION()) {
  const int tensor = index_on(handle, side, index, function);
  return tensor >= 0 ? TfLiteInterpreterGetTensor(handle, tensor) : nullptr;
}

// For a call that moves no memory. `body` returns a Status.
template <class Body>
TfLiteStatus perform(Self* self, const Body& body, const char* function = __builtin_FUNCTION()) {
  return is_present(self, "interpreter", function) ? to_c_status(guarded(body), self->reporter()) : kTfLiteError;
}

}  // namespace

Self* TfLiteInterpreterCreate(const TfLiteModel* model, const TfLiteInterpreterOptions* options) {
  return create(model, options, Self::Operators::all);
}

Self* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model, const TfLiteInterpreterOptions* options) {
  return create(model, options, Self::Operators::selected);
}

void TfLiteInterpreterDelete(Self* self) { delete self; }

int32_t TfLiteInterpreterGetInputTensorCount(const Self* self) { return count_on(self, kInputs); }
int32_t TfLiteInterpreterGetOutputTensorCount(const Self* self) { return count_on(self, kOutputs); }
int32_t TfLiteInterpreterGetVariableTensorCount(const Self* self) { return count_on(self, kVariables); }

const int* TfLiteInterpreterInputTensorIndices(const Self* self) { return indices_on(self, kInputs); }
const int* TfLiteInterpreterOutputTensorIndices(const Self* self) { return indices_on(self, kOutputs); }

int32_t TfLiteInterpreterGetInputTensorIndex(const Self* self, int32_t index) { return index_on(self, kInputs, index); }
int32_t TfLiteInterpreterGetOutputTensorIndex(const Self* self, int32_t index) {
  return index_on(self, kOutputs, index);
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const Self* self, int32_t index) {
  return tensor_on(self, kInputs, index);
}
const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const Self* self, int32_t index) {
  return tensor_on(self, kOutputs, index);
}
TfLiteTensor* TfLiteInterpreterGetVariableTensor(const Self* self, int32_t index) {
  return tensor_on(self, kVariables, index);
}

TfLiteTensor* TfLiteInterpreterGetTensor(const Self* handle, int index) {
  return ask<TfLiteTensor*>(handle, nullptr, [&](Self& self) { return self.main().tensor(index); });
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(Self* self, int32_t index, const int* dims, int32_t rank) {
  if (!is_present(self, "interpreter")) return kTfLiteError;
  return self->change([&] { return self->main().resize_input(self->runtime(), index, dims, rank); });
}

TfLiteStatus TfLiteInterpreterAllocateTensors(Self* self) {
  return is_present(self, "interpreter") ? self->change([&] { return self->main().allocate(); }) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterInvoke(Self* self) {
  return is_present(self, "interpreter") ? self->invoke(self->main()) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterCancel(const Self* self) {
  return is_present(self, "interpreter") ? const_cast<Self*>(self)->cancel() : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(Self* self) {
  return is_present(self, "interpreter") ? self->reset_variables() : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const Self* self, TfLiteDelegate* delegate) {
  return is_present(self, "interpreter") ? const_cast<Self*>(self)->apply(delegate) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(Self* self, int index,
                                                           const TfLiteCustomAllocation* allocation, int64_t flags) {
  return perform(self, [&]() -> Status {
    DEPUTY_REQUIRE(allocation != nullptr, "the custom allocation is null");
    return self->main().set_custom_allocation(index, *allocation,
                                              (flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) == 0);
  });
}

void TfLiteSetAllowBufferHandleOutput(const Self* self, bool allow) {
  if (is_present(self, "interpreter")) const_cast<Self*>(self)->allow_stale_outputs(allow);
}

TfLiteStatus TfLiteInterpreterSetBufferHandle(Self* self, TfLiteTensor* tensor, TfLiteBufferHandle handle,
                                              TfLiteDelegate* delegate) {
  return perform(self, [&]() -> Status {
    DEPUTY_REQUIRE(tensor != nullptr && delegate != nullptr, "a buffer handle needs a tensor and a delegate");
    tflite::Context* context = tflite::Context::owner_of(tensor);
    DEPUTY_REQUIRE(context != nullptr && &context->host() == &self->main().context().host(),
                   "{} is not this interpreter's", tflite::label_of(*tensor));
    DEPUTY_REQUIRE(tensor->delegate == nullptr || tensor->delegate == delegate, "{} belongs to another delegate",
                   tflite::label_of(*tensor));
    context->free_buffer_handle(*tensor);
    tensor->delegate = delegate;
    tensor->buffer_handle = handle;
    return {};
  });
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(Self* self, int index, TfLiteBufferHandle* handle,
                                              TfLiteDelegate** delegate) {
  return perform(self, [&]() -> Status {
    DEPUTY_REQUIRE(handle != nullptr && delegate != nullptr, "the place for a buffer handle or its delegate is null");
    const TfLiteTensor& tensor = *DEPUTY_TRY(self->main().tensor(index));
    *handle = tensor.buffer_handle;
    *delegate = tensor.delegate;
    return {};
  });
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(Self* self, int index) {
  return perform(self, [&]() -> Status {
    DEPUTY_TRY(self->main().tensor(index));
    return self->main().context().fetch(index);
  });
}
