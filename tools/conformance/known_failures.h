// The cases that a backend is known to fail. The file has a name or a pattern on each line, and comments after '#':
//
//   format 1
//   CONV_2D/int8/*   # the rounding of negative ties
#pragma once

#include <set>

#include "deputy/conformance/results.h"

namespace deputy::conformance {

class KnownFailures {
 public:
  // Refuses an entry that matches no case at all.
  static Result<KnownFailures> load(const std::string& path);

  bool expects(const std::string& name) const;
  bool names(const std::string& name) const { return names_.contains(name); }  // and not through a pattern

  // Marks the faults that it expects, and notes each entry whose cases have all been run, with a pass and no fault.
  void apply(Results& results) const;

 private:
  std::set<std::string, std::less<>> names_, patterns_;
};

}  // namespace deputy::conformance
