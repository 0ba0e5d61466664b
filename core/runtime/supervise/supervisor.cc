#include "deputy/runtime/supervise/supervisor.h"

#include <algorithm>

#include "deputy/runtime/plan/successors.h"
#include "deputy/runtime/plan/summary.h"

namespace deputy {

Supervisor::Supervisor(Session& session, int graph, Inputs& inputs, KnownValues known, std::span<const int32_t> kept)
    : session_(session),
      inputs_(inputs),
      planner_(session, graph, std::move(known), kept),
      storage_(session, planner_, inputs, plan_) {
  for (const auto& [tensor, slot] : inputs.all()) planner_.overlay().set_shape(tensor, slot.shape);
}

bool Supervisor::fits(const KnownValues& known) const {
  const auto has_shape = [&](const auto& input) {
    return planner_.overlay().tensor(input.first).shape == input.second.shape;
  };
  return std::ranges::all_of(inputs_.all(), has_shape) && planner_.constants().known() == known;
}

Status Supervisor::prepare(Role role) {
  adopt(DEPUTY_TRY(planner_.plan(role)));
  applied_denials_ = session_.denials.size();
  DEPUTY_TRY(bind({}));
  for (const auto& step : plan_.steps) {
    if (step->intrinsic != nullptr) DEPUTY_TRY(step->intrinsic->warm_up(storage_));
  }
  return {};
}

Status Supervisor::bind(std::span<const Binding> bindings) {
  DEPUTY_TRY(broken_);
  DEPUTY_TRY(storage_.bind(bindings));
  storage_.describe(report_);
  return {};
}

void Supervisor::take_outputs_from(Supervisor& other) {
  for (const int tensor : planner_.results()) {
    Memory &ours = planner_.overlay().own_memory(tensor), &theirs = other.planner_.overlay().own_memory(tensor);
    const bool is_computed = !planner_.is_dynamic()[tensor] && !planner_.overlay().is_constant(tensor);
    if (is_computed && theirs.data() != nullptr && theirs.size() == ours.size()) {
      std::swap(ours, theirs);
    } else {
      old_outputs_.push_back(std::move(theirs));
    }
  }
}

void Supervisor::adopt(ExecutionPlan plan) {
  std::map<const Step*, Watch> old;
  for (auto& [index, watch] : std::exchange(watches_, {})) old.emplace(watch.step.get(), std::move(watch));
  plan_ = std::move(plan);
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    const Step& step = *plan_.steps[index];
    if (step.backend == nullptr || (!step.is_dynamic && !step.backend->policy().verifier)) continue;
    Watch watch = old.contains(&step) ? std::move(old.at(&step)) : Watch{plan_.steps[index]};
    if (step.is_dynamic && !watch.late) watch.late = std::make_unique<LateSteps>(session_, planner_, step);
    if (watch.late && !watch.late->has_backends()) watch.late.reset();
    if (watch.late || step.backend->policy().verifier) watches_.emplace(index, std::move(watch));
  }
  update_report();
}

// The report tells who ran a dynamic node last, and why those before did not.
void Supervisor::update_report() {
  std::vector<const Step*> steps;
  steps.reserve(plan_.steps.size());
  for (const auto& step : plan_.steps) steps.push_back(step.get());
  for (const auto& [index, watch] : watches_) {
    if (watch.late) steps[index] = &watch.late->latest();
  }
  const Graph& file = session_.model->graphs[planner_.overlay().index()];
  summarize(planner_, steps, plan_.measurements, static_cast<int>(file.tensors.size()), report_);
  is_report_stale_ = false;
}

std::unordered_map<int, int> Supervisor::origins() const {
  std::unordered_map<int, int> origins;
  for (const auto& step : plan_.steps) {
    for (const InPlaceOffer& offer : step->offers) {
      const auto earlier = origins.find(offer.input);
      origins.emplace(offer.output, earlier != origins.end() ? earlier->second : offer.input);
    }
  }
  return origins;
}

