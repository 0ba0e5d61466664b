// A known-failures file as its lines, so that a run can bring it up to date and lose nothing that it did not test.
#pragma once

#include <set>

#include "deputy/conformance/results.h"

namespace deputy::conformance {

using CaseNames = std::set<std::string, std::less<>>;

CaseNames names_of_all_cases();
bool matches_any(const std::string& entry, const CaseNames& names);  // as a name or as a pattern

class FailureList {
 public:
  struct Line {
    int number = 0;
    std::string text;
    std::string entry;       // a name or a pattern; empty if the line has none
    bool is_format = false;  // it gives the file's format, which is the one that Deputy reads
  };

  static Result<std::vector<Line>> read_lines(const std::string& path);

  // Refuses a file that is not a list. One is, if it has a format line or if each of its entries looks like one.
  static Status check_replaceable(const std::string& path);

  // Adds those lines of a file that it does not have yet. A file that is absent has none.
  Status read(const std::string& path);

  // The file, without the entries whose cases have all run without a fault, and with one for each new fault.
  std::string updated(const Results& results) const;

 private:
  std::vector<Line> lines_;
};

}  // namespace deputy::conformance
