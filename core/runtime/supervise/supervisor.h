// Runs one subgraph for one set of input shapes, and sees that the run comes to a right end. It has one remedy for a
// backend that fails, is wrong, or stayed behind in a fork: it asks the planner again, with some nodes denied.
#pragma once

#include "deputy/runtime/execute/executor.h"
#include "deputy/runtime/supervise/late_steps.h"

namespace deputy {

struct ObservedRun;
struct Verification;

class Supervisor {
 public:
  Supervisor(Session& session, int graph, Inputs& inputs, KnownValues known, std::span<const int32_t> kept);

  // The failure of a delegate has ErrorCode::delegate.
  Status prepare(Role role);

  bool fits(const KnownValues& known) const;  // and the inputs' current shapes
  Status bind(std::span<const Binding> bindings);
  void take_outputs_from(Supervisor& other);  // their memory, from the next bind() on

  struct RunOptions {
    bool is_called = false;             // by another subgraph
    DeviceBindings* devices = nullptr;  // if there are any
    Profile* profile = nullptr;
  };
  Status run(const RunOptions& options);

  const Planner& planner() const { return planner_; }
  const Storage& storage() const { return storage_; }
  const Plan& report() const { return report_; }

  // For each tensor that steps can make in place: the first tensor from which they can.
  std::unordered_map<int, int> origins() const;

 private:
  // What is kept of a step that the executor cannot simply run: one that is verified, or may be compiled late.
  struct Watch {
    std::shared_ptr<const Step> step;
    std::unique_ptr<LateSteps> late;
    CheckSchedule checks;
  };

  using Failure = Executor::Failure;

  void adopt(ExecutionPlan plan);
  void update_report();
  Status run_steps(const RunOptions& options);
  std::optional<Failure> run_watched(Executor& executor, size_t index, Watch& watch);
  Status fall_back(size_t index, const Failure& failure);
  Event failure_event(const Step& step, const std::string& cause) const;
  void report_moved(Event event);

  // In verification.cc.
  Status run_checked(Executor& executor, const Step& step, CheckSchedule& checks, const std::function<Status()>& run);
  Status check(Executor& executor, CheckSchedule& checks, const ObservedRun& run);
  Status overrule(Executor& executor, const Step& step, const Verification& verification);

  Status apply_denials();
  Status replace_inherited_programs();
  Status replan_all(const Backend& backend);

  Session& session_;
  const Inputs& inputs_;
  Planner planner_;
  ExecutionPlan plan_;
  Storage storage_;
  std::map<size_t, Watch> watches_;  // by step
  std::unique_ptr<Trial> trial_;     // for the checks of one run
  Plan report_;
  bool is_report_stale_ = false;
  bool has_fallen_back_ = false;  // in this run
  size_t applied_denials_ = 0;
  std::vector<Event> held_events_;   // until it is known where their nodes went
  std::vector<Memory> old_outputs_;  // constants from before a fork, to which the application may still point
  ProcessStamp stamp_;
  Status broken_;  // if planning again has failed, and there is no plan
};

}  // namespace deputy