Status Supervisor::run(const RunOptions& options) {
  if (stamp_.is_inherited()) DEPUTY_TRY(replace_inherited_programs());
  if (!session_.denials.empty()) DEPUTY_TRY(apply_denials());
  DEPUTY_TRY(storage_.begin());
  Status status = run_steps(options);
  trial_.reset();
  if (status.ok() && options.devices != nullptr) status = options.devices->end_invoke(planner_.overlay());
  if (status.ok()) status = storage_.finish(options.is_called);
  if (!status.ok()) storage_.abandon();

  if (is_report_stale_) update_report();
  // The results are there, and the state has advanced. So if either of these fails, it is the next run that says so.
  if (std::exchange(has_fallen_back_, false)) {
    if (storage_.follow_plan().ok()) storage_.describe(report_);
  }
  if (!session_.denials.empty()) static_cast<void>(apply_denials());
  return status;
}

Status Supervisor::run_steps(const RunOptions& options) {
  std::optional<Profiler> profiler;
  if (options.profile != nullptr || session_.setup.observer != nullptr)
    profiler.emplace(planner_.overlay(), report_, options.profile, session_.setup.observer);
  if (options.devices != nullptr) DEPUTY_TRY(options.devices->begin_invoke(planner_));
  Executor executor(session_, planner_, storage_, options.devices, profiler ? &*profiler : nullptr);

  for (size_t next = 0; !session_.cancelled;) {
    if (next == plan_.steps.size()) return {};
    const auto watch = watches_.lower_bound(next);
    std::optional<Failure> failure;
    if (watch == watches_.end() || watch->first > next) {
      failure = executor.walk(plan_, next, watch != watches_.end() ? watch->first : plan_.steps.size());
    } else if (failure = run_watched(executor, next, watch->second); !failure) {
      ++next;
    }
    for (const Executor::Notice& notice : std::exchange(executor.notices(), {}))
      report_moved(failure_event(*plan_.steps[notice.step], notice.message));
    if (failure && !session_.cancelled) DEPUTY_TRY(fall_back(next, *failure));
  }
  return Error("the invoke was cancelled").with_code(ErrorCode::cancelled);
}

std::optional<Executor::Failure> Supervisor::run_watched(Executor& executor, size_t index, Watch& watch) {
  const Step& planned = *watch.step;
  if (planned.is_dynamic) {
    if (const Status status = executor.stage(planned, nullptr); !status.ok()) return Failure{status.error(), false};
  }

  LateSteps::Variant* late = nullptr;
  if (watch.late && planner_.overlay().has_shapes(planned.partition.outputs)) {
    late = &watch.late->current();
    if (watch.late->has_moved()) is_report_stale_ = true;
    if (!late->step.program) late = nullptr;
  }
  const Step& step = late != nullptr ? late->step : planned;
  void* const scratch = late != nullptr ? late->scratch.data() : storage_.scratch(index);
  bool is_programs = true;
  const auto run = [&] {
    const Status staged = planned.is_dynamic ? Status() : executor.stage(planned, planned.backend);
    is_programs = staged.ok();
    return staged.ok() ? executor.run(index, step, scratch, planned.dynamic_outputs) : staged;
  };
  CheckSchedule& checks = late != nullptr ? late->checks : watch.checks;
  if (!checks.fault.ok()) return Failure{checks.fault.error(), true};
  const CheckSchedule before = checks;
  const Status status =
      checks.is_alert(step.backend->policy()) ? run_checked(executor, step, checks, std::cref(run)) : run();
  if (status.ok()) return std::nullopt;
  if (checks.fault.ok()) checks = before;  // a run that was cancelled is still to be checked
  return Failure{status.error(), is_programs, late != nullptr ? &step : nullptr};
}

