#include "deputy/runtime/execution.h"

#include <algorithm>
#include <cstring>

#include "deputy/base/arena_planner.h"
#include "deputy/runtime/profiler.h"

namespace deputy {
namespace {

Error cancellation() { return Error("the invoke was cancelled").with_code(ErrorCode::cancelled); }

}  // namespace

Execution::Execution(Session& session, int graph)
    : session_(session),
      overlay_(graph, session.model->graphs[graph], session.budget,
               [&session](int other) { return session.view_of(other); }),
      constants_(*session.model, overlay_, *session.setup.backends.back()),
      inference_(session, overlay_, constants_),
      arena_(session.budget) {}

Status Execution::prepare(Role role) {
  // Subgraphs that call each other with ever new shapes could multiply the work without bound.
  const Limits& limits = session_.setup.limits;
  session_.planned_nodes += std::ssize(overlay_.graph().nodes) + 1;
  DEPUTY_REQUIRE(session_.planned_nodes / 2 <= limits.nodes,
                 "with its subgraphs expanded, the model is past the limit nodes={}", limits.nodes);

  DEPUTY_TRY(inference_.run_ahead());
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    is_dynamic_.push_back(!overlay_.has_shape(tensor));
    plan_.shapes.push_back(overlay_.tensor(tensor).shape);
  }

  plan_.nodes.resize(overlay_.graph().nodes.size());
  for (int node = 0; node < std::ssize(plan_.nodes); ++node) {
    if (constants_.is_folded(node)) plan_.nodes[node].backend = kFoldedName;
  }
  for (Step& step :
       DEPUTY_TRY(place(session_, overlay_, constants_, inference_, role, session_.backends(), plan_.nodes))) {
    stages_.push_back(DEPUTY_TRY(stage_for(std::move(step))));
  }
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
  return {};
}

Status Execution::bind_arena() {
  const int count = static_cast<int>(stages_.size());
  std::vector<ArenaRequest> requests;  // each step's scratch memory, then the tensors
  requests.reserve(2 * stages_.size());
  for (int s = 0; s < count; ++s) requests.push_back({stages_[s].step.scratch_size(), s, s});

  std::vector<int> request_of(overlay_.tensor_count(), -1);
  const auto keep_alive = [&](int tensor, int step) {
    if (request_of[tensor] >= 0) requests[request_of[tensor]].last_step = step;
  };
  for (int s = 0; s < count; ++s) {
    for (const int tensor : stages_[s].step.partition.inputs) keep_alive(tensor, s);
    for (const int tensor : stages_[s].step.partition.outputs) {
      if (is_dynamic_[tensor]) continue;
      request_of[tensor] = static_cast<int>(requests.size());
      requests.push_back({size_of_value(overlay_.tensor(tensor)), s, s});
    }
  }
  for (const int tensor : overlay_.graph().outputs) keep_alive(tensor, count);

  const ArenaLayout layout = plan_arena(requests, session_.setup.reuse_memory ? MemoryReuse::on : MemoryReuse::off);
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
  std::optional<Profiler> profiler;
  if (profile != nullptr || session_.setup.observer != nullptr)
    profiler.emplace(overlay_.abi().index, profile, session_.setup.observer);
  DEPUTY_TRY(bindings.begin_invoke(*this));
  for (int s = 0; !session_.cancelled;) {
    if (s == std::ssize(stages_)) return bindings.end_invoke(overlay_);
    if (DEPUTY_TRY(attempt(s, bindings, profiler ? &*profiler : nullptr))) ++s;
  }
  return cancellation();
}

