// The few primitives that operators are lowered to. A step is cheap to make, so that claiming can make and discard it.
// Fusion may then change it; prepare() packs its weights and plans its work; and run() has nothing left to decide.
#pragma once

#include <utility>
#include <vector>

#include "deputy/base/math.h"
#include "deputy/common/axes.h"
#include "deputy/cpu/kernels/kernels.h"
#include "deputy/ops/activation.h"
#include "deputy/platform/thread_pool.h"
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
  std::shared_ptr<BufferPool> memory;  // for packed weights, which other programs may come to share
  int threads;
  std::span<const int> borrowed;  // constants that some step reads in the host's memory

  // Gives a constant back to the host, unless it is borrowed.
  void release(int tensor) const;

  // How many threads should share work that would take one of them this many cycles.
  int threads_for(double cycles) const;
};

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

  // The same as the constructor gives, in whole units but for the last.
  static Share in_units(int unit, int count, int parts, int part) {
    const Share units(ceil_div(count, unit), parts, part);
    return from(units.begin * unit, static_cast<int>(std::min<int64_t>(int64_t{units.size()} * unit, count)), count);
  }

  int size() const { return end - begin; }
};

// What a thread's last task left in its scratch memory. Tasks can so be small, which evens out the threads' loads, and
// still share what they stage.
struct alignas(AlignedBuffer::kAlignment) Leftover {
  const void* step = nullptr;
  uint64_t run = 0;
  Share items{0, 1, 0};
};

struct Workspace {
  const Kernels& kernels;
  ThreadPool& pool;
  Leftover* leftovers;  // by thread
  std::byte* scratch = nullptr;
  size_t scratch_per_thread = 0;
  alignas(AlignedBuffer::kAlignment) uint64_t run = 0;  // counts them

  std::byte* scratch_of(int thread) const { return scratch + thread * scratch_per_thread; }

  // Notes that the thread's scratch memory is about to hold these items, and returns those that it holds now.
  Share replace_leftover(int thread, const void* step, Share items) const {
    const Leftover old = std::exchange(leftovers[thread], {step, run, items});
    return old.step == step && old.run == run ? old.items : Share(0, 1, 0);
  }
  bool already_holds(int thread, const void* step, int item) const {
    const Share old = replace_leftover(thread, step, Share::from(item, 1, item + 1));
    return old.size() > 0 && old.begin == item;
  }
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
  virtual Status check_indices() const { return {}; }  // before each run, if has_indices
  virtual void run(const Workspace& workspace) const = 0;

  std::vector<int32_t> nodes;
  std::vector<Value*> inputs;
  Value* output;                 // several steps may each write a part of it
  Value* side_output = nullptr;  // for the rare step that has two
  bool has_indices = false;
  bool is_brief = false;  // quicker than asking whether the run has been cancelled
};

using Steps = std::vector<std::unique_ptr<Step>>;

}  // namespace deputy::cpu
