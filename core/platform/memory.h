#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "deputy/base/bytes.h"
#include "deputy/base/result.h"

namespace deputy {

// Zeroed memory that starts on a cache line and has one more, readable, after its end.
class AlignedBuffer {
 public:
  static constexpr size_t kAlignment = kCacheLine;

  // When its pages are given memory. At once is quicker, unless some may never be used.
  enum class Paging { at_once, on_demand };

  AlignedBuffer() = default;
  static Result<AlignedBuffer> allocate(size_t size, Paging paging = Paging::at_once);
  static Result<AlignedBuffer> copy_of(Bytes bytes);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }
  Bytes bytes() const { return {data(), size_}; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  friend class BufferPool;

  struct Free {
    size_t mapped_size;  // 0 for memory from the heap
    bool is_borrowed;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

// Whether memory that came from elsewhere is as good as an AlignedBuffer's for its first `used` bytes: it starts on a
// cache line, and reading one more after them cannot fault.
bool is_aligned_and_padded(Bytes memory, size_t used);

// Deals out buffers that are filled at once and kept as long as the pool, such as packed weights. Side by side they
// fill huge pages, and need a fraction of the page faults.
class BufferPool {
 public:
  explicit BufferPool(size_t expected_size) : expected_size_(expected_size) {}

  Result<AlignedBuffer> allocate(size_t size);

 private:
  size_t expected_size_;
  std::vector<AlignedBuffer> blocks_;
  size_t used_ = 0;  // of the last block
  size_t backed_ = 0;
};

}  // namespace deputy
