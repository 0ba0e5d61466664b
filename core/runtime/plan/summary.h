// Derives the user's report from a plan. The report speaks only of the file's own nodes and tensors, so an inlined node
// counts as the composite that it came from.
#pragma once

#include "deputy/runtime/plan/planner.h"

namespace deputy {

// Fills in all but what storage decides. `shapes` stay as they are once they are there.
void summarize(const Planner& planner, std::span<const Step* const> steps, const Measurements& measurements,
               int file_tensors, Plan& report);

}  // namespace deputy
