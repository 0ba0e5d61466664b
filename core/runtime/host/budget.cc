#include "deputy/runtime/host/budget.h"

#include <cstring>
#include <utility>

namespace deputy {

size_t size_of_value(const Tensor& tensor) {
  return tensor.type == ElementType::resource ? sizeof(int32_t) : tensor.byte_size();
}

Status Budget::check_tensor(const Tensor& tensor) const {
  DEPUTY_REQUIRE(tensor.shape.rank() <= limits_.rank, "{} is past the limit rank={}", type_and_shape(tensor),
                 limits_.rank);
  // Even an empty string takes a view of it while a kernel runs.
  const size_t size =
      tensor.type == ElementType::string ? tensor.shape.elements() * sizeof(std::string_view) : tensor.byte_size();
  DEPUTY_REQUIRE(std::cmp_less_equal(size, limits_.tensor_bytes), "{} has {} bytes, past the limit tensor_bytes={}",
                 type_and_shape(tensor), size, limits_.tensor_bytes);
  return {};
}

Status Budget::check_room(size_t size, size_t in_use) const {
  const auto limit = static_cast<size_t>(limits_.memory_bytes);
  DEPUTY_REQUIRE(size <= limit - in_use, "{} bytes, beside the {} in use, are past the limit memory_bytes={}", size,
                 in_use, limit);
  return {};
}

Memory::Memory(Memory&& other) noexcept
    : budget_(other.budget_), buffer_(std::exchange(other.buffer_, {})), size_(std::exchange(other.size_, 0)) {}

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(buffer_, other.buffer_);
  std::swap(size_, other.size_);
  return *this;
}

Status Memory::resize(size_t size, AlignedBuffer::Paging paging) {
  if (data() == nullptr || size > buffer_.size()) {
    const size_t others = budget_->used_ - buffer_.size();
    DEPUTY_TRY(budget_->check_room(size, others));
    buffer_ = DEPUTY_TRY(AlignedBuffer::allocate(size, paging));
    budget_->used_ = others + size;
  }
  size_ = size;
  return {};
}

Status Memory::assign(Bytes bytes) {
  if (data() == nullptr || bytes.size() != size_) DEPUTY_TRY(resize(bytes.size()));
  if (!bytes.empty()) std::memmove(data(), bytes.data(), bytes.size());
  return {};
}

void Memory::release() {
  budget_->used_ -= buffer_.size();
  buffer_ = {};
  size_ = 0;
}

}  // namespace deputy