// Says whether the stage is done. If not, its nodes have gone to another backend, or the invoke was cancelled.
Result<bool> Execution::attempt(int index, Bindings& bindings, Profiler* profiler) {
  Stage& stage = stages_[index];
  const PartitionSummary& summary = plan_.partitions[index];
  const auto explain = [&](const Error& cause) {
    return cause.within(format("{} on {}", label_of(overlay_.graph(), stage.step.partition), summary.backend));
  };
  // A failure here is the model's or the application's, so no other backend would do better. Shapes may follow from
  // values, which the host must then have.
  Status ready = bindings.enter(overlay_, stage.step.partition, stage.is_dynamic ? nullptr : stage.step.backend);
  if (ready.ok()) ready = size_outputs(stage);
  if (!ready.ok()) {
    bindings.leave(overlay_, stage.step.partition, false);
    return explain(ready.error());
  }

  LatePrograms::Variant* late = nullptr;
  if (stage.late && overlay_.has_shapes(stage.step.partition.outputs)) {
    late = &stage.late->current();
    note_placement(index, late->placement);
    if (!late->program) late = nullptr;
  }

  if (profiler != nullptr) profiler->begin(index, summary);
  const Status status = stage.step.intrinsic != nullptr ? stage.step.intrinsic->run()
                        : late != nullptr ? run_program(stage, *late->program, late->scratch.data(), profiler)
                                          : run_program(stage, *stage.step.program, stage.scratch, profiler);
  bindings.leave(overlay_, stage.step.partition, status.ok());
  if (profiler != nullptr) profiler->end(summary, status.ok());
  const Backend* backend = late != nullptr ? late->backend : stage.step.backend;
  if (const std::string notice = backend != nullptr ? backend->take_notice() : ""; !notice.empty()) {
    Event event = failure_of(index, Error("{}", notice));
    event.successors.assign(event.nodes.size(), summary.backend);
    session_.report(event);
  }
  if (status.ok() || session_.cancelled) return status.ok();

  if (!(late != nullptr ? session_.may_fall_back(*late->backend) : stage.step.may_fall_back))
    return explain(status.error());
  if (late != nullptr) {
    Event event = failure_of(index, status.error());
    stage.late->give_up_on(*late->backend, status.error());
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

  Status status = program.run(overlay_, {scratch, stage.dynamic_outputs, &session_.cancelled, profiler});
  for (const int tensor : stage.dynamic_outputs) {
    if (status.ok() && overlay_.buffer(tensor).data == nullptr)
      status = Error("its kernel did not size {}", overlay_.graph().tensor_label(tensor));
  }
  if (status.ok()) return {};
  for (const auto& [tensor, saved] : stage.saved_variables)
    std::memcpy(overlay_.buffer(tensor).data, saved.data(), saved.size());
  return status;
}

Event Execution::failure_of(int index, const Error& cause) {
  const Partition& failed = stages_[index].step.partition;
  return {plan_.partitions[index].backend, EventKind::run_failed,
          format("failed to run {}: {}", label_of(overlay_.graph(), failed), cause.message()), failed.nodes,
          overlay_.abi().index};
}

// Replaces a step by what the later backends make of its nodes. Its inputs are intact and its outputs have their
// memory, so the invoke goes on from there. Tensors that were inside it get memory outside the arena.
Status Execution::recover(int index, const Error& cause) {
  const Partition failed = stages_[index].step.partition;
  Event event = failure_of(index, cause);

  const std::vector<NodePlacement> before = plan_.nodes;
  std::vector<Stage> stages;
  const Status status = [&]() -> Status {
    for (Step& step : DEPUTY_TRY(place_again(stages_[index].step, cause))) {
      Stage& stage = stages.emplace_back(DEPUTY_TRY(stage_for(std::move(step))));
      DEPUTY_TRY(spare_memory_.emplace_back(session_.budget).resize(stage.step.scratch_size()));
      stage.scratch = spare_memory_.back().data();
      for (const int tensor : stage.step.partition.outputs) {
        const bool has_memory = is_dynamic_[tensor] || std::ranges::binary_search(failed.outputs, tensor);
        if (!has_memory) DEPUTY_TRY(overlay_.allocate(tensor, size_of_value(overlay_.tensor(tensor))));
      }
      for (const int tensor : stage.step.partition.inputs) {
        if (overlay_.is_constant(tensor) && !std::ranges::binary_search(stage.step.released, tensor))
          DEPUTY_TRY(constants_.value(tensor));
      }
    }
    return {};
  }();
  if (status.ok()) {
    stages_.insert(stages_.erase(stages_.begin() + index), std::make_move_iterator(stages.begin()),
                   std::make_move_iterator(stages.end()));
    update_plan();
  } else {
    plan_.nodes = before;
  }
  DEPUTY_TRY(bind_constants());  // compiling may have released some that other steps read
  if (!status.ok()) return status.error().within(format("backend '{}' {}, and then", event.backend, event.message));

  for (const int node : failed.nodes) event.successors.push_back(plan_.nodes[node].backend);
  session_.report(event);
  return {};
}

Result<std::vector<Step>> Execution::place_again(const Step& failed, const Error& cause) {
  for (const int node : failed.partition.nodes) {
    NodePlacement& placement = plan_.nodes[node];
    placement.declined.push_back({std::exchange(placement.backend, {}), "failed to run: " + cause.message()});
  }
  std::vector<Backend*> later = session_.backends();
  later.erase(later.begin(), std::ranges::find(later, failed.backend) + 1);

  // Dynamic tensors have shapes just now, but a backend must not compile for them.
  std::vector<std::pair<int, DeputyBuffer>> hidden;
  for (const auto* tensors : {&failed.partition.inputs, &failed.partition.outputs}) {
    for (const int tensor : *tensors) {
      if (!is_dynamic_[tensor]) continue;
      hidden.emplace_back(tensor, overlay_.buffer(tensor));
      overlay_.forget_shape(tensor);
    }
  }
  auto steps = place(session_, overlay_, constants_, inference_, Role::rescue, later, plan_.nodes);
  for (const auto& [tensor, buffer] : hidden) {
    overlay_.set_shape(tensor, overlay_.tensor(tensor).shape);
    overlay_.bind(tensor, buffer.data, buffer.size);
  }
  return steps;
}

}  // namespace deputy
