#include "deputy/delegate/buffer_handles.h"

#include "deputy/tflite/structs.h"

namespace deputy::delegate {

BufferHandles::BufferHandles(std::shared_ptr<Backend> backend) {
  if (backend->memory() != DEPUTY_MEMORY_HOST) backend_ = std::move(backend);
}

Result<TfLiteBufferHandle> BufferHandles::add(void* buffer, size_t size) {
  DEPUTY_REQUIRE(backend_ != nullptr, "the backend takes no device buffers");
  DEPUTY_REQUIRE(buffer != nullptr, "the buffer is null");
  const std::lock_guard lock(mutex_);
  DEPUTY_REQUIRE(next_ < INT_MAX, "there are no buffer handles left");
  buffers_.try_emplace(next_, backend_->memory(), buffer, size);
  return next_++;
}

void BufferHandles::remove(TfLiteBufferHandle handle) {
  const std::lock_guard lock(mutex_);
  buffers_.erase(handle);
}

Result<DeviceBuffer> BufferHandles::find(TfLiteBufferHandle handle) const {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(handle);
  DEPUTY_REQUIRE(found != buffers_.end(), "buffer handle {} was never added, or has been removed", handle);
  return found->second;
}

Result<DeputyBuffer> BufferHandles::part_for(TfLiteBufferHandle handle, const TfLiteTensor& tensor) const {
  const DeviceBuffer buffer = DEPUTY_TRY(find(handle));
  DEPUTY_REQUIRE(tensor.bytes <= buffer.size(), "buffer handle {} has {} bytes, and {} has {}", handle, buffer.size(),
                 tflite::label_of(tensor), tensor.bytes);
  DEPUTY_REQUIRE(tensor.data.data != nullptr, "{} has no memory", tflite::label_of(tensor));
  return DeputyBuffer{sizeof(DeputyBuffer), buffer.memory(), {-1}, tensor.bytes, buffer.handle(), buffer.identity()};
}

Status BufferHandles::copy_from(TfLiteBufferHandle handle, TfLiteTensor& tensor) const {
  if (tensor.bytes == 0) return {};
  const DeputyBuffer part = DEPUTY_TRY(part_for(handle, tensor));
  const std::lock_guard lock(mutex_);
  return backend_->read(part, tensor.data.data);
}

Status BufferHandles::copy_to(TfLiteBufferHandle handle, const TfLiteTensor& tensor) const {
  if (tensor.bytes == 0) return {};
  const DeputyBuffer part = DEPUTY_TRY(part_for(handle, tensor));
  const std::lock_guard lock(mutex_);
  return backend_->write(part, tensor.data.data);
}

}  // namespace deputy::delegate
