// Finds the nodes on which each backend beats those that would run them otherwise.
#pragma once

#include "deputy/accuracy/groups.h"
#include "deputy/accuracy/verifier.h"
#include "deputy/autotune/timing.h"
#include "deputy/base/wire.h"

namespace deputy::autotune {

using accuracy::Nodes;

struct Candidate {
  const Backend* backend;  // the interpreter's instance
  accuracy::MakeInstance make_instance;
  accuracy::Accuracy accuracy;
};

struct SearchSpace {
  std::vector<Candidate> candidates;
  std::vector<Candidate> baseline;  // by priority, without the oracle
  Clock clock = steady_time;
};

// Plain values, to be cached. Candidates are known by their index.
struct Outcome {
  static constexpr int32_t kTogether = -1;  // in place of a candidate: all that were kept

  struct Timing {
    int32_t candidate = 0;
    Nodes nodes;
    int64_t ns = 0;
    int64_t baseline_ns = 0;
    int32_t is_kept = 0;
    DEPUTY_FIELDS(candidate, nodes, ns, baseline_ns, is_kept)
  };

  struct Denial {
    int32_t candidate = 0;
    Nodes nodes;
    std::string reason;
    DEPUTY_FIELDS(candidate, nodes, reason)
  };

  std::vector<Timing> timings;
  std::vector<Denial> denials;
  DEPUTY_FIELDS(timings, denials)

  bool is_lasting = true;  // not if a backend failed to start, which it may do next time
};

Outcome search(Trial& trial, const SearchSpace& space, std::span<const int32_t> nodes);

}  // namespace deputy::autotune
