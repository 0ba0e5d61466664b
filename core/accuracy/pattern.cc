#include "deputy/accuracy/pattern.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "deputy/runtime/plan/trial.h"

namespace deputy::accuracy {
namespace {

using Indices = std::span<const int64_t>;

// Whether elements that were scattered at random would hardly ever all fall into this share of the array.
bool is_no_accident(double share, Indices wrong) { return std::pow(share, static_cast<double>(wrong.size())) < 1e-3; }

double share_of(int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

// Images are laid out as batches, rows, columns and channels.
std::string name_of_axis(int axis, int rank, bool is_plural) {
  if (rank == 1) return is_plural ? "elements" : "element";
  if (axis == rank - 1) return is_plural ? "channels" : "channel";
  if (rank == 4 && axis == 0) return is_plural ? "batches" : "batch";
  if (rank == 4 && axis == 2) return is_plural ? "columns" : "column";
  if (rank == 4 || rank == 2) return is_plural ? "rows" : "row";
  return format("axis {}'s {}", axis, is_plural ? "indices" : "index");
}

int64_t stride_of(const Shape& shape, int axis) {
  int64_t stride = 1;
  for (int later = axis + 1; later < shape.rank(); ++later) stride *= shape[later];
  return stride;
}

std::string along_axis(const Shape& shape, int axis, Indices wrong) {
  const int64_t size = shape[axis], stride = stride_of(shape, axis), first = wrong[0] / stride % size;
  int64_t low = first, high = first, period = 0;
  for (const int64_t index : wrong) {
    const int64_t at = index / stride % size;
    low = std::min(low, at);
    high = std::max(high, at);
    period = std::gcd(period, at - first);
  }
  const std::string name = name_of_axis(axis, shape.rank(), low < high);
  if (period > 1 && high - low > 2 * period && is_no_accident(share_of(1, period), wrong.subspan(1)))
    return format("{} {}, {}, {} and so on", name, low, low + period, low + 2 * period);
  // The two that mark the ends are within them by definition.
  if (wrong.size() < 2 || !is_no_accident(share_of(high - low + 1, size), wrong.subspan(2))) return "";
  if (low == high) return format("{} {}", name, low);
  // The first wrong index of a table that is too short may be right by luck.
  if (const auto round = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(low)));
      round >= 64 && low - round <= 2)
    low = round;
  return high == size - 1 ? format("{} {} and up", name, low) : format("{} {} to {}", name, low, high);
}

bool is_on_border(const Shape& shape, Indices wrong) {
  if (shape.rank() != 4 || shape[1] < 3 || shape[2] < 3) return false;
  const int64_t rows = shape[1], columns = shape[2];
  const auto is_outermost = [&](int64_t index) {
    const int64_t row = index / stride_of(shape, 1) % rows, column = index / shape[3] % columns;
    return row == 0 || row == rows - 1 || column == 0 || column == columns - 1;
  };
  return std::ranges::all_of(wrong, is_outermost) &&
         is_no_accident(1 - share_of((rows - 2) * (columns - 2), rows * columns), wrong);
}

// A field of too few bits shows as a fault that begins at a power of two, or a few lucky elements later.
std::string from_round_offset(Indices wrong, size_t width) {
  constexpr size_t kLeastOffset = 256, kMostLucky = 16;
  const size_t offset = wrong[0] * width, round = std::bit_floor(offset);
  const bool is_dense = 2 * std::ssize(wrong) > wrong.back() - wrong[0] && wrong.size() > kMostLucky;
  return is_dense && round >= kLeastOffset && offset - round < kMostLucky * width ? format("from byte {} on", round)
                                                                                  : "";
}

}  // namespace

Pattern find_pattern(const arrays::Array& actual, Indices wrong) {
  if (!arrays::is_numeric(actual.type)) return {};
  const size_t width = bit_width(actual.type) / 8;
  const auto element = [&](int64_t index) { return std::span(actual.bytes).subspan(index * width, width); };
  const Bytes first = element(wrong[0]);
  const bool are_equal = std::ranges::all_of(wrong, [&](int64_t i) { return std::ranges::equal(element(i), first); });

  // A single byte may look like poison by chance, and a saturated uint8 does so all the time.
  const bool is_saturated = actual.type == ElementType::uint8 && first[0] == std::byte{0xFF};
  const bool is_poison = std::ranges::count(kPoisons, first[0]) > 0 && !is_saturated &&
                         std::ranges::count(first, first[0]) == std::ssize(first) &&
                         (wrong.size() * width > 1 || actual.bytes.size() == 1);
  Pattern pattern{.is_unwritten = are_equal && is_poison};

  std::vector<std::string> places, traits;
  for (int axis = 0; axis < actual.shape.rank(); ++axis) places.push_back(along_axis(actual.shape, axis, wrong));
  std::erase(places, "");
  if (!places.empty()) {
    traits.push_back("in " + join(places, " and "));
  } else if (is_on_border(actual.shape, wrong)) {
    traits.emplace_back("on the image's border");
  }
  traits.push_back(from_round_offset(wrong, width));
  if (are_equal && !pattern.is_unwritten && wrong.size() > 3)
    traits.push_back(format("equal to {:.7g}", static_cast<double>(arrays::get(actual, wrong[0]))));
  std::erase(traits, "");
  if (!traits.empty()) pattern.text = "all " + join(traits, " and all ");
  return pattern;
}

}  // namespace deputy::accuracy
