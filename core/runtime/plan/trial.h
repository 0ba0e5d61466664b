// A copy of a plan's shapes and constants, in which any nodes can be tried on any backend without touching the plan.
#pragma once

#include <array>

#include "deputy/graph/array.h"
#include "deputy/runtime/plan/placement.h"

namespace deputy {

using Values = std::map<int32_t, arrays::Array>;  // by tensor

// What a check fills an output with before a run. As floats they are a huge number, which no maximum loses, and a NaN.
// No integer is within a step of both.
inline constexpr std::array kPoisons{std::byte{0x5A}, std::byte{0xFF}};

// A partition's inputs that are not constants.
Values operands_of(const Overlay& overlay, const Partition& partition);

// After its run: its outputs, its variables, and any other operand that has changed, as none should unless an output
// has taken its memory.
Values results_of(const Overlay& overlay, const Partition& partition, const Values& operands);

class Trial {
 public:
  // With the shapes that `planned` has now.
  Trial(Session& session, const Overlay& planned, const Constants& folds, const Partitioner& partitioner);

  const Graph& graph() const { return overlay_.graph(); }
  const Overlay& overlay() const { return overlay_; }
  Backend& oracle() const { return *session_.setup.backends.back(); }
  bool oracle_runs(int node);
  bool is_cancelled() const { return session_.cancelled; }

  Result<arrays::Array> constant(int tensor);

  // The tensors in `exposed` become outputs of their steps. A TFLite delegate can have the steps of only one call at a
  // time.
  Result<Placed> compile(std::span<Backend* const> backends, std::span<const int32_t> nodes,
                         const Denylist& denied = {}, std::span<const int32_t> exposed = {});

  // Gives what results_of() does. Outputs are poisoned first.
  Result<Values> run(const Step& step, const Values& operands);

  // For timing: lay out once, and repeat. Operands that no step writes get seeded values.
  Status lay_out(std::span<const Step> steps);
  Status repeat(std::span<Step> steps);
  void clear();

  Values seeded_operands(const Partition& partition) const;

 private:
  Status give(const Values& values);
  Status make_room(const Step& step);

  Session& session_;
  Overlay overlay_;
  Constants constants_;
  const Partitioner& partitioner_;
  Memory scratch_;
  std::vector<int32_t> in_use_;  // tensors that have memory
};

}  // namespace deputy
