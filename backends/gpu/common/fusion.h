#pragma once

#include "deputy/gpu/step.h"

namespace deputy::gpu {

// Drops the steps whose results nobody needs.
void prune(std::vector<Step>& steps);

// Makes elementwise steps part of the chain of the step that feeds them.
void fuse(std::vector<Step>& steps);

}  // namespace deputy::gpu
