// The rest of the TFLite C API: kernels of your own, delegates, buffer handles and telemetry.
#ifndef DEPUTY_TENSORFLOW_LITE_C_C_API_EXPERIMENTAL_H
#define DEPUTY_TENSORFLOW_LITE_C_C_API_EXPERIMENTAL_H

#include "tensorflow/lite/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// Kernels. Yours come before every delegate and backend, and a later one replaces an earlier. They are copied.

TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options, TfLiteBuiltinOperator op,
                                                          const TfLiteRegistration* registration, int32_t min_version,
                                                          int32_t max_version);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                                         const TfLiteRegistration* registration, int32_t min_version,
                                                         int32_t max_version);

// Resolvers are asked, as an interpreter is created, for each operator and version in its model. An operator for which
// they give null goes to the backends. Each call replaces the resolver before it; any callback may be null.

TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolver(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration* (*find_custom)(void* user_data, const char* name, int version), void* user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV3(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V3* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V3* (*find_custom)(void* user_data, const char* name, int version), void* user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV2(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V2* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V2* (*find_custom)(void* user_data, const char* name, int version), void* user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV1(
    TfLiteInterpreterOptions* options,
    const TfLiteRegistration_V1* (*find_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration_V1* (*find_custom)(void* user_data, const char* name, int version), void* user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverExternal(
    TfLiteInterpreterOptions* options, const TfLiteOperator* (*find_builtin)(void* user_data, int op, int version),
    const TfLiteOperator* (*find_custom)(void* user_data, const char* name, int version), void* user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions* options, const TfLiteOperator* (*find_builtin)(void* user_data, int op, int version),
    const TfLiteOperator* (*find_custom)(void* user_data, const char* name, int version),
    const TfLiteRegistration* (*then_builtin)(void* user_data, TfLiteBuiltinOperator op, int version),
    const TfLiteRegistration* (*then_custom)(void* user_data, const char* name, int version), void* user_data);

// Refuses a model with an operator that Deputy has but the options lack.
TFL_CAPI_EXPORT TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                                          const TfLiteInterpreterOptions* options);

// Delegates.

// Puts the plugin "nnapi" before $DEPUTY_BACKENDS. If there is none, says so once and goes on.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable);

// If a delegate fails during an invoke, its nodes run on the backends instead, and the invoke gives
// kTfLiteDelegateError with valid outputs. The next call that allocates, resizes or invokes first drops all delegates,
// which may move the outputs' data.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options, bool enable);

// After kTfLiteDelegateError or kTfLiteApplicationError, the interpreter has no delegate and still runs.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter,
                                                                      TfLiteDelegate* delegate);

// Buffer handles: a delegate's names for memory on its device.

// Frees the handle that the tensor had. A tensor belongs to at most one delegate.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor* tensor,
                                                              TfLiteBufferHandle handle,
                                                              TfLiteOpaqueDelegate* delegate);
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int tensor_index,
                                                              TfLiteBufferHandle* handle,
                                                              TfLiteOpaqueDelegate** delegate);

// If allowed, an invoke leaves outputs on the device until EnsureTensorDataIsReadable fetches them.
TFL_CAPI_EXPORT void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow);
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter,
                                                                         int tensor_index);

// Tensors.

// These give an index among all tensors.
TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter, int32_t index);
TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter, int32_t index);

TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter);
TFL_CAPI_EXPORT TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter, int32_t index);

// Leaves resource variables as they are.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);

// Makes your memory that of an input, output or variable. Unless `flags` waive it, it must be aligned to 64 bytes.
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter,
                                                                           int tensor_index,
                                                                           const TfLiteCustomAllocation* allocation,
                                                                           int64_t flags);

// As TfLiteInterpreterCancel, for all of the interpreter's runners.
TFL_CAPI_EXPORT TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner);

struct TfLiteTelemetryProfilerStruct;

// The profiler must outlive the interpreter.
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions* options,
                                                                  struct TfLiteTelemetryProfilerStruct* profiler);

#ifdef __cplusplus
}
#endif

#endif
