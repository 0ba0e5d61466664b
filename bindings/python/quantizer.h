#pragma once

#include "crossing.h"

namespace deputy::python {

void define_quantizer(nb::module_& module);

}  // namespace deputy::python
