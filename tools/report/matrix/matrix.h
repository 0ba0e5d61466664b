// What a backend supports, by subject and types, in the forms that a vendor publishes.
#pragma once

#include <map>
#include <set>

#include "deputy/conformance/results.h"

namespace deputy::report {

struct SupportMatrix {
  enum class Support {
    yes,         // all of its cases ran and passed
    partly,      // some were declined
    no,          // all that ran were declined
    fails,       // some failed or crashed, whether that is known or not
    incomplete,  // none failed or was declined, but some did not run or were inconclusive
    not_run,
  };

  struct Cell {
    int ran = 0, passed = 0, failed = 0, crashed = 0, declined = 0, inconclusive = 0, not_run = 0;
    std::set<int> limits;
    const conformance::CaseResult* first_fault = nullptr;

    Support support() const;
  };

  struct Row {
    bool is_operator = false;  // or else a pattern, a life cycle or another family of cases
    bool is_widened = false;   // a tolerance names the operator; for a family, there is any tolerance
    Cell total;
    std::map<std::string, Cell> cells;  // by types
  };

  struct Limit {
    std::string text;
    int cases = 0;
    std::set<std::string> subjects;
  };

  // `source` must outlive it. The cases that this Deputy has and the results lack count as not run.
  explicit SupportMatrix(const conformance::Results& source);

  const conformance::Results& results;
  std::map<std::string, Row> rows;  // by operator or other subject; only those of which a case ran
  std::vector<Limit> limits;        // the commonest first
  int not_run = 0;
};

std::string_view to_string(SupportMatrix::Support support);

std::string to_markdown(const SupportMatrix& matrix);
std::string to_csv(const SupportMatrix& matrix);  // a record for each cell

}  // namespace deputy::report
