// Which runs of one step are checked.
#pragma once

#include "deputy/runtime/plan/step.h"

namespace deputy {

// With `verify=N`, that is the first and every Nth. By default it is the first. But one run cannot show that the
// results follow the operands, and a warm-up on zeros shows little. So the schedule then waits for other operands. It
// has that run checked too if the first was not telling, or if the results are the same as before.
class CheckSchedule {
 public:
  // Counts a run. If this is false, the run needs no further attention.
  bool is_alert(const BackendPolicy& policy);

  // Before the run, with the operands on the host. If this is false, the run needs no further attention either.
  bool has_new_operands(const Overlay& overlay, const Step& step);

  // Whether that run will be checked whatever its results are.
  bool is_due(const Step& step) const;

  enum class Check { none, due, suspect };

  // After that run, with the results on the host.
  Check decide(const Overlay& overlay, const Step& step);

  void note_check(bool was_telling);

  // The error of a wrong step that has no other backend to go to. Each later run gives it too.
  Status fault;

 private:
  int64_t runs_ = 0;
  int checks_ = 0;
  bool is_settled_ = false;
  bool was_telling_ = false;
  bool is_suspect_ = false;  // it stays so, since the two answers may have been alike by chance
  uint64_t operands_ = 0;    // digests, from the run that was last checked
  uint64_t outputs_ = 0;
};

}  // namespace deputy
