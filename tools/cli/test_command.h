#pragma once

#include "commands.h"
#include "deputy/registry/deputy.h"

namespace deputy::cli {

// `deputy test`. The options and the registry are for Deputy's own driver.
Result<Outcome> test(const Arguments& arguments, const InterpreterOptions& options, const Registry& registry,
                     OutputFiles& files);

}  // namespace deputy::cli
