// What a run of the cases found, and its forms for other programs.
#pragma once

#include "deputy/conformance/harness/check_model.h"
#include "deputy/conformance/harness/facts.h"

namespace deputy::conformance {

struct Shard {
  int index = 0;
  int count = 1;
};

struct CaseResult {
  std::string name, subject, types;
  Outcome outcome = Outcome::passed;
  std::string message;
  double seconds = 0;
  int invoke = 0;         // that failed
  bool is_known = false;  // a fault that a known-failures file expects

  bool is_fault() const { return outcome == Outcome::failed || outcome == Outcome::crashed; }
};

struct Results {
  std::string backend;
  Shard shard;
  std::vector<CaseResult> cases;
  std::vector<std::string> unexpected_passes;  // entries of a known-failures file
  double seconds = 0;
  Facts facts;

  int count(Outcome outcome) const;
  int known() const;

  // Whether the backend passed at least one case, had only known faults, and passed none that it is known to fail.
  bool ok() const;
};

// Joins the shards of one run. Each must be given exactly once. `names` are their files' names, for messages.
Result<Results> merge(const std::vector<Results>& shards, const std::vector<std::string>& names);

std::string to_json(const Results& results);
Result<Results> from_json(std::string_view text);
std::string to_junit(const Results& results);

}  // namespace deputy::conformance
