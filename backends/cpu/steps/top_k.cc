#include "deputy/cpu/steps/top_k.h"

#include <functional>

namespace deputy::cpu {
namespace {

// From a float's bits to an integer that sorts as it does. The zeros are equal, and NaN is the largest.
int32_t key_of(int32_t bits) {
  constexpr int32_t kInfinityBits = 0x7f800000;
  const int32_t magnitude = bits & INT32_MAX;
  const int32_t sign = bits >> 31;
  return magnitude > kInfinityBits ? INT32_MAX : (magnitude ^ sign) - sign;
}

}  // namespace

Status TopK::prepare(const Setup& setup) {
  rows_ = static_cast<int>(inputs[0]->size / sizeof(float) / width_);
  groups_ = static_cast<int>(std::min<int64_t>(int64_t{2} * k_, width_));
  is_parallel_ = setup.threads_for(rows_ * (4.0 * width_ + 200.0 * k_)) > 1;
  at_ = {.keys = scratch_.add(width_ * sizeof(int32_t)),
         .maxima = scratch_.add(groups_ * sizeof(int32_t)),
         .candidates = scratch_.add(width_ * sizeof(int64_t))};
  return {};
}

int32_t TopK::find_bar(const int32_t* keys, int32_t* maxima) const {
  const int groups = groups_;
  std::copy_n(keys, groups, maxima);
  for (int left = width_ - groups; left >= groups; left -= groups) {
    keys += groups;
    for (int g = 0; g < groups; ++g) maxima[g] = std::max(maxima[g], keys[g]);
  }
  std::nth_element(maxima, maxima + k_ - 1, maxima + groups, std::greater());
  return maxima[k_ - 1];
}

void TopK::run_row(ptrdiff_t row, std::byte* scratch) const {
  const int width = width_;
  const int32_t* bits = inputs[0]->as<int32_t>() + row * width;
  auto* keys = reinterpret_cast<int32_t*>(scratch + at_.keys);
  std::transform(bits, bits + width, keys, key_of);
  const int32_t bar = find_bar(keys, reinterpret_cast<int32_t*>(scratch + at_.maxima));

  // The low half of a candidate puts the earlier of two equal values first.
  auto* candidates = reinterpret_cast<int64_t*>(scratch + at_.candidates);
  int64_t* end = candidates;
  for (int i = 0; i < width; ++i) {
    *end = int64_t{keys[i]} << 32 | (INT32_MAX - i);
    end += keys[i] >= bar ? 1 : 0;
  }
  if (end - candidates > groups_) {
    std::nth_element(candidates, candidates + k_, end, std::greater());
    end = candidates + k_;
  }
  std::sort(candidates, end, std::greater());

  for (int i = 0; i < k_; ++i) {
    const auto index = static_cast<int32_t>(INT32_MAX - (candidates[i] & INT32_MAX));
    output->as<int32_t>()[row * k_ + i] = bits[index];
    side_output->as<int32_t>()[row * k_ + i] = index;
  }
}

void TopK::run(const Workspace& workspace) const {
  workspace.pool.parallel_for(
      rows_, [&](int row, int thread) { run_row(row, workspace.scratch_of(thread)); }, is_parallel_);
}

}  // namespace deputy::cpu
