#include "deputy/tflite/callbacks.h"

#include <cstring>
#include "deputy/platform/shared_library.h"

namespace deputy::tflite {
namespace {

TfLiteOpaqueContext* opaque(TfLiteContext* context) { return reinterpret_cast<TfLiteOpaqueContext*>(context); }
TfLiteOpaqueNode* opaque(TfLiteNode* node) { return reinterpret_cast<TfLiteOpaqueNode*>(node); }

}  // namespace

KernelCallbacks::KernelCallbacks(const TfLiteOperator& op) : opaque_(op) {}
KernelCallbacks::KernelCallbacks(const TfLiteRegistration* registration) : KernelCallbacks(registration, true) {}

KernelCallbacks::KernelCallbacks(const void* registration, bool may_be_opaque) {
  std::memcpy(&classic_, registration, sizeof classic_);
  if (!may_be_opaque || classic_.init || classic_.free || classic_.prepare || classic_.invoke) return;
  TfLiteRegistration_V2 longer;
  std::memcpy(&longer, registration, sizeof longer);
  if (longer.registration_external != nullptr) opaque_ = *longer.registration_external;
}

void* KernelCallbacks::init(TfLiteContext* context, const char* buffer, size_t length) const {
  if (opaque_.init_with_data) return opaque_.init_with_data(opaque_.user_data, opaque(context), buffer, length);
  if (opaque_.init) return opaque_.init(opaque(context), buffer, length);
  return classic_.init ? classic_.init(context, buffer, length) : nullptr;
}

void KernelCallbacks::free(TfLiteContext* context, void* state) const {
  if (opaque_.free_with_data) return opaque_.free_with_data(opaque_.user_data, opaque(context), state);
  if (opaque_.free) return opaque_.free(opaque(context), state);
  if (classic_.free) classic_.free(context, state);
}

TfLiteStatus KernelCallbacks::prepare(TfLiteContext* context, TfLiteNode* node) const {
  if (opaque_.prepare_with_data) return opaque_.prepare_with_data(opaque_.user_data, opaque(context), opaque(node));
  if (opaque_.prepare) return opaque_.prepare(opaque(context), opaque(node));
  return classic_.prepare ? classic_.prepare(context, node) : kTfLiteOk;
}

TfLiteStatus KernelCallbacks::invoke(TfLiteContext* context, TfLiteNode* node) const {
  if (opaque_.invoke_with_data) return opaque_.invoke_with_data(opaque_.user_data, opaque(context), opaque(node));
  if (opaque_.invoke) return opaque_.invoke(opaque(context), opaque(node));
  return classic_.invoke ? classic_.invoke(context, node) : kTfLiteOk;
}

int64_t flags_of(const TfLiteDelegate& delegate) {
  return builder_of(delegate) != nullptr ? builder_of(delegate)->flags : delegate.flags;
}

TfLiteStatus call_prepare(TfLiteDelegate& delegate, TfLiteContext* context) {
  if (delegate.Prepare != nullptr) return delegate.Prepare(context, &delegate);
  const TfLiteOpaqueDelegateBuilder* builder = builder_of(delegate);
  if (builder != nullptr && builder->Prepare != nullptr)
    return builder->Prepare(opaque(context), &delegate, builder->data);
  TF_LITE_KERNEL_LOG(context, "it is null");
  return kTfLiteError;
}

TfLiteStatus copy_from_buffer_handle(TfLiteContext* context, TfLiteTensor& tensor) {
  TfLiteDelegate* delegate = tensor.delegate;
  if (const auto* builder = builder_of(*delegate); builder != nullptr && builder->CopyFromBufferHandle != nullptr) {
    return builder->CopyFromBufferHandle(opaque(context), delegate, builder->data, tensor.buffer_handle,
                                         reinterpret_cast<TfLiteOpaqueTensor*>(&tensor));
  }
  TF_LITE_ENSURE_MSG(context, delegate->CopyFromBufferHandle != nullptr, "it is null");
  return delegate->CopyFromBufferHandle(context, delegate, tensor.buffer_handle, &tensor);
}

void free_buffer_handle(TfLiteContext* context, TfLiteTensor& tensor) {
  TfLiteDelegate* delegate = tensor.delegate;
  if (const auto* builder = builder_of(*delegate); builder != nullptr && builder->FreeBufferHandle != nullptr) {
    builder->FreeBufferHandle(opaque(context), delegate, builder->data, &tensor.buffer_handle);
  } else if (delegate->FreeBufferHandle != nullptr) {
    delegate->FreeBufferHandle(context, delegate, &tensor.buffer_handle);
  }
}

std::string origin_of(const TfLiteDelegate& delegate) {
  const auto* builder = builder_of(delegate);
  void* code =
      builder != nullptr ? reinterpret_cast<void*>(builder->Prepare) : reinterpret_cast<void*>(delegate.Prepare);
  const std::string path = binary_containing(code);
  if (path.empty()) return "unnamed";
  return path.substr(path.rfind('/') + 1);
}

}  // namespace deputy::tflite
