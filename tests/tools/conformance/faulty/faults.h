// Faults of the kinds that shipping backends have had. Each is the reference's kernel with one thing changed.
#pragma once

#include <map>

#include "deputy/sdk/sequence.h"

namespace deputy::faulty {

// What a fault can see and change while a node is compiled.
struct Site {
  const sdk::Partition& partition;
  const sdk::NodeView& view;
  int threads;
  std::map<int, size_t>& first_sizes;  // by node, for as long as the backend lives

  // Both are this compilation's own copies.
  Node& node() const { return const_cast<Node&>(view.node()); }
  Tensor& tensor(int index) const { return const_cast<Tensor&>(partition.graph().tensor(index)); }

  bool is(OpCode code, std::optional<ElementType> type = {}) const {
    return node().code == code && (!type || view.output().type == type);
  }
};

using Step = std::function<Status(const sdk::Call&)>;

struct Fault {
  std::string name;
  std::function<void(const Site&)> misread;           // changes the node or its tensors
  std::function<Step(const Site&, Step right)> wrap;  // or changes the kernel
};

const std::vector<Fault>& all_faults();

// This one is the whole program's: an output that the partition also reads itself is never written.
inline constexpr std::string_view kConsumedOutput = "consumed_output";

}  // namespace deputy::faulty
