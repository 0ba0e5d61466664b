// The entry points of a TFLite external delegate, for the plugin that this is linked into.
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/delegate/buffer_handles.h"
#include "deputy/delegate/delegate.h"
#include "deputy_delegate.h"

using namespace deputy;

namespace {

// `option_at` gives a Result<BackendOption>.
template <class OptionAt>
TfLiteDelegate* create(size_t count, const OptionAt& option_at, void (*report_error)(const char*)) {
  const auto made = guarded([&]() -> Result<TfLiteDelegate*> {
    std::vector<BackendOption> options;
    for (size_t i = 0; i < count; ++i) options.push_back(DEPUTY_TRY(option_at(i)));
    const DeputyBackend& backend = *deputy_plugin_backend();
    return delegate::create(backend, options).within("backend '{}'", backend.name);
  });
  if (made.ok()) return *made;
  if (report_error != nullptr) {
    report_error(made.error().message().c_str());
  } else {
    log_line(made.error().message());
  }
  return nullptr;
}

}  // namespace

extern "C" DEPUTY_EXPORT TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                                                       const char* const* values, size_t count,
                                                                       void (*report_error)(const char*)) {
  const auto option_at = [&](size_t i) -> Result<BackendOption> {
    DEPUTY_REQUIRE(keys != nullptr && values != nullptr && keys[i] != nullptr && values[i] != nullptr,
                   "option {} is null", i);
    return BackendOption{keys[i], values[i]};
  };
  return create(count, option_at, report_error);
}

TfLiteDelegate* deputy_delegate_create(const DeputyDelegateOption* options, size_t count,
                                       void (*report_error)(const char*)) {
  const auto option_at = [&](size_t i) -> Result<BackendOption> {
    DEPUTY_REQUIRE(options != nullptr && options[i].name != nullptr, "option {} is null", i);
    return BackendOption{options[i].name, options[i].text != nullptr ? options[i].text : "", options[i].handle};
  };
  return create(count, option_at, report_error);
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) { delegate::destroy(delegate); }

TfLiteBufferHandle deputy_delegate_add_buffer(TfLiteDelegate* delegate, void* buffer, size_t size) {
  const auto handle = guarded([&]() -> Result<TfLiteBufferHandle> {
    return DEPUTY_TRY(delegate::buffer_handles_of(delegate))->add(buffer, size);
  });
  if (handle.ok()) return *handle;
  log_line("deputy_delegate_add_buffer: " + handle.error().message());
  return kTfLiteNullBufferHandle;
}

void deputy_delegate_remove_buffer(TfLiteDelegate* delegate, TfLiteBufferHandle handle) {
  if (const auto handles = delegate::buffer_handles_of(delegate); handles.ok()) (*handles)->remove(handle);
}
