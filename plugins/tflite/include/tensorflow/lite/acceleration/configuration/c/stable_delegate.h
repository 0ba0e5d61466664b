// What a "stable" delegate plugin exports, as the data symbol TFL_TheStableDelegate.
#ifndef DEPUTY_TENSORFLOW_LITE_ACCELERATION_CONFIGURATION_C_STABLE_DELEGATE_H
#define DEPUTY_TENSORFLOW_LITE_ACCELERATION_CONFIGURATION_C_STABLE_DELEGATE_H

#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFL_STABLE_DELEGATE_ABI_VERSION "1.0.0"

// `settings` is the root table of a TFLiteSettings FlatBuffer.
typedef TfLiteDelegate* TfLiteDelegatePluginCreateFunc(const void* settings);
typedef void TfLiteDelegatePluginDestroyFunc(TfLiteDelegate* delegate);
typedef int TfLiteDelegatePluginGetDelegateErrnoFunc(TfLiteDelegate* delegate);

typedef struct TfLiteDelegatePlugin {
  TfLiteDelegatePluginCreateFunc* create;
  TfLiteDelegatePluginDestroyFunc* destroy;
  TfLiteDelegatePluginGetDelegateErrnoFunc* get_delegate_errno;
} TfLiteDelegatePlugin;

typedef TfLiteDelegatePlugin TfLiteOpaqueDelegatePlugin;

typedef struct TfLiteStableDelegate {
  const char* delegate_abi_version;
  const char* delegate_name;
  const char* delegate_version;
  const TfLiteOpaqueDelegatePlugin* delegate_plugin;
} TfLiteStableDelegate;

#ifdef __cplusplus
}
#endif

#endif
