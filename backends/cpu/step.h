// The few primitives that operators are lowered to. A step is cheap to make, so that claiming can make and discard it.
// Fusion may then change it; prepare() packs its weights and plans its work; and run() has nothing left to decide.
#pragma once

#include <utility>
#include <vector>

#include "deputy/base/math.h"
#include "deputy/base/thread_pool.h"
#include "deputy/common/axes.h"
#include "deputy/cpu/kernels/kernels.h"
#include "deputy/ops/activation.h"
#include "deputy/sdk/program.h"

namespace deputy::cpu {

using namespace common;

// Bytes without a shape: tensors that differ only in shape are one value.
struct Value {
  size_t size = 0;
  int tensor = kAbsent;  // whose buffer or constant it is; absent if it lives in scratch memory
  bool is_constant = false;
  bool escapes = false;       // is wanted outside the partition
  std::byte* data = nullptr;  // during a run

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

// How a tensor stores real numbers.
struct Encoding {
  Format format = Format::f32;
  float scale = 1;
  int zero_point = 0;

  Affine decode() const { return {scale, -static_cast<float>(zero_point)}; }  // its offset comes first
  Affine encode() const { return {1 / scale, static_cast<float>(zero_point)}; }

  // The stored values that stand for `bounds`, within what the format can hold.
  Clamp clamp(ops::Bounds bounds = {}) const;
};

struct Setup {
  const Kernels& kernels;
  const sdk::Partition& partition;
  BufferPool& memory;  // for what the step keeps
  int threads;

  // How many threads should share work that would take one of them this many cycles.
  int threads_for(double cycles) const;
};

struct Workspace {
  const Kernels& kernels;
  ThreadPool& pool;
  std::byte* scratch;
  size_t scratch_per_thread;

  std::byte* scratch_of(int thread) const { return scratch + thread * scratch_per_thread; }
};

// Deals out the parts of a step's scratch memory.
class ScratchLayout {
 public:
  // Returns the part's offset.
  size_t add(size_t bytes) { return std::exchange(size_, size_ + round_up(bytes, AlignedBuffer::kAlignment)); }
  size_t size() const { return size_ + AlignedBuffer::kAlignment; }  // with room to read past the last part

 private:
  size_t size_ = 0;
};

class Step {
 public:
  Step(std::vector<Value*> reads, Value* writes) : inputs(std::move(reads)), output(writes) {}
  virtual ~Step() = default;

  virtual const char* name() const = 0;
  virtual Status prepare(const Setup& setup) = 0;
  virtual size_t scratch_per_thread() const { return 0; }
  virtual Status check_data() const { return {}; }  // before each run, for a step whose inputs hold indices
  virtual void run(const Workspace& workspace) const = 0;

  std::vector<int32_t> nodes;
  std::vector<Value*> inputs;
  Value* output;                 // several steps may each write a part of it
  Value* side_output = nullptr;  // for the rare step that has two
};

using Steps = std::vector<std::unique_ptr<Step>>;

// [begin, end) of part `part`, when `count` items are dealt into `parts` as evenly as can be.
struct Share {
  int begin;
  int end;

  Share(int64_t count, int parts, int part)
      : begin(static_cast<int>(count * part / parts)), end(static_cast<int>(count * (part + 1) / parts)) {}
  // At most `most` from `first` on, of `count` items.
  static Share from(int first, int most, int count) {
    Share share(0, 1, 0);
    share.begin = first;
    share.end = first + std::min(most, count - first);
    return share;
  }

  int size() const { return end - begin; }
};

}  // namespace deputy::cpu
