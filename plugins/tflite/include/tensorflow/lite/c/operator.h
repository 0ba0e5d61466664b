// A kernel whose layout is hidden, for code that uses the opaque API. Its callbacks are those of TfLiteRegistration.
#ifndef DEPUTY_TENSORFLOW_LITE_C_OPERATOR_H
#define DEPUTY_TENSORFLOW_LITE_C_OPERATOR_H

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteAsyncKernel TfLiteAsyncKernel;

// `custom_name` must outlive the operator. The callbacks that are set "WithData" are given `user_data`, and come before
// the others.
TFL_CAPI_EXPORT TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* custom_name, int version,
                                                     void* user_data);
TFL_CAPI_EXPORT void TfLiteOperatorDelete(TfLiteOperator* op);

TFL_CAPI_EXPORT TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op);
TFL_CAPI_EXPORT const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op);
TFL_CAPI_EXPORT int TfLiteOperatorGetVersion(const TfLiteOperator* op);
TFL_CAPI_EXPORT void* TfLiteOperatorGetUserData(const TfLiteOperator* op);

typedef void* DeputyKernelInit(TfLiteOpaqueContext* context, const char* buffer, size_t length);
typedef void DeputyKernelFree(TfLiteOpaqueContext* context, void* state);
typedef TfLiteStatus DeputyKernelStep(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node);

TFL_CAPI_EXPORT void TfLiteOperatorSetInit(TfLiteOperator* op, DeputyKernelInit* init);
TFL_CAPI_EXPORT void TfLiteOperatorSetFree(TfLiteOperator* op, DeputyKernelFree* free);
TFL_CAPI_EXPORT void TfLiteOperatorSetPrepare(TfLiteOperator* op, DeputyKernelStep* prepare);
TFL_CAPI_EXPORT void TfLiteOperatorSetInvoke(TfLiteOperator* op, DeputyKernelStep* invoke);

typedef void* DeputyKernelInitWithData(void* user_data, TfLiteOpaqueContext* context, const char* buffer,
                                       size_t length);
typedef void DeputyKernelFreeWithData(void* user_data, TfLiteOpaqueContext* context, void* state);
typedef TfLiteStatus DeputyKernelStepWithData(void* user_data, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node);

TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op, DeputyKernelInitWithData* init);
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op, DeputyKernelFreeWithData* free);
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op, DeputyKernelStepWithData* prepare);
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op, DeputyKernelStepWithData* invoke);

// Accepted, and without effect: Deputy has no asynchronous runner, and runs no kernel in place.
TFL_CAPI_EXPORT void TfLiteOperatorSetAsyncKernel(TfLiteOperator* op, TfLiteAsyncKernel* (*kernel)(TfLiteOpaqueContext*,
                                                                                                   TfLiteOpaqueNode*));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator* op, TfLiteAsyncKernel* (*kernel)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*));
TFL_CAPI_EXPORT void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator);

// Older names for the same.
TFL_CAPI_EXPORT TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* custom_name,
                                                             int version, void* user_data);
TFL_CAPI_EXPORT TfLiteOperator* TfLiteRegistrationExternalCreate(TfLiteBuiltinOperator code, const char* custom_name,
                                                                 int version);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalDelete(TfLiteOperator* op);
TFL_CAPI_EXPORT TfLiteBuiltinOperator TfLiteRegistrationExternalGetBuiltInCode(const TfLiteOperator* op);
TFL_CAPI_EXPORT const char* TfLiteRegistrationExternalGetCustomName(const TfLiteOperator* op);
TFL_CAPI_EXPORT int TfLiteRegistrationExternalGetVersion(const TfLiteOperator* op);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetInit(TfLiteOperator* op, DeputyKernelInit* init);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetFree(TfLiteOperator* op, DeputyKernelFree* free);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetPrepare(TfLiteOperator* op, DeputyKernelStep* prepare);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetInvoke(TfLiteOperator* op, DeputyKernelStep* invoke);
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetAsyncKernel(TfLiteOperator* op,
                                                              TfLiteAsyncKernel* (*kernel)(TfLiteOpaqueContext*,
                                                                                           TfLiteOpaqueNode*));
TFL_CAPI_EXPORT void TfLiteRegistrationExternalSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator);

#ifdef __cplusplus
}
#endif

#endif
