// All that a driver does: memory, compilation and submission.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "deputy/gpu/kernels.h"
#include "deputy/platform/memory.h"

namespace deputy::gpu {

struct Limits {
  int group_size = 0;  // threads
  size_t shared_bytes = 0;
  int buffers = 0;          // that one kernel may use
  size_t slice_bytes = 0;   // that one of them may span
  size_t buffer_bytes = 0;  // in one allocation
  size_t alignment = 1;     // of a slice, a power of two
  int compute_units = 1;    // may be a guess
};

class Buffer {
 public:
  virtual ~Buffer() = default;
};

// A kernel reads and writes whole words, and so may touch up to three bytes after a slice.
struct Slice {
  const Buffer* buffer = nullptr;
  size_t offset = 0;
  size_t size = 0;

  size_t size_in_words() const { return (size + 3) / 4 * 4; }
};

struct Launch {
  Variant variant;
  std::array<Slice, kSlots> slices;  // those that it does not use have no buffer
  Common common{};
  std::vector<std::byte> parameters;
  bool waits = true;  // for the launches before it
};

// What one submission does, in this order.
struct Schedule {
  std::vector<Slice> uploads;
  std::vector<Launch> launches;
  std::vector<Slice> downloads;
};

// In nanoseconds on the device's clock, from the start of a submission.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;
};

enum class Timing { off, on };

// A schedule made ready to run. It must not outlive its device or its buffers.
class Recording {
 public:
  virtual ~Recording() = default;

  // Submits it and waits. There is host memory for each upload and each download, and if it is timed an interval for
  // each launch. The device is done with all of them on return, also after a failure.
  virtual Status run(std::span<const void* const> sources, std::span<void* const> destinations,
                     std::span<Interval> intervals) = 0;
};

// One backend instance's way to a device.
class Device {
 public:
  virtual ~Device() = default;

  // They may shrink when a recording fails, if compiling has shown that a kernel cannot have all that the device has.
  virtual Limits limits() const = 0;
  virtual bool has_clock() const = 0;  // for Timing::on

  virtual Result<std::unique_ptr<Buffer>> allocate(size_t size) = 0;
  virtual Result<std::unique_ptr<Buffer>> borrow(void* handle, size_t size) = 0;  // an application's
  virtual Result<std::unique_ptr<Recording>> record(const Schedule& schedule, Timing timing) = 0;

  Status write(const Slice& to, const void* from) {
    return DEPUTY_TRY(record({.uploads = {to}}, Timing::off))->run({&from, 1}, {}, {});
  }
  Status read(const Slice& from, void* to) {
    return DEPUTY_TRY(record({.downloads = {from}}, Timing::off))->run({}, {&to, 1}, {});
  }
};

}  // namespace deputy::gpu
