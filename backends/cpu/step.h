// The few primitives that operators are lowered to. A step is cheap to make, so that claiming can make and discard it.
// Fusion may then change it; prepare() packs its weights and plans its work; and run() has nothing left to decide.
#pragma once

#include <utility>
#include <vector>

#include "deputy/base/math.h"
#include "deputy/cpu/kernels/kernels.h"
#include "deputy/ops/activation.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/sdk/lowering/axes.h"
#include "deputy/sdk/lowering/values.h"
#include "deputy/sdk/program.h"

namespace deputy::cpu {

using namespace sdk::lowering;

struct Value : sdk::lowering::Value {
  size_t size = 0;
  std::byte* data = nullptr;  // during a run
  Value* home = nullptr;      // if present, a later value that takes over its memory

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

// The SDK's Encoding, in the kernels' terms.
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

// The indices from `begin` up to `end`. The constructor splits `count` items evenly into `parts`, and gives one part.
struct IndexRange {
  int begin;
  int end;

  IndexRange(int64_t count, int parts, int part)
      : begin(static_cast<int>(count * part / parts)), end(static_cast<int>(count * (part + 1) / parts)) {}
  // The range that starts at `first`, has at most `most` items, and does not pass `count`.
  static IndexRange from(int first, int most, int count) {
    IndexRange range(0, 1, 0);
    range.begin = first;
    range.end = first + std::min(most, count - first);
    return range;
  }

  // Splits as the constructor does, but every part except the last is a multiple of `unit`.
  static IndexRange in_units(int unit, int count, int parts, int part) {
    const IndexRange units(ceil_div(count, unit), parts, part);
    return from(units.begin * unit, static_cast<int>(std::min<int64_t>(int64_t{units.size()} * unit, count)), count);
  }

  int size() const { return end - begin; }
};

// Records what a thread's last task staged in its scratch memory, so that the next task can reuse it. Tasks can then be
// small, which balances the threads' loads.
struct alignas(AlignedBuffer::kAlignment) ScratchContents {
  const void* step = nullptr;
  uint64_t run = 0;
  IndexRange items{0, 1, 0};
};

struct Workspace {
  const Kernels& kernels;
  ThreadPool& pool;
  ScratchContents* scratch_contents;  // by thread
  std::byte* scratch = nullptr;
  size_t scratch_per_thread = 0;
  alignas(AlignedBuffer::kAlignment) uint64_t run = 0;  // the number of the current run

  std::byte* scratch_of(int thread) const { return scratch + thread * scratch_per_thread; }

  // Notes that the thread's scratch memory is about to hold these items, and returns those that it holds now.
  IndexRange exchange_contents(int thread, const void* step, IndexRange items) const {
    const ScratchContents old = std::exchange(scratch_contents[thread], {step, run, items});
    return old.step == step && old.run == run ? old.items : IndexRange(0, 1, 0);
  }
  bool already_holds(int thread, const void* step, int item) const {
    const IndexRange old = exchange_contents(thread, step, IndexRange::from(item, 1, item + 1));
    return old.size() > 0 && old.begin == item;
  }
};

// Assigns offsets to the parts of a step's scratch memory.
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
  Step(std::vector<Value*> in, Value* out) : inputs(std::move(in)), output(out) {}
  virtual ~Step() = default;

  const std::vector<Value*>& reads() const { return inputs; }
  const Value* writes() const { return output; }

  virtual const char* name() const = 0;
  virtual Status prepare(const Setup& setup) = 0;
  virtual size_t scratch_per_thread() const { return 0; }
  // The part of a run that can fail. If `has_prologue`, it is called just before run(), on the thread of the host.
  virtual Status prologue(const sdk::Run&) const { return {}; }
  virtual void run(const Workspace& workspace) const = 0;

  std::vector<int32_t> nodes;
  std::vector<Value*> inputs;
  Value* output;                 // several steps may each write a part of it
  Value* side_output = nullptr;  // for the rare step that has two
  bool has_prologue = false;
  bool is_brief = false;  // quicker than asking whether the run has been cancelled
};

using Steps = std::vector<std::unique_ptr<Step>>;

}  // namespace deputy::cpu
