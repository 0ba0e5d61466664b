// A vendor's delegate that runs NEG, and adds the option "offset" to show that it did. As VARIANT_CLASSIC it is an
// external delegate with the structs of TFLite 2.9; as VARIANT_STABLE it imports the opaque API from its host.
// With the offset -1 the first one fails, with -2 it crashes, and with -3 it hangs.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tensorflow/lite/acceleration/configuration/c/stable_delegate.h"
#include "tensorflow/lite/c/c_api_opaque.h"

static void negate(const float* x, float* y, size_t bytes, float offset) {
  for (size_t i = 0; i < bytes / sizeof(float); ++i) y[i] = offset - x[i];
}

#ifdef WITH_MISSING_FUNCTION
// No library defines it, and nothing calls its caller.
void vendor_start_profiler(void);
TFL_CAPI_EXPORT void vendor_profile(void) { vendor_start_profiler(); }
#endif

#ifdef VARIANT_CLASSIC

// The struct ends where 2.9's does. The offset lies where a later one has a pointer.
typedef struct {
  char delegate[48];
  float offset;
} Vendor;

static TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) {
  const float offset = ((Vendor*)node->delegate)->offset;
  if (offset == -2) abort();
  while (offset == -3) pause();
  TF_LITE_ENSURE_MSG(context, offset >= 0, "the device is gone");
  const TfLiteTensor* x = &context->tensors[node->inputs->data[0]];
  negate(x->data.f, context->tensors[node->outputs->data[0]].data.f, x->bytes, offset);
  return kTfLiteOk;
}

static TfLiteStatus prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteRegistration kernel;
  memset(&kernel, 0xA5, sizeof kernel);  // whatever lies on the stack after 2.9's struct
  memset(&kernel, 0, sizeof(TfLiteRegistration_V1));
  kernel.invoke = invoke;

  TfLiteIntArray* plan = NULL;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  TfLiteIntArray* one = malloc(sizeof(TfLiteIntArray) + sizeof(int));
  TfLiteStatus status = kTfLiteOk;
  for (int i = 0; i < plan->size && status == kTfLiteOk; ++i) {
    TfLiteNode* node = NULL;
    TfLiteRegistration* registration = NULL;
    status = context->GetNodeAndRegistration(context, plan->data[i], &node, &registration);
    if (status != kTfLiteOk || registration->builtin_code != kTfLiteBuiltinNeg) continue;
    one->size = 1;
    one->data[0] = plan->data[i];
    status = context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, one, delegate);
  }
  free(one);
  return status;
}

TFL_CAPI_EXPORT TfLiteDelegate* tflite_plugin_create_delegate(char** keys, char** values, size_t count,
                                                              void (*report)(const char*)) {
  if (count != 1 || strcmp(keys[0], "offset") != 0) {
    if (report != NULL) report("the only option is offset");
    return NULL;
  }
  const TfLiteDelegate delegate = {.Prepare = prepare};
  Vendor* vendor = malloc(sizeof(Vendor));
  memcpy(vendor->delegate, &delegate, sizeof vendor->delegate);
  vendor->offset = strtof(values[0], NULL);
  return (TfLiteDelegate*)vendor;
}

TFL_CAPI_EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) { free(delegate); }

#else

static TfLiteStatus invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* x = TfLiteOpaqueNodeGetInput(context, node, 0);
  negate(TfLiteOpaqueTensorData(x), TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0)),
         TfLiteOpaqueTensorByteSize(x), 1000);
  return kTfLiteOk;
}

// It takes the first node if that is a NEG.
static TfLiteStatus prepare(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate, void* data) {
  (void)data;
  TfLiteOpaqueNode* node = NULL;
  TfLiteOperator* op = NULL;
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextGetNodeAndRegistration(context, 0, &node, &op));
  TfLiteIntArray* nodes = TfLiteIntArrayCreate(TfLiteOperatorGetBuiltInCode(op) == kTfLiteBuiltinNeg);
  if (nodes->size > 0) nodes->data[0] = 0;
  TfLiteOperator* kernel = TfLiteOperatorCreate(kTfLiteBuiltinDelegate, "Negator", 1, NULL);
  TfLiteOperatorSetInvoke(kernel, invoke);
  const TfLiteStatus status =
      TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, kernel, nodes, delegate);
  TfLiteIntArrayFree(nodes);
  return status;
}

static TfLiteOpaqueDelegate* create(const void* settings) {
  const TfLiteOpaqueDelegateBuilder builder = {.Prepare = prepare};
  int32_t to_vtable = 0;
  memcpy(&to_vtable, settings, sizeof to_vtable);
  return to_vtable > 0 ? TfLiteOpaqueDelegateCreate(&builder) : NULL;
}

static const TfLiteOpaqueDelegatePlugin plugin = {create, TfLiteOpaqueDelegateDelete, NULL};
TFL_CAPI_EXPORT const TfLiteStableDelegate TFL_TheStableDelegate = {TFL_STABLE_DELEGATE_ABI_VERSION, "negator", "2.5",
                                                                    &plugin};

#endif
