// How the exported functions that have no interpreter at hand say what went wrong.
#pragma once

#include <cstdio>

#include "deputy/tflite/host.h"

namespace deputy::tflite {

// Reports a null argument, with the name of the function that was given it.
template <class T>
bool is_present(T* handle, const char* what, const char* function = __builtin_FUNCTION()) noexcept {
  if (handle == nullptr) std::fprintf(stderr, "deputy: %s: the %s is null\n", function, what);
  return handle != nullptr;
}

// Runs `body`, which returns a Status, and tells the reporter of the tensor's interpreter of its failure.
template <class Body>
TfLiteStatus with_tensor(const TfLiteTensor* tensor, const Body& body,
                         const char* function = __builtin_FUNCTION()) noexcept {
  if (!is_present(tensor, "tensor", function)) return kTfLiteError;
  const Status status = guarded(body);
  if (status.ok()) return kTfLiteOk;
  Host::report_about(tensor, status.error().message());
  return kTfLiteError;
}

}  // namespace deputy::tflite
