#include "deputy/verify/fence.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "deputy/base/abi_errors.h"
#include "deputy/base/math.h"

namespace deputy::verify {
namespace {

constexpr size_t kMargin = DEPUTY_BUFFER_ALIGNMENT;

// As floats, a NaN and a huge number. No integer is within a step of both.
constexpr std::array kPoisons{std::byte{0xFF}, std::byte{0x5A}};

class FencedMemory {
 public:
  explicit FencedMemory(size_t size) : size_(size) {
    const auto page = static_cast<size_t>(getpagesize());
    const size_t padded = round_up(size, kMargin) + kMargin;
    const size_t usable = round_up(kMargin + padded, page);
    mapped_size_ = usable + page;
    void* mapped = mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    start_ = static_cast<std::byte*>(mapped);
    end_ = start_ + usable;
    data_ = end_ - padded;
    mprotect(end_, page, PROT_NONE);
  }
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory() { munmap(start_, mapped_size_); }

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  // The margins too, so that a result that depends on what lies past an end is wrong.
  void poison(std::byte value) {
    poison_ = value;
    std::fill(data_ - kMargin, end_, value);
  }

  Status check_margins() const {
    DEPUTY_REQUIRE(std::count(data_ - kMargin, data_, poison_) == kMargin, "it wrote before the start");
    DEPUTY_REQUIRE(std::count(data_ + size_, end_, poison_) == end_ - data_ - static_cast<ptrdiff_t>(size_),
                   "it wrote past the end");
    return {};
  }

 private:
  size_t size_, mapped_size_;
  std::byte *start_, *data_, *end_;
  std::byte poison_{};
};

struct Instance {
  const DeputyBackend& inner;
  bool apart;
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
  Program(const DeputyBackend& inner, void* handle, const DeputyCompile& compile)
      : inner_(inner),
        handle_(handle),
        tensor_count_(compile.graph->tensor_count),
        scratch_size_(compile.scratch_size) {
    for (const int tensor : std::span(compile.partition->inputs, compile.partition->input_count)) {
      operands_[tensor].role =
          (compile.graph->tensors[tensor]->flags & DEPUTY_TENSOR_VARIABLE) != 0 ? Role::variable : Role::input;
    }
    for (const int tensor : std::span(compile.partition->outputs, compile.partition->output_count))
      operands_[tensor].role = Role::output;
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { inner_.release(handle_); }

  Status run(DeputyRun& host) {
    const std::byte poison = kPoisons[runs_++ % kPoisons.size()];
    std::vector<const DeputyBuffer*> buffers(host.buffers, host.buffers + tensor_count_);
    for (auto& [tensor, operand] : operands_) {
      operand.buffer = *host.buffers[tensor];
      if (operand.buffer.data == nullptr) continue;  // a released constant, or an output that the run will size
      std::byte* fenced = prepare(operand.memory, operand.buffer.size, poison);
      if (operand.role != Role::output) std::memcpy(fenced, operand.buffer.data, operand.buffer.size);
      operand.buffer.data = fenced;
      buffers[tensor] = &operand.buffer;
    }
    Call call{
        {sizeof(DeputyRun), buffers.data(), prepare(scratch_, scratch_size_, poison), Call::resize, Call::cancelled},
        host};
    DEPUTY_TRY(call_across(inner_.run, handle_, static_cast<DeputyRun*>(&call)));

    if (const Status status = scratch_->check_margins(); !status.ok())
      return Error("{} of its scratch memory", status.error().message());
    for (const auto& [tensor, operand] : operands_) {
      if (operand.buffer.data == nullptr) continue;
      if (const Status status = operand.memory->check_margins(); !status.ok())
        return Error("{} of tensor {}", status.error().message(), tensor);
      void* original = host.buffers[tensor]->data;
      if (operand.role != Role::input) std::memcpy(original, operand.buffer.data, operand.buffer.size);
      DEPUTY_REQUIRE(std::memcmp(original, operand.buffer.data, operand.buffer.size) == 0,
                     "it changed its input, tensor {}", tensor);
    }
    return {};
  }

 private:
  enum class Role { input, variable, output };

  struct Operand {
    Role role = Role::input;
    DeputyBuffer buffer{};
    std::unique_ptr<FencedMemory> memory;
  };

  struct Call : DeputyRun {
    static DeputyRun* host_of(const DeputyRun* self) { return &static_cast<const Call*>(self)->host; }
    static DeputyStatus resize(DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
      return host_of(self)->resize_output(host_of(self), tensor, shape, size, error);
    }
    static int32_t cancelled(const DeputyRun* self) { return host_of(self)->is_cancelled(host_of(self)); }

    DeputyRun& host;
  };

  static std::byte* prepare(std::unique_ptr<FencedMemory>& memory, size_t size, std::byte poison) {
    if (!memory || memory->size() != size) memory = std::make_unique<FencedMemory>(size);
    memory->poison(poison);
    return memory->data();
  }

  const DeputyBackend& inner_;
  void* handle_;
  size_t tensor_count_, scratch_size_;
  std::map<int, Operand> operands_;
  std::unique_ptr<FencedMemory> scratch_;
  size_t runs_ = 0;
};

}  // namespace

FencedBackend::FencedBackend(const DeputyBackend& inner, std::string new_name, bool apart)
    : DeputyBackend{.struct_size = sizeof(DeputyBackend),
                    .abi_version = DEPUTY_ABI_VERSION,
                    .flags = inner.flags,
                    .option_count = inner.option_count,
                    .options = inner.options,
                    .user_data = this},
      inner_(inner),
      name_(std::move(new_name)),
      apart_(apart) {
  name = name_.c_str();
  create = [](void* table, const DeputyConfig* config, void** instance, DeputyError* error) {
    const auto& self = *static_cast<const FencedBackend*>(table);
    auto made = std::make_unique<Instance>(Instance{self.inner_, self.apart_});
    const DeputyStatus status = made->inner.create(made->inner.user_data, config, &made->handle, error);
    if (status == DEPUTY_OK) *instance = made.release();
    return status;
  };
  claim = [](void* instance, DeputyClaim* round, DeputyError* error) {
    const auto& self = *static_cast<Instance*>(instance);
    ClaimApart each_alone(*round);
    return self.inner.claim(self.handle, self.apart ? &each_alone : round, error);
  };
  compile = [](void* instance, DeputyCompile* request, void** program, DeputyError* error) {
    const auto& self = *static_cast<Instance*>(instance);
    void* handle = nullptr;
    const DeputyStatus status = self.inner.compile(self.handle, request, &handle, error);
    if (status == DEPUTY_OK) *program = new Program(self.inner, handle, *request);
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
}

}  // namespace deputy::verify
