// A quick look at a partition's results, which tells whether they need the oracle.
#pragma once

#include "deputy/accuracy/bounds.h"
#include "deputy/runtime/supervise/verifier.h"

namespace deputy::accuracy {

struct Screening {
  bool is_passed = false;
  bool is_telling = false;  // zeros would not have passed
  Values expected;          // what the fast backend made of the operands
};

// Holds the results to those of `fast`, a backend that is trusted, with room for a device that stores floats in 16 bits
// or rounds in another way. It compiles the partition once, and runs it at most three times.
Result<Screening> screen(Trial& trial, Backend& fast, const Accuracy& accuracy, const ObservedRun& run);

}  // namespace deputy::accuracy
