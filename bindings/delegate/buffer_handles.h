// An application's device buffers, under the numbers that a TFLite host knows them by. Any thread may use it.
#pragma once

#include <map>
#include <mutex>

#include "deputy/runtime/device_buffer.h"
#include "deputy/runtime/host/backend.h"
#include "tensorflow/lite/c/common.h"

namespace deputy::delegate {

class BufferHandles {
 public:
  // An instance of the backend, for the copies that the host asks for. It is kept only if it takes device buffers.
  explicit BufferHandles(std::shared_ptr<Backend> backend);

  Result<TfLiteBufferHandle> add(void* buffer, size_t size);
  void remove(TfLiteBufferHandle handle);
  Result<DeviceBuffer> find(TfLiteBufferHandle handle) const;

  Status copy_from(TfLiteBufferHandle handle, TfLiteTensor& tensor) const;
  Status copy_to(TfLiteBufferHandle handle, const TfLiteTensor& tensor) const;

 private:
  Result<DeputyBuffer> part_for(TfLiteBufferHandle handle, const TfLiteTensor& tensor) const;

  std::shared_ptr<Backend> backend_;
  mutable std::mutex mutex_;
  std::map<TfLiteBufferHandle, DeviceBuffer> buffers_;
  TfLiteBufferHandle next_ = 0;
};

}  // namespace deputy::delegate
