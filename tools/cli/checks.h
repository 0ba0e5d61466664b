// The commands that hold a backend to the oracle.
#pragma once

#include "commands.h"
#include "deputy/registry/registry.h"

namespace deputy::cli {

Result<Outcome> conform(const Arguments& arguments, const Registry& registry, OutputFiles& files);
Result<Outcome> diff(const Arguments& arguments, const Registry& registry, OutputFiles& files);
Result<Outcome> fuzz(const Arguments& arguments, const Registry& registry, OutputFiles& files);

}  // namespace deputy::cli
