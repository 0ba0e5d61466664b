#pragma once

#include <cstddef>
#include <span>

namespace deputy {

// Whole pages of memory, followed by a guard page on which any access faults.
class GuardedPages {
 public:
  enum class AtFork { copied, shared };

  explicit GuardedPages(size_t least_size, AtFork at_fork = AtFork::copied);  // throws std::bad_alloc
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  std::span<std::byte> bytes() const { return bytes_; }  // they end at the guard page

 private:
  std::span<std::byte> bytes_;
};

}  // namespace deputy
