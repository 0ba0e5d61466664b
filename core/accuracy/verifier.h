// The option `verify`: holds a partition's results to the oracle's, and finds the nodes at fault.
#pragma once

#include "deputy/accuracy/search.h"
#include "deputy/runtime/supervise/verifier.h"

namespace deputy::accuracy {

// The search, for a run of a partition inside an interpreter.
Result<Report> search_run(Trial& trial, const MakeInstance& make_instance, const Accuracy& accuracy,
                          const ObservedRun& run);

// What the runtime is to make of that search.
Verification conclude(Report report, const ObservedRun& run);

class OracleVerifier final : public Verifier {
 public:
  OracleVerifier(MakeInstance make_instance, Accuracy accuracy)
      : make_instance_(std::move(make_instance)), accuracy_(std::move(accuracy)) {}

  Result<Verification> check(Trial& trial, const ObservedRun& run) override;

 private:
  MakeInstance make_instance_;
  Accuracy accuracy_;
};

}  // namespace deputy::accuracy
