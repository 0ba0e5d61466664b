#pragma once

#include <set>
#include <unordered_map>

#include "deputy/runtime/plan/step.h"

namespace deputy {

// Who runs each node now, for the events that tell of nodes that have moved.
class Successors {
 public:
  void add(const Step& step) {
    for (const int node : step.partition.nodes) names_[node] = step.name;
  }

  // Also puts the event in terms of the file's own nodes.
  Event complete(const Graph& graph, Event event) const {
    std::set<int32_t> told;
    for (const int node : std::exchange(event.nodes, {})) {
      if (!told.insert(file_node_of(graph, node)).second) continue;
      event.nodes.push_back(file_node_of(graph, node));
      if (names_.contains(node)) event.successors.emplace_back(names_.at(node));  // unless planning has failed
    }
    return event;
  }

 private:
  std::unordered_map<int32_t, std::string_view> names_;
};

}  // namespace deputy
