// How a failure leaves the library: as a message, and a value that says so.
#pragma once

#include "deputy/tflite/api/checks.h"
#include "tensorflow/lite/c/c_api.h"

namespace deputy::c {

using tflite::is_present;

struct Reporter {
  DeputyErrorReporter callback = nullptr;  // null for standard error
  void* user_data = nullptr;

  void report(const std::string& message) const noexcept;
};

// Runs the body of an exported function, which returns a Result. Gives its value, or reports its error.
template <class T, class Body>
T value_or(T on_failure, const Reporter& reporter, Body&& body) noexcept {
  const auto result = guarded(body);
  if (result.ok()) return *result;
  reporter.report(result.error().message());
  return on_failure;
}

TfLiteStatus to_c_status(const Status& status, const Reporter& reporter) noexcept;

}  // namespace deputy::c
