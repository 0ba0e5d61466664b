// Finds the fields that a later schema has added. Private to this library.
#pragma once

#include "deputy/base/result.h"
#include "deputy/platform/memory.h"

namespace deputy::tflite {

// Refuses a model in which any table sets a field that our schema lacks. Nothing tells what such a field means or how
// large it is, so it can be neither ignored nor copied. `file` has passed the verifier.
Status refuse_unknown_fields(Bytes file);

}  // namespace deputy::tflite
