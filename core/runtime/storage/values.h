// Finds which tensors of a plan could share memory, from what its steps have offered.
#pragma once

#include "deputy/runtime/plan/step.h"
#include "deputy/runtime/storage/ports.h"

namespace deputy {

// Tensors that have the same bytes, such as one and its reshapes. A step that updates a value in place ends it and
// begins the next, and so values form chains that can live in one buffer.
struct Value {
  static constexpr int kNone = -1;

  std::vector<int32_t> tensors;
  size_t size = 0;
  int born = kNone;       // the step that writes it; none for an input
  int last_read = kNone;  // one past the last step, if it leaves through a port
  int input = kNone;      // the port through which it enters
  std::vector<int> outputs;

  int next = kNone;
  const InPlaceOffer* update = nullptr;  // that makes it from the value before
};

struct ValueTable {
  std::vector<Value> all;      // in the order in which they are born
  std::vector<int> of_tensor;  // none for constants, dynamic tensors and those inside a partition
};

// Without `takes_offers`, each tensor is a value of its own.
ValueTable find_values(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
                       std::span<const Port> ports, bool takes_offers);

}  // namespace deputy
