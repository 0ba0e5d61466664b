#include "deputy/conformance/results.h"

#include <algorithm>
#include <map>

namespace deputy::conformance {

int Results::count(Outcome outcome) const {
  return static_cast<int>(std::ranges::count(cases, outcome, &CaseResult::outcome));
}

int Results::known() const { return static_cast<int>(std::ranges::count_if(cases, &CaseResult::is_known)); }

bool Results::ok() const {
  const auto is_news = [](const CaseResult& result) { return result.is_fault() && !result.is_known; };
  return std::ranges::none_of(cases, is_news) && unexpected_passes.empty() && count(Outcome::passed) > 0;
}

Result<Results> merge(const std::vector<Results>& shards, const std::vector<std::string>& names) {
  Results all{.backend = shards.at(0).backend, .facts = shards[0].facts};
  std::map<int, size_t> file_of_shard;
  std::map<std::string_view, size_t> file_of_case;
  for (size_t i = 0; i < shards.size(); ++i) {
    const Results& part = shards[i];
    DEPUTY_REQUIRE(part.shard.count == shards[0].shard.count, "{} is one of {} shards, but {} one of {}", names[0],
                   shards[0].shard.count, names[i], part.shard.count);
    const auto [earlier, is_new] = file_of_shard.try_emplace(part.shard.index, i);
    DEPUTY_REQUIRE(is_new || part.shard.count == 1, "{} and {} are the same shard", names[earlier->second], names[i]);
    for (const CaseResult& result : part.cases) {
      const auto [other, is_first] = file_of_case.try_emplace(result.name, i);
      DEPUTY_REQUIRE(is_first, "{} and {} both have the case {}", names[other->second], names[i], result.name);
    }
    // Boards may name one backend by different paths or devices.
    if (std::ranges::find(shards, part.backend, &Results::backend) == shards.begin() + i && i > 0)
      all.backend += " and " + part.backend;
    all.cases.insert(all.cases.end(), part.cases.begin(), part.cases.end());
    all.unexpected_passes.insert(all.unexpected_passes.end(), part.unexpected_passes.begin(),
                                 part.unexpected_passes.end());
    all.seconds = std::max(all.seconds, part.seconds);
    all.facts.add(part.facts);
  }
  const int count = shards[0].shard.count;
  for (int index = 0; index < count; ++index)
    DEPUTY_REQUIRE(file_of_shard.contains(index), "shard {}/{} is missing", index == 0 ? count : index, count);
  std::ranges::stable_sort(all.cases, {}, &CaseResult::name);
  return all;
}

}  // namespace deputy::conformance
