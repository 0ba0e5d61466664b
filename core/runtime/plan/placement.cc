#include "deputy/runtime/plan/placement.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "deputy/ops/definition.h"
#include "deputy/ops/work.h"
#include "deputy/runtime/plan/successors.h"

namespace deputy {
namespace {

std::string advice_for(const Node& node) {
  if (node.code != OpCode::custom) return "";
  if (node.custom_name == "edgetpu-custom-op")
    return ". The model was compiled for an Edge TPU, and needs a backend for that device; or use the model from "
           "before the compiler";
  if (node.custom_name == "ethos-u")
    return ". The model was compiled by Vela for an Arm Ethos-U, and needs a backend for that device; or use the model "
           "from before the compiler";
  if (node.custom_name.starts_with("Flex"))
    return ". It is a TensorFlow operator, which needs the Flex delegate; or convert the model with builtin operators "
           "only";
  return ". Register this custom operator, or list a backend for it";
}

// Names every operator that is left, since a user who supplies one will want to know of the others.
Error unresolved(const Graph& graph, std::span<const int32_t> left, const std::vector<Refusal>& declined) {
  std::vector<std::string> reasons;
  for (const Refusal& refusal : declined) reasons.push_back(format("{}: {}", refusal.backend, refusal.reason));
  std::string message = format("{}: no backend runs it ({})", graph.node_label(left[0]), join(reasons, "; "));
  message += advice_for(graph.nodes[left[0]]);

  std::set<std::string_view> others;
  for (const int node : left) others.insert(graph.nodes[node].op_name());
  others.erase(graph.nodes[left[0]].op_name());
  if (!others.empty()) message += format(". Also left: {}", join(others));
  return Error("{}", message).with_code(ErrorCode::unresolved_op);
}

class Placement {
 public:
  Placement(const PlacementContext& context, PlacementRequest& request)
      : session_(context.session),
        overlay_(context.overlay),
        constants_(context.constants),
        partitioner_(context.partitioner),
        role_(request.role),
        denied_(request.denied),
        free_(std::move(request.free)),
        schedule_(std::move(request.schedule)) {}

  std::vector<int32_t> free_nodes() const;
  Status apply_user_kernels(const Inference& inference, const Backend* next);
  void apply_intrinsics(const Inference& inference, bool composites);
  Status apply(Backend& backend);
  Result<Placed> finish() &&;

 private:
  // A cut of the schedule: units that stay as they are, or that a backend wants as one partition.
  struct Piece {
    std::vector<int> units;
    bool claimed = false;
  };

  bool is_last(const Backend& backend) const { return &backend == session_.setup.backends.back().get(); }
  static bool is_required(const Backend& backend) { return backend.policy().required != BackendPolicy::Required::no; }

  void decline(const Backend& backend, std::span<const int32_t> nodes, const std::string& reason);
  void defer(const Backend& backend, int32_t node);
  std::vector<int32_t> offer(const Backend& backend);
  std::vector<Piece> cut(std::span<const int32_t> candidates, const Answers& answers) const;
  std::vector<int32_t> nodes_of(const Piece& piece) const;
  Partition partition_for(const Piece& piece) const;
  std::vector<Partition> preview(const std::vector<Piece>& pieces, bool commit);
  void enforce_limits(const Backend& backend, std::vector<Piece>& pieces);
  Status compile_pieces(Backend& backend, const std::vector<Piece>& pieces);
  Status fail(const Backend& backend, EventKind kind, const std::string& message, std::vector<int32_t> nodes = {});
  Status check_coverage(const Backend& backend);
  void add_step(std::string_view name, Step step);

  template <class Compile>
  Result<Step> compile_step(const Partition& partition, const Compile& compile);

