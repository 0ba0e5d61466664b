#pragma once

#include "deputy/platform/memory.h"

namespace deputy::fuzz {

// Does with a file what an application would: loads it, and prepares, invokes and resizes it on `cpu` and on
// `reference`, within small limits. Inputs and options follow from the model's description, so a file is a whole case.
//
// Errors are what bad models earn, and the first is returned. What counts as a finding does not return.
Status exercise(Bytes file);

[[noreturn]] void die_of(const Error& breach);  // of a fence

}  // namespace deputy::fuzz
