// Runs random graphs on a backend, and shrinks those that it gets wrong.
#pragma once

#include "deputy/cases/aimed_graph.h"
#include "deputy/conformance/diff/diff.h"

namespace deputy::conformance {

struct FuzzOptions {
  uint64_t seed = 0;  // the first graph's; the others count on from it
  int graphs = 1000;
  int most_nodes = 12;
  int most_findings = 10;  // that are shrunk
  cases::Aim aim;          // if it is empty, the graphs have any operators and types

  cases::Sample graph(uint64_t its_seed) const {
    return aim.empty() ? cases::random_graph(its_seed, most_nodes) : cases::aimed_graph(its_seed, most_nodes, aim);
  }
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

// Adds the finding's culprit as a reproducer. A graph that could not be shrunk comes with its earlier invokes.
Status save_finding(Finding& finding, const FuzzOptions& options, const Registry& registry, const std::string& path,
                    OutputFiles& files);

}  // namespace deputy::conformance
