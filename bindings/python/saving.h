#pragma once

#include "crossing.h"

namespace deputy::python {

void define_saving(nb::module_& module);

}  // namespace deputy::python
