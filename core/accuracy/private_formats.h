// A backend may keep a tensor inside a partition in a form that only its own readers understand, as XNNPACK does with
// the indices of a pool. Its writer is then wrong alone, and yet right in the partition.
#pragma once

#include "deputy/accuracy/node_by_node.h"

namespace deputy::accuracy {

struct PrivateFormats {
  // The tensors that nodes got wrong alone, if each could be such a one: it is none of the partition's `results`, and
  // the oracle's readers would go far wrong on it. Or else none.
  static PrivateFormats suspect(const Graph& graph, const Judge& judge, const NodeByNode& apart, const Nodes& partition,
                                const Values& results);

  bool involve(int node) const;

  // Whether the group has some of the nodes that use one of the tensors, but not all.
  bool are_split_by(const Nodes& group) const;

  std::vector<Nodes> users;  // for each tensor: its readers and its writer
};

}  // namespace deputy::accuracy
