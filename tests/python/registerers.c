// Kernels that multiply their input, each by a factor of its own.
#include "deputy_resolver.h"
#include "tensorflow/lite/c/c_api_opaque.h"

static TfLiteStatus scale(TfLiteContext* context, TfLiteNode* node, float factor) {
  const TfLiteTensor* x = &context->tensors[node->inputs->data[0]];
  float* y = context->tensors[node->outputs->data[0]].data.f;
  for (size_t i = 0; i < x->bytes / sizeof(float); ++i) y[i] = factor * x->data.f[i];
  return kTfLiteOk;
}

static TfLiteStatus twice(TfLiteContext* context, TfLiteNode* node) { return scale(context, node, 2); }
static TfLiteStatus thrice(TfLiteContext* context, TfLiteNode* node) { return scale(context, node, 3); }

static TfLiteStatus four_times(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float* x = TfLiteOpaqueTensorData(input);
  float* y = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof(float); ++i) y[i] = 4 * x[i];
  return kTfLiteOk;
}

DEPUTY_EXPORT void register_custom(DeputyRegistry* resolver) {
  static const TfLiteRegistration kernel = {.invoke = twice};
  deputy_resolver_add_custom_op(resolver, "Scale", &kernel, 1, 1);
}

DEPUTY_EXPORT void register_builtin(DeputyRegistry* resolver) {
  static const TfLiteRegistration kernel = {.invoke = thrice};
  deputy_resolver_add_builtin_op(resolver, kTfLiteBuiltinLogistic, &kernel, 1, 1);
}

DEPUTY_EXPORT void register_opaque(DeputyRegistry* resolver) {
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 1, NULL);
  TfLiteOperatorSetInvoke(op, four_times);
  deputy_resolver_add_operator(resolver, op);
  TfLiteOperatorDelete(op);
}

DEPUTY_EXPORT void register_nothing(DeputyRegistry* resolver) {
  deputy_resolver_add_custom_op(resolver, "Scale", NULL, 1, 1);
}
