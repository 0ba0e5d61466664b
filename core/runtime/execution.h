// A graph made ready to run for one set of input shapes: a flat list of programs over one arena.
#pragma once

#include "deputy/runtime/bindings.h"
#include "deputy/runtime/late_programs.h"
#include "deputy/runtime/placement.h"

namespace deputy {

class Profiler;
struct Ruling;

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
    int64_t runs = 0;
  };

  Result<Stage> stage_for(Step step);
  Status make_plan(Role role);
  void update_plan();
  Status bind_constants();
  enum class Outputs { may_move, stay };
  Status bind_arena(Outputs outputs = Outputs::may_move);
  Status run_stages(Bindings& bindings, Profile* profile);
  Result<bool> attempt(int index, Bindings& bindings, Profiler* profiler);
  Error blame(int index, const Error& cause) const;
  Status run_program(Stage& stage, Program& program, void* scratch, Profiler* profiler);
  void note_placement(int index, const NodePlacement& latest);
  Status size_outputs(const Stage& stage);

  // In recovery.cc: what happens when a backend fails, or is wrong.
  Event failure_of(int index, const Error& cause);
  Status recover(int index, const Error& cause);
  Result<std::vector<Step>> place_again(std::span<Backend* const> backends, std::vector<Partition> schedule = {});
  Status run_verified(int index, const Backend& backend, const std::function<Status()>& run_it);
  Status overrule(int index, const Backend& backend, const Ruling& ruling);
  Status heed_demotions();
  Status replace_inherited_programs();
  Status plan_anew_for(const Backend& backend, Outputs outputs);

  Session& session_;
  Overlay overlay_;
  Constants constants_;
  Inference inference_;
  std::vector<bool> is_dynamic_;  // by tensor; during a run even those have shapes
  Memory arena_;
  std::vector<Memory> old_arenas_;    // from before a fork
  std::vector<Memory> spare_memory_;  // scratch for the steps that replace a failed one
  std::vector<Stage> stages_;
  Plan plan_;
  Withheld withheld_;  // from contestants
  size_t heeded_demotions_ = 0;
  std::vector<Event> held_events_;  // until it is known where their nodes went
  std::string notice_;
  ProcessStamp stamp_;
  Status broken_;  // if planning anew has failed
};

}  // namespace deputy
