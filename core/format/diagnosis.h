// Says what is wrong with a file that cannot be read. Private to this library.
#pragma once

#include "deputy/base/result.h"
#include "deputy/platform/memory.h"

namespace deputy::tflite {

// For a file without the format's identifier: says what it is instead.
Error diagnose_foreign_file(Bytes file);

// For a file that failed the verifier, which gives no reason: says which part is missing, if one is.
Error diagnose_damaged_file(Bytes file);

}  // namespace deputy::tflite
