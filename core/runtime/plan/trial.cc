#include "deputy/runtime/plan/trial.h"

#include <algorithm>
#include <cstring>

namespace deputy {
namespace {

arrays::Array value_of(const Overlay& overlay, int tensor) {
  const Bytes bytes = overlay.bytes(tensor);
  return {overlay.tensor(tensor).type, overlay.tensor(tensor).shape, {bytes.begin(), bytes.end()}};
}

}  // namespace

Values operands_of(const Overlay& overlay, const Partition& partition) {
  Values values;
  for (const int tensor : partition.inputs) {
    if (!overlay.is_constant(tensor)) values[tensor] = value_of(overlay, tensor);
  }
  return values;
}

Values results_of(const Overlay& overlay, const Partition& partition, const Values& operands) {
  Values values;
  for (const int tensor : partition.outputs) values[tensor] = value_of(overlay, tensor);
  for (const auto& [tensor, before] : operands) {
    const auto has_taken_it = [&, data = overlay.buffer(tensor).data](int output) {
      return overlay.buffer(output).data == data;
    };
    if (std::ranges::any_of(partition.outputs, has_taken_it)) continue;
    if (overlay.tensor(tensor).is_variable || !std::ranges::equal(overlay.bytes(tensor), before.bytes))
      values[tensor] = value_of(overlay, tensor);
  }
  return values;
}

Trial::Trial(Session& session, const Overlay& planned, const Constants& folds, const Partitioner& partitioner)
    : session_(session),
      overlay_(planned.index(), planned.graph(), session.budget,
               [&session](int other) { return session.view_of(other); }),
      constants_(session, overlay_, folds.known()),
      partitioner_(partitioner),
      scratch_(session.budget) {
  overlay_.keep_whole(planned.order());
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor)
    planned.has_shape(tensor) ? overlay_.set_shape(tensor, planned.tensor(tensor).shape)
                              : overlay_.forget_shape(tensor);
  constants_.fold_as(folds);
}

bool Trial::oracle_runs(int node) {
  const Result<Answer> answer = oracle().claim_one(overlay_, node);
  return answer.ok() && answer->group != kUnclaimed;
}

Result<arrays::Array> Trial::constant(int tensor) {
  DEPUTY_TRY(constants_.value(tensor));
  return value_of(overlay_, tensor);
}

Result<Placed> Trial::compile(std::span<Backend* const> backends, std::span<const int32_t> nodes,
                              const Denylist& denied, std::span<const int32_t> exposed) {
  PlacementRequest request{Role::trial, backends, denied};
  for (const int node : overlay_.in_order(nodes)) request.add_free(graph(), node);
  const Partitioner partitioner = partitioner_.exposing(exposed);
  Placed placed = DEPUTY_TRY(place({session_, overlay_, constants_, partitioner}, std::move(request)));
  std::erase_if(placed.steps, [](const Step& step) { return !step.program; });
  return placed;
}

Status Trial::give(const Values& values) {
  for (const auto& [tensor, value] : values) {
    in_use_.push_back(tensor);
    DEPUTY_TRY(overlay_.allocate(tensor, value.bytes.size()));
    DEPUTY_TRY(overlay_.assign(tensor, value.shape, value.bytes));
  }
  return {};
}

Status Trial::make_room(const Step& step) {
  for (const int tensor : step.partition.inputs) {
    if (overlay_.is_constant(tensor)) DEPUTY_TRY(constants_.value(tensor));
  }
  for (const int tensor : step.partition.outputs) {
    if (!overlay_.has_shape(tensor) || overlay_.buffer(tensor).data != nullptr) continue;
    in_use_.push_back(tensor);
    DEPUTY_TRY(overlay_.allocate(tensor, size_of_value(overlay_.tensor(tensor))));
    std::memset(overlay_.buffer(tensor).data, static_cast<int>(kPoisons[0]), overlay_.buffer(tensor).size);
  }
  return scratch_.resize(std::max(scratch_.size(), step.scratch_size()));
}

void Trial::clear() {
  for (const int tensor : std::exchange(in_use_, {})) overlay_.release(tensor);
}

Result<Values> Trial::run(const Step& step, const Values& operands) {
  Values own;
  for (const int tensor : step.partition.inputs) {
    if (!overlay_.is_constant(tensor)) own[tensor] = operands.at(tensor);
  }
  std::vector<int32_t> unsized = step.partition.outputs;
  std::erase_if(unsized, [&](int tensor) { return overlay_.has_shape(tensor); });
  Result<Values> results = [&]() -> Result<Values> {
    DEPUTY_TRY(give(own));
    DEPUTY_TRY(make_room(step));
    DEPUTY_TRY(step.program->run(overlay_, {scratch_.data(), unsized, &session_.cancelled}));
    return results_of(overlay_, step.partition, own);
  }();
  clear();
  for (const int tensor : unsized) overlay_.forget_shape(tensor);
  return results;
}

Values Trial::seeded_operands(const Partition& partition) const {
  Values values;
  for (const int index : partition.inputs) {
    const Tensor& tensor = overlay_.tensor(index);
    if (overlay_.buffer(index).data == nullptr && !overlay_.is_constant(index))
      values[index] = arrays::Array::seeded(tensor.type, tensor.shape, 0, index);
  }
  return values;
}

Status Trial::lay_out(std::span<const Step> steps) {
  for (const Step& step : steps) {
    DEPUTY_TRY(give(seeded_operands(step.partition)));
    DEPUTY_TRY(make_room(step));
  }
  return {};
}

Status Trial::repeat(std::span<Step> steps) {
  for (Step& step : steps) DEPUTY_TRY(step.program->run(overlay_, {scratch_.data()}));
  return {};
}

}  // namespace deputy
