// The simplest kind of program: one kernel for each node, run in order.
#pragma once

#include <functional>
#include <optional>

#include "deputy/sdk/program.h"

namespace deputy::sdk {

class Frame;

// A node's operands during a run. Every input has a value, and the shapes are the current ones.
class Call : public ops::Operands {
 public:
  Call(const Node& node, Frame& frame);

  template <class T>
  std::span<const T> read(int input) const {
    return {static_cast<const T*>(address(node().inputs[input])), (*this)[input].byte_size() / sizeof(T)};
  }

  template <class T>
  std::span<T> write(int index = 0) const {
    return {static_cast<T*>(address(node().outputs[index])), output(index).byte_size() / sizeof(T)};
  }

  // An input that is a variable, to be updated in place.
  template <class T>
  std::span<T> state(int input) const {
    return {static_cast<T*>(address(node().inputs[input])), (*this)[input].byte_size() / sizeof(T)};
  }

  // Sizes and writes an output of strings, which may point into the inputs.
  Status write_strings(int index, const Shape& shape, std::span<const std::string_view> strings) const;

  // Sizes an output whose shape depends on the data. Call it before write().
  Status resize(int index, const Shape& shape) const;

  // For a kernel that can run in place: whether its first output has its first input's memory in this run. It then
  // writes only what changes, and announces each range of bytes first.
  bool is_in_place() const { return address(node().inputs[0]) == address(node().outputs[0]); }
  Status will_overwrite(size_t offset, size_t size) const;

  std::span<std::byte> scratch() const;  // at least Kernel::scratch_size bytes, aligned for any type

 private:
  void* address(int tensor) const;

  Frame* frame_;
};

struct Kernel {
  // The most that a run in place overwrites: nothing, for a reshape.
  struct InPlace {
    size_t range_count = 0;
    size_t byte_count = 0;
  };

  std::function<Status(const Call&)> run;
  size_t scratch_size = 0;
  std::optional<InPlace> in_place;  // if its first output may have the memory of its first input
};

// Picks a node's kernel. Its error is the reason to decline the node, so claiming and compiling share one decision.
using Lowering = std::function<Result<Kernel>(const NodeView&)>;

// The tensors inside the partition are placed in scratch memory.
Compiled compile_sequence(const Partition& partition, const Lowering& lower);

}  // namespace deputy::sdk
