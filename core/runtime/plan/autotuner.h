#pragma once

#include "deputy/runtime/plan/trial.h"

namespace deputy {

// What `auto` asks of the runtime; core/autotune has the one that there is.
class Autotuner {
 public:
  virtual ~Autotuner() = default;

  // Divides `nodes`, which are ascending, among its candidates, by denying each those on which it is not the fastest.
  virtual Denylist choose(Trial& trial, std::span<const int32_t> nodes, Measurements& evidence) const = 0;
};

}  // namespace deputy
