#include "deputy/platform/process_memory.h"

#include <malloc.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>

namespace deputy {
namespace {

int64_t bytes_in_process_status(std::string_view key) {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace

int64_t resident_memory() { return bytes_in_process_status("VmRSS:"); }
int64_t peak_resident_memory() { return bytes_in_process_status("VmHWM:"); }

size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

size_t heap_block_size(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

ProbeResult probe_memory(const void* from, std::span<std::byte> to) {
  const iovec local{to.data(), to.size()}, remote{const_cast<void*>(from), to.size()};
  const ssize_t count = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
  if (count == std::ssize(to)) return ProbeResult::copied;
  return count >= 0 || errno == EFAULT ? ProbeResult::unreadable : ProbeResult::unknown;
}

}  // namespace deputy
