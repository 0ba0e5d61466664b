#pragma once

#include "commands.h"
#include "deputy/registry/registry.h"

namespace deputy::cli {

Result<Outcome> calibrate_command(const Arguments& arguments, const Registry& registry, OutputFiles& files);
Result<Outcome> quantize_command(const Arguments& arguments, const Registry& registry, OutputFiles& files);

}  // namespace deputy::cli
