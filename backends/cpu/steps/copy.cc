#include "deputy/cpu/steps/copy.h"

#include <cstring>

namespace deputy::cpu {
namespace {

constexpr int kSquare = 4;  // the side of the transposing kernel's tile, and the size of its elements
constexpr size_t kBriefRun = 4096;

void copy_runs(const std::byte* from, std::byte* to, Axis rows, Axis runs, auto size) {
  for (int row = 0; row < rows.count; ++row, from += rows.strides[0], to += rows.strides[1]) {
    for (int i = 0; i < runs.count; ++i) std::memcpy(to + i * runs.strides[1], from + i * runs.strides[0], size);
  }
}

}  // namespace

Copy::Copy(Value* in, Value* out, size_t element_size, const StridedCopy& copy)
    : Step({in}, out), axes_(simplified(copy.axes, 1)), run_size_(element_size), offsets_(copy.offsets) {
  if (axes_.back().strides == std::array<ptrdiff_t, 2>{1, 1}) {
    run_size_ *= axes_.back().count;
    axes_.pop_back();
  }
  axes_ = simplified(axes_, 2);
  for (const int i : {0, 1}) {
    offsets_[i] *= static_cast<ptrdiff_t>(element_size);
    for (Axis& axis : axes_) axis.strides[i] *= static_cast<ptrdiff_t>(element_size);
  }
}

// The last axis is dense in the output. If another is dense in the input, that one goes next to it.
void Copy::look_for_transposition() {
  const auto is_dense = [](const Axis& axis, int operand) {
    return axis.strides[operand] == kSquare && axis.count >= kSquare;
  };
  const auto last = axes_.end() - 1;
  const auto read = std::find_if(axes_.begin(), last, [&](const Axis& axis) { return is_dense(axis, 0); });
  transposes_ = run_size_ == kSquare && is_dense(*last, 1) && read != last;
  if (transposes_) std::rotate(read, read + 1, last);
}

Status Copy::prepare(const Setup& setup) {
  look_for_transposition();
  tasks_ = setup.threads_for(iterations(axes_) * (1.5 + static_cast<double>(run_size_) / 24));
  is_one_run_ = !padding && iterations(axes_) == 1;
  is_brief = is_one_run_ && run_size_ <= kBriefRun;
  return {};
}

void Copy::run(const Workspace& workspace) const {
  if (!is_one_run_) return run_strided(workspace);
  if (output->data == inputs[0]->data) return;
  std::memcpy(output->data + offsets_[1], inputs[0]->data + offsets_[0], run_size_);
}

void Copy::run_strided(const Workspace& workspace) const {
  if (padding) {
    workspace.pool.parallel_for(tasks_, [&](int task, int) {
      const size_t begin = output->size * task / tasks_;
      std::memset(output->data + begin, *padding->fill, output->size * (task + 1) / tasks_ - begin);
    });
  }
  const Axis runs = axes_.back();
  const int rows = iterations(axes_) / runs.count;
  const auto copy = [&](std::array<ptrdiff_t, 2> at, int row_count, int run_count) {
    const std::byte* from = inputs[0]->data + offsets_[0] + at[0];
    std::byte* to = output->data + offsets_[1] + at[1];
    const Axis block{row_count, axes_[axes_.size() - 2].strides};
    if (transposes_ && row_count >= kSquare) {
      return workspace.kernels.transpose(from, runs.strides[0], to, block.strides[1], row_count, run_count);
    }
    with_known_size(run_size_, [&](auto size) { copy_runs(from, to, block, {run_count, runs.strides}, size); });
  };
  workspace.pool.parallel_for(tasks_, [&](int task, int) {
    const IndexRange part(rows == 1 ? runs.count : rows, tasks_, task);
    if (rows == 1) return copy(offsets_at(axes_, part.begin), 1, part.size());
    for_each_block(axes_, part.begin, part.end,
                   [&](int, std::array<ptrdiff_t, 2> at, int count) { copy(at, count, runs.count); });
  });
}

}  // namespace deputy::cpu
