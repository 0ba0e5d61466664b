#include "deputy/remote/server/hosted_program.h"

#include <algorithm>
#include <set>

#include "deputy/base/abi_errors.h"
#include "deputy/graph/strings.h"
#include "deputy/platform/denormals.h"

namespace deputy::remote {
namespace {

constexpr DeputyBuffer kNoBuffer{sizeof(DeputyBuffer)};
constexpr uint64_t kLargestMemory = uint64_t{1} << 36;

struct Compilation : DeputyCompile {
  HostedPlan& plan;
  std::set<int> released;
};

Bytes contents_of(const DeputyBuffer& buffer) { return {static_cast<const std::byte*>(buffer.data), buffer.size}; }

}  // namespace

struct HostedProgram::Call : DeputyRun {
  HostedProgram& program;
};

HostedProgram::HostedProgram(const DeputyBackend& table, std::shared_ptr<HostedPlan> plan, WirePartition partition)
    : table_(table),
      plan_(std::move(plan)),
      partition_(std::move(partition)),
      buffers_(plan_->tensors().size(), &kNoBuffer) {}

HostedProgram::~HostedProgram() {
  if (handle_) table_.release(*handle_);
}

Result<std::unique_ptr<HostedProgram>> HostedProgram::compile(const DeputyBackend& table, void* instance,
                                                              std::shared_ptr<HostedPlan> plan,
                                                              WirePartition partition) {
  DEPUTY_TRY(plan->check_partition(partition));
  std::unique_ptr<HostedProgram> self(new HostedProgram(table, std::move(plan), std::move(partition)));
  HostedPlan& hosted = *self->plan_;
  const DeputyPartition view = self->partition_.abi();
  const auto release = [](DeputyCompile* raw, int32_t tensor) {
    static_cast<Compilation*>(raw)->released.insert(tensor);
    static_cast<Compilation*>(raw)->plan.release_constant(tensor);
  };
  // There is no offer_in_place, since a run's tensors lie side by side in the worker and never overlap.
  Compilation call{{sizeof(DeputyCompile), &hosted.abi(), &view, release}, hosted};
  void* handle = nullptr;
  DEPUTY_TRY(call_across(table.compile, instance, static_cast<DeputyCompile*>(&call), &handle));
  self->handle_ = handle;
  self->scratch_ = DEPUTY_TRY(AlignedBuffer::allocate(call.scratch_size));

  for (const Indices* tensors : {&self->partition_.inputs, &self->partition_.outputs}) {
    for (const int t : *tensors) self->is_dynamic_ = self->is_dynamic_ || !hosted.has_shape(t);
  }
  for (const Indices* tensors : {&self->partition_.inputs, &self->partition_.outputs}) {
    for (const int t : *tensors) {
      Slot& slot = self->slots_[t];
      self->buffers_[t] = &slot.buffer;
      slot.shape = hosted.tensor(t).shape;
      slot.buffer.shape = {slot.shape.rank(), slot.shape.begin()};
      if (!hosted.is_constant(t)) {
        self->operands_.push_back(t);
      } else if (self->is_dynamic_ || !call.released.contains(t)) {
        const HostedPlan::HeldConstant held = DEPUTY_TRY(hosted.constant(t));
        slot.memory = held.owner;
        slot.buffer.data = const_cast<std::byte*>(held.bytes.data());
        slot.buffer.size = held.bytes.size();
      }
    }
  }
  return self;
}

Status HostedProgram::bind(const Operand& operand, bool is_input, const SharedMemory& memory, bool is_shared) {
  Slot& slot = slots_.at(operand.tensor);
  const Tensor& planned = plan_->tensor(operand.tensor);
  slot.shape = DEPUTY_TRY(operand.shape.checked());
  slot.is_sized_here = operand.has_offset == 0;
  slot.buffer = {sizeof(DeputyBuffer),
                 DEPUTY_MEMORY_HOST,
                 {operand.shape.is_known != 0 ? slot.shape.rank() : -1, slot.shape.begin()}};
  const bool is_planned = plan_->has_shape(operand.tensor);
  if (slot.is_sized_here && !is_input && !is_planned) return {};

  const size_t room = memory.bytes().size();
  const size_t size = Tensor{.type = planned.type, .shape = slot.shape}.byte_size();
  DEPUTY_REQUIRE(!slot.is_sized_here && operand.shape.is_known != 0 && (!is_planned || slot.shape == planned.shape) &&
                     (bit_width(planned.type) == 0 || operand.size == size) &&
                     operand.offset % DEPUTY_BUFFER_ALIGNMENT == 0 && operand.offset <= room && operand.size < room &&
                     operand.offset + operand.size + DEPUTY_BUFFER_ALIGNMENT <= room &&
                     operand.bytes.size() == (is_input && !is_shared ? operand.size : 0),
                 "the run does not fit its program, in tensor {}", operand.tensor);
  slot.buffer.data = &memory.bytes()[operand.offset];
  slot.buffer.size = operand.size;
  std::ranges::copy(operand.bytes, &memory.bytes()[operand.offset]);
  return is_input && planned.type == ElementType::string
             ? Strings::parse(contents_of(slot.buffer), slot.shape.elements()).status()
             : Status();
}

Status HostedProgram::resize(int tensor, DeputyShape shape, size_t size) {
  const auto found = slots_.find(tensor);
  DEPUTY_REQUIRE(found != slots_.end() && std::ranges::binary_search(partition_.outputs, tensor) &&
                     !plan_->has_shape(tensor) && shape.rank >= 0,
                 "cannot resize tensor {}: it is no dynamic output", tensor);
  Slot& slot = found->second;
  DEPUTY_REQUIRE(
      slot.is_sized_here || (DEPUTY_TRY(WireShape::of(shape).checked()) == slot.shape && size == slot.buffer.size),
      "cannot resize tensor {}: the host has sized it", tensor);
  if (!slot.is_sized_here) return {};
  slot.shape = DEPUTY_TRY(WireShape::of(shape).checked());
  slot.memory = std::make_shared<AlignedBuffer>(DEPUTY_TRY(AlignedBuffer::allocate(size)));
  slot.buffer = {
      sizeof(DeputyBuffer), DEPUTY_MEMORY_HOST, {slot.shape.rank(), slot.shape.begin()}, size, slot.memory->data()};
  return {};
}

// A node with dynamic shapes can be validated only once its inputs have values.
Status HostedProgram::check_dynamic_node() const {
  std::vector<Tensor> tensors(plan_->tensors().size());
  for (const auto& [t, slot] : slots_) {
    tensors[t] = plan_->tensor(t);
    tensors[t].shape = slot.shape;
  }
  for (const int t : plan_->graph().nodes[partition_.nodes[0]].intermediates) tensors[t] = plan_->tensor(t);
  return plan_->check_node(
      partition_.nodes[0], tensors, [&](int t) -> Result<Bytes> { return contents_of(*buffers_[t]); },
      [&](int t) { return slots_.contains(t) && !slots_.at(t).is_sized_here; });
}

Status HostedProgram::run(const Run& request, SharedMemory& memory, bool is_shared, RunResult& reply) {
  DEPUTY_REQUIRE(
      request.memory_size <= kLargestMemory && std::ranges::equal(request.operands, operands_, {}, &Operand::tensor),
      "the run does not fit its program");
  DEPUTY_TRY(memory.grow(request.memory_size));
  const size_t inputs = operands_.size() - partition_.outputs.size();
  uint64_t end = 0;
  for (size_t i = 0; i < operands_.size(); ++i) {
    DEPUTY_REQUIRE(request.operands[i].offset >= end, "the tensors of the run overlap");
    DEPUTY_TRY(bind(request.operands[i], i < inputs, memory, is_shared));
    if (request.operands[i].has_offset != 0) end = request.operands[i].offset + request.operands[i].size;
  }
  if (is_dynamic_) DEPUTY_TRY(check_dynamic_node());

  const auto resize_output = [](DeputyRun* raw, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<Call*>(raw)->program.resize(tensor, shape, size); });
  };
  // The host cancels a run by ending this process.
  Call call{{sizeof(DeputyRun), buffers_.data(), scratch_.data(), resize_output, [](const DeputyRun*) { return 0; }},
            *this};
  const FlushDenormals as_in_an_invoke;
  DEPUTY_TRY(call_across(table_.run, *handle_, static_cast<DeputyRun*>(&call)));

  reply.operands.clear();
  for (size_t i = 0; i < operands_.size(); ++i) {
    const Slot& slot = slots_.at(operands_[i]);
    if ((i < inputs && !plan_->tensor(operands_[i]).is_variable) || (is_shared && !slot.is_sized_here)) continue;
    DEPUTY_REQUIRE(slot.buffer.data != nullptr, "its kernel did not size {}",
                   plan_->graph().tensor_label(operands_[i]));
    reply.operands.push_back(
        {.tensor = operands_[i], .shape = WireShape::of(slot.buffer.shape), .bytes = contents_of(slot.buffer)});
  }
  return {};
}

}  // namespace deputy::remote
