// The exported functions that make delegates: from a vendor's library, and in place of XNNPACK.
#include "deputy/base/immortal.h"
#include "deputy/delegate/delegate.h"
#include "deputy/platform/fork.h"
#include "deputy/registry/loader.h"
#include "deputy/registry/registry.h"
#include "deputy/tflite/library.h"
#include "reporter.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

using namespace deputy;
using namespace deputy::c;

namespace {

// The application gets the library's own struct, so how to destroy it is kept here, under process_mutex().
auto& external_delegates() {
  return immortal([] { return std::multimap<TfLiteDelegate*, std::shared_ptr<TfLiteDelegate>>(); });
}

}  // namespace

TfLiteExternalDelegateOptions TfLiteExternalDelegateOptionsDefault(const char* lib_path) {
  return {.lib_path = lib_path, .insert = TfLiteExternalDelegateOptionsInsert};
}

TfLiteStatus TfLiteExternalDelegateOptionsInsert(TfLiteExternalDelegateOptions* options, const char* key,
                                                 const char* value) {
  if (!is_present(options, "options struct") || !is_present(key, "key") || !is_present(value, "value"))
    return kTfLiteError;
  return value_or(kTfLiteError, {}, [&]() -> Result<TfLiteStatus> {
    DEPUTY_REQUIRE(options->count >= 0 && options->count < kExternalDelegateMaxOptions,
                   "there is no room for the delegate's option '{}'", key);
    options->keys[options->count] = key;
    options->values[options->count++] = value;
    return kTfLiteOk;
  });
}

TfLiteDelegate* TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions* options) {
  if (!is_present(options, "options struct") || !is_present(options->lib_path, "library's path")) return nullptr;
  return value_or<TfLiteDelegate*>(nullptr, {}, [&]() -> Result<TfLiteDelegate*> {
    DEPUTY_REQUIRE(options->count >= 0 && options->count <= kExternalDelegateMaxOptions,
                   "a delegate cannot have {} options", options->count);
    const SharedLibrary library = DEPUTY_TRY(search_delegate_library(options->lib_path));
    const auto count = static_cast<size_t>(options->count);
    const auto delegate =
        DEPUTY_TRY(tflite::make_external_delegate(library, {options->keys, count}, {options->values, count})
                       .within("{}", options->lib_path));
    const std::lock_guard lock(process_mutex());
    return external_delegates().emplace(delegate.get(), delegate)->first;
  });
}

void TfLiteExternalDelegateDelete(TfLiteDelegate* delegate) {
  if (delegate == nullptr) return;
  auto& owners = external_delegates();
  std::unique_lock lock(process_mutex());
  const auto owner = owners.extract(delegate);
  lock.unlock();
  if (owner.empty()) Reporter().report("TfLiteExternalDelegateDelete: this is no live external delegate");
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() {
  return {.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8};
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  return value_or<TfLiteDelegate*>(nullptr, {}, [&]() -> Result<TfLiteDelegate*> {
    return delegate::create(*DEPUTY_TRY(Registry().find_backend("cpu")), {},
                            options != nullptr ? options->num_threads : 1);
  });
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) {
  if (delegate != nullptr && delegate::recipe_of(*delegate) == nullptr)
    return Reporter().report("TfLiteXNNPackDelegateDelete: TfLiteXNNPackDelegateCreate did not make this delegate");
  delegate::destroy(delegate);
}
