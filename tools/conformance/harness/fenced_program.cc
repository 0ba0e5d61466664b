#include "deputy/conformance/harness/fenced_program.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "deputy/base/abi_errors.h"
#include "deputy/conformance/harness/call_timer.h"
#include "deputy/conformance/harness/fenced_invoke.h"
#include "deputy/runtime/plan/trial.h"

namespace deputy::conformance {
namespace {

constexpr size_t kRunsToKeepACopy = 8;  // after its last use

Bytes contents_of(const DeputyBuffer& buffer) { return {static_cast<const std::byte*>(buffer.data), buffer.size}; }

bool host_takes(const DeputyRun& host, const DeputyInPlace& offer) {
  return host.buffers[offer.input]->data == host.buffers[offer.output]->data;
}

}  // namespace

struct FencedProgram::Call : DeputyRun {
  static DeputyStatus resize(DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
    const Call& call = *static_cast<Call*>(self);
    return answer_across(error, [&]() -> Status {
      DEPUTY_REQUIRE(call.program.operands_.contains(tensor), "tensor {} is no output of the partition", tensor);
      DEPUTY_TRY(call_across(call.host.resize_output, &call.host, tensor, shape, size));
      call.program.copy_in(call.host, tensor);
      return {};
    });
  }

  static int32_t cancelled(const DeputyRun* self) {
    const Call& call = *static_cast<const Call*>(self);
    return call.invoke != nullptr && call.invoke->poll() ? 1 : call.host.is_cancelled(&call.host);
  }

  static DeputyStatus overwrite(DeputyRun* self, int32_t tensor, size_t offset, size_t size, DeputyError* error) {
    const Call& call = *static_cast<Call*>(self);
    return answer_across(error, [&]() -> Status {
      DEPUTY_REQUIRE(std::this_thread::get_id() == call.thread, "will_overwrite was called from another thread");
      return call.program.will_overwrite(call.host, tensor, offset, size);
    });
  }

