// The entry points of a TFLite external delegate, for the plugin that this is linked into.
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/delegate/delegate.h"

extern "C" DEPUTY_EXPORT TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                                                       const char* const* values, size_t count,
                                                                       void (*report_error)(const char*)) {
  const auto made = deputy::guarded([&]() -> deputy::Result<TfLiteDelegate*> {
    std::vector<deputy::BackendOption> options;
    for (size_t i = 0; i < count; ++i) {
      DEPUTY_REQUIRE(keys != nullptr && values != nullptr && keys[i] != nullptr && values[i] != nullptr,
                     "option {} is null", i);
      options.push_back({keys[i], values[i]});
    }
    const DeputyBackend& backend = *deputy_plugin_backend();
    return deputy::delegate::create(backend, options).within("backend '{}'", backend.name);
  });
  if (made.ok()) return *made;
  if (report_error != nullptr) {
    report_error(made.error().message().c_str());
  } else {
    deputy::log_line(made.error().message());
  }
  return nullptr;
}

extern "C" DEPUTY_EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  deputy::delegate::destroy(delegate);
}
