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
using Runner = std::function<Status(const sdk::Run&, sdk::Program& right)>;

struct Fault {
  std::string name;
  std::function<void(const Site&)> misread;                   // changes the node or its tensors
  std::function<Step(const Site&, Step right)> wrap;          // or changes the kernel
  std::function<Runner(const sdk::Partition&)> wrap_program;  // or the whole program
};

std::vector<Fault> operator_faults();
std::vector<Fault> size_faults();
std::vector<Fault> partition_faults();
std::vector<Fault> life_faults();
std::vector<Fault> reported_faults();

// A style changes the backend as a fault does, but is honest: no check may blame it.
using Style = Fault;

std::vector<Style> styles();

}  // namespace deputy::faulty
