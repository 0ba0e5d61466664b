// Finds the nodes on which each backend beats those that would run them otherwise.
#pragma once

#include "deputy/base/wire.h"
#include "deputy/referee/groups.h"
#include "deputy/referee/stopwatch.h"
#include "deputy/referee/verifier.h"

namespace deputy::referee {

struct Entrant {
  const Backend* backend;  // the interpreter's instance
  MakeTwin make_twin;
  Accuracy accuracy;
};

struct Field {
  std::vector<Entrant> contestants;
  std::vector<Entrant> baseline;  // by priority, without the oracle
  Clock clock = steady_time;
};

// Plain values, to be cached. Contestants are known by their index.
struct Outcome {
  static constexpr int32_t kTogether = -1;  // in place of a contestant: all that were kept

  struct Heat {
    int32_t contestant = 0;
    Nodes nodes;
    int64_t ns = 0;
    int64_t baseline_ns = 0;
    int32_t is_kept = 0;
    DEPUTY_FIELDS(contestant, nodes, ns, baseline_ns, is_kept)
  };

  struct Loss {
    int32_t contestant = 0;
    Nodes nodes;
    std::string reason;
    DEPUTY_FIELDS(contestant, nodes, reason)
  };

  std::vector<Heat> heats;
  std::vector<Loss> losses;
  DEPUTY_FIELDS(heats, losses)

  bool is_lasting = true;  // not if a backend failed to start, which it may do next time
};

Outcome hold_contest(Trial& trial, const Field& field, std::span<const int32_t> nodes);

}  // namespace deputy::referee
