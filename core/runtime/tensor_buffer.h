#pragma once

#include <memory>
#include <span>

#include "deputy/platform/memory.h"

namespace deputy {

// Host memory that an input or an output can be bound to. Copies share the memory, and a binding keeps one.
class TensorBuffer {
 public:
  // Zeroed memory that the backends can always use where it lies.
  static Result<TensorBuffer> allocate(size_t size);

  // The application's own memory, which must last as long as `owner` does or, without one, as long as it is bound.
  // Kernels need it to start on a multiple of 64 bytes, and may read 64 bytes past the tensor. If those are neither in
  // `memory` nor on its last page, or if it is misaligned, then an invoke copies it, and Plan::copies says so.
  explicit TensorBuffer(std::span<std::byte> memory, std::shared_ptr<const void> owner = {})
      : bytes_(memory), owner_(std::move(owner)) {}

  std::span<std::byte> bytes() const { return bytes_; }
  bool is_padded() const { return is_padded_; }  // it came from allocate()

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  std::span<std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  bool is_padded_ = false;
};

}  // namespace deputy
