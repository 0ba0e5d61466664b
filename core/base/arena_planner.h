// Places buffers in one block of memory, so that those never alive together can share it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace deputy {

struct ArenaRequest {
  size_t size = 0;
  int first_step = 0;  // alive from this step through `last_step`
  int last_step = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;  // by request, each a multiple of AlignedBuffer::kAlignment
  size_t size = 0;
};

enum class MemoryReuse { off, on };

// For `gap` bytes after each buffer, nothing lies that is alive with it. A kernel that reads past the end of its input
// then cannot meet what another thread is writing.
ArenaLayout plan_arena(std::span<const ArenaRequest> requests, MemoryReuse reuse, size_t gap = 0);

}  // namespace deputy