  Session& session_;
  Overlay& overlay_;
  Constants& constants_;
  const Partitioner& partitioner_;
  Role role_;
  const Denylist& denied_;
  Refusals free_;
  std::vector<Partition> schedule_;  // free nodes and compiled partitions, in an order in which they can run
  std::map<int32_t, Step> steps_;    // by first node
  std::vector<Event> events_;        // held back until it is known where their nodes went
};

std::vector<int32_t> Placement::free_nodes() const {
  std::vector<int32_t> nodes;
  nodes.reserve(free_.size());
  for (const auto& [node, declined] : free_) nodes.push_back(node);
  return nodes;
}

void Placement::decline(const Backend& backend, std::span<const int32_t> nodes, const std::string& reason) {
  for (const int node : nodes) free_.at(node).push_back({backend.name(), reason});
}

// The backend may yet take the node, and so does not count as having claimed nothing.
void Placement::defer(const Backend& backend, int32_t node) {
  if (!is_required(backend) && role_ != Role::trial) session_.claimers.insert(backend.name());
  decline(backend, {&node, 1}, "its shapes are known only at run time, when it is offered again");
}

template <class Compile>
Result<Step> Placement::compile_step(const Partition& partition, const Compile& compile) {
  Step step{partition};
  step.program = DEPUTY_TRY(compile([&](int tensor) {
    step.released.push_back(tensor);
    if (role_ != Role::trial) constants_.release(tensor);  // the next backend to be tried needs it too
  }));
  std::ranges::sort(step.released);
  return step;
}

void Placement::add_step(std::string_view name, Step step) {
  step.name = name;
  for (const int node : step.partition.nodes) step.declined.push_back(std::move(free_.extract(node).mapped()));
  if (step.intrinsic != nullptr) step.intrinsic->describe(step);
  const Partition& partition = step.partition;
  step.is_dynamic = !overlay_.has_shapes(partition.inputs) || !overlay_.has_shapes(partition.outputs);
  std::ranges::copy_if(partition.outputs, std::back_inserter(step.dynamic_outputs),
                       [&](int tensor) { return !overlay_.has_shape(tensor); });
  std::ranges::copy_if(partition.inputs, std::back_inserter(step.variables),
                       [&](int tensor) { return overlay_.tensor(tensor).is_variable; });
  if (step.program && !step.is_dynamic) step.offers = step.program->offers();  // or another may run in its place
  const int32_t first = step.partition.nodes[0];
  steps_.emplace(first, std::move(step));
}

// A placeholder waits while `next` may want its node, and always if that is null.
Status Placement::apply_user_kernels(const Inference& inference, const Backend* next) {
  const auto waits = [&](const DeputyOperator& kernel, const Node& node) {
    const bool has_flags = kernel.struct_size > offsetof(DeputyOperator, flags);
    if (!has_flags || (kernel.flags & DEPUTY_OPERATOR_PLACEHOLDER) == 0) return false;
    return next == nullptr || session_.is_delegate(*next) || (!is_last(*next) && ops::find_definition(node) == nullptr);
  };
  for (const Partition& unit : schedule_) {
    const DeputyOperator* kernel = inference.user_kernel(unit.nodes[0]);
    if (kernel == nullptr || !free_.contains(unit.nodes[0])) continue;
    if (waits(*kernel, overlay_.graph().nodes[unit.nodes[0]])) continue;
    const auto compile = [&](const ReleaseConstant& release) {
      return Program::compile(*kernel, kernel->user_data, overlay_, unit, release);
    };
    add_step(kUserKernelName, DEPUTY_TRY(compile_step(unit, compile).within("{}", label_of(overlay_.graph(), unit))));
  }
  return {};
}

void Placement::apply_intrinsics(const Inference& inference, bool composites) {
  for (const int node : free_nodes()) {
    const bool is_composite = overlay_.graph().nodes[node].code == OpCode::stablehlo_composite;
    if (inference.intrinsic(node) == nullptr || is_composite != composites) continue;
    add_step(kRuntimeName, {.partition = partition_of(overlay_.graph(), node), .intrinsic = inference.intrinsic(node)});
  }
}

Status Placement::apply(Backend& backend) {
  if (backend.failure()) {
    decline(backend, free_nodes(), backend.failure()->message);
    // The failure has been reported. Only a fork leaves a required backend without an instance.
    if (!is_required(backend)) return {};
    return fail(backend, backend.failure()->kind, backend.failure()->message);
  }

  const std::vector<int32_t> candidates = offer(backend);
  if (candidates.empty() && (backend.policy().is_autotuned || role_ == Role::replanning || role_ == Role::trial))
    return {};
  const Result<Answers> answers = backend.claim(overlay_, candidates, [&](const Answers& so_far, bool commit) {
    return preview(cut(candidates, so_far), commit);
  });
  if (!answers.ok()) {
    DEPUTY_TRY(compile_pieces(backend, cut({}, {})));  // takes apart what it had committed
    const std::string message = "failed to claim: " + answers.error().message();
    decline(backend, candidates, message);
    return fail(backend, EventKind::claim_failed, message);
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    if ((*answers)[i].group != kUnclaimed) continue;
    if (compiles_late(backend) && !overlay_.has_shapes(overlay_.graph().nodes[candidates[i]])) {
      defer(backend, candidates[i]);
    } else {
      decline(backend, {&candidates[i], 1}, (*answers)[i].reason);
    }
  }

  std::vector<Piece> pieces = cut(candidates, *answers);
  enforce_limits(backend, pieces);
  if (role_ != Role::trial && std::ranges::any_of(pieces, &Piece::claimed)) session_.claimers.insert(backend.name());
  DEPUTY_TRY(compile_pieces(backend, pieces));
  return check_coverage(backend);
}

std::vector<int32_t> Placement::offer(const Backend& backend) {
  const auto denied = denied_.find(&backend);
  std::vector<int32_t> candidates;
  for (const int32_t node : free_nodes()) {
    if (denied != denied_.end() && denied->second.contains(node)) {
      decline(backend, {&node, 1}, denied->second.at(node));
    } else if (backend.has(DEPUTY_BACKEND_DYNAMIC_SHAPES) || overlay_.has_shapes(overlay_.graph().nodes[node])) {
      candidates.push_back(node);
    } else if (compiles_late(backend)) {
      defer(backend, node);
    } else {
      decline(backend, {&node, 1}, "its shapes are known only at run time");
    }
  }
  return candidates;
}

std::vector<Placement::Piece> Placement::cut(std::span<const int32_t> candidates, const Answers& answers) const {
  std::unordered_map<int, int> group_of_node;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (answers[i].group == kUnclaimed) continue;
    const bool is_static = overlay_.has_shapes(overlay_.graph().nodes[candidates[i]]);
    group_of_node[candidates[i]] = is_static ? answers[i].group : DEPUTY_GROUP_ALONE;
  }
  std::vector<int> groups;
  groups.reserve(schedule_.size());
  for (const Partition& unit : schedule_) {
    const auto claimed = group_of_node.find(unit.nodes[0]);
    groups.push_back(claimed != group_of_node.end() ? claimed->second : kUnclaimed);
  }