// Its inputs are intact, so the run goes on from the same step once that has been planned again.
Status Supervisor::fall_back(size_t index, const Failure& failure) {
  const std::shared_ptr<const Step> planned = plan_.steps[index];
  const Step& failed = failure.substitute != nullptr ? *failure.substitute : *planned;
  if (!failure.is_programs || !failed.may_fall_back)
    return failure.error.within(
        format("{} on {}", label_of(planner_.overlay().graph(), failed.partition), failed.name));

  const Event event = failure_event(failed, failure.error.message());
  const std::string reason = "failed to run: " + failure.error.message();
  if (failure.substitute != nullptr) {
    LateSteps& late = *watches_.at(index).late;
    late.deny(*failed.backend, reason);
    late.current();
    update_report();
  } else {
    std::map<int32_t, std::string> denied;
    for (const int node : failed.partition.nodes) denied[node] = reason;
    const std::string context = format("backend '{}' {}, and then", event.backend, event.message);
    adopt(DEPUTY_TRY(planner_.replan(plan_, index, index + 1, *failed.backend, denied).within("{}", context)));
    has_fallen_back_ = true;
    DEPUTY_TRY(storage_.follow_plan_from(static_cast<int>(index)).within("{}", context));
  }
  report_moved(event);
  return {};
}

Event Supervisor::failure_event(const Step& step, const std::string& cause) const {
  const Overlay& overlay = planner_.overlay();
  return {step.name, EventKind::run_failed,
          format("failed to run {}: {}", label_of(overlay.graph(), step.partition), cause), step.partition.nodes,
          overlay.index()};
}

void Supervisor::report_moved(Event event) {
  Successors successors;
  for (const auto& step : plan_.steps) successors.add(*step);
  for (const auto& [index, watch] : watches_) {
    if (watch.late) successors.add(watch.late->latest());
  }
  session_.report(successors.complete(planner_.overlay().graph(), std::move(event)));
}

// They may also have come from the plan for another shape.
Status Supervisor::apply_denials() {
  for (; broken_.ok() && applied_denials_ < session_.denials.size(); ++applied_denials_) {
    const Denial& denial = session_.denials[applied_denials_];
    if (denial.graph != planner_.overlay().index()) continue;
    const auto is_denied = [&](int node) { return denial.nodes.contains(node); };
    const auto has_any = [&](const auto& step) {
      return step->backend == denial.backend && std::ranges::any_of(step->partition.nodes, is_denied);
    };
    for (auto& [index, watch] : watches_) {
      const auto found = denial.nodes.find(watch.step->partition.nodes[0]);
      if (watch.late && found != denial.nodes.end()) watch.late->deny(*denial.backend, found->second);
    }
    planner_.deny(*denial.backend, denial.nodes);
    if (std::ranges::any_of(plan_.steps, has_any)) {
      broken_ = replan_all(*denial.backend)
                    .within("after backend '{}' {}", denial.backend->name(), denial.nodes.begin()->second);
    } else {
      update_report();
    }
  }
  for (Event& event : std::exchange(held_events_, {})) report_moved(std::move(event));
  return broken_;
}

// In a forked child. The session has replaced their backends' instances by now.
Status Supervisor::replace_inherited_programs() {
  const auto is_inherited = [](const auto& step) { return step->program && step->program->is_inherited(); };
  while (broken_.ok()) {
    const auto step = std::ranges::find_if(plan_.steps, is_inherited);
    if (step == plan_.steps.end()) {
      stamp_ = {};
      break;
    }
    broken_ = replan_all(*(*step)->backend).within("after a fork");
  }
  return broken_;
}

// The backend gives up all of its steps, as a TFLite delegate must before it can claim again.
Status Supervisor::replan_all(const Backend& backend) {
  std::erase_if(watches_, [&](const auto& watch) { return watch.second.step->backend == &backend; });
  const size_t count = plan_.steps.size();
  adopt(DEPUTY_TRY(planner_.replan(std::exchange(plan_, {}), 0, count, backend)));
  DEPUTY_TRY(storage_.follow_plan());
  storage_.describe(report_);
  return {};
}

}  // namespace deputy
