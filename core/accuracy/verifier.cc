#include "deputy/accuracy/verifier.h"

#include "deputy/accuracy/trial_testbed.h"

namespace deputy::accuracy {

Result<Report> search_run(Trial& trial, const MakeInstance& make_instance, const Accuracy& accuracy,
                          const ObservedRun& run) {
  TrialTestbed testbed(trial, make_instance);
  DEPUTY_TRY(testbed.prepare(run.step.partition.nodes));
  const Invoke invoke{run.operands, run.results, run.is_suspect};
  return search(testbed, accuracy, run.step.partition.nodes, {&invoke, 1}, Effort::results);
}

Verification conclude(Report report, const ObservedRun& run) {
  Verification verification{.doubt = report.doubt, .is_telling = report.blind_spot.empty()};
  for (Culprit& culprit : report.culprits) {
    std::ranges::sort(culprit.nodes);
    verification.faults.push_back({std::move(culprit.nodes), std::move(culprit.message)});
  }
  for (const auto& [tensor, value] : run.results) {
    if (report.right.contains(tensor)) verification.right[tensor] = std::move(report.right.at(tensor));
  }
  return verification;
}

Result<Verification> OracleVerifier::check(Trial& trial, const ObservedRun& run) {
  return conclude(DEPUTY_TRY(search_run(trial, make_instance_, accuracy_, run)), run);
}

}  // namespace deputy::accuracy
