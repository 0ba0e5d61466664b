#include "deputy/platform/process_resources.h"

#include <dirent.h>

#include <cstdlib>
#include <fstream>
#include <string>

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

}  // namespace

ProcessResources process_resources() {
  ProcessResources held{.descriptors = count_entries("/proc/self/fd"), .threads = count_entries("/proc/self/task")};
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
