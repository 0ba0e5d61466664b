// Lets a node whose shapes depend on the data run on a backend that wants fixed ones, by planning that one node again
// during the invoke, when its shapes are known.
#pragma once

#include <list>

#include "deputy/runtime/plan/planner.h"
#include "deputy/runtime/supervise/check_schedule.h"

namespace deputy {

class LateSteps {
 public:
  // What the backends made of the node for one set of shapes.
  struct Variant {
    std::vector<Shape> shapes;  // of the partition's inputs, then of its outputs
    Memory scratch;
    Step step;  // without a program, it only says why the node stays with the backend that was planned
    CheckSchedule checks;
  };

  // The planned backend takes dynamic shapes. Only those that were passed over for it are asked.
  LateSteps(Session& session, Planner& planner, const Step& planned);

  bool has_backends() const { return !backends_.empty(); }

  // For the shapes that the node's operands have now. Allocates nothing if they are recent.
  Variant& current();

  // The step as it last ran, for the report.
  const Step& latest() const { return variants_.empty() ? planned_ : variants_.front().step; }

  // Whether that differs, in its backend or its reasons, from when this was last asked.
  bool has_moved();

  // No shape goes to this backend again.
  void deny(const Backend& backend, const std::string& reason);

 private:
  bool matches(const Variant& variant) const;
  Step plan_now(Variant& variant);
  Step stand_in(std::vector<Refusal> declined) const;

  Session& session_;
  Planner& planner_;
  const Step& planned_;
  std::vector<int32_t> operands_;
  std::vector<Backend*> backends_;
  std::vector<size_t> places_;  // of those among the planned step's refusals
  Denylist denied_;
  std::vector<Refusal> last_declined_;
  std::list<Variant> variants_;  // the most recently used first
};

}  // namespace deputy
