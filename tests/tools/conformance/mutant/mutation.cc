#include "mutation.h"

#include <cmath>

namespace deputy::mutant {
namespace {

class WrongOutputs final : public sdk::Program {
 public:
  WrongOutputs(std::string_view mutation, const sdk::Partition& partition, std::unique_ptr<sdk::Program> right)
      : right_(std::move(right)), is_zeros_(mutation == "zeros"), starts_right_(mutation == "lagging") {
    for (const int tensor : partition.outputs()) previous_[tensor].resize(partition.graph().tensor(tensor).byte_size());
  }

  size_t scratch_size() const override { return right_->scratch_size(); }

  Status run(const sdk::Run& run) override {
    DEPUTY_TRY(right_->run(run));
    for (auto& [tensor, previous] : previous_) {
      const std::span<std::byte> output = faulty::bytes_of(run, tensor).first(previous.size());
      if (is_zeros_) {
        std::ranges::fill(output, std::byte{});
      } else if (starts_right_) {
        std::ranges::copy(output, previous.begin());
      } else {
        std::ranges::swap_ranges(output, previous);
      }
    }
    starts_right_ = false;
    return {};
  }

 private:
  std::unique_ptr<sdk::Program> right_;
  bool is_zeros_;
  bool starts_right_;
  std::map<int, std::vector<std::byte>> previous_;  // the right outputs of the last run
};

void offset_floats(std::span<float> values) {
  float largest = 0;
  for (const float value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  for (float& value : values) value += std::max(largest, 1.f);
}

}  // namespace

void corrupt(ElementType type, std::span<std::byte> bytes) {
  const ptrdiff_t size = std::max(bit_width(type) / 8, 1), count = std::ssize(bytes) / size;
  if (count == 0) return;
  std::rotate(bytes.begin(), bytes.begin() + (count / 2 + 1) % count * size, bytes.end());
  if (type == ElementType::float32) {
    offset_floats({reinterpret_cast<float*>(bytes.data()), static_cast<size_t>(count)});
    return;
  }
  // A quarter of the range, but one for the types that count or index.
  const bool is_count = type == ElementType::boolean || type == ElementType::int32 || type == ElementType::int64;
  for (ptrdiff_t i = 0; i < count; ++i) bytes[i * size + (is_count ? 0 : size - 1)] ^= std::byte(is_count ? 1 : 0x40);
}

std::unique_ptr<sdk::Program> mutate_outputs(std::string_view mutation, const sdk::Partition& partition,
                                             std::unique_ptr<sdk::Program> right) {
  if (mutation != "zeros" && mutation != "stale" && mutation != "lagging") return right;
  return std::make_unique<WrongOutputs>(mutation, partition, std::move(right));
}

}  // namespace deputy::mutant
