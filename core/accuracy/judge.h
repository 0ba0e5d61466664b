// Whether the results of some nodes are right for their operands.
#pragma once

#include "deputy/accuracy/noise.h"
#include "deputy/accuracy/testbed.h"

namespace deputy::accuracy {

struct Judgement {
  std::string fault;         // empty if the results are within their bounds
  std::string doubt;         // why that says nothing, if the bounds had to be so wide that they admit garbage
  double ratio = 0;          // the worst error's, to its bound
  bool is_marginal = false;  // it took more than typical noise to explain them
};

class Judge {
 public:
  // It can be asked about any part of `nodes`.
  Judge(Testbed& testbed, const Accuracy& accuracy, const Nodes& nodes);

  // That of the one node which writes the tensor.
  Bound bound(int tensor) const;
  bool is_near(int tensor, const arrays::Array& expected, const arrays::Array& actual) const {
    return compare(expected, actual, bound(tensor)).ok();
  }

  // Gives all that the nodes write, variables included.
  Result<Values> run_oracle(const Nodes& nodes, const Values& operands, Noise* noise = nullptr) const;

  // What is known of the same nodes on the same operands. Each may hold other tensors too.
  struct Known {
    const Values* right = nullptr;  // the oracle's results
    const Values* own = nullptr;    // the backend's, node by node, where each node has been found right
    const Values* other = nullptr;  // the oracle's results on other operands; only with `right`
  };

  // A result outside its own bound gets more room, until it fits or no honest backend could need more. Fails if the
  // oracle does.
  Result<Judgement> judge(const Nodes& nodes, const Values& operands, const Values& results, const Known& known) const;

 private:
  int64_t terms(int node) const;
  bool is_excused_by_tolerance(int tensor, const arrays::Array& expected, const arrays::Array& actual) const;
  Noise::Amount amount_for(int node, int tensor, bool is_computed, Noise::Kind kind) const;
  std::vector<double> truth_of(int node, int tensor, const Values& operands) const;

  Testbed& testbed_;
  const Accuracy& accuracy_;
  std::map<int32_t, int32_t> writers_;  // by tensor
};

}  // namespace deputy::accuracy
