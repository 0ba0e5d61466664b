#include "deputy/cpu/steps/update.h"

#include <cstring>

#include "deputy/cpu/steps/copy.h"

namespace deputy::cpu {

Update::Update(const Spec& spec, Value* target, Value* part, Value* start, Value* out)
    : Step({target, part, start}, out), spec_(spec), run_size_(spec.element_size) {
  const auto size = static_cast<ptrdiff_t>(spec.element_size);
  for (int axis = 0; axis < spec.part.rank(); ++axis)
    axes_.push_back({spec.part[axis], {dense_stride(spec.part, axis) * size, dense_stride(spec.target, axis) * size}});
  axes_ = simplified(axes_, 1);
  if (axes_.back().strides == std::array{size, size}) {
    run_size_ *= axes_.back().count;
    axes_.pop_back();
  }
  axes_ = simplified(axes_, 1);
}

void Update::announce_to_host(const Value* input, const Value* output_of_partition) {
  host_input_ = input;
  host_output_ = output_of_partition;
  has_prologue = true;
}

template <class Visit>
void Update::for_each_run(const Visit& visit) const {
  const ops::Integers start(inputs[2]->data, spec_.part.rank(), spec_.has_wide_start);
  ptrdiff_t corner = 0;
  for (int axis = 0; axis < start.size(); ++axis)
    corner = corner * spec_.target[axis] + std::clamp<int64_t>(start[axis], 0, spec_.target[axis] - spec_.part[axis]);
  corner *= static_cast<ptrdiff_t>(spec_.element_size);

  const Axis inner = axes_.back();
  const std::span outer(axes_.data(), axes_.size() - 1);
  for (int row = 0, rows = iterations(outer); row < rows; ++row) {
    const auto [from, to] = offsets_at(outer, row);
    for (int i = 0; i < inner.count; ++i) visit(from + i * inner.strides[0], corner + to + i * inner.strides[1]);
  }
}

Status Update::prologue(const sdk::Run& run) const {
  Status status;
  if (host_input_->data != host_output_->data) return status;
  for_each_run([&](ptrdiff_t, ptrdiff_t to) {
    if (status.ok()) status = run.will_overwrite(host_output_->tensor, to, run_size_);
  });
  return status;
}

void Update::run(const Workspace&) const {
  std::byte* const target = output->data;
  const std::byte* const part = inputs[1]->data;
  if (target != inputs[0]->data) std::memcpy(target, inputs[0]->data, output->size);
  with_known_size(run_size_, [&](auto size) {
    for_each_run([&](ptrdiff_t from, ptrdiff_t to) { std::memcpy(target + to, part + from, size); });
  });
}

}  // namespace deputy::cpu
