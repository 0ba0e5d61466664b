#include "deputy/conformance/conformance.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <future>

#include "deputy/conformance/harness/reproducer.h"
#include "deputy/data/text.h"
#include "deputy/platform/process_memory.h"

namespace deputy::conformance {
namespace {

constexpr int kInterpreters = 4;
constexpr int kThreadsEach = 3;
constexpr int kInterpretersPerRound = 20;  // in each of three rounds
constexpr size_t kSmallestLeak = 32;       // bytes for each interpreter: the allocator's smallest block

Result<Verdict> check_concurrently(const TestedBackends& tested, const cases::Sample& sample) {
  std::vector<std::future<Result<Verdict>>> running;
  for (int i = 0; i < kInterpreters; ++i)
    running.push_back(std::async(std::launch::async,
                                 [&] { return check_model(tested, sample.model, sample.invokes, kThreadsEach); }));
  Verdict worst;
  for (auto& future : running) {
    const Verdict verdict = DEPUTY_TRY(future.get());
    if (!worst.is_fault()) worst = verdict;
  }
  return worst;
}

// A backend's cache may grow in the first round and in one more. Only a leak grows in all three.
Result<Verdict> check_for_leaks(const TestedBackends& tested, const cases::Sample& sample) {
  Verdict verdict;
  std::vector<size_t> in_use;
  in_use.reserve(3);
  while (in_use.size() < 3) {
    for (int life = 0; life < kInterpretersPerRound; ++life) {
      verdict = DEPUTY_TRY(check_model(tested, sample.model, sample.invokes, tested.settings().threads));
      if (verdict.is_fault() || verdict.backend.empty()) return verdict;
    }
    in_use.push_back(heap_in_use());
  }
  const auto grew = [&](int round) {
    return in_use[round] >= in_use[round - 1] + kInterpretersPerRound * kSmallestLeak;
  };
  if (!grew(1) || !grew(2)) return verdict;
  return Verdict{Outcome::failed, format("it leaks about {} bytes for each interpreter",
                                         (in_use[2] - in_use[1]) / kInterpretersPerRound)};
}

Result<Verdict> check_case(const TestedBackends& tested, const cases::Case& chosen) {
  const cases::Sample sample = chosen.make();
  switch (chosen.life) {
    case cases::Life::threads: return check_concurrently(tested, sample);
    case cases::Life::cycles: return check_for_leaks(tested, sample);
    case cases::Life::once: break;
  }
  return check_model(tested, sample.model, sample.invokes, tested.settings().threads);
}

std::optional<int> parse_count(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && value >= 0 ? std::optional(value) : std::nullopt;
}

}  // namespace

bool matches(std::string_view pattern, const std::string& name) {
  while (pattern.ends_with('/')) pattern.remove_suffix(1);
  return fnmatch(std::string(pattern).c_str(), name.c_str(), FNM_LEADING_DIR) == 0;
}

Result<std::vector<cases::Case>> select_cases(const Selection& selection) {
  std::vector<cases::Case> chosen;
  std::vector<bool> is_used(selection.filters.size());
  int position = 0;
  for (cases::Case& candidate : cases::all_cases()) {
    const std::string name = candidate.name();
    bool is_wanted = selection.filters.empty();
    for (size_t i = 0; i < is_used.size(); ++i) {
      if (matches(selection.filters[i], name)) is_used[i] = is_wanted = true;
    }
    if (!is_wanted ||
        std::ranges::any_of(selection.excluded, [&](const std::string& pattern) { return matches(pattern, name); }))
      continue;
    if (position++ % selection.shard.count == selection.shard.index) chosen.push_back(std::move(candidate));
  }
  for (size_t i = 0; i < is_used.size(); ++i)
    DEPUTY_REQUIRE(is_used[i], "no case matches '{}'; --list shows their names", selection.filters[i]);
  DEPUTY_REQUIRE(position > 0, "every case is excluded");
  return chosen;
}

Result<Shard> parse_shard(std::string_view text) {
  const char *index = std::getenv("GTEST_SHARD_INDEX"), *total = std::getenv("GTEST_TOTAL_SHARDS");
  if (text.empty() && index == nullptr && total == nullptr) return Shard();
  const std::string given =
      !text.empty() ? std::string(text) : format("{}/{}", index != nullptr ? index : "", total != nullptr ? total : "");
  const std::vector<std::string_view> parts = data::split(given, "/");
  const std::optional<int> part = parse_count(parts.front()), count = parse_count(parts.back());
  DEPUTY_REQUIRE(parts.size() == 2 && part && count && *count > 0 && *part <= *count,
                 "{} '{}' is not I/N with I from 1 to N",
                 text.empty() ? "$GTEST_SHARD_INDEX/$GTEST_TOTAL_SHARDS" : "the shard", given);
  return Shard{*part % *count, *count};
}

Result<std::vector<CaseResult>> run_cases(const CheckSettings& settings, const std::vector<cases::Case>& chosen,
                                          const std::function<void(const CaseResult&)>& on_result) {
  std::vector<CaseResult> results(chosen.size());
  const auto check_one = [&](const TestedBackends& tested, int index) {
    return check_case(tested, chosen[index]).within("case {}", chosen[index].name());
  };
  DEPUTY_TRY(
      check_in_children(settings, static_cast<int>(chosen.size()), check_one, [&](int index, const Verdict& verdict) {
        const cases::Case& source = chosen[index];
        results[index] = {source.name(),   source.subject,  source.types,  verdict.outcome,
                          verdict.message, verdict.seconds, verdict.invoke};
        if (on_result) on_result(results[index]);
      }));
  return results;
}

Result<std::string> save_case(const Registry& registry, const cases::Case& chosen, int invoke,
                              const std::string& folder, OutputFiles& files) {
  std::string name = chosen.name();
  std::ranges::replace(name, '/', '-');
  const std::string path = std::filesystem::path(folder) / (name + ".tflite");
  const cases::Sample sample = chosen.make();
  const Invokes expected = DEPUTY_TRY(run_oracle(registry, sample.model, {sample.invokes.at(invoke)}));
  DEPUTY_TRY(save_reproducer(path, *sample.model, sample.invokes[invoke], expected[0], files));
  return path;
}

}  // namespace deputy::conformance
