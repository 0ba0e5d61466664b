#include "deputy/quantize/statistics.h"

#include <zlib.h>

#include <cmath>

namespace deputy::quantize {
namespace {

constexpr double kSumUnit = 0x1p-32;
constexpr double kLargestSum = 0x1p30;

// Overflow wraps, which keeps the sum independent of its order. channel_means() knows when it may have happened.
int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

}  // namespace

void TensorStatistics::add(std::span<const float> tensor) {
  values.add(tensor);
  const size_t channels = channel_sums.size();
  if (channels == 0 || tensor.empty() || tensor.size() % channels != 0) return;
  std::vector<double> sums(channels);
  for (size_t row = 0; row < tensor.size(); row += channels) {
    for (size_t c = 0; c < channels; ++c) sums[c] += tensor[row + c];
  }
  for (size_t c = 0; c < channels; ++c) {
    const double mean = sums[c] * static_cast<double>(channels) / static_cast<double>(tensor.size());
    if (std::abs(mean) < kLargestSum) channel_sums[c] = wrapping_sum(channel_sums[c], std::llround(mean / kSumUnit));
  }
  ++visits;
}

std::vector<double> TensorStatistics::channel_means() const {
  std::vector<double> means;
  const auto count = static_cast<double>(visits);
  if (visits == 0 || values.non_finite > 0 || values.range.reach() * count >= kLargestSum) return means;
  for (const int64_t sum : channel_sums) means.push_back(static_cast<double>(sum) * kSumUnit / count);
  return means;
}

Status Statistics::merge(const Statistics& other) {
  DEPUTY_REQUIRE(model == other.model, "the statistics are of another model");
  for (const auto& [place, theirs] : other.tensors) {
    const auto ours = tensors.find(place);
    DEPUTY_REQUIRE(ours == tensors.end() || ours->second.channel_sums.size() == theirs.channel_sums.size(),
                   "the statistics disagree on the channels of '{}'", theirs.name);
  }
  samples += other.samples;
  for (const auto& [place, theirs] : other.tensors) {
    const auto [entry, is_new] = tensors.try_emplace(place, theirs);
    if (is_new) continue;
    TensorStatistics& ours = entry->second;
    ours.values.merge(theirs.values);
    ours.visits += theirs.visits;
    std::ranges::transform(ours.channel_sums, theirs.channel_sums, ours.channel_sums.begin(), wrapping_sum);
  }
  return {};
}

std::string fingerprint(const Model& model) {
  uLong checksum = 0;
  const auto add = [&](Bytes bytes) {
    if (!bytes.empty()) checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes) {
      add(std::as_bytes(std::span(node.op_name())));
      add(std::as_bytes(std::span(node.inputs)));
      add(std::as_bytes(std::span(node.outputs)));
    }
    for (const Tensor& tensor : graph.tensors) add(tensor.data.value_or(Bytes()));
  }
  return format("{:08x}", checksum);
}

}  // namespace deputy::quantize
