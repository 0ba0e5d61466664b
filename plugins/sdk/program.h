// A partition, and the program that a backend compiles from it.
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>

#include "deputy/sdk/graph_view.h"

namespace deputy::sdk {

// The nodes that a backend compiles into one program, and the tensors on their boundary.
class Partition {
 public:
  explicit Partition(DeputyCompile& raw) : raw_(raw), graph_(*raw.graph) {}

  const GraphView& graph() const { return graph_; }
  std::span<const int32_t> nodes() const { return {raw_.partition->nodes, raw_.partition->node_count}; }
  std::span<const int32_t> inputs() const { return {raw_.partition->inputs, raw_.partition->input_count}; }
  std::span<const int32_t> outputs() const { return {raw_.partition->outputs, raw_.partition->output_count}; }

  // The host has a buffer for every tensor on the boundary. The program finds memory for those inside.
  bool is_output(int tensor) const { return std::ranges::binary_search(outputs(), tensor); }

  // Call this once the program has its own copy of a constant, so that the host can give the memory back.
  void release_constant(int tensor) const { raw_.release_constant(&raw_, tensor); }

  // Lets the host give `output` the buffer of `input`. A run that finds them equal then overwrites at most that many
  // ranges and bytes, and none for a reshape; see DeputyInPlace.
  void offer_in_place(int input, int output, size_t range_count = 0, size_t byte_count = 0) const;

 private:
  DeputyCompile& raw_;
  GraphView graph_;
};

// One run of a program.
class Run {
 public:
  Run(DeputyRun& raw, DeputyTimings* timings) : raw_(raw), timings_(timings) {
    if (timings != nullptr) start_ = Clock::now();
  }

  const DeputyBuffer& buffer(int tensor) const { return *raw_.buffers[tensor]; }
  std::byte* scratch() const { return static_cast<std::byte*>(raw_.scratch); }

  bool is_cancelled() const { return raw_.is_cancelled(&raw_) != 0; }

  // Sizes an output whose shape was unknown until now. `size` is in bytes.
  Status resize_output(int tensor, const Shape& shape, size_t size) const;

  // Call this before overwriting a range of an output in place, so that the host can restore it after a failure.
  Status will_overwrite(int output, size_t offset, size_t size) const;

  // Calls `work`. If the application is profiling, its time is recorded for `nodes` under the name `kernel`.
  template <class Work>
  void timed(const char* kernel, std::span<const int32_t> nodes, Work&& work) const {
    const int64_t begin = elapsed();
    work();
    book(kernel, nodes, begin, elapsed());
  }

  // For times that a device has measured. They count nanoseconds as elapsed() does, which is 0 unless is_timed().
  bool is_timed() const { return timings_ != nullptr; }
  int64_t elapsed() const { return is_timed() ? std::chrono::nanoseconds(Clock::now() - start_).count() : 0; }
  void book(const char* kernel, std::span<const int32_t> nodes, int64_t begin, int64_t end) const {
    if (is_timed()) timings_->record(timings_, kernel, nodes.data(), nodes.size(), begin, end);
  }

 private:
  using Clock = std::chrono::steady_clock;

  DeputyRun& raw_;
  DeputyTimings* timings_;
  Clock::time_point start_;
};

// A compiled partition. Each run must write all of the partition's outputs.
class Program {
 public:
  virtual ~Program() = default;
  virtual size_t scratch_size() const { return 0; }
  virtual Status run(const Run& run) = 0;
};

using Compiled = Result<std::unique_ptr<Program>>;

// The C side of a Program, shared by backends and custom operators.
namespace detail {
Status hand_over(Compiled compiled, DeputyCompile& compile, void** program);
DeputyStatus run_program(void* program, DeputyRun* run, DeputyError* error);
DeputyStatus run_program_timed(void* program, DeputyRun* run, DeputyTimings* timings, DeputyError* error);
void release_program(void* program);
}  // namespace detail

}  // namespace deputy::sdk
