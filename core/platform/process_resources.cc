#include "deputy/platform/process_resources.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>

#include "deputy/platform/process_memory.h"

namespace deputy {
namespace {

size_t count_entries(const char* path) {
  DIR* folder = opendir(path);
  if (folder == nullptr) return 0;
  size_t count = 0;
  while (const dirent* entry = readdir(folder)) count += entry->d_name[0] != '.' ? 1 : 0;
  closedir(folder);
  return count;
}

// glibc counts the small blocks in a thread's cache as in use, so a cache that slowly fills looks like a leak. A full
// one always has the same size.
void fill_allocator_cache() {
  constexpr size_t kSmallest = 24, kLargest = 1032, kStep = 16;
  std::array<void* volatile, 32> blocks{};  // it keeps 7 of each size, but some requests get a larger block
  for (size_t size = kSmallest; size <= kLargest; size += kStep) {
    for (void* volatile& block : blocks) block = std::malloc(size);
    for (void* volatile& block : blocks) std::free(block);
  }
}

}  // namespace

ProcessResources process_resources() {
  if (const int spare = open("/", O_PATH | O_CLOEXEC); spare >= 0) {
    close(spare);
  } else if (errno == EMFILE) {
    return {.is_out_of_descriptors = true};
  }
  fill_allocator_cache();
  ProcessResources held{.heap_bytes = heap_in_use(),
                        .descriptors = count_entries("/proc/self/fd"),
                        .threads = count_entries("/proc/self/task")};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("[heap]") || line.ends_with("[stack]")) continue;
    char* dash = nullptr;
    const size_t begin = std::strtoull(line.c_str(), &dash, 16);
    if (*dash != '-') continue;
    ++held.mappings;
    held.mapped_bytes += std::strtoull(dash + 1, nullptr, 16) - begin;
  }
  return held;
}

}  // namespace deputy
