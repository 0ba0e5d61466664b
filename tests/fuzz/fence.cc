#include "fence.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "deputy/base/log.h"
#include "deputy/base/memory.h"

namespace deputy::fuzz {
namespace {

constexpr int kJunk = 0xa5;

[[noreturn]] void report(std::string_view offence) {
  log_line(offence);
  std::abort();
}

// Junk, on the heap, and not a byte longer than asked for.
class Block {
 public:
  Block(size_t size, size_t slack) : size_(size), slack_(slack) {
    void* data = nullptr;
    if (posix_memalign(&data, DEPUTY_BUFFER_ALIGNMENT, size + slack) != 0) report("no memory for a fence");
    data_.reset(static_cast<uint8_t*>(std::memset(data, kJunk, size + slack)));
  }

  uint8_t* data() const { return data_.get(); }
  bool is_overrun() const {
    return std::count(data() + size_, data() + size_ + slack_, kJunk) != std::ptrdiff_t(slack_);
  }

 private:
  std::unique_ptr<uint8_t, decltype(&std::free)> data_{nullptr, std::free};
  size_t size_;
  size_t slack_;
};

struct Instance {
  const Fence& fence;
  void* inner = nullptr;
};

enum class Access { constant, input, writable };

struct Program {
  const Fence& fence;
  void* inner = nullptr;
  size_t tensor_count = 0;
  size_t scratch_size = 0;
  std::map<int, Access> boundary;
};

class FencedRun : public DeputyRun {
 public:
  FencedRun(const Program& program, DeputyRun& host)
      : DeputyRun{sizeof(DeputyRun), nullptr, nullptr, on_resize, on_is_cancelled},
        program_(program),
        host_(host),
        scratch_(program.scratch_size, program.fence.slack()),
        pointers_(program.tensor_count) {
    buffers = pointers_.data();
    scratch = scratch_.data();
    for (const auto& entry : program.boundary) copy_in(entry.first);
  }

  void finish() const {
    if (scratch_.is_overrun()) report("a kernel wrote past its scratch memory");
    for (const auto& [tensor, copy] : copies_) {
      if (copy.block.is_overrun()) report(format("a kernel wrote past tensor {}", tensor));
      void* original = host_.buffers[tensor]->data;
      if (original == nullptr) continue;
      if (program_.boundary.at(tensor) == Access::writable) {
        std::memcpy(original, copy.buffer.data, copy.buffer.size);
      } else if (std::memcmp(original, copy.buffer.data, copy.buffer.size) != 0) {
        report(format("a kernel changed tensor {}, which is an input", tensor));
      }
    }
  }

 private:
  struct Copy {
    DeputyBuffer buffer;
    Block block;
  };

  void copy_in(int tensor) {
    const DeputyBuffer& original = *host_.buffers[tensor];
    const size_t slack = program_.boundary.at(tensor) == Access::constant ? 0 : program_.fence.slack();
    Copy& copy = copies_.insert_or_assign(tensor, Copy{original, Block(original.size, slack)}).first->second;
    if (original.data != nullptr) copy.buffer.data = std::memcpy(copy.block.data(), original.data, original.size);
    pointers_[tensor] = &copy.buffer;
  }

  static DeputyStatus on_resize(DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
    auto& run = static_cast<FencedRun&>(*self);
    const DeputyStatus status = run.host_.resize_output(&run.host_, tensor, shape, size, error);
    if (status == DEPUTY_OK) run.copy_in(tensor);
    return status;
  }

  static int32_t on_is_cancelled(const DeputyRun* self) {
    const DeputyRun& host = static_cast<const FencedRun*>(self)->host_;
    return host.is_cancelled(&host);
  }

  const Program& program_;
  DeputyRun& host_;
  Block scratch_;
  std::map<int, Copy> copies_;
  std::vector<const DeputyBuffer*> pointers_;  // null outside the boundary
};

DeputyStatus create_instance(void* user_data, const DeputyConfig* config, void** handle, DeputyError* error) {
  Instance instance{*static_cast<const Fence*>(user_data)};
  const DeputyBackend& backend = instance.fence.inner();
  const DeputyStatus status = backend.create(backend.user_data, config, &instance.inner, error);
  if (status == DEPUTY_OK) *handle = new Instance(instance);
  return status;
}

DeputyStatus claim_nodes(void* handle, DeputyClaim* claim, DeputyError* error) {
  const auto& instance = *static_cast<Instance*>(handle);
  return instance.fence.inner().claim(instance.inner, claim, error);
}

DeputyStatus compile_program(void* handle, DeputyCompile* compile, void** result, DeputyError* error) {
  const auto& instance = *static_cast<Instance*>(handle);
  Program program{instance.fence};
  const DeputyStatus status = instance.fence.inner().compile(instance.inner, compile, &program.inner, error);
  if (status != DEPUTY_OK) return status;

  program.tensor_count = compile->graph->tensor_count;
  program.scratch_size = compile->scratch_size;
  const DeputyPartition& partition = *compile->partition;
  for (const int tensor : std::span(partition.inputs, partition.input_count)) {
    const uint32_t flags = compile->graph->tensors[tensor]->flags;
    program.boundary[tensor] = (flags & DEPUTY_TENSOR_CONSTANT) != 0   ? Access::constant
                               : (flags & DEPUTY_TENSOR_VARIABLE) != 0 ? Access::writable
                                                                       : Access::input;
  }
  for (const int tensor : std::span(partition.outputs, partition.output_count)) {
    program.boundary[tensor] = Access::writable;
  }
  *result = new Program(std::move(program));
  return DEPUTY_OK;
}

DeputyStatus run_program(void* handle, DeputyRun* host, DeputyError* error) {
  const auto& program = *static_cast<Program*>(handle);
  FencedRun run(program, *host);
  const DeputyStatus status = program.fence.inner().run(program.inner, &run, error);
  run.finish();
  return status;
}

void release_program(void* handle) {
  const std::unique_ptr<Program> program(static_cast<Program*>(handle));
  program->fence.inner().release(program->inner);
}

void destroy_instance(void* handle) {
  const std::unique_ptr<Instance> instance(static_cast<Instance*>(handle));
  instance->fence.inner().destroy(instance->inner);
}

}  // namespace

Fence::Fence(const DeputyBackend& inner, const char* fenced_name, size_t slack)
    : DeputyBackend(inner), inner_(inner), slack_(slack) {
  name = fenced_name;
  user_data = this;
  devices = nullptr;
  create = create_instance;
  claim = claim_nodes;
  compile = compile_program;
  run = run_program;
  release = release_program;
  destroy = destroy_instance;
  extension = nullptr;
}

}  // namespace deputy::fuzz
