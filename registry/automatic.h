// The entry `auto` of a list, which stands for every backend that may beat those after it.
#pragma once

#include "deputy/registry/launcher.h"

namespace deputy {

// Adds the candidates for list[at], and then the rest of the list, which ends with the oracle.
Status start_automatically(const Launcher& launcher, const BackendList& list, size_t at, InterpreterSetup& setup);

}  // namespace deputy
