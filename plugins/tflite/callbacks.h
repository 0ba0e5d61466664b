// Classic and opaque kernels and delegates, called in one way.
#pragma once

#include <string>

#include "tensorflow/lite/c/common.h"
#include "tensorflow/lite/c/operator.h"

struct TfLiteOperator {
  TfLiteBuiltinOperator code;
  const char* custom_name;
  int version;
  void* user_data;
  DeputyKernelInit* init;
  DeputyKernelFree* free;
  DeputyKernelStep* prepare;
  DeputyKernelStep* invoke;
  DeputyKernelInitWithData* init_with_data;
  DeputyKernelFreeWithData* free_with_data;
  DeputyKernelStepWithData* prepare_with_data;
  DeputyKernelStepWithData* invoke_with_data;
};

namespace deputy::tflite {

class KernelCallbacks {
 public:
  explicit KernelCallbacks(const TfLiteOperator& op);

  // Its maker's struct may end after 64 bytes, so the rest is read only if those have no code to run.
  explicit KernelCallbacks(const TfLiteRegistration* registration);
  explicit KernelCallbacks(const TfLiteRegistration_V3* registration) : KernelCallbacks(registration, true) {}
  explicit KernelCallbacks(const TfLiteRegistration_V2* registration) : KernelCallbacks(registration, true) {}
  explicit KernelCallbacks(const TfLiteRegistration_V1* registration) : KernelCallbacks(registration, false) {}

  const char* name() const { return opaque_.custom_name != nullptr ? opaque_.custom_name : classic_.custom_name; }
  int version() const { return opaque_.version != 0 ? opaque_.version : classic_.version; }
  bool can_invoke() const { return classic_.invoke || opaque_.invoke || opaque_.invoke_with_data; }

  // One that is missing does nothing.
  void* init(TfLiteContext* context, const char* buffer, size_t length) const;
  void free(TfLiteContext* context, void* state) const;
  TfLiteStatus prepare(TfLiteContext* context, TfLiteNode* node) const;
  TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) const;

 private:
  KernelCallbacks(const void* registration, bool may_be_opaque);

  TfLiteRegistration_V1 classic_{};
  TfLiteOperator opaque_{};
};

inline void* init_failed() { return reinterpret_cast<void*>(intptr_t{-1}); }

// Null for a classic delegate, whose struct may end before that member.
inline const TfLiteOpaqueDelegateBuilder* builder_of(const TfLiteDelegate& delegate) {
  return delegate.Prepare == nullptr ? delegate.opaque_delegate_builder : nullptr;
}

int64_t flags_of(const TfLiteDelegate& delegate);
TfLiteStatus call_prepare(TfLiteDelegate& delegate, TfLiteContext* context);

// These two go to the tensor's delegate.
TfLiteStatus copy_from_buffer_handle(TfLiteContext* context, TfLiteTensor& tensor);
void free_buffer_handle(TfLiteContext* context, TfLiteTensor& tensor);

// The file name of the library or program that holds its code.
std::string origin_of(const TfLiteDelegate& delegate);

}  // namespace deputy::tflite
