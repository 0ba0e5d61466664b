#include "deputy/conformance/known_failures.h"

#include <algorithm>

#include "deputy/conformance/conformance.h"
#include "deputy/conformance/failure_list.h"

namespace deputy::conformance {

Result<KnownFailures> KnownFailures::load(const std::string& path) {
  const CaseNames names = names_of_all_cases();
  KnownFailures result;
  for (const FailureList::Line& line : DEPUTY_TRY(FailureList::read_lines(path))) {
    const std::string& entry = line.entry;
    if (entry.empty()) continue;
    DEPUTY_REQUIRE(matches_any(entry, names), "{}: line {}: no case matches '{}'", path, line.number, entry);
    (names.contains(entry) ? result.names_ : result.patterns_).emplace(entry);
  }
  return result;
}

bool KnownFailures::expects(const std::string& name) const {
  return names_.contains(name) ||
         std::ranges::any_of(patterns_, [&](const std::string& pattern) { return matches(pattern, name); });
}

void KnownFailures::apply(Results& results) const {
  results.unexpected_passes.clear();
  for (CaseResult& result : results.cases) {
    result.is_known = result.is_fault() && expects(result.name);
    if (result.outcome == Outcome::passed && names_.contains(result.name))
      results.unexpected_passes.push_back(result.name);
  }
  CaseNames absent = names_of_all_cases();
  for (const CaseResult& result : results.cases) absent.erase(result.name);
  for (const std::string& pattern : patterns_) {
    bool has_passed = false,
         may_fail = std::ranges::any_of(absent, [&](const std::string&name) { return matches(pattern, name); });
    for (const CaseResult& result : results.cases) {
      if (!matches(pattern, result.name)) continue;
      has_passed |= result.outcome == Outcome::passed;
      may_fail |= result.is_fault();
    }
    if (has_passed && !may_fail) results.unexpected_passes.push_back(pattern);
  }
}

}  // namespace deputy::conformance
