// What this process holds of the system's, measured so that two readings can be compared.
#pragma once

#include <cstddef>

namespace deputy {

// Each is 0 if the system does not say.
struct ProcessResources {
  size_t heap_bytes = 0;  // 0 with any allocator but glibc's
  size_t mappings = 0;
  size_t mapped_bytes = 0;  // without the main heap and stack, which do not shrink when they are less used
  size_t descriptors = 0;
  size_t threads = 0;
  bool is_out_of_descriptors = false;  // the others cannot be read then
};

ProcessResources process_resources();

}  // namespace deputy
