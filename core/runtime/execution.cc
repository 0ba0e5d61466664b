#include "deputy/runtime/execution.h"

#include <algorithm>
#include <cstring>

#include "deputy/base/arena_planner.h"
#include "deputy/runtime/profiler.h"
#include "deputy/runtime/supervision.h"

namespace deputy {
namespace {

Error cancellation() { return Error("the invoke was cancelled").with_code(ErrorCode::cancelled); }

bool is_check_due(const Backend* backend, int64_t earlier_runs) {
  return backend != nullptr && backend->policy().verify_every > 0 && earlier_runs % backend->policy().verify_every == 0;
}

}  // namespace

Execution::Execution(Session& session, int graph)
    : session_(session),
      overlay_(graph, session.model->graphs[graph], session.budget,
               [&session](int other) { return session.view_of(other); }),
      constants_(*session.model, overlay_, *session.setup.backends.back()),
      inference_(session, overlay_, constants_),
      arena_(session.budget) {}

// Only a first plan can be cancelled: one that is half made anew could not run again.
Status Execution::prepare(Role role) {
  constants_.watch(&session_.cancelled);
  Status status = make_plan(role);
  constants_.watch(nullptr);
  if (session_.cancelled) return Error("the allocation was cancelled").with_code(ErrorCode::cancelled);
  return status;
}

Status Execution::make_plan(Role role) {
  session_.planning.nodes += std::ssize(overlay_.graph().nodes) + 1;
  DEPUTY_TRY(session_.check_planned_nodes());

  DEPUTY_TRY(inference_.run_ahead());
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    is_dynamic_.push_back(!overlay_.has_shape(tensor));
    plan_.shapes.push_back(overlay_.tensor(tensor).shape);
  }

  plan_.nodes.resize(overlay_.graph().nodes.size());
  for (int node = 0; node < std::ssize(plan_.nodes); ++node) {
    if (constants_.is_folded(node)) plan_.nodes[node].backend = kFoldedName;
  }
  const auto hold_contest = [&](std::span<const int32_t> nodes) {
    Rehearsal rehearsal(session_, overlay_, constants_);
    if (session_.setup.selector) withheld_ = session_.setup.selector->choose(rehearsal, nodes, plan_.measurements);
  };
  const std::vector<Backend*> backends = session_.backends();
  PlacementRequest request{role, backends, withheld_, &inference_, {}, hold_contest};
  for (Step& step : DEPUTY_TRY(place(session_, overlay_, constants_, std::move(request), plan_.nodes)))
    stages_.push_back(DEPUTY_TRY(stage_for(std::move(step))));
  heeded_demotions_ = session_.demotions.size();
  update_plan();
  DEPUTY_TRY(bind_constants());
  return bind_arena();
}

Result<Execution::Stage> Execution::stage_for(Step step) {
  Stage stage{std::move(step)};
  const Partition& partition = stage.step.partition;
  for (const int tensor : partition.outputs) {
    if (is_dynamic_[tensor]) stage.dynamic_outputs.push_back(tensor);
  }
  stage.is_dynamic =
      !stage.dynamic_outputs.empty() || std::ranges::any_of(partition.inputs, [&](int t) { return is_dynamic_[t]; });
  for (const int tensor : partition.inputs) {
    if (!overlay_.tensor(tensor).is_variable) continue;
    DEPUTY_TRY(stage.saved_variables.emplace_back(tensor, Memory(session_.budget))
                   .second.resize(overlay_.buffer(tensor).size));
  }
  if (stage.is_dynamic && stage.step.backend != nullptr) {
    stage.late = std::make_unique<LatePrograms>(session_, overlay_, partition, plan_.nodes[partition.nodes[0]]);
    if (!stage.late->has_backends()) stage.late.reset();
  }
  return stage;
}

void Execution::update_plan() {
  plan_.partitions.clear();
  for (const Stage& stage : stages_) {
    const Partition& partition = stage.step.partition;
    for (const int node : partition.nodes) plan_.nodes[node].partition = static_cast<int>(plan_.partitions.size());
    plan_.partitions.push_back({plan_.nodes[partition.nodes[0]].backend, partition.nodes, partition.inputs,
                                partition.outputs, stage.is_dynamic});
  }
}

