/* For a registerer of Python's InterpreterWithCustomOps: adds kernels that are written for TFLite's C API.
 *
 *   DEPUTY_EXPORT void register_mine(DeputyRegistry* resolver) {
 *     deputy_resolver_add_custom_op(resolver, "Mine", &registration, 1, 1);
 *   }
 *
 * They import no symbol. Each returns DEPUTY_FAILED if the host takes no such kernels. A kernel that it refuses is an
 * error from the interpreter's constructor. */
#ifndef DEPUTY_RESOLVER_H
#define DEPUTY_RESOLVER_H

#include "deputy/abi/plugin.h"
#include "tensorflow/lite/c/c_api_experimental.h"

#define DEPUTY_EXTENSION_RESOLVER "deputy.tflite_resolver"

typedef struct DeputyResolverExtension {
  size_t struct_size;
  TfLiteInterpreterOptions* options;
  void (*add_custom_op)(TfLiteInterpreterOptions*, const char*, const TfLiteRegistration*, int32_t, int32_t);
  void (*add_builtin_op)(TfLiteInterpreterOptions*, TfLiteBuiltinOperator, const TfLiteRegistration*, int32_t, int32_t);
  void (*add_operator)(TfLiteInterpreterOptions*, TfLiteOperator*);
} DeputyResolverExtension;

static inline const DeputyResolverExtension* deputy_resolver_extension(DeputyRegistry* resolver) {
  return (const DeputyResolverExtension*)resolver->extension(resolver, DEPUTY_EXTENSION_RESOLVER);
}

static inline DeputyStatus deputy_resolver_add_custom_op(DeputyRegistry* resolver, const char* name,
                                                         const TfLiteRegistration* registration, int32_t min_version,
                                                         int32_t max_version) {
  const DeputyResolverExtension* host = deputy_resolver_extension(resolver);
  if (!host) return DEPUTY_FAILED;
  host->add_custom_op(host->options, name, registration, min_version, max_version);
  return DEPUTY_OK;
}

static inline DeputyStatus deputy_resolver_add_builtin_op(DeputyRegistry* resolver, TfLiteBuiltinOperator op,
                                                          const TfLiteRegistration* registration, int32_t min_version,
                                                          int32_t max_version) {
  const DeputyResolverExtension* host = deputy_resolver_extension(resolver);
  if (!host) return DEPUTY_FAILED;
  host->add_builtin_op(host->options, op, registration, min_version, max_version);
  return DEPUTY_OK;
}

/* An opaque kernel, from TfLiteOperatorCreate. */
static inline DeputyStatus deputy_resolver_add_operator(DeputyRegistry* resolver, TfLiteOperator* op) {
  const DeputyResolverExtension* host = deputy_resolver_extension(resolver);
  if (!host) return DEPUTY_FAILED;
  host->add_operator(host->options, op);
  return DEPUTY_OK;
}

#endif /* DEPUTY_RESOLVER_H */
