// Google's prebuilt XNNPACK delegate as an external delegate. The option "library" is the stock library that has it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "tensorflow/lite/c/common.h"

static void (*destroy)(TfLiteDelegate*);

TFL_CAPI_EXPORT TfLiteDelegate* tflite_plugin_create_delegate(char** keys, char** values, size_t count,
                                                              void (*report)(const char*)) {
  // Bound to itself first, or it might call the functions of the same names that its host exports.
  void* library = count == 1 && strcmp(keys[0], "library") == 0 ? dlopen(values[0], RTLD_NOW | RTLD_DEEPBIND) : NULL;
  if (library == NULL) {
    report("give a stock libtensorflowlite_c.so as library=PATH");
    return NULL;
  }
  TfLiteDelegate* (*create)(const void*) =
      (TfLiteDelegate * (*)(const void*)) dlsym(library, "TfLiteXNNPackDelegateCreate");
  destroy = (void (*)(TfLiteDelegate*))dlsym(library, "TfLiteXNNPackDelegateDelete");
  TfLiteDelegate* delegate = create(NULL);

  Dl_info code;
  if (dladdr((void*)delegate->Prepare, &code) != 0 && strcmp(code.dli_fname, values[0]) == 0) return delegate;
  report("the delegate is not the stock library's own");
  return NULL;
}

TFL_CAPI_EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) { destroy(delegate); }
