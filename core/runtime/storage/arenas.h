#pragma once

#include <map>
#include <memory>
#include <vector>

#include "deputy/runtime/host/budget.h"

namespace deputy {

// Nothing in an arena outlives a run, so plans that cannot run at the same time share one: a model's signatures, the
// branches of an IF, and the plans for different shapes. A subgraph's height is how deep its calls go. It is lower than
// that of any caller, so subgraphs of one height never run at the same time.
class Arenas {
 public:
  explicit Arenas(Budget& budget) : budget_(budget) {}

  Result<std::shared_ptr<const Memory>> take(int height, size_t size);

  size_t total_size() const;

 private:
  Budget& budget_;
  std::map<int, std::vector<std::weak_ptr<const Memory>>> by_height_;
};

}  // namespace deputy
