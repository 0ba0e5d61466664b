#include "deputy/report/matrix/matrix.h"

#include <algorithm>
#include <array>

#include "deputy/cases/cases.h"
#include "deputy/report/matrix/limits.h"

namespace deputy::report {
namespace {

// Cases such as "large/CONV_2D" count for their operator. It would otherwise read as supported in spite of them.
std::string row_of_subject(const std::string& subject) {
  std::string last = subject.substr(subject.rfind('/') + 1);
  if (!accuracy::is_operator_name(last)) last = subject;
  return last;
}

void count_in(SupportMatrix::Cell& cell, const conformance::CaseResult& result) {
  ++cell.ran;
  cell.passed += result.outcome == conformance::Outcome::passed ? 1 : 0;
  cell.failed += result.outcome == conformance::Outcome::failed ? 1 : 0;
  cell.crashed += result.outcome == conformance::Outcome::crashed ? 1 : 0;
  cell.declined += result.outcome == conformance::Outcome::declined ? 1 : 0;
  cell.inconclusive += result.outcome == conformance::Outcome::inconclusive ? 1 : 0;
  if (result.is_fault() && cell.first_fault == nullptr) cell.first_fault = &result;
}

}  // namespace

SupportMatrix::Support SupportMatrix::Cell::support() const {
  if (ran == 0) return Support::not_run;
  if (failed + crashed > 0) return Support::fails;
  if (declined == ran) return Support::no;
  if (declined > 0) return Support::partly;
  return not_run + inconclusive > 0 ? Support::incomplete : Support::yes;
}

SupportMatrix::SupportMatrix(const conformance::Results& source) : results(source) {
  std::set<std::string_view> names;
  std::vector<const conformance::CaseResult*> declined;
  std::vector<std::string> reasons;
  for (const conformance::CaseResult& result : results.cases) {
    names.insert(result.name);
    Row& row = rows[row_of_subject(result.subject)];
    count_in(row.total, result);
    count_in(row.cells[result.types], result);
    if (result.outcome != conformance::Outcome::declined) continue;
    declined.push_back(&result);
    reasons.push_back(result.message);
  }

  for (const cases::Case& known : cases::all_cases()) {
    if (names.contains(known.name())) continue;
    ++not_run;
    if (const auto row = rows.find(row_of_subject(known.subject)); row != rows.end()) {
      ++row->second.total.not_run;
      ++row->second.cells[known.types].not_run;
    }
  }

  const GroupedReasons grouped = group_reasons(reasons);
  for (const std::string& text : grouped.limits) limits.push_back({text});
  for (size_t i = 0; i < declined.size(); ++i) {
    const int limit = grouped.limit_of[i];
    const std::string subject = row_of_subject(declined[i]->subject);
    ++limits[limit].cases;
    limits[limit].subjects.insert(subject);
    rows[subject].cells[declined[i]->types].limits.insert(limit);
  }

  const accuracy::Tolerances& tolerances = results.facts.accuracy.tolerances;
  for (auto& [subject, row] : rows) {
    row.is_operator = accuracy::is_operator_name(subject);
    row.is_widened =
        row.is_operator ? std::ranges::count(tolerances, subject, &accuracy::Tolerance::op) > 0 : !tolerances.empty();
  }
}

std::string_view to_string(SupportMatrix::Support support) {
  constexpr std::array<std::string_view, 6> kWords{"yes", "partly", "no", "fails", "incomplete", "not run"};
  return kWords[static_cast<size_t>(support)];
}

}  // namespace deputy::report