// Keeps the constants that a program or the application will read, and lets the others go.
Status Execution::bind_constants() {
  std::vector<bool> needed(overlay_.tensor_count());
  for (const int tensor : overlay_.graph().outputs) needed[tensor] = true;
  for (const Stage& stage : stages_) {
    for (const int tensor : stage.step.partition.inputs) {
      if (stage.is_dynamic || !std::ranges::binary_search(stage.step.released, tensor)) needed[tensor] = true;
    }
  }
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    if (needed[tensor] && overlay_.is_constant(tensor)) DEPUTY_TRY(constants_.value(tensor));
  }
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    if (!needed[tensor]) constants_.release(tensor);
  }
  constants_.drop_spent_pages();
  return {};
}

Status Execution::bind_arena(Outputs outputs) {
  const int count = static_cast<int>(stages_.size());
  std::vector<ArenaRequest> requests;  // each step's scratch memory, then the tensors
  requests.reserve(2 * stages_.size());
  for (int s = 0; s < count; ++s) requests.push_back({stages_[s].step.scratch_size(), s, s});

  // A demotion changes the steps, while the application holds pointers to tensors.
  const bool has_fixed_addresses = session_.may_demote();
  // So does a fork, but it is too rare to be paid for beforehand: outputs then stay in the old arena.
  std::vector<bool> stays(overlay_.tensor_count(), outputs == Outputs::stay && !session_.setup.reuse_memory);
  if (outputs == Outputs::stay) {
    for (const int tensor : overlay_.graph().outputs) stays[tensor] = true;
    old_arenas_.push_back(std::exchange(arena_, Memory(session_.budget)));
  }
  std::vector<int> request_of(overlay_.tensor_count(), -1);
  const auto keep_alive = [&](int tensor, int step) {
    if (request_of[tensor] >= 0) requests[request_of[tensor]].last_step = step;
  };
  for (int s = 0; s < count; ++s) {
    for (const int tensor : stages_[s].step.partition.inputs) keep_alive(tensor, s);
    for (const int tensor : stages_[s].step.partition.outputs) {
      if (is_dynamic_[tensor] || (stays[tensor] && overlay_.buffer(tensor).data != nullptr)) continue;
      if (has_fixed_addresses) {
        DEPUTY_TRY(overlay_.allocate(tensor, size_of_value(overlay_.tensor(tensor))));
        continue;
      }
      request_of[tensor] = static_cast<int>(requests.size());
      requests.push_back({size_of_value(overlay_.tensor(tensor)), s, s});
    }
  }
  for (const int tensor : overlay_.graph().outputs) keep_alive(tensor, count);

  const MemoryReuse reuse = session_.setup.reuse_memory ? MemoryReuse::on : MemoryReuse::off;
  const ArenaLayout layout = plan_arena(requests, reuse, /*gap=*/AlignedBuffer::kAlignment);
  DEPUTY_TRY(arena_.resize(layout.size).within("the arena for intermediate tensors"));
  plan_.arena_size = layout.size;
  for (int s = 0; s < count; ++s) stages_[s].scratch = arena_.data() + layout.offsets[s];
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    const int request = request_of[tensor];
    if (request >= 0) overlay_.bind(tensor, arena_.data() + layout.offsets[request], requests[request].size);
  }
  return {};
}

Status Execution::run(Bindings& bindings, Profile* profile) {
  if (stamp_.is_inherited()) DEPUTY_TRY(replace_inherited_programs());
  if (!session_.demotions.empty()) DEPUTY_TRY(heed_demotions());
  Status status = run_stages(bindings, profile);
  if (!session_.demotions.empty()) DEPUTY_TRY(heed_demotions());
  return status;
}

Status Execution::run_stages(Bindings& bindings, Profile* profile) {
  std::optional<Profiler> profiler;
  if (profile != nullptr || session_.setup.observer != nullptr)
    profiler.emplace(overlay_.abi().index, profile, session_.setup.observer);
  DEPUTY_TRY(bindings.begin_invoke(*this));
  const bool is_unwatched = !profiler && bindings.empty();
  for (int s = 0; !session_.cancelled;) {
    if (s == std::ssize(stages_)) return bindings.end_invoke(overlay_);
    // A streaming model has dozens of intrinsics, each far quicker than an attempt.
    Intrinsic* const intrinsic = stages_[s].step.intrinsic;
    if (intrinsic != nullptr && is_unwatched && !stages_[s].is_dynamic) {
      if (const Status status = intrinsic->run(); !status.ok() && !session_.cancelled) return blame(s, status.error());
      ++s;
    } else if (DEPUTY_TRY(attempt(s, bindings, profiler ? &*profiler : nullptr))) {
      ++s;
    }
  }
  return cancellation();
}

Error Execution::blame(int index, const Error& cause) const {
  return cause.within(
      format("{} on {}", label_of(overlay_.graph(), stages_[index].step.partition), plan_.partitions[index].backend));
}

