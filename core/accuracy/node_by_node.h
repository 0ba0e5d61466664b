// The backend's own node-by-node results, each of which has been held to the oracle's on the same operands.
#pragma once

#include "deputy/accuracy/judge.h"
#include "deputy/accuracy/search.h"

namespace deputy::accuracy {

// How a message about a run begins, unless that is the first.
std::string on_run(size_t run);

class NodeByNode {
 public:
  // `right` has the oracle's results for each invoke. A node that `blames_failures` is wrong if it fails to run alone.
  NodeByNode(Testbed& testbed, const Judge& judge, std::span<const Invoke> invokes, std::span<const Values> right,
             bool blames_failures);

  // Adds the layers, the nodes that are wrong alone and any doubt to the report. That takes one compilation if all are
  // right, and a few more for each that is not.
  Status run(const Nodes& nodes, Report& report);

  // A trial makes at least two runs, since some faults spare the first. Run r repeats this invoke.
  size_t invoke_of(size_t run) const { return run % invokes_.size(); }

  // All that the nodes wrote. Where the backend declined or was wrong, the oracle's values stand in.
  const Values& results(size_t run) const { return own_[invoke_of(run)]; }

  // For each run: what a group of the nodes reads from outside itself.
  std::vector<Values> operands_of(const Nodes& group) const;

  // Groups whose last node was wrong in them, be it right alone.
  const std::vector<Nodes>& suspects() const { return suspects_; }

  // What a node wrote in the run in which it was wrong alone. A node that failed to run has none.
  struct Mistake {
    size_t run = 0;
    Values results;
  };
  const std::map<int32_t, Mistake>& mistakes() const { return mistakes_; }

 private:
  Result<size_t> take(const Nodes& window, Report& report);
  Result<Judgement> check(int node, size_t run, const Values& given, const Values& written, Layer& layer) const;
  Status stand_in(int node);

  Testbed& testbed_;
  const Judge& judge_;
  std::span<const Invoke> invokes_;
  std::span<const Values> right_;
  bool blames_failures_;
  bool is_observed_ = false;  // the partition is one node, whose results are there already
  std::vector<Values> own_;   // by invoke
  std::vector<Nodes> suspects_;
  std::map<int32_t, Mistake> mistakes_;  // by node
};

}  // namespace deputy::accuracy
