#include "subprogram.h"

#include <set>
#include <stdexcept>

#include "deputy/base/abi_errors.h"

namespace deputy::faulty {
namespace {

// Passes a program's requests on to the host's run, if there is one.
struct InnerRun : DeputyRun {
  const sdk::Run* outer;

  static const sdk::Run* outer_of(const DeputyRun* self) { return static_cast<const InnerRun*>(self)->outer; }

  static DeputyStatus resize(DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size, DeputyError* error) {
    return answer_across(error,
                         [&] { return outer_of(self)->resize_output(tensor, sdk::shape_from_abi(shape), size); });
  }

  static int32_t cancelled(const DeputyRun* self) {
    return outer_of(self) != nullptr && outer_of(self)->is_cancelled();
  }

  static DeputyStatus overwrite(DeputyRun* self, int32_t output, size_t offset, size_t size, DeputyError* error) {
    return answer_across(error, [&] { return outer_of(self)->will_overwrite(output, offset, size); });
  }
};

std::vector<int32_t> inputs_of(const sdk::GraphView& graph, std::span<const int32_t> nodes) {
  std::set<int32_t> read;
  for (const int node : nodes) {
    for (const int tensor : graph.node(node).node().inputs) {
      if (tensor == kAbsent) continue;
      read.insert(tensor);
      if (const auto& blocks = graph.tensor(tensor).quantization.blocks)
        read.insert({blocks->scales, blocks->zero_points});
    }
  }
  read.erase(kAbsent);
  for (const int node : nodes) {
    for (const int tensor : graph.node(node).node().outputs) read.erase(tensor);
  }
  return {read.begin(), read.end()};
}

}  // namespace

sdk::Compiled compile_nodes(const sdk::GraphView& graph, std::span<const int32_t> nodes, std::vector<int32_t> outputs,
                            const Compiler& compile) {
  const std::vector<int32_t> inputs = inputs_of(graph, nodes);
  std::ranges::sort(outputs);
  const DeputyPartition partition{sizeof partition, nodes.size(),   nodes.data(),  inputs.size(),
                                  inputs.data(),    outputs.size(), outputs.data()};
  DeputyCompile request{.struct_size = sizeof request,
                        .graph = &graph.raw(),
                        .partition = &partition,
                        .release_constant = [](DeputyCompile*, int32_t) {}};
  return compile(sdk::Partition(request));
}

Buffers::Buffers(const sdk::Partition& partition)
    : boundary_(partition.inputs().begin(), partition.inputs().end()), table_(partition.graph().raw().tensor_count) {
  boundary_.insert(boundary_.end(), partition.outputs().begin(), partition.outputs().end());
}

std::span<std::byte> Buffers::allocate(int tensor, size_t size) {
  Result<AlignedBuffer> memory = AlignedBuffer::allocate(size);
  if (!memory.ok()) throw std::runtime_error(memory.error().message());
  replace(tensor, {memory_.emplace_back(std::move(memory).value()).data(), size});
  return (*this)[tensor];
}

// Only a program with dynamic shapes would read a buffer's shape.
void Buffers::replace(int tensor, std::span<std::byte> memory) {
  replaced_[tensor] = {.struct_size = sizeof(DeputyBuffer), .size = memory.size(), .data = memory.data()};
}

std::span<std::byte> Buffers::operator[](int tensor) const {
  const DeputyBuffer& buffer = replaced_.at(tensor);
  return {static_cast<std::byte*>(buffer.data), buffer.size};
}

Status Buffers::run(sdk::Program& program, const sdk::Run& outer) {
  for (const int tensor : boundary_) table_[tensor] = &outer.buffer(tensor);
  return run(program, outer.scratch(), &outer);
}

Status Buffers::run(sdk::Program& program, std::byte* scratch) { return run(program, scratch, nullptr); }

Status Buffers::run(sdk::Program& program, std::byte* scratch, const sdk::Run* outer) {
  for (const auto& [tensor, buffer] : replaced_) table_[tensor] = &buffer;
  InnerRun inner{
      {sizeof(DeputyRun), table_.data(), scratch, InnerRun::resize, InnerRun::cancelled, InnerRun::overwrite}, outer};
  return program.run(sdk::Run(inner, nullptr));
}

}  // namespace deputy::faulty
