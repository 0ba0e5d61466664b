// Holds an interpreter's memory to its limits.
#pragma once

#include "deputy/graph/tensor.h"
#include "deputy/runtime/limits.h"

namespace deputy {

// The bytes of a tensor whose shape decides them. A resource is an int32 that names it.
size_t size_of_value(const Tensor& tensor);

// Strings and variants have sizes that their shapes do not tell.
inline bool has_fixed_size(const Tensor& tensor) {
  return tensor.type != ElementType::string && tensor.type != ElementType::variant;
}

class Budget {
 public:
  explicit Budget(const Limits& limits) : limits_(limits) {}
  Status check_tensor(const Tensor& tensor) const;
  Status check_room(size_t size, size_t in_use) const;

 private:
  friend class Memory;

  Limits limits_;
  size_t used_ = 0;
};

// A buffer that counts against a budget, and keeps its address unless it has to grow.
class Memory {
 public:
  explicit Memory(Budget& budget) : budget_(&budget) {}
  Memory(Memory&& other) noexcept;
  Memory& operator=(Memory&& other) noexcept;
  ~Memory() { release(); }

  std::byte* data() const { return buffer_.data(); }
  size_t size() const { return size_; }
  Bytes bytes() const { return {data(), size_}; }

  // Memory that is new is zero; the old contents are not carried over.
  Status resize(size_t size, AlignedBuffer::Paging paging = AlignedBuffer::Paging::at_once);
  Status assign(Bytes bytes);
  void release();

 private:
  Budget* budget_;
  AlignedBuffer buffer_;
  size_t size_ = 0;
};

}  // namespace deputy
