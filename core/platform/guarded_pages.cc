#include "deputy/platform/guarded_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "deputy/base/math.h"

namespace deputy {

GuardedPages::GuardedPages(size_t least_size, AtFork at_fork) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t size = round_up(least_size, page);
  const int sharing = at_fork == AtFork::shared ? MAP_SHARED : MAP_PRIVATE;
  void* mapped = mmap(nullptr, size + page, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(mapped), size};
  mprotect(bytes_.data() + size, page, PROT_NONE);
}

GuardedPages::~GuardedPages() { munmap(bytes_.data(), bytes_.size() + getpagesize()); }

}  // namespace deputy
