#include "deputy/conformance/harness/growth.h"

#include <algorithm>
#include <array>

#include "deputy/platform/process_resources.h"

namespace deputy::conformance {
namespace {

constexpr int kLeastRounds = 3;  // that show a leak
constexpr int kMostRounds = 5;

// The allocator counts what other threads keep in their caches as in use. Each of PoCL's adds up to 14 KiB over some
// hundred interpreters.
constexpr size_t kCacheOfAThread = 32 << 10;

struct Measure {
  const char* what;
  double least_leak;              // for each step
  size_t allowed_per_thread = 0;  // in all, for each thread but this one
};

// For the heap that is the allocator's smallest block, and for the others one page or object in 16 steps. A leaked
// thread also leaks its stack, so the likelier cause comes first.
constexpr std::array kMeasures{Measure{"threads", 1 / 16.0}, Measure{"file descriptors", 1 / 16.0},
                               Measure{"bytes", 32, kCacheOfAThread}, Measure{"bytes of mapped memory", 4096 / 16.0},
                               Measure{"memory mappings", 1 / 16.0}};
using Amounts = std::array<size_t, kMeasures.size()>;

Amounts amounts_of(const ProcessResources& held) {
  // Another allocator, such as a sanitizer's, maps more and more for as long as it holds freed blocks back.
  if (held.heap_bytes == 0) return {held.threads, held.descriptors};
  return {held.threads, held.descriptors, held.heap_bytes, held.mapped_bytes, held.mappings};
}

}  // namespace

Result<std::optional<std::string>> find_leak(int warm_up, std::string_view unit,
                                             const std::function<Result<bool>()>& step) {
  using Finding = std::optional<std::string>;
  std::array<bool, kMeasures.size()> has_settled{};
  Amounts first{}, before{};
  for (int round = 0, steps = warm_up; round <= kMostRounds; ++round, steps *= 2) {
    for (int i = 0; i < steps; ++i) {
      if (!DEPUTY_TRY(step())) return Finding();
    }
    const ProcessResources held = process_resources();
    if (held.is_out_of_descriptors)
      return Finding("it leaks file descriptors, and has used up all that a process may have");
    const Amounts now = amounts_of(held);
    if (round == 0) first = now;
    for (size_t i = 0; i < now.size() && round > 0; ++i) {
      const Measure& measure = kMeasures[i];
      const double each = (static_cast<double>(now[i]) - static_cast<double>(before[i])) / steps;
      if (each < measure.least_leak) has_settled[i] = true;
      const size_t allowed = measure.allowed_per_thread * (std::max<size_t>(held.threads, 1) - 1);
      if (!has_settled[i] && round >= kLeastRounds && now[i] > first[i] + allowed)
        return Finding(format("it leaks about {:.{}f} {} for each {}", each, each < 10 ? 1 : 0, measure.what, unit));
    }
    if (std::ranges::count(has_settled, false) == 0) break;
    before = now;
  }
  return Finding();
}

}  // namespace deputy::conformance
