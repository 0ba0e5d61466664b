// Whether the backends run one model as the oracle does.
#pragma once

#include "deputy/conformance/harness/children.h"
#include "deputy/conformance/harness/subject.h"

namespace deputy::conformance {

enum class Outcome { passed, failed, declined, crashed };

std::string_view to_string(Outcome outcome);

struct Verdict {
  Outcome outcome = Outcome::passed;  // declined if any node was, and the others were right
  std::string message;
  std::string backend;  // that ran the model's last claimed node; empty if none was claimed
  double error = 0;     // the largest difference
  double ratio = 0;     // to its bound
  int turn = 0;         // that failed
  double seconds = 0;

  bool is_fault() const { return outcome == Outcome::failed || outcome == Outcome::crashed; }
};

// What a caller may already know, which saves runs of the oracle.
struct Known {
  const Turns* outputs = nullptr;  // the oracle's
  bool nodes_are_right = false;    // each alone, so that only what changes when they run together is in doubt
};

// Fails only if the oracle does.
Result<Verdict> judge(const Subject& subject, const std::shared_ptr<const Model>& model, const Turns& turns,
                      int threads, Known known = {});

// Calls judge_one(subject, index) for each index in child processes, and hear(index, verdict) here, in any order. One
// that dies or hangs has crashed. Stops at the first error, such as a backend that does not load.
Status judge_in_children(const Trial& trial, int count,
                         const std::function<Result<Verdict>(const Subject&, int)>& judge_one,
                         const std::function<void(int, const Verdict&)>& hear);

}  // namespace deputy::conformance