// Says whether the stage is done. If not, its nodes have gone to another backend, or the invoke was cancelled.
Result<bool> Execution::attempt(int index, Bindings& bindings, Profiler* profiler) {
  Stage& stage = stages_[index];
  const PartitionSummary& summary = plan_.partitions[index];
  // A failure here is the model's or the application's, so no other backend would do better. Shapes may follow from
  // values, which the host must then have, as it must for a check.
  const bool is_on_host = stage.is_dynamic || is_check_due(stage.step.backend, stage.runs);
  Status ready = bindings.enter(overlay_, stage.step.partition, is_on_host ? nullptr : stage.step.backend);
  if (ready.ok()) ready = size_outputs(stage);
  if (!ready.ok()) {
    bindings.leave(overlay_, stage.step.partition, false);
    return blame(index, ready.error());
  }

  LatePrograms::Variant* late = nullptr;
  if (stage.late && overlay_.has_shapes(stage.step.partition.outputs)) {
    late = &stage.late->current();
    note_placement(index, late->placement);
    if (!late->program) late = nullptr;
  }

  const bool is_late = late != nullptr;
  const Backend* backend = is_late ? late->backend : stage.step.backend;
  const auto run_it = [&] {
    if (stage.step.intrinsic != nullptr) return stage.step.intrinsic->run();
    return is_late ? run_program(stage, *late->program, late->scratch.data(), profiler)
                   : run_program(stage, *stage.step.program, stage.scratch, profiler);
  };
  if (profiler != nullptr) profiler->begin(index, summary);
  const Status status =
      is_check_due(backend, is_late ? late->runs++ : stage.runs++) ? run_verified(index, *backend, run_it) : run_it();
  bindings.leave(overlay_, stage.step.partition, status.ok());
  if (profiler != nullptr) profiler->end(summary, status.ok());
  if (const std::string notice = std::exchange(notice_, {}); !notice.empty()) {
    Event event = failure_of(index, Error("{}", notice));
    event.successors.assign(event.nodes.size(), summary.backend);
    session_.report(event);
  }
  if (status.ok() || session_.cancelled) return status.ok();

  if (!(is_late ? session_.may_fall_back(*backend) : stage.step.may_fall_back)) return blame(index, status.error());
  if (is_late) {
    Event event = failure_of(index, status.error());
    stage.late->give_up_on(*backend, status.error());
    note_placement(index, stage.late->current().placement);
    event.successors = {summary.backend};
    session_.report(event);
  } else {
    DEPUTY_TRY(recover(index, status.error()));
  }
  return false;
}

// The plan tells who ran the node last, and why those before did not.
void Execution::note_placement(int index, const NodePlacement& latest) {
  PartitionSummary& summary = plan_.partitions[index];
  NodePlacement& placement = plan_.nodes[summary.nodes[0]];
  placement.backend = summary.backend = latest.backend;
  placement.declined = latest.declined;
}

Status Execution::size_outputs(const Stage& stage) {
  if (!stage.is_dynamic) return {};
  for (const int tensor : stage.dynamic_outputs) overlay_.forget_shape(tensor);
  DEPUTY_TRY(inference_.run_late(stage.step.partition.nodes[0]));
  for (const int tensor : stage.step.partition.outputs) {
    if (!overlay_.has_shape(tensor)) continue;
    const size_t size = size_of_value(overlay_.tensor(tensor));
    if (is_dynamic_[tensor]) DEPUTY_TRY(overlay_.allocate(tensor, size));
    DEPUTY_REQUIRE(overlay_.buffer(tensor).size == size, "{} changed its shape, which was inferred ahead of time",
                   overlay_.graph().tensor_label(tensor));
  }
  return {};
}

Status Execution::run_program(Stage& stage, Program& program, void* scratch, Profiler* profiler) {
  for (auto& [tensor, saved] : stage.saved_variables) DEPUTY_TRY(saved.assign(overlay_.bytes(tensor)));

  Status status = program.run(overlay_, {scratch, stage.dynamic_outputs, &session_.cancelled, profiler, &notice_});
  for (const int tensor : stage.dynamic_outputs) {
    if (status.ok() && overlay_.buffer(tensor).data == nullptr)
      status = Error("its kernel did not size {}", overlay_.graph().tensor_label(tensor));
  }
  if (status.ok()) return {};
  for (const auto& [tensor, saved] : stage.saved_variables)
    std::memcpy(overlay_.buffer(tensor).data, saved.data(), saved.size());
  return status;
}

}  // namespace deputy
