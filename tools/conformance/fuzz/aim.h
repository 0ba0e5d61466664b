// The operators and types at which `fuzz` is aimed: from the user's lists, or from what a backend claims.
#pragma once

#include "deputy/cases/aimed_graph.h"
#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

// The lists have commas between their names, and an empty one means all. An operator may be limited to one of the
// types, as in "CONV_2D/int8".
Result<cases::Aim> parse_aim(std::string_view ops, std::string_view types);

// "--types LIST --ops LIST", which parse_aim() turns into the same aim.
std::string flags_for(const cases::Aim& aim);

// Offers the backends a few graphs of each operator and type, in child processes. Fails if they claim none.
Result<cases::Aim> claimed_part(const CheckSettings& settings, const cases::Aim& aim);

}  // namespace deputy::conformance
