#include "deputy/testing/counting_new.h"

#include <cstdlib>
#include <new>

std::atomic<long> deputy::test::allocations = 0;

void* operator new(size_t size) {
  ++deputy::test::allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
// Clang 14 does not declare this one, and would hide it from the standard library.
[[gnu::visibility("default")]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }
