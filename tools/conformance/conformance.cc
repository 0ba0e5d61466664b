#include "deputy/conformance/conformance.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <tuple>

#include "deputy/conformance/harness/check_life.h"
#include "deputy/conformance/harness/reproducer.h"
#include "deputy/data/text.h"

namespace deputy::conformance {
namespace {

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
    return check_life(tested, chosen[index].make(), chosen[index].life).within("case {}", chosen[index].name());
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

std::vector<size_t> choose_faults(const std::vector<CaseResult>& results, size_t most) {
  // A fault's rank is its place among those of its kind, and then the place of that kind among its subject's.
  std::map<std::string_view, std::vector<std::pair<std::string_view, Outcome>>> kinds_of_subject;
  std::map<std::pair<std::string_view, ptrdiff_t>, int> faults_of_kind;
  std::vector<std::tuple<int, ptrdiff_t, size_t>> ranked;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_fault()) continue;
    auto& kinds = kinds_of_subject[results[i].subject];
    const std::pair<std::string_view, Outcome> kind(results[i].types, results[i].outcome);
    const ptrdiff_t place = std::ranges::find(kinds, kind) - kinds.begin();
    if (place == std::ssize(kinds)) kinds.push_back(kind);
    ranked.emplace_back(faults_of_kind[{results[i].subject, place}]++, place, i);
  }
  std::ranges::sort(ranked);
  std::vector<size_t> chosen(std::min(most, ranked.size()));
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = std::get<size_t>(ranked[i]);
  return chosen;
}

Result<std::string> save_case(const Registry& registry, const cases::Case& chosen, std::optional<int> invoke,
                              const std::string& folder, OutputFiles& files) {
  std::string name = chosen.name();
  std::ranges::replace(name, '/', '-');
  const std::string path = std::filesystem::path(folder) / (name + ".tflite");
  cases::Sample sample = chosen.make();
  if (invoke) sample.invokes.resize(std::min<size_t>(*invoke + 1, sample.invokes.size()));
  DEPUTY_TRY(save_invokes(path, registry, sample.model, sample.invokes, files));
  return path;
}

}  // namespace deputy::conformance
