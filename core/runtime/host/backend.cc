#include "deputy/runtime/host/backend.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"

namespace deputy {
namespace {

// Each of these is the struct that a plugin receives, followed by what the host needs to serve its callbacks.

struct ClaimCall : DeputyClaim {
  ClaimCall(Overlay& overlay, std::span<const int32_t> offered, const Preview& preview_function)
      : DeputyClaim{sizeof(DeputyClaim), &overlay.abi(), offered.size(), offered.data(),
                    on_accept,           on_decline,     on_preview,     on_commit},
        answers(offered.size()),
        make_preview(preview_function) {}

  Answer* find(int32_t node) {
    const int32_t* found = std::lower_bound(candidates, candidates + candidate_count, node);
    return found != candidates + candidate_count && *found == node ? &answers[found - candidates] : nullptr;
  }

  void answer(int32_t node, Answer value) {
    if (Answer* slot = find(node)) {
      if (!slot->is_final) *slot = std::move(value);
    } else if (value.group != kUnclaimed) {
      mistake = Error("it accepted node {}, which was not offered", node);
    }
  }

  size_t show(bool is_final, const DeputyPartition* const** partitions) {
    previewed = make_preview(answers, is_final);
    std::erase_if(previewed, [&](const Partition& partition) { return find(partition.nodes[0])->is_final; });
    std::vector<DeputyPartition> views;
    for (const Partition& partition : previewed) {
      views.push_back(partition.abi());
      if (!is_final) continue;
      for (const int node : partition.nodes) *find(node) = {.group = DEPUTY_GROUP_ALONE, .is_final = true};
    }
    previewed_views = PointerList(std::move(views));
    *partitions = previewed_views.pointers();
    return previewed.size();
  }

  static void on_accept(DeputyClaim* self, int32_t node, int32_t group) {
    auto& call = static_cast<ClaimCall&>(*self);
    if (group < DEPUTY_GROUP_ALONE) call.mistake = Error("it put node {} in the invalid group {}", node, group);
    call.answer(node, {group});
  }

  static void on_decline(DeputyClaim* self, int32_t node, const char* reason) {
    static_cast<ClaimCall*>(self)->answer(node, reason != nullptr ? Answer{kUnclaimed, reason} : Answer{});
  }

  static size_t on_preview(DeputyClaim* self, const DeputyPartition* const** partitions) {
    return static_cast<ClaimCall*>(self)->show(false, partitions);
  }

  static size_t on_commit(DeputyClaim* self, const DeputyPartition* const** partitions) {
    return static_cast<ClaimCall*>(self)->show(true, partitions);
  }

  Answers answers;
  Status mistake;
  const Preview& make_preview;
  std::vector<Partition> previewed;
  PointerList<DeputyPartition> previewed_views;
};

struct CompileCall : DeputyCompile {
  static void on_release(DeputyCompile* self, int32_t tensor) { static_cast<CompileCall*>(self)->release(tensor); }

  static void on_offer(DeputyCompile* self, const DeputyInPlace* offer) {
    auto& call = static_cast<CompileCall&>(*self);
    if (call.mistake.ok()) call.mistake = call.add(*offer);
  }

  Status add(const DeputyInPlace& offer) {
    DEPUTY_REQUIRE(
        std::ranges::binary_search(boundary.inputs, offer.input) &&
            std::ranges::binary_search(boundary.outputs, offer.output),
        "it offers to run in place from tensor {} to {}, which are not an input and an output of its partition",
        offer.input, offer.output);
    const size_t size = size_of_value(overlay.tensor(offer.output));
    const auto kind = offer.byte_count > 0 ? InPlaceOffer::Kind::update : InPlaceOffer::Kind::view;
    offers.push_back(
        {offer.input, offer.output, kind, std::min(offer.range_count, size), std::min(offer.byte_count, size)});
    return {};
  }

  const ReleaseConstant& release;
  const Overlay& overlay;
  const Partition& boundary;
  std::vector<InPlaceOffer> offers;
  Status mistake;
};

struct RunCall : DeputyRun {
  static DeputyStatus on_resize(DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<RunCall*>(self)->resize(tensor, shape, size); });
  }

  static int32_t on_is_cancelled(const DeputyRun* self) {
    const std::atomic<bool>* cancelled = static_cast<const RunCall*>(self)->context.cancelled;
    return cancelled != nullptr && cancelled->load(std::memory_order_relaxed) ? 1 : 0;
  }

  static void on_notify(DeputyRun* self, const char* message) {
    Program::Listener* listener = static_cast<RunCall*>(self)->context.listener;
    if (listener != nullptr && message != nullptr) listener->notify(message);
  }

  static DeputyStatus on_overwrite(DeputyRun* self, int32_t tensor, size_t offset, size_t size, DeputyError* error) {
    Program::Listener* listener = static_cast<RunCall*>(self)->context.listener;
    return answer_across(
        error, [&] { return listener != nullptr ? listener->will_overwrite(tensor, offset, size) : Status(); });
  }

  Status resize(int tensor, DeputyShape raw_shape, size_t size) const {
    DEPUTY_REQUIRE(std::ranges::count(context.sizable, tensor) > 0, "cannot resize tensor {}: it is no dynamic output",
                   tensor);
    overlay.set_shape(tensor, DEPUTY_TRY(checked_shape(raw_shape)));
    const Tensor& resized = overlay.tensor(tensor);
    DEPUTY_REQUIRE(!has_fixed_size(resized) || size == size_of_value(resized), "{} has {} bytes, not {}",
                   type_and_shape(resized), resized.byte_size(), size);
    return overlay.allocate(tensor, size);
  }

