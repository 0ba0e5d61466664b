// What this process holds of the system's, beside its heap.
#pragma once

#include <cstddef>

namespace deputy {

// Each is 0 if the system does not say.
struct ProcessResources {
  size_t mappings = 0;
  size_t mapped_bytes = 0;  // without the main heap and stack, which do not shrink when they are less used
  size_t descriptors = 0;
  size_t threads = 0;
};

ProcessResources process_resources();

}  // namespace deputy
