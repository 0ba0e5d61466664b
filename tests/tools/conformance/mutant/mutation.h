// What the mutant does to results.
#pragma once

#include "../faulty/subprogram.h"

namespace deputy::mutant {

// Rotates the elements and offsets each, so that even a tensor of equal values comes out far from what it was.
void corrupt(ElementType type, std::span<std::byte> bytes);

// Applies `zeros`, `stale` or `lagging` to the partition's outputs. Any other mutation leaves the program as it is.
std::unique_ptr<sdk::Program> mutate_outputs(std::string_view mutation, const sdk::Partition& partition,
                                             std::unique_ptr<sdk::Program> right);

}  // namespace deputy::mutant
