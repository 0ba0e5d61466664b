#include "deputy/quantize/distribution.h"

#include <array>
#include <cmath>
#include <cstring>
#include <iterator>

namespace deputy::quantize {
namespace {

constexpr size_t kLanes = 4;
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
using Integers = int32_t __attribute__((vector_size(kLanes * sizeof(int32_t))));

Floats load(const float* from) {
  Floats lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

void widen(Distribution& distribution, int exponent) {
  if (exponent <= distribution.exponent) return;
  constexpr int kHalf = Distribution::kHalf;
  const int shift = std::min(exponent - distribution.exponent, Distribution::kHalfBits);
  std::vector<uint64_t> wider(distribution.bins.size());
  for (int i = 0; i < kHalf; ++i) {
    wider[kHalf + (i >> shift)] += distribution.bins[kHalf + i];
    wider[kHalf - 1 - (i >> shift)] += distribution.bins[kHalf - 1 - i];
  }
  distribution.bins = std::move(wider);
  distribution.exponent = exponent;
}

// Zeros go to spare bins in turn: after a ReLU, one counter for them all would set the pace.
void count(Distribution& distribution, std::span<const float> values) {
  constexpr int kSpare = 2 * Distribution::kHalf;
  const float per_unit = std::ldexp(1.0F, Distribution::kHalfBits - distribution.exponent);
  distribution.bins.resize(kSpare + kLanes);
  uint64_t* bins = distribution.bins.data();
  const auto bins_of = [per_unit](Floats x) {
    const Integers bin = __builtin_convertvector(x * per_unit, Integers) + (x < 0) + Distribution::kHalf;
    return x == 0 ? Integers{0, 1, 2, 3} + kSpare : bin;
  };
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    const Integers bin = bins_of(load(&values[i]));
    ++bins[bin[0]];
    ++bins[bin[1]];
    ++bins[bin[2]];
    ++bins[bin[3]];
  }
  for (; i < values.size(); ++i) ++bins[bins_of(Floats{values[i]})[0]];
  for (size_t lane = 0; lane < kLanes; ++lane) distribution.zeros += bins[kSpare + lane];
  distribution.bins.resize(kSpare);
}

}  // namespace

std::pair<Range, bool> range_of(std::span<const float> values) {
  Floats low = Floats{} + INFINITY, high = -low, poison{};
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    const Floats x = load(&values[i]);
    low = x < low ? x : low;
    high = x > high ? x : high;
    poison += x * 0;
  }
  Range range;
  bool all_finite = poison[0] + poison[1] + poison[2] + poison[3] == 0;
  for (size_t lane = 0; lane < kLanes && all_finite; ++lane) range = range.joined({low[lane], high[lane]});
  for (const float value : values.subspan(all_finite ? i : 0)) {
    all_finite = all_finite && std::isfinite(value);
    if (std::isfinite(value)) range = range.joined({value, value});
  }
  return {{range.min + 0.0, range.max + 0.0}, all_finite};  // -0 and 0 compare equal, so the first would win
}

void Distribution::add(std::span<const float> values) {
  const auto [seen, all_finite] = range_of(values);
  std::vector<float> finite;
  if (!all_finite) {
    std::ranges::copy_if(values, std::back_inserter(finite), [](float x) { return std::isfinite(x); });
    non_finite += values.size() - finite.size();
    values = finite;
  }
  if (values.empty()) return;
  range = range.joined(seen);
  if (seen.reach() > 0) widen(*this, std::ilogb(seen.reach()) + 1);
  count(*this, values);
}

void Distribution::merge(Distribution other) {
  widen(*this, other.exponent);
  widen(other, exponent);
  for (size_t i = 0; i < bins.size(); ++i) bins[i] += other.bins[i];
  range = range.joined(other.range);
  zeros += other.zeros;
  non_finite += other.non_finite;
}

double Distribution::edge(int bin) const { return std::ldexp(bin - kHalf, exponent - kHalfBits); }

}  // namespace deputy::quantize
