#pragma once

#include "deputy/graph/graph.h"
#include "deputy/runtime/limits.h"

namespace deputy::data {

// Checks the values that a tool is about to make against an interpreter's limits, by their types and shapes alone.
class LimitChecker {
 public:
  explicit LimitChecker(const Limits& limits) : limits_(limits) {}

  Status take(ElementType type, const Shape& shape);
  size_t taken() const { return taken_; }  // in bytes

 private:
  Limits limits_;
  size_t taken_ = 0;
};

}  // namespace deputy::data
