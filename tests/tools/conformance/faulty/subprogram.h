// Runs a program inside another: on some of a partition's nodes, or on other memory than the host's.
#pragma once

#include <functional>
#include <map>

#include "deputy/sdk/program.h"

namespace deputy::faulty {

inline std::span<std::byte> bytes_of(const sdk::Run& run, int tensor) {
  return {static_cast<std::byte*>(run.buffer(tensor).data), run.buffer(tensor).size};
}

using Compiler = std::function<sdk::Compiled(const sdk::Partition&)>;

// Compiles the nodes as a partition of their own. It releases no constant, and updates nothing in place.
sdk::Compiled compile_nodes(const sdk::GraphView& graph, std::span<const int32_t> nodes, std::vector<int32_t> outputs,
                            const Compiler& compile);

// The buffers that a run finds in place of the host's.
class Buffers {
 public:
  explicit Buffers(const sdk::Partition& partition);

  // Gives the tensor zeroed memory, which lasts as long as this object. Throws if there is none.
  std::span<std::byte> allocate(int tensor, size_t size);
  void replace(int tensor, std::span<std::byte> memory);

  bool is_replaced(int tensor) const { return replaced_.contains(tensor); }
  std::span<std::byte> operator[](int tensor) const;  // of one that is replaced

  // The other tensors of the boundary, and the scratch memory, are those of `outer`.
  Status run(sdk::Program& program, const sdk::Run& outer);

  // For a program all of whose tensors are replaced.
  Status run(sdk::Program& program, std::byte* scratch);

 private:
  Status run(sdk::Program& program, std::byte* scratch, const sdk::Run* outer);

  std::vector<int> boundary_;
  std::map<int, DeputyBuffer> replaced_;
  std::vector<const DeputyBuffer*> table_;
  std::vector<AlignedBuffer> memory_;
};

}  // namespace deputy::faulty
