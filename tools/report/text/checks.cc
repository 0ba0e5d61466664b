#include "deputy/report/checks.h"

#include <algorithm>
#include <map>

#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

using conformance::CaseResult;
using conformance::Outcome;

constexpr size_t kMostFaults = 20;
constexpr size_t kMostReasons = 8;

std::string blank_if_zero(int count) { return count > 0 ? format("{}", count) : ""; }

// One line for each operator or family that the backend took a case of.
std::string subjects_table(const conformance::Results& results) {
  std::map<std::string, std::map<Outcome, int>> counts;
  for (const CaseResult& result : results.cases)
    ++counts[result.subject.substr(0, result.subject.find('/'))][result.outcome];
  Table table({"cases of", ">passed", ">failed", ">crashed", ">inconclusive", ">declined"});
  std::vector<std::string> unclaimed;
  for (auto& [subject, row] : counts) {
    if (row.size() == 1 && row.contains(Outcome::declined)) {
      unclaimed.push_back(subject);
    } else {
      table.add({subject, blank_if_zero(row[Outcome::passed]), blank_if_zero(row[Outcome::failed]),
                 blank_if_zero(row[Outcome::crashed]), blank_if_zero(row[Outcome::inconclusive]),
                 blank_if_zero(row[Outcome::declined])});
    }
  }
  std::string text = unclaimed.size() < counts.size() ? table.render() : "";
  if (unclaimed.empty()) return text;
  const size_t count = unclaimed.size();
  unclaimed.resize(std::min(count, kMostReasons));
  return text + line("  It declined all cases of {}{}", join(unclaimed),
                     count > kMostReasons ? format(" and {} more", count - kMostReasons) : "");
}

// One of each subject and type comes first, since its neighbours mostly fail for the same reason.
std::string fault_list(const conformance::Results& results) {
  std::map<std::string, int> seen;
  std::vector<std::pair<int, const CaseResult*>> faults;
  for (const CaseResult& result : results.cases) {
    if (result.is_fault() && !result.is_known) faults.emplace_back(seen[result.subject + result.types]++, &result);
  }
  std::ranges::stable_sort(faults, {}, &std::pair<int, const CaseResult*>::first);
  std::string text;
  for (const auto& [rank, result] : std::span(faults).first(std::min(faults.size(), kMostFaults))) {
    text += line("  {} {}", to_string(result->outcome), result->name) + line("      {}", result->message);
  }
  if (faults.size() > kMostFaults)
    text += line("  and {} more, which --json, --html and --junit list", faults.size() - kMostFaults);
  for (const std::string& entry : results.unexpected_passes)
    text += line("  {} is listed as a known failure, but passes", entry);
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string widened_lines(const conformance::Facts& facts) {
  std::string text;
  for (const std::string& widening : conformance::widenings(facts.accuracy)) text += line("widened: {}", widening);
  return text;
}

std::string to_text(const conformance::Results& results) {
  const int doubts = results.count(Outcome::inconclusive);
  std::string verdict = results.ok() ? "conforms" : "does not conform";
  if (results.count(Outcome::declined) == std::ssize(results.cases)) verdict += ", since it claimed no case whole";
  return subjects_table(results) + fault_list(results) + '\n' + widened_lines(results.facts) +
         line("{} {}: {} passed, {} failed, {} crashed{}, {} declined{}, in {:.1f} s", results.backend, verdict,
              results.count(Outcome::passed), results.count(Outcome::failed), results.count(Outcome::crashed),
              results.known() > 0 ? format(" ({} of these known)", results.known()) : "",
              results.count(Outcome::declined), doubts > 0 ? format(", {} inconclusive", doubts) : "", results.seconds);
}

std::string to_text(const FuzzReport& report) {
  std::string text;
  for (const conformance::Finding& finding : report.results.findings) {
    if (finding.culprit)
      text += line("seed {}:", finding.seed) + culprit_lines(*finding.model, *finding.culprit) + '\n';
  }
  const size_t faults = report.results.findings.size();
  text += widened_lines(report.facts);
  text += line("{} ran nodes of {} of {} from seed {}, and got {} wrong", report.backends, report.results.claimed,
               count_of(report.options.graphs, "graph"), report.options.seed, faults);
  const std::string aim = report.options.aim.empty() ? "" : " " + conformance::flags_for(report.options.aim);
  if (faults > 0) {
    text += line("to repeat one: --seed {} --graphs 1 --nodes {}{}", report.results.findings[0].seed,
                 report.options.most_nodes, aim);
  } else if (!aim.empty()) {
    text += line("the aim was{}", aim);
  }
  return text;
}

}  // namespace deputy::report
