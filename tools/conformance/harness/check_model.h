// Whether the backends run one model as the oracle does.
#pragma once

#include "deputy/conformance/harness/children.h"
#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

// A check is inconclusive if rounding could explain its result, but could explain garbage too.
enum class Outcome { passed, failed, declined, crashed, inconclusive };

std::string_view to_string(Outcome outcome);

struct Verdict {
  Outcome outcome = Outcome::passed;  // declined if any node was, and the others were right
  std::string message;
  std::string backend;  // that ran the model's last claimed node; empty if none was claimed
  int invoke = 0;       // that failed
  double seconds = 0;

  bool is_fault() const { return outcome == Outcome::failed || outcome == Outcome::crashed; }
};

// Hands every run of every partition to the search of core/accuracy. Fails only if the oracle does.
Result<Verdict> check_model(const TestedBackends& tested, const std::shared_ptr<const Model>& model,
                            const Invokes& invokes, int threads);

// Calls check_one(subject, index) for each index in child processes, and on_result(index, verdict) here, in any order.
// One that dies or hangs has crashed. Stops at the first error, such as a backend that does not load.
Status check_in_children(const CheckSettings& settings, int count,
                         const std::function<Result<Verdict>(const TestedBackends&, int)>& check_one,
                         const std::function<void(int, const Verdict&)>& on_result);

}  // namespace deputy::conformance
