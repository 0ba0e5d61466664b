#include "reporter.h"

#include <cstdio>

#include "deputy/base/log.h"

namespace deputy::c {
namespace {

// A va_list can come only from a variadic function.
void call_with_list(const Reporter& reporter, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  reporter.callback(reporter.user_data, pattern, arguments);
  va_end(arguments);
}

}  // namespace

void Reporter::report(const std::string& message) const noexcept {
  try {
    if (callback != nullptr) {
      call_with_list(*this, "%s", message.c_str());  // a model's names may contain '%'
    } else {
      log_line(message);
    }
  } catch (...) {
    std::fprintf(stderr, "deputy: %s\n", message.c_str());
  }
}

TfLiteStatus to_c_status(const Status& status, const Reporter& reporter) noexcept {
  if (status.ok()) return kTfLiteOk;
  reporter.report(status.error().message());
  switch (status.error().code()) {
    case ErrorCode::delegate: return kTfLiteDelegateError;
    case ErrorCode::unresolved_op: return kTfLiteUnresolvedOps;
    case ErrorCode::cancelled: return kTfLiteCancelled;
    default: return kTfLiteError;
  }
}

}  // namespace deputy::c
