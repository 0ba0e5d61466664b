#include "deputy/conformance/harness/fence.h"

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "deputy/abi/tolerance_extension.h"
#include "deputy/base/abi_errors.h"
#include "deputy/conformance/harness/fenced_memory.h"

namespace deputy::conformance {
namespace {

// As floats, a NaN and a huge number. No integer is within a step of both.
constexpr std::array kPoisons{std::byte{0xFF}, std::byte{0x5A}};

struct Instance {
  const DeputyBackend& inner;
  const Fencing& fencing;
  void* handle = nullptr;
};

struct ClaimApart : DeputyClaim {
  explicit ClaimApart(DeputyClaim& round) : DeputyClaim(round), host(&round) {
    static constexpr auto host_of = [](DeputyClaim* self) { return static_cast<ClaimApart*>(self)->host; };
    accept = [](DeputyClaim* self, int32_t node, int32_t) {
      host_of(self)->accept(host_of(self), node, DEPUTY_GROUP_ALONE);
    };
    decline = [](DeputyClaim* self, int32_t node, const char* why) {
      host_of(self)->decline(host_of(self), node, why);
    };
    preview = [](DeputyClaim* self, const DeputyPartition* const** out) {
      return host_of(self)->preview(host_of(self), out);
    };
    commit = [](DeputyClaim* self, const DeputyPartition* const** out) {
      return host_of(self)->commit(host_of(self), out);
    };
  }

  DeputyClaim* host;
};

class Program {
 public:
  Program(const Instance& instance, void* handle, const DeputyCompile& compile)
      : instance_(instance),
        handle_(handle),
        buffers_(compile.graph->tensor_count),
        scratch_(compile.scratch_size, instance.fencing.slack) {
    for (const int tensor : std::span(compile.partition->inputs, compile.partition->input_count)) {
      const uint32_t flags = compile.graph->tensors[tensor]->flags;
      operands_[tensor].role = (flags & DEPUTY_TENSOR_CONSTANT) != 0   ? Role::constant
                               : (flags & DEPUTY_TENSOR_VARIABLE) != 0 ? Role::variable
                                                                       : Role::input;
    }
    for (const int tensor : std::span(compile.partition->outputs, compile.partition->output_count))
      operands_[tensor].role = Role::output;
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { instance_.inner.release(handle_); }

  Status run(DeputyRun& host) {
    ++runs_;
    for (const auto& entry : operands_) copy_in(host, entry.first);
    scratch_.poison(poison());
    Call call{{sizeof(DeputyRun), buffers_.data(), scratch_.data(), Call::resize, Call::cancelled}, *this, host};
    Status ran = call_across(instance_.inner.run, handle_, static_cast<DeputyRun*>(&call));
    Status kept_inside = copy_out(host);
    if (!kept_inside.ok() && instance_.fencing.on_breach != nullptr) instance_.fencing.on_breach(kept_inside.error());
    return ran.ok() ? kept_inside : ran;
  }

 private:
  enum class Role { constant, input, variable, output };

  struct Operand {
    Role role = Role::input;
    DeputyBuffer buffer{};
    std::unique_ptr<FencedMemory> memory;
  };

  struct Call : DeputyRun {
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
      const DeputyRun& host = static_cast<const Call*>(self)->host;
      return host.is_cancelled(&host);
    }

    Program& program;
    DeputyRun& host;
  };

  std::byte poison() const { return kPoisons[runs_ % kPoisons.size()]; }

  void copy_in(const DeputyRun& host, int tensor) {
    auto& [role, buffer, memory] = operands_.at(tensor);
    buffer = *host.buffers[tensor];
    buffers_[tensor] = &buffer;
    if (buffer.data == nullptr) return;  // a released constant, or an output that the run will size
    if (!memory || memory->size() != buffer.size)
      memory = std::make_unique<FencedMemory>(buffer.size, role == Role::constant ? 0 : instance_.fencing.slack);
    memory->poison(poison());
    if (role != Role::output) std::memcpy(memory->data(), buffer.data, buffer.size);
    buffer.data = memory->data();
  }

  Status copy_out(const DeputyRun& host) const {
    if (const Status status = scratch_.check_margins(); !status.ok())
      return Error("{} of its scratch memory", status.error().message());
    for (const auto& [tensor, operand] : operands_) {
      if (operand.buffer.data == nullptr) continue;
      if (const Status status = operand.memory->check_margins(); !status.ok())
        return Error("{} of tensor {}", status.error().message(), tensor);
      void* original = host.buffers[tensor]->data;
      if (operand.role >= Role::variable) std::memcpy(original, operand.buffer.data, operand.buffer.size);
      DEPUTY_REQUIRE(std::memcmp(original, operand.buffer.data, operand.buffer.size) == 0,
                     "it changed its input, tensor {}", tensor);
    }
    return {};
  }

  const Instance& instance_;
  void* handle_;
  std::map<int, Operand> operands_;
  std::vector<const DeputyBuffer*> buffers_;  // null outside the boundary
  FencedMemory scratch_;
  size_t runs_ = 0;
};

}  // namespace

FencedBackend::FencedBackend(const DeputyBackend& inner, std::string new_name, const Fencing& fencing)
    : DeputyBackend{.struct_size = sizeof(DeputyBackend),
                    .abi_version = DEPUTY_ABI_VERSION,
                    .flags = inner.flags &
                             ~uint32_t{DEPUTY_BACKEND_INLINED_COMPOSITES},  // its users compare subgraph by subgraph
                    .version = inner.version,
                    .option_count = inner.option_count,
                    .options = inner.options,
                    .user_data = this},
      inner_(inner),
      name_(std::move(new_name)),
      fencing_(fencing) {
  name = name_.c_str();
  create = [](void* table, const DeputyConfig* config, void** instance, DeputyError* error) {
    const auto& self = *static_cast<const FencedBackend*>(table);
    auto made = std::make_unique<Instance>(Instance{self.inner_, self.fencing_});
    const DeputyStatus status = made->inner.create(made->inner.user_data, config, &made->handle, error);
    if (status == DEPUTY_OK) *instance = made.release();
    return status;
  };
  claim = [](void* instance, DeputyClaim* round, DeputyError* error) {
    const auto& self = *static_cast<Instance*>(instance);
    ClaimApart each_alone(*round);
    return self.inner.claim(self.handle, self.fencing.apart ? &each_alone : round, error);
  };
  compile = [](void* instance, DeputyCompile* request, void** program, DeputyError* error) {
    const auto& self = *static_cast<Instance*>(instance);
    void* handle = nullptr;
    request->offer_in_place = nullptr;  // every operand gets a fence of its own
    const DeputyStatus status = self.inner.compile(self.handle, request, &handle, error);
    if (status == DEPUTY_OK) *program = new Program(self, handle, *request);
    request->scratch_size = 0;
    return status;
  };
  run = [](void* program, DeputyRun* host, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<Program*>(program)->run(*host); });
  };
  release = [](void* program) { delete static_cast<Program*>(program); };
  destroy = [](void* instance) {
    const std::unique_ptr<Instance> self(static_cast<Instance*>(instance));
    self->inner.destroy(self->handle);
  };
  extension = [](void* table, const char* wanted) -> const void* {
    const DeputyBackend& wrapped = static_cast<const FencedBackend*>(table)->inner_;
    const bool passes = wrapped.extension != nullptr && std::string_view(wanted) == DEPUTY_EXTENSION_TOLERANCES;
    return passes ? wrapped.extension(wrapped.user_data, wanted) : nullptr;
  };
}

}  // namespace deputy::conformance
