// Runs random graphs on a backend, and shrinks those that it gets wrong.
#pragma once

#include "deputy/conformance/diff/diff.h"

namespace deputy::conformance {

struct FuzzOptions {
  uint64_t seed = 0;  // the first graph's; the others count on from it
  int graphs = 1000;
  int most_nodes = 12;
  int most_findings = 10;  // that are shrunk
};

struct Finding {
  uint64_t seed = 0;
  Verdict verdict;
  std::shared_ptr<const Model> model;
  std::optional<Culprit> culprit;  // none if it was not shrunk; all nodes if the fault needs earlier invokes
};

struct FuzzResults {
  int claimed = 0;  // graphs of which the backend ran a node
  std::vector<Finding> findings;
};

Result<FuzzResults> fuzz(const CheckSettings& settings, const FuzzOptions& options, const Progress& progress = {});

}  // namespace deputy::conformance
