#pragma once

#include "deputy/gpu/step.h"

namespace deputy::gpu {

// Makes elementwise steps part of the chain of the step that feeds them.
void fuse(Steps& steps);

}  // namespace deputy::gpu
