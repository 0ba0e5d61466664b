// TfLiteOperator, and the making of delegates.
#include "deputy/tflite/api/checks.h"
#include "deputy/tflite/callbacks.h"

using deputy::tflite::builder_of;
using deputy::tflite::is_present;

namespace {

template <class Callback>
TfLiteStatus set(TfLiteOperator* op, Callback TfLiteOperator::*member, Callback callback,
                 const char* function = __builtin_FUNCTION()) {
  if (!is_present(op, "operator", function)) return kTfLiteError;
  op->*member = callback;
  return kTfLiteOk;
}

struct OpaqueDelegate : TfLiteDelegate {
  TfLiteOpaqueDelegateBuilder builder;
};

using AsyncKernel = TfLiteAsyncKernel* (*)(TfLiteOpaqueContext*, TfLiteOpaqueNode*);

}  // namespace

TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* custom_name, int version,
                                     void* user_data) {
  return new (std::nothrow) TfLiteOperator{code, custom_name, version, user_data};
}

void TfLiteOperatorDelete(TfLiteOperator* op) { delete op; }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op) {
  return is_present(op, "operator") ? op->code : kTfLiteBuiltinCustom;
}
const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op) {
  return is_present(op, "operator") ? op->custom_name : nullptr;
}
int TfLiteOperatorGetVersion(const TfLiteOperator* op) { return is_present(op, "operator") ? op->version : -1; }
void* TfLiteOperatorGetUserData(const TfLiteOperator* op) {
  return is_present(op, "operator") ? op->user_data : nullptr;
}

void TfLiteOperatorSetInit(TfLiteOperator* op, DeputyKernelInit* init) { set(op, &TfLiteOperator::init, init); }
void TfLiteOperatorSetFree(TfLiteOperator* op, DeputyKernelFree* free) { set(op, &TfLiteOperator::free, free); }
void TfLiteOperatorSetPrepare(TfLiteOperator* op, DeputyKernelStep* prepare) {
  set(op, &TfLiteOperator::prepare, prepare);
}
void TfLiteOperatorSetInvoke(TfLiteOperator* op, DeputyKernelStep* invoke) { set(op, &TfLiteOperator::invoke, invoke); }

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op, DeputyKernelInitWithData* init) {
  return set(op, &TfLiteOperator::init_with_data, init);
}
TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op, DeputyKernelFreeWithData* free) {
  return set(op, &TfLiteOperator::free_with_data, free);
}
TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op, DeputyKernelStepWithData* prepare) {
  return set(op, &TfLiteOperator::prepare_with_data, prepare);
}
TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op, DeputyKernelStepWithData* invoke) {
  return set(op, &TfLiteOperator::invoke_with_data, invoke);
}

void TfLiteOperatorSetAsyncKernel(TfLiteOperator* op, AsyncKernel) { is_present(op, "operator"); }
void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t) { is_present(op, "operator"); }
TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(TfLiteOperator* op,
                                                  TfLiteAsyncKernel* (*)(void*, TfLiteOpaqueContext*,
                                                                         TfLiteOpaqueNode*)) {
  return is_present(op, "operator") ? kTfLiteOk : kTfLiteError;
}

TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* custom_name, int version,
                                             void* user_data) {
  return TfLiteOperatorCreate(code, custom_name, version, user_data);
}
TfLiteOperator* TfLiteRegistrationExternalCreate(TfLiteBuiltinOperator code, const char* custom_name, int version) {
  return TfLiteOperatorCreate(code, custom_name, version, nullptr);
}
void TfLiteRegistrationExternalDelete(TfLiteOperator* op) { TfLiteOperatorDelete(op); }
TfLiteBuiltinOperator TfLiteRegistrationExternalGetBuiltInCode(const TfLiteOperator* op) {
  return TfLiteOperatorGetBuiltInCode(op);
}
const char* TfLiteRegistrationExternalGetCustomName(const TfLiteOperator* op) {
  return TfLiteOperatorGetCustomName(op);
}
int TfLiteRegistrationExternalGetVersion(const TfLiteOperator* op) { return TfLiteOperatorGetVersion(op); }
void TfLiteRegistrationExternalSetInit(TfLiteOperator* op, DeputyKernelInit* init) { TfLiteOperatorSetInit(op, init); }
void TfLiteRegistrationExternalSetFree(TfLiteOperator* op, DeputyKernelFree* free) { TfLiteOperatorSetFree(op, free); }
void TfLiteRegistrationExternalSetPrepare(TfLiteOperator* op, DeputyKernelStep* prepare) {
  TfLiteOperatorSetPrepare(op, prepare);
}
void TfLiteRegistrationExternalSetInvoke(TfLiteOperator* op, DeputyKernelStep* invoke) {
  TfLiteOperatorSetInvoke(op, invoke);
}
void TfLiteRegistrationExternalSetAsyncKernel(TfLiteOperator* op, AsyncKernel kernel) {
  TfLiteOperatorSetAsyncKernel(op, kernel);
}
void TfLiteRegistrationExternalSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator) {
  TfLiteOperatorSetInplaceOperator(op, inplace_operator);
}

void* TfLiteKernelInitFailed() { return deputy::tflite::init_failed(); }

TfLiteDelegate TfLiteDelegateCreate() { return {}; }

TfLiteOpaqueDelegate* TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder* builder) {
  auto* delegate = is_present(builder, "builder") ? new (std::nothrow) OpaqueDelegate{{}, *builder} : nullptr;
  if (delegate != nullptr) delegate->opaque_delegate_builder = &delegate->builder;
  return delegate;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate* delegate) { delete static_cast<OpaqueDelegate*>(delegate); }

void* TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate* delegate) {
  if (!is_present(delegate, "delegate")) return nullptr;
  return builder_of(*delegate) != nullptr ? builder_of(*delegate)->data : delegate->data_;
}
