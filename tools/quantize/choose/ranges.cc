#include "deputy/quantize/ranges.h"

#include <cmath>

namespace deputy::quantize {
namespace {

constexpr int kLevels = 256;

// The bins from the least value to the greatest.
struct Bins {
  struct Bin {
    Range range;
    double count;

    double middle() const { return (range.min + range.max) / 2; }
  };

  Bins(const Distribution& values, const Range& domain) : whole(values.range.within(domain)), zeros(values.zeros) {
    for (int i = 0; i < std::ssize(values.bins); ++i) {
      const Range edges{values.edge(i), values.edge(i + 1)};
      if (edges.max < values.range.min || edges.min > values.range.max) continue;
      const Range range = edges.within(whole);
      const auto count = static_cast<double>(values.bins[i]);
      if (range.reach() == 0) {
        zeros += count;
      } else if (range.width() > 0 || count > 0) {
        all.push_back({range, count});
      }
    }
  }

  Range whole;
  double zeros;
  std::vector<Bin> all;
};

Range by_percentile(const Bins& bins, double percentile) {
  double total = bins.zeros;
  for (const Bins::Bin& bin : bins.all) total += bin.count;
  const double tail = total * (100 - percentile) / 100;
  size_t first = 0, last = bins.all.size() - 1;
  for (double cut = 0; first < last && (cut += bins.all[first].count) <= tail;) ++first;
  for (double cut = 0; last > first && (cut += bins.all[last].count) <= tail;) --last;
  return {bins.all[first].range.min, bins.all[last].range.max};
}

// Rounding costs each value a twelfth of a step squared, and clipping its distance squared. The sum is convex in each
// end, so each moves inward for as long as that gains.
Range by_least_squares(const Bins& bins) {
  struct Tail {
    double count = 0, sum = 0, squares = 0;

    Tail with(const Bins::Bin& bin) const {
      const double x = bin.middle();
      return {count + bin.count, sum + bin.count * x, squares + bin.count * x * x};
    }
    double cost(double end) const { return squares - 2 * end * sum + count * end * end; }
  };
  double total = 0;
  for (const Bins::Bin& bin : bins.all) total += bin.count;
  const auto cost = [&](size_t first, size_t last, const Tail& low, const Tail& high) {
    const Range range{bins.all[first].range.min, bins.all[last].range.max};
    const double step = range.with_zero().width() / (kLevels - 1);
    return total * step * step / 12 + low.cost(range.min) + high.cost(range.max);
  };
  size_t first = 0, last = bins.all.size() - 1;
  Tail low, high;
  while (first < last) {
    const double now = cost(first, last, low, high);
    const double raised = cost(first + 1, last, low.with(bins.all[first]), high);
    const double lowered = cost(first, last - 1, low, high.with(bins.all[last]));
    if (std::min(raised, lowered) > now) break;  // a bin of no width is a tie
    if (raised < lowered) {
      low = low.with(bins.all[first++]);
    } else {
      high = high.with(bins.all[last--]);
    }
  }
  return {bins.all[first].range.min, bins.all[last].range.max};
}

// The KL divergence between the clipped distribution and its kept bins, once those are merged into kLevels levels.
double divergence(std::span<const Bins::Bin> kept, double below, double above) {
  double inside = 0;
  for (const Bins::Bin& bin : kept) inside += bin.count;
  if (inside == 0) return Range::kEndless;
  const double total = inside + below + above;
  const auto clipped = [&](size_t i) {
    return kept[i].count + (i == 0 ? below : 0) + (i + 1 == kept.size() ? above : 0);
  };
  double sum = 0;
  for (size_t level = 0; level < kLevels; ++level) {
    const size_t begin = kept.size() * level / kLevels, end = kept.size() * (level + 1) / kLevels;
    double count = 0, filled = 0;
    for (size_t i = begin; i < end; ++i) {
      count += kept[i].count;
      filled += clipped(i) > 0 ? 1 : 0;
    }
    for (size_t i = begin; i < end; ++i) {
      const double p = clipped(i) / total;
      if (p > 0) sum += p * std::log(p * inside * filled / std::max(count, 0.5));  // half a value stands in for none
    }
  }
  return sum;
}

Range by_divergence(const Bins& bins) {
  constexpr int kTries = 128;
  Range best = bins.whole;
  double least = Range::kEndless;
  for (int i = kTries; i > 0; --i) {
    const double reach = bins.whole.reach() * i / kTries;
    size_t first = 0, end = bins.all.size();
    double below = 0, above = 0;
    while (first < end && bins.all[first].range.max < -reach) below += bins.all[first++].count;
    while (first < end && bins.all[end - 1].range.min > reach) above += bins.all[--end].count;
    if (end - first < kLevels) break;
    const double found = divergence(std::span(bins.all).subspan(first, end - first), below, above);
    if (found >= least) continue;
    least = found;
    best = {bins.all[first].range.min, bins.all[end - 1].range.max};
  }
  return best;
}

}  // namespace

Range choose_range(const Distribution& values, const RangeChoice& choice, const Range& domain) {
  if (values.range.empty()) return {};
  const Bins bins(values, domain);
  if (bins.all.empty() || choice.method == RangeMethod::min_max) return bins.whole;
  const Range chosen = choice.method == RangeMethod::percentile      ? by_percentile(bins, choice.percentile)
                       : choice.method == RangeMethod::kl_divergence ? by_divergence(bins)
                                                                     : by_least_squares(bins);
  return chosen.joined(Range{0, 0}.within(bins.whole));  // a scale reaches 0 anyway, so clipping on that side is waste
}

}  // namespace deputy::quantize
