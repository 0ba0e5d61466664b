// A graph made ready to run for one set of input shapes: a flat list of programs over one arena.
#pragma once

#include "deputy/runtime/bindings.h"
#include "deputy/runtime/late_programs.h"
#include "deputy/runtime/placement.h"

namespace deputy {

class Profiler;

class Execution {
 public:
  Execution(Session& session, int graph);

  // Give the inputs and variables their shapes and memory here, before prepare().
  Overlay& overlay() { return overlay_; }
  const Overlay& overlay() const { return overlay_; }

  // The failure of a delegate has ErrorCode::delegate.
  Status prepare(Role role);

  Status run(Bindings& bindings, Profile* profile);

  const Plan& plan() const { return plan_; }
  bool is_static(int tensor) const { return !is_dynamic_[tensor]; }

 private:
  // A step, and what running it needs.
  struct Stage {
    Step step;
    void* scratch = nullptr;
    bool is_dynamic = false;
    std::vector<int32_t> dynamic_outputs;
    std::vector<std::pair<int, Memory>> saved_variables;  // as they were before the run
    std::unique_ptr<LatePrograms> late;                   // in place of the step's program, where they have one
  };

  Result<Stage> stage_for(Step step);
  void update_plan();
  Status bind_constants();
  Status bind_arena();
  Result<bool> attempt(int index, Bindings& bindings, Profiler* profiler);
  Status run_program(Stage& stage, Program& program, void* scratch, Profiler* profiler);
  void note_placement(int index, const NodePlacement& latest);
  Status size_outputs(const Stage& stage);
  Event failure_of(int index, const Error& cause);
  Status recover(int index, const Error& cause);
  Result<std::vector<Step>> place_again(const Step& failed, const Error& cause);

  Session& session_;
  Overlay overlay_;
  Constants constants_;
  Inference inference_;
  std::vector<bool> is_dynamic_;  // by tensor; during a run even those have shapes
  Memory arena_;
  std::vector<Memory> spare_memory_;  // scratch for the steps that replace a failed one
  std::vector<Stage> stages_;
  Plan plan_;
};

}  // namespace deputy