  std::vector<Piece> pieces;
  for (std::vector<int>& run : partitioner_.sweep(schedule_, groups)) {
    const int group = groups[run[0]];
    if (group == DEPUTY_GROUP_ALONE) {
      for (const int unit : run) pieces.push_back({{unit}, true});
    } else {
      pieces.push_back({std::move(run), group != kUnclaimed});
    }
  }
  return pieces;
}

std::vector<int32_t> Placement::nodes_of(const Piece& piece) const {
  std::vector<int32_t> nodes;
  for (const int unit : piece.units)
    nodes.insert(nodes.end(), schedule_[unit].nodes.begin(), schedule_[unit].nodes.end());
  return nodes;
}

Partition Placement::partition_for(const Piece& piece) const {
  std::vector<int32_t> nodes = nodes_of(piece);
  // Only the host can give memory to a dynamic output, be it one that nobody reads.
  const bool is_static = overlay_.has_shapes(overlay_.graph().nodes[nodes[0]]);
  return is_static ? partitioner_.merge(std::move(nodes)) : schedule_[piece.units[0]];
}

// A committed partition becomes one unit of the schedule, which no later cut divides.
std::vector<Partition> Placement::preview(const std::vector<Piece>& pieces, bool commit) {
  std::vector<Partition> partitions, schedule;
  for (const Piece& piece : pieces) {
    if (piece.claimed) partitions.push_back(partition_for(piece));
    if (!commit) continue;
    if (piece.claimed && piece.units.size() > 1) {
      schedule.push_back(partitions.back());
    } else {
      for (const int unit : piece.units) schedule.push_back(std::move(schedule_[unit]));
    }
  }
  if (commit) schedule_ = std::move(schedule);
  return partitions;
}

// Short of a measurement, the partitions with the most work stand to gain most.
void Placement::enforce_limits(const Backend& backend, std::vector<Piece>& pieces) {
  const BackendPolicy& policy = backend.policy();
  const auto give_up = [&](Piece& piece, const std::string& limit) {
    piece.claimed = false;
    const std::vector<int32_t> nodes = nodes_of(piece);
    decline(backend, nodes, format("its partition of {} is {}", count_of(nodes.size(), "node"), limit));
  };
  const ops::TensorList shapes(overlay_.tensors());
  std::vector<std::pair<double, Piece*>> by_work;
  for (Piece& piece : pieces) {
    if (!piece.claimed) continue;
    const std::vector<int32_t> nodes = nodes_of(piece);
    if (std::ssize(nodes) < policy.min_nodes) {
      give_up(piece, format("below min_nodes={}", policy.min_nodes));
    } else if (policy.max_partitions != INT_MAX) {
      double& work = by_work.emplace_back(0, &piece).first;
      for (const int index : nodes) {
        const Node& node = overlay_.graph().nodes[index];
        if (overlay_.has_shapes(node)) work += ops::estimated_work({node, shapes});
      }
    }
  }
  std::ranges::stable_sort(by_work, std::greater(), &std::pair<double, Piece*>::first);
  for (int rank = policy.max_partitions; rank < std::ssize(by_work); ++rank)
    give_up(*by_work[rank].second, format("past max_partitions={}", policy.max_partitions));
}

Status Placement::compile_pieces(Backend& backend, const std::vector<Piece>& pieces) {
  std::vector<Partition> schedule;
  for (const Piece& piece : pieces) {
    if (piece.claimed) {
      Partition partition = partition_for(piece);
      Result<Step> step = compile_step(
          partition, [&](const ReleaseConstant& release) { return backend.compile(overlay_, partition, release); });
      if (step.ok()) {
        step->backend = &backend;
        step->may_fall_back = session_.may_fall_back(backend);
        add_step(backend.name(), std::move(*step));
        schedule.push_back(std::move(partition));
        continue;
      }
      const std::string& cause = step.error().message();
      decline(backend, partition.nodes, "failed to compile: " + cause);
      const std::string message = format("failed to compile {}: {}", label_of(overlay_.graph(), partition), cause);
      DEPUTY_TRY(fail(backend, EventKind::compile_failed, message, partition.nodes));
    }
    for (const int unit : piece.units) {
      const std::vector<int32_t>& members = schedule_[unit].nodes;
      if (members.size() == 1 || !free_.contains(members[0])) {
        schedule.push_back(std::move(schedule_[unit]));
      } else {
        for (const int node : members) schedule.push_back(partition_of(overlay_.graph(), node));
      }
    }
  }
  schedule_ = std::move(schedule);
  return {};
}

// As in TFLite, a delegate that claims nothing has not failed. What the last backend leaves, finish() tells of.
Status Placement::fail(const Backend& backend, EventKind kind, const std::string& message, std::vector<int32_t> nodes) {
  if (role_ == Role::entry || role_ == Role::callee) DEPUTY_TRY(constants_.fault());
  if (role_ == Role::trial) return {};
  if (session_.is_delegate(backend) && (kind != EventKind::claimed_nothing || is_required(backend))) {
    return Error("delegate '{}' {}", backend.name(), message).with_code(ErrorCode::delegate);
  }
  if (is_required(backend))
    return Error("required backend '{}' {}", backend.name(), message).with_code(ErrorCode::required);
  if (!is_last(backend)) events_.push_back({backend.name(), kind, message, std::move(nodes), overlay_.abi().index});
  return {};
}

// For a backend that claimed nothing, or that must take all: says which node it left first, and why.
Status Placement::check_coverage(const Backend& backend) {
  if (backend.policy().is_autotuned) return {};
  std::vector<int32_t> left = free_nodes();
  std::erase_if(left, [&](int node) { return overlay_.graph().nodes[node].code == OpCode::stablehlo_composite; });
  const auto first = [&] {
    return format("{}: {}", overlay_.graph().node_label(left[0]), free_.at(left[0]).back().reason);
  };

  if (role_ == Role::entry && !session_.claimers.contains(backend.name()) && (!left.empty() || is_required(backend))) {
    return fail(backend, EventKind::claimed_nothing,
                format("claimed nothing ({})", left.empty() ? "no node was left for it" : first()));
  }
  if (left.empty() || backend.policy().required != BackendPolicy::Required::all) return {};
  return fail(backend, EventKind::claimed_nothing, format("declined {} ({})", count_of(left.size(), "node"), first()));
}

Result<Placed> Placement::finish() && {
  if (role_ != Role::trial && !free_.empty()) return unresolved(overlay_.graph(), free_nodes(), free_.begin()->second);
  Placed placed{.left = std::move(free_)};
  placed.steps.reserve(schedule_.size());
  for (Partition& unit : schedule_) {
    const auto made = steps_.find(unit.nodes[0]);
    placed.steps.push_back(made != steps_.end() ? std::move(made->second) : Step{std::move(unit)});
  }
  if (events_.empty()) return placed;
  Successors successors;
  for (const Step& step : placed.steps) successors.add(step);
  for (Event& event : events_) session_.report(successors.complete(overlay_.graph(), std::move(event)));
  return placed;
}

}  // namespace

