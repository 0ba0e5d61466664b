// A backend whose answers and failures a test decides. It computes with the reference kernels.
#pragma once

#include <functional>
#include <optional>

#include "deputy/sdk/backend.h"
#include "deputy/sdk/sequence.h"

namespace deputy::test {

class ScriptedBackend {
 public:
  // It claims the given nodes, unless `group` is replaced.
  explicit ScriptedBackend(const std::string& name, std::vector<int> nodes = {}, uint32_t flags = 0);

  const DeputyBackend* table() const { return &table_; }

  std::function<std::optional<int>(int node)> group;  // none declines the node
  std::function<void(sdk::Claim&)> after_claim = [](sdk::Claim&) {};
  std::function<Status(const sdk::Partition&)> before_compile = [](const sdk::Partition&) { return Status(); };
  std::function<Status(int node, const sdk::Call&)> before_kernel = [](int, const sdk::Call&) { return Status(); };
  std::function<Status(int node)> after_kernel = [](int) { return Status(); };  // the kernel has done its work

  std::vector<std::vector<int32_t>> compiled;  // the nodes of each partition
  std::vector<int> ran;                        // nodes, in order

 private:
  sdk::BackendTable table_;
};

}  // namespace deputy::test
