/* What every Deputy plugin exports for a TFLite application whose data is on the plugin's device. Link against the
 * plugin, or find these with dlsym. They work with any TFLite from 2.9 on, and with Deputy's. */
#ifndef DEPUTY_DELEGATE_H
#define DEPUTY_DELEGATE_H

#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One of the backend's options: text, or an object of the application's such as a VkDevice. The other is null. */
typedef struct DeputyDelegateOption {
  const char* name;
  const char* text;
  void* handle;
} DeputyDelegateOption;

/* Null on failure, which goes to `report_error`, or without one to standard error. */
__attribute__((visibility("default"))) TfLiteDelegate* deputy_delegate_create(const DeputyDelegateOption* options,
                                                                              size_t count,
                                                                              void (*report_error)(const char*));
__attribute__((visibility("default"))) void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate);

/* A handle for TfLiteInterpreterSetBufferHandle. `buffer` is a VkBuffer, a cl_mem or whatever the backend takes, of
 * `size` bytes. The handle lasts until it is removed, however often it is set and replaced, and the buffer must too.
 * kTfLiteNullBufferHandle on failure, which goes to standard error. */
__attribute__((visibility("default"))) TfLiteBufferHandle deputy_delegate_add_buffer(TfLiteDelegate* delegate,
                                                                                     void* buffer, size_t size);
__attribute__((visibility("default"))) void deputy_delegate_remove_buffer(TfLiteDelegate* delegate,
                                                                          TfLiteBufferHandle handle);

#ifdef __cplusplus
}
#endif

#endif /* DEPUTY_DELEGATE_H */
