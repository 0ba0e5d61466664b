// What this machine can do at best, for a kernel's time to be held against.
#pragma once

#include <optional>

#include "deputy/bench/kernels.h"

namespace deputy::bench {

// In a nanosecond, on all the threads.
struct Ceilings {
  int threads = 1;
  double float_products = 0;
  double integer_products = 0;  // of 16 bits, which is how bytes are multiplied without saturating
  double bytes = 0;             // read from memory, not from a cache

  // Either can pass 1: by a method with fewer products, or with operands in a cache.
  double share_of_arithmetic(const Kernel& kernel) const;
  double share_of_memory(const Kernel& kernel) const;
};

// With `cpu`'s default instruction set; none if it has no kernels for this processor.
std::optional<Ceilings> measure_ceilings(int threads);

}  // namespace deputy::bench
