// The option `verify`: holds a partition's results to the oracle's, and finds the nodes at fault.
#pragma once

#include "deputy/accuracy/bounds.h"
#include "deputy/runtime/supervise/verifier.h"

namespace deputy::accuracy {

// Another instance of a backend, with its own options. Trials then cannot disturb the one that runs the model.
using MakeInstance = std::function<Result<std::shared_ptr<Backend>>()>;

// Fails if the oracle has no one right answer for the node.
Status check_comparable(Trial& trial, int node);

class OracleVerifier final : public Verifier {
 public:
  OracleVerifier(MakeInstance make_instance, const Accuracy& accuracy)
      : make_instance_(std::move(make_instance)), accuracy_(accuracy) {}

  Result<Verification> check(Trial& trial, const Partition& partition, const Values& operands,
                             const Values& results) const override;

 private:
  MakeInstance make_instance_;
  Accuracy accuracy_;
};

}  // namespace deputy::accuracy
