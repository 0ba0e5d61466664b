#include "deputy/platform/guarded_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "deputy/base/math.h"

namespace deputy {

GuardedPages::GuardedPages(size_t least_size) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t size = round_up(least_size, page);
  void* mapped = mmap(nullptr, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(mapped), size};
  mprotect(bytes_.data() + size, page, PROT_NONE);
}

GuardedPages::~GuardedPages() { munmap(bytes_.data(), bytes_.size() + getpagesize()); }

}  // namespace deputy