  Overlay& overlay;
  const Program::RunContext& context;
};

}  // namespace

Status Program::compile_with(CompileFunction function, void* owner, Overlay& overlay, const Partition& partition,
                             const ReleaseConstant& release_constant) {
  const DeputyPartition view = partition.abi();
  CompileCall call{{sizeof(DeputyCompile), &overlay.abi(), &view, CompileCall::on_release, 0, CompileCall::on_offer},
                   release_constant,
                   overlay,
                   partition};
  void* handle = nullptr;
  DEPUTY_TRY(guard_([&] { return call_across(function, owner, static_cast<DeputyCompile*>(&call), &handle); }));
  handle_.reset(new Handle{handle, release_, guard_});
  DEPUTY_TRY(call.mistake);
  offers_ = std::move(call.offers);
  scratch_size_ = call.scratch_size;
  DEPUTY_REQUIRE(scratch_size_ < size_t{1} << 40, "it asks for {} bytes of scratch memory", scratch_size_);
  return {};
}

Status Program::run(Overlay& overlay, const RunContext& context) const {
  RunCall call{{sizeof(DeputyRun), overlay.buffers(), context.scratch, RunCall::on_resize, RunCall::on_is_cancelled,
                RunCall::on_overwrite, RunCall::on_notify},
               overlay,
               context};
  DeputyRun* raw = &call;
  return guard_([&] {
    if (context.timings != nullptr && timing_ != nullptr)
      return call_across(timing_->run_timed, handle_->value, raw, context.timings);
    return call_across(run_, handle_->value, raw);
  });
}

Result<std::shared_ptr<Backend>> Backend::create(const DeputyBackend& table, const DeputyConfig& config,
                                                 BackendPolicy policy) {
  std::shared_ptr<Backend> backend(new Backend);
  backend->guard_ = {policy.after_fork != nullptr, policy.ends_at_exit};
  backend->policy_ = std::move(policy);
  DEPUTY_TRY(backend->guard_([&] { return backend->start(table, config); }));
  return backend;
}

Status Backend::start(const DeputyBackend& table, const DeputyConfig& config) {
  name_ = table.name;
  DEPUTY_TRY(call_across(table.create, table.user_data, &config, &instance_));
  table_ = &table;
  if (table.extension == nullptr) return {};
  memory_ = static_cast<const DeputyMemoryExtension*>(table.extension(table.user_data, DEPUTY_EXTENSION_MEMORY));
  timing_ = static_cast<const DeputyTimingExtension*>(table.extension(table.user_data, DEPUTY_EXTENSION_TIMING));
  return {};
}

void Backend::replace_if_inherited() {
  if (!guard_.is_inherited()) return;
  const Result<std::shared_ptr<Backend>> made = policy_.after_fork();
  replacement_ =
      made.ok() ? *made
                : absent({name_, EventKind::unavailable, "cannot be used after a fork: " + made.error().message()});
  table_ = replacement_->table_;
  memory_ = replacement_->memory_;
  timing_ = replacement_->timing_;
  instance_ = replacement_->instance_;
  guard_ = replacement_->guard_;
  failure_ = replacement_->failure_;
}

std::shared_ptr<Backend> Backend::absent(Event failure, BackendPolicy policy) {
  std::shared_ptr<Backend> backend(new Backend);
  backend->name_ = failure.backend;
  backend->policy_ = std::move(policy);
  backend->failure_ = std::move(failure);
  return backend;
}

Backend::~Backend() {
  if (table_ != nullptr && !replacement_) guard_.destroy(table_->destroy, instance_);
}

Status Backend::read(const DeputyBuffer& from, void* to) const {
  return guard_([&] { return call_across(memory_->read, instance_, &from, to); })
      .within("backend '{}' cannot read a device buffer", name_);
}

Status Backend::write(const DeputyBuffer& to, const void* from) const {
  return guard_([&] { return call_across(memory_->write, instance_, &to, from); })
      .within("backend '{}' cannot write a device buffer", name_);
}

Result<Answers> Backend::claim(Overlay& overlay, std::span<const int32_t> candidates, const Preview& preview) {
  ClaimCall call(overlay, candidates, preview);
  DEPUTY_TRY(guard_([&] { return call_across(table_->claim, instance_, static_cast<DeputyClaim*>(&call)); }));
  DEPUTY_TRY(call.mistake);
  return std::move(call.answers);
}

Result<Answers> Backend::claim_each(Overlay& overlay, std::span<const int32_t> candidates) {
  return claim(overlay, candidates, [&](const Answers& so_far, bool) {
    std::vector<Partition> partitions;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (so_far[i].group != kUnclaimed) partitions.push_back(partition_of(overlay.graph(), candidates[i]));
    }
    return partitions;
  });
}

Result<Answer> Backend::claim_one(Overlay& overlay, int32_t node) {
  return DEPUTY_TRY(claim_each(overlay, {&node, 1}))[0];
}

Result<Program> Backend::compile(Overlay& overlay, const Partition& partition,
                                 const ReleaseConstant& release_constant) {
  Program program = DEPUTY_TRY(Program::compile(*table_, instance_, overlay, partition, release_constant, guard_));
  program.timing_ = timing_;
  return program;
}

}  // namespace deputy
