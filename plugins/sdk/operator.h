// The C++ way to write a custom operator, or to replace a builtin one:
//
//   extern "C" DEPUTY_EXPORT void register_mine(DeputyRegistry* registry) {
//     auto& table = immortal([] { return sdk::OperatorTable({.name = "Mine", .infer = infer, .lower = lower}); });
//     registry->add_operator(registry, &table);
//   }
#pragma once

#include <climits>

#include "deputy/base/immortal.h"
#include "deputy/sdk/sequence.h"

namespace deputy::sdk {

struct OperatorDescription {
  std::string name;  // a custom operator's, or a builtin's such as "ADD"
  int min_version = 1;
  int max_version = INT_MAX;
  // Checks the node, and gives the shapes of its outputs. Where they depend on the data, leave it out or fail with
  // ErrorCode::data_dependent, and use Call::resize.
  std::function<Result<ops::Shapes>(const NodeView&)> infer;
  Lowering lower;
};

// The C table for a description. It must outlive every registry and interpreter that it is given to.
class OperatorTable : public DeputyOperator {
 public:
  explicit OperatorTable(OperatorDescription source);
  OperatorTable(const OperatorTable&) = delete;
  OperatorTable& operator=(const OperatorTable&) = delete;

 private:
  OperatorDescription source_;
};

}  // namespace deputy::sdk
