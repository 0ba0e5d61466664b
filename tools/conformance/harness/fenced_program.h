// A backend's program, whose runs work on fenced copies of the host's buffers.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "deputy/conformance/harness/fence.h"
#include "deputy/conformance/harness/fenced_memory.h"
#include "deputy/conformance/harness/in_place_run.h"

namespace deputy::conformance {

// Each of the host's buffers has one copy, so the program sees addresses change, return and coincide as it would
// without the fence. On every second run, the fence also takes the offers to run in place that the host has left.
class FencedProgram {
 public:
  // It owns `handle`. The offers name inputs and outputs of the partition.
  FencedProgram(const DeputyBackend& backend, const Fencing& fencing, void* handle, const DeputyCompile& compile,
                std::vector<DeputyInPlace> offers);
  FencedProgram(const FencedProgram&) = delete;
  FencedProgram& operator=(const FencedProgram&) = delete;
  ~FencedProgram();

  Status run(DeputyRun& host);

 private:
  enum class Role { constant, input, variable, output };
  static constexpr int kScratch = -1;  // in place of a tensor

  struct Operand {
    Role role = Role::input;
    DeputyBuffer buffer{};
    const void* host_data = nullptr;  // in the latest run
  };

  struct Copy {
    std::unique_ptr<FencedMemory> memory;
    int tensor = kScratch;
    size_t last_run = 0;
  };

  struct Call;

  std::byte* copy_of(const void* original, size_t size, int tensor);
  void copy_in(const DeputyRun& host, int tensor);
  std::vector<DeputyInPlace> choose_offers(const DeputyRun& host) const;
  std::byte* prepare(const DeputyRun& host);  // returns the scratch memory
  Status call_backend(Call& call) const;
  Status will_overwrite(DeputyRun& host, int tensor, size_t offset, size_t size);
  Status check_copies() const;
  Status check_operands(const DeputyRun& host) const;
  void copy_out(const DeputyRun& host) const;
  void drop_old_copies();

  const DeputyBackend& backend_;
  const Fencing& fencing_;
  void* handle_;
  size_t scratch_size_;
  std::vector<DeputyInPlace> offers_;
  std::map<int, Operand> operands_;
  std::vector<const DeputyBuffer*> buffers_;               // null outside the boundary
  std::map<std::pair<const void*, size_t>, Copy> copies_;  // by the address and size of the host's buffer
  std::array<char, 2> scratch_keys_{};                     // their addresses stand for the host's scratch memory
  std::vector<InPlaceRun> in_place_;                       // of the current run
  size_t runs_ = 0;
  size_t moves_ = 0;  // the runs in which one of the host's buffers was at another address
};

}  // namespace deputy::conformance
