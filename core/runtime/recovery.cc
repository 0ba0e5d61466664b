#include <algorithm>
#include <cstring>

#include "deputy/runtime/execution.h"
#include "deputy/runtime/supervision.h"

namespace deputy {
namespace {

std::vector<Backend*> backends_from(const Session& session, const Backend& first) {
  std::vector<Backend*> backends = session.backends();
  backends.erase(backends.begin(), std::ranges::find(backends, &first));
  return backends;
}

// Into the memory that the application may be holding on to.
Status write_values(Overlay& overlay, const Values& values) {
  for (const auto& [tensor, value] : values) {
    if (overlay.tensor(tensor).shape != value.shape || overlay.buffer(tensor).size != value.bytes.size())
      overlay.forget_shape(tensor);
    DEPUTY_TRY(overlay.assign(tensor, value.shape, value.bytes));
  }
  return {};
}

}  // namespace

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
  for (const int node : failed.nodes) {
    NodePlacement& placement = plan_.nodes[node];
    placement.declined.push_back({std::exchange(placement.backend, {}), "failed to run: " + cause.message()});
  }
  const std::vector<Backend*> backends = backends_from(session_, *stages_[index].step.backend);
  std::vector<Stage> stages;
  const Status status = [&]() -> Status {
    for (Step& step : DEPUTY_TRY(place_again(std::span(backends).subspan(1)))) {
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

// Dynamic tensors have shapes just now, but a backend must not compile for them.
Result<std::vector<Step>> Execution::place_again(std::span<Backend* const> backends, std::vector<Partition> schedule) {
  std::vector<std::pair<int, DeputyBuffer>> hidden;
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    if (!is_dynamic_[tensor] || !overlay_.has_shape(tensor)) continue;
    hidden.emplace_back(tensor, overlay_.buffer(tensor));
    overlay_.forget_shape(tensor);
  }
  auto steps = place(session_, overlay_, constants_,
                     {Role::rescue, backends, withheld_, &inference_, std::move(schedule)}, plan_.nodes);
  for (const auto& [tensor, buffer] : hidden) {
    overlay_.set_shape(tensor, overlay_.tensor(tensor).shape);
    overlay_.bind(tensor, buffer.data, buffer.size);
  }
  return steps;
}

Status Execution::run_verified(int index, const Backend& backend, const std::function<Status()>& run_it) {
  const Partition& partition = stages_[index].step.partition;
  Rehearsal rehearsal(session_, overlay_, constants_);
  const Values operands = operands_of(overlay_, partition);
  const Status status = run_it();
  const Result<Ruling> ruling =
      status.ok()
          ? backend.policy().verifier->check(rehearsal, partition, operands, results_of(overlay_, partition, operands))
          : status.error();
  if (ruling.ok() && ruling->faults.empty() && !session_.cancelled) return {};
  if (ruling.ok() || !status.ok() || session_.cancelled) DEPUTY_TRY(write_values(overlay_, operands));
  DEPUTY_TRY(status);
  DEPUTY_REQUIRE(!session_.cancelled, "the invoke was cancelled");
  if (ruling.ok()) return overrule(index, backend, *ruling);
  session_.report(
      {.backend = backend.name(),
       .kind = EventKind::not_verified,
       .message = format("is not verified on {}: {}", label_of(overlay_.graph(), partition), ruling.error().message()),
       .graph = overlay_.abi().index});
  return {};
}

// This invoke goes on with the oracle's results. The nodes move once it has ended.
Status Execution::overrule(int index, const Backend& backend, const Ruling& ruling) {
  const int graph = overlay_.abi().index;
  for (const Fault& fault : ruling.faults) {
    const std::string message =
        format("gave a wrong result for {}: {}", label_of(overlay_.graph(), {fault.nodes}), fault.message);
    DEPUTY_REQUIRE(session_.may_fall_back(backend), "it {}", message);
    session_.demotions.push_back({&backend, graph, fault.nodes, "gave a wrong result: " + fault.message});
    held_events_.push_back({backend.name(), EventKind::wrong_result, message, fault.nodes, graph});
  }
  if (Stage& stage = stages_[index]; stage.step.backend != &backend) {
    stage.late->give_up_on(backend, Error("{}", ruling.faults[0].message));
    note_placement(index, stage.late->current().placement);
  }
  return write_values(overlay_, ruling.right);
}

// They may also have come from the plan for another shape.
Status Execution::heed_demotions() {
  for (; broken_.ok() && heeded_demotions_ < session_.demotions.size(); ++heeded_demotions_) {
    const Demotion& demotion = session_.demotions[heeded_demotions_];
    const auto still_has = [&](int node) {
      return stages_[plan_.nodes[node].partition].step.backend == demotion.backend;
    };
    const auto runs = [&](int node) { return !constants_.is_folded(node) && still_has(node); };
    if (demotion.graph == overlay_.abi().index && std::ranges::any_of(demotion.nodes, runs))
      broken_ = plan_anew_for(*demotion.backend, Outputs::may_move)
                    .within("after backend '{}' {}", demotion.backend->name(), demotion.reason);
  }
  for (Event& event : std::exchange(held_events_, {})) {
    for (const int node : event.nodes) event.successors.push_back(plan_.nodes[node].backend);
    session_.report(event);
  }
  return broken_;
}

// In a forked child. The session has replaced their backends' instances by now.
Status Execution::replace_inherited_programs() {
  const auto is_inherited = [](const Stage& stage) { return stage.step.program && stage.step.program->is_inherited(); };
  while (broken_.ok()) {
    const auto stage = std::ranges::find_if(stages_, is_inherited);
    if (stage == stages_.end()) {
      stamp_ = {};
      break;
    }
    broken_ = plan_anew_for(*stage->step.backend, Outputs::stay).within("after a fork");
  }
  return broken_;
}

// The backend gives up all of its partitions, as a TFLite delegate must before it can claim again. Other stages keep
// their programs, and tensors their memory.
Status Execution::plan_anew_for(const Backend& backend, Outputs outputs) {
  std::vector<Partition> schedule;
  std::map<int32_t, Stage> kept;  // by first node
  for (Stage& stage : std::exchange(stages_, {})) {
    const Partition& partition = stage.step.partition;
    if (stage.step.backend != &backend) {
      kept.emplace(schedule.emplace_back(partition).nodes[0], std::move(stage));
      continue;
    }
    for (const int node : partition.nodes) {
      plan_.nodes[node].backend.clear();
      schedule.push_back(partition_of(overlay_.graph(), node));
    }
  }
  for (Step& step : DEPUTY_TRY(place_again(backends_from(session_, backend), std::move(schedule)))) {
    const auto old = kept.find(step.partition.nodes[0]);
    stages_.push_back(old != kept.end() ? std::move(old->second) : DEPUTY_TRY(stage_for(std::move(step))));
  }
  update_plan();
  spare_memory_.clear();
  DEPUTY_TRY(bind_constants());
  return bind_arena(outputs);
}

}  // namespace deputy
