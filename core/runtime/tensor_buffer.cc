#include "deputy/runtime/tensor_buffer.h"

namespace deputy {

Result<TensorBuffer> TensorBuffer::allocate(size_t size) {
  const auto memory = std::make_shared<AlignedBuffer>(DEPUTY_TRY(AlignedBuffer::allocate(size)));
  TensorBuffer buffer({memory->data(), size}, memory);
  buffer.is_padded_ = true;
  return buffer;
}

}  // namespace deputy