  FencedProgram& program;
  DeputyRun& host;
  FencedInvoke* invoke = FencedInvoke::current();
  std::thread::id thread = std::this_thread::get_id();
};

FencedProgram::FencedProgram(const DeputyBackend& backend, const Fencing& fencing, void* handle,
                             const DeputyCompile& compile, std::vector<DeputyInPlace> offers)
    : backend_(backend),
      fencing_(fencing),
      handle_(handle),
      scratch_size_(compile.scratch_size),
      offers_(std::move(offers)),
      buffers_(compile.graph->tensor_count) {
  for (const int tensor : std::span(compile.partition->inputs, compile.partition->input_count)) {
    const uint32_t flags = compile.graph->tensors[tensor]->flags;
    operands_[tensor].role = (flags & DEPUTY_TENSOR_CONSTANT) != 0   ? Role::constant
                             : (flags & DEPUTY_TENSOR_VARIABLE) != 0 ? Role::variable
                                                                     : Role::input;
  }
  for (const int tensor : std::span(compile.partition->outputs, compile.partition->output_count))
    operands_[tensor].role = Role::output;
}

FencedProgram::~FencedProgram() {
  timed(BackendCall::release, [&] { backend_.release(handle_); });
}

Status FencedProgram::run(DeputyRun& host) {
  ++runs_;
  std::byte* const scratch = prepare(host);
  Call call{{sizeof(DeputyRun), buffers_.data(), scratch, Call::resize, Call::cancelled, Call::overwrite}, *this, host};
  Status ran = call_backend(call);
  Status kept_inside = check_copies();
  if (kept_inside.ok()) kept_inside = check_operands(host);
  if (kept_inside.ok()) copy_out(host);
  drop_old_copies();

  if (!kept_inside.ok() && fencing_.on_breach != nullptr) fencing_.on_breach(kept_inside.error());
  if (!ran.ok() && call.invoke != nullptr && call.invoke->is_cancelled()) {
    DEPUTY_TRY(kept_inside);  // the host would not report it once it knew of the cancellation
    call.invoke->tell_host();
  }
  return ran.ok() ? kept_inside : ran;
}

std::byte* FencedProgram::copy_of(const void* original, size_t size, int tensor) {
  Copy& copy = copies_[{original, size}];
  const bool is_constant = tensor != kScratch && operands_.at(tensor).role == Role::constant;
  if (!copy.memory) copy.memory = std::make_unique<FencedMemory>(size, is_constant ? 0 : fencing_.slack);
  if (std::exchange(copy.last_run, runs_) != runs_) copy.memory->poison(kPoisons[(runs_ + 1) % kPoisons.size()]);
  copy.tensor = tensor;
  return copy.memory->data();
}

void FencedProgram::copy_in(const DeputyRun& host, int tensor) {
  auto& [role, buffer, host_data] = operands_.at(tensor);
  buffer = *host.buffers[tensor];
  buffers_[tensor] = &buffer;
  if (buffer.data == nullptr) return;  // a released constant, or an output that the run will size
  std::byte* const copy = copy_of(buffer.data, buffer.size, tensor);
  if (role != Role::output) std::memcpy(copy, buffer.data, buffer.size);
  buffer.data = copy;
}

// Of the offers that name one input, a run has either one that overwrites it, or those that do not.
std::vector<DeputyInPlace> FencedProgram::choose_offers(const DeputyRun& host) const {
  std::map<const void*, std::vector<DeputyInPlace>> by_input;
  for (const DeputyInPlace& offer : offers_) {
    const DeputyBuffer &input = *host.buffers[offer.input], &output = *host.buffers[offer.output];
    if (input.size > 0 && input.size == output.size) by_input[input.data].push_back(offer);
  }
  std::vector<DeputyInPlace> chosen;
  for (const auto& [data, offers] : by_input) {
    const auto is_taken = [&](const DeputyInPlace& offer) { return host_takes(host, offer); };
    const auto is_view = [](const DeputyInPlace& offer) { return offer.byte_count == 0; };
    const auto has_the_buffer = [&, at = data](const auto& operand) { return host.buffers[operand.first]->data == at; };
    const DeputyInPlace& next = offers[(runs_ - 1) / 2 % offers.size()];
    if (std::ranges::any_of(offers, is_taken)) {
      std::ranges::copy_if(offers, std::back_inserter(chosen), is_taken);
    } else if (runs_ % 2 == 0 && is_view(next)) {
      std::ranges::copy_if(offers, std::back_inserter(chosen), is_view);
    } else if (runs_ % 2 == 0 && std::ranges::count_if(operands_, has_the_buffer) == 1) {
      chosen.push_back(next);
    }
  }
  return chosen;
}

std::byte* FencedProgram::prepare(const DeputyRun& host) {
  const std::vector<DeputyInPlace> taken = choose_offers(host);
  bool has_moved = false;
  for (auto& [tensor, operand] : operands_) {
    const void* const data = host.buffers[tensor]->data;
    if (std::exchange(operand.host_data, data) != data) has_moved = true;
    if (std::ranges::count(taken, tensor, &DeputyInPlace::output) == 0) copy_in(host, tensor);
  }
  in_place_.clear();
  for (const DeputyInPlace& offer : taken) {
    DeputyBuffer& output = operands_.at(offer.output).buffer;
    output = *host.buffers[offer.output];
    output.data = operands_.at(offer.input).buffer.data;
    buffers_[offer.output] = &output;
    in_place_.emplace_back(offer, contents_of(*host.buffers[offer.input]), contents_of(output));
  }

  // A new binding can change the host's layout, and so move the scratch memory too.
  if (has_moved) ++moves_;
  std::byte* const scratch = copy_of(&scratch_keys_[moves_ % scratch_keys_.size()], scratch_size_, kScratch);
  for (const auto& [original, copy] : copies_) {
    if (copy.last_run == runs_ - 1) copy.memory->poison(kPoisons[(runs_ + 1) % kPoisons.size()]);
  }
  return scratch;
}

Status FencedProgram::call_backend(Call& call) const {
  std::chrono::nanoseconds only_this_run{};
  std::chrono::nanoseconds& spent = call.invoke != nullptr ? call.invoke->time_in(this) : only_this_run;
  const TimedCall timing(spent.count() > 0 ? BackendCall::loop : BackendCall::run, spent);
  const auto began = std::chrono::steady_clock::now();
  Status status = call_across(backend_.run, handle_, static_cast<DeputyRun*>(&call));
  spent += std::chrono::steady_clock::now() - began;
  return status;
}

Status FencedProgram::will_overwrite(DeputyRun& host, int tensor, size_t offset, size_t size) {
  const auto found = operands_.find(tensor);
  DEPUTY_REQUIRE(found != operands_.end() && found->second.role == Role::output,
                 "cannot overwrite tensor {} in place: it is no output of the partition", tensor);
  const size_t room = found->second.buffer.size;
  DEPUTY_REQUIRE(offset <= room && size <= room - offset, "cannot overwrite {} bytes at {} in tensor {}, which has {}",
                 size, offset, tensor, room);
  for (InPlaceRun& update : in_place_) {
    if (update.offer().output != tensor) continue;
    update.announce(offset, size);
    if (host_takes(host, update.offer())) return call_across(host.will_overwrite, &host, tensor, offset, size);
  }
  return {};
}

Status FencedProgram::check_copies() const {
  for (const auto& [original, copy] : copies_) {
    const auto owner = [tensor = copy.tensor] {
      return tensor == kScratch ? "its scratch memory" : format("tensor {}", tensor);
    };
    if (copy.last_run != runs_) {
      DEPUTY_REQUIRE(copy.memory->is_all_poison(), "it wrote to where {} was in an earlier run", owner());
    } else if (const Status status = copy.memory->check_margins(); !status.ok()) {
      return Error("{} of {}", status.error().message(), owner());
    }
  }
  return {};
}

Status FencedProgram::check_operands(const DeputyRun& host) const {
  for (const InPlaceRun& update : in_place_) DEPUTY_TRY(update.check().within("in place"));
  for (const auto& [tensor, operand] : operands_) {
    const auto updates_it = [index = tensor](const InPlaceRun& update) { return update.offer().input == index; };
    if (operand.role >= Role::variable || operand.buffer.data == nullptr || std::ranges::any_of(in_place_, updates_it))
      continue;
    DEPUTY_REQUIRE(std::memcmp(host.buffers[tensor]->data, operand.buffer.data, operand.buffer.size) == 0,
                   "it changed its input, tensor {}", tensor);
  }
  return {};
}

void FencedProgram::copy_out(const DeputyRun& host) const {
  for (const auto& [tensor, operand] : operands_) {
    if (operand.role >= Role::variable && operand.buffer.data != nullptr)
      std::memcpy(host.buffers[tensor]->data, operand.buffer.data, operand.buffer.size);
  }
}

// A tensor whose size depends on the data would otherwise keep a copy for each size.
void FencedProgram::drop_old_copies() {
  std::erase_if(copies_, [&](const auto& entry) {
    const Copy& copy = entry.second;
    return runs_ - copy.last_run > kRunsToKeepACopy ||
           (copy.tensor != kScratch && operands_.at(copy.tensor).buffer.size != copy.memory->size());
  });
}

}  // namespace deputy::conformance
