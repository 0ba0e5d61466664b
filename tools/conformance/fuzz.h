// Runs random graphs on a backend, and shrinks those that it gets wrong.
#pragma once

#include "deputy/verify/diff.h"

namespace deputy::conformance {

struct FuzzOptions {
  uint64_t seed = 0;  // the first graph's; the others count on from it
  int graphs = 1000;
  int most_nodes = 12;
  int most_findings = 10;  // that are shrunk
};

struct Finding {
  uint64_t seed = 0;
  verify::Verdict verdict;
  std::shared_ptr<const Model> model;
  std::optional<verify::Culprit> culprit;  // none if it was not shrunk; all nodes if the fault needs earlier invokes
};

struct FuzzResults {
  int claimed = 0;  // graphs of which the backend ran a node
  std::vector<Finding> findings;
};

Result<FuzzResults> fuzz(const verify::Trial& trial, const FuzzOptions& options, const verify::Progress& progress = {});

}  // namespace deputy::conformance
