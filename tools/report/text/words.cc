#include "deputy/report/text/words.h"

#include <algorithm>

namespace deputy::report {
namespace {

// Three significant digits, in the largest unit that leaves at least 1.
std::string scaled(int64_t amount, double step, std::initializer_list<std::string_view> units) {
  auto value = static_cast<double>(amount);
  const auto* unit = units.begin();
  for (; value >= step - 0.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = unit == units.begin() || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return format("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

std::string duration(int64_t nanoseconds) { return scaled(nanoseconds, 1000, {"ns", "us", "ms", "s"}); }

std::string memory(int64_t bytes) { return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB"}); }

std::string index_ranges(std::span<const int32_t> indices, size_t most) {
  std::vector<int32_t> sorted(indices.begin(), indices.end());
  std::ranges::sort(sorted);
  std::vector<std::string> parts;
  for (size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    if (parts.size() == most) return join(parts) + ", ...";
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    parts.push_back(first == last ? format("{}", sorted[first]) : format("{}-{}", sorted[first], sorted[last]));
  }
  return join(parts);
}

std::string tally(const std::vector<std::string>& names, size_t most) {
  struct Count {
    std::string_view name;
    size_t times = 0;
  };
  std::vector<Count> counts;
  for (const std::string_view name : names) {
    auto count = std::ranges::find(counts, name, &Count::name);
    if (count == counts.end()) count = counts.insert(count, {name});
    ++count->times;
  }
  std::ranges::stable_sort(counts, std::greater(), &Count::times);

  std::vector<std::string> parts;
  size_t others = names.size();
  for (const Count& count : counts) {
    if (parts.size() >= most && others > count.times) return format("{}, {}", join(parts), count_of(others, "other"));
    parts.push_back(format("{} {}", count.times, count.name));
    others -= count.times;
  }
  return join(parts);
}

std::string signature_line(const data::SignatureCoverage& coverage) {
  const std::string used = coverage.key ? format("signature '{}'", *coverage.key) : "the main graph";
  if (coverage.others.empty()) return coverage.is_chosen ? line("{}", used) : "";
  return line("only {}; --signature chooses another: '{}'", used, join(coverage.others, "', '"));
}

}  // namespace deputy::report