void PlacementRequest::add_free(const Graph& graph, int node, std::vector<Refusal> declined) {
  free.emplace(node, std::move(declined));
  schedule.push_back(partition_of(graph, node));
}

bool compiles_late(const Backend& backend) {
  const BackendPolicy& policy = backend.policy();
  return backend.has(DEPUTY_BACKEND_QUICK_COMPILE) && policy.min_nodes <= 1 && policy.max_partitions == INT_MAX &&
         !policy.is_autotuned;
}

Result<Placed> place(const PlacementContext& context, PlacementRequest request) {
  Placement placement(context, request);
  const Inference* inference = context.inference;
  if (inference != nullptr) {
    DEPUTY_TRY(placement.apply_user_kernels(*inference, nullptr));
    placement.apply_intrinsics(*inference, /*composites=*/false);
  }
  for (Backend* backend : request.backends) {
    if (inference != nullptr) DEPUTY_TRY(placement.apply_user_kernels(*inference, backend));
    if (backend->policy().is_autotuned && request.autotune) std::exchange(request.autotune, {})(placement.free_nodes());
    // A composite that no backend wants whole runs as its subgraph, where they can claim its parts.
    if (inference != nullptr && backend == request.backends.back())
      placement.apply_intrinsics(*inference, /*composites=*/true);
    DEPUTY_TRY(placement.apply(*backend));
    DEPUTY_TRY(context.constants.check_cancelled());  // what failed for that reason is no event
  }
  return std::move(placement).finish();
}

}  // namespace deputy
