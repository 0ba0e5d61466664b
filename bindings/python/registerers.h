#pragma once

#include "crossing.h"
#include "options.h"

namespace deputy::python {

// Each is a symbol's name, or a callable that takes the resolver's address.
void call_registerers(const nb::list& registerers, TfLiteInterpreterOptions& options);

}  // namespace deputy::python
