// Vendors' libraries with a TFLite delegate in them.
#pragma once

#include "deputy/platform/shared_library.h"
#include "deputy/tflite/delegate.h"

namespace deputy::tflite {

// Calls the library's tflite_plugin_create_delegate.
MadeDelegate make_external_delegate(SharedLibrary library, std::span<const char* const> keys,
                                    std::span<const char* const> values);

// Returns none if the library exports neither that function nor TFL_TheStableDelegate.
Result<std::optional<DelegateSource>> find_delegate_in(SharedLibrary library, const std::string& path);

}  // namespace deputy::tflite
