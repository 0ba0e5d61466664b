// Vendors' libraries with a TFLite delegate in them.
#pragma once

#include "deputy/tflite/delegate.h"

namespace deputy::tflite {

// These take a handle from dlopen(), of a library that stays loaded.

// Through tflite_plugin_create_delegate.
MadeDelegate make_external_delegate(void* library, std::span<const char* const> keys,
                                    std::span<const char* const> values);

// None if it has neither that entry point nor TFL_TheStableDelegate.
Result<std::optional<DelegateSource>> find_delegate_in(void* library, const std::string& path);

}  // namespace deputy::tflite
