#include "deputy/data/limit_checker.h"

#include <utility>

#include "deputy/runtime/host/budget.h"

namespace deputy::data {

Status LimitChecker::take(ElementType type, const Shape& shape) {
  const Tensor tensor{.type = type, .shape = shape};
  DEPUTY_TRY(Budget(limits_).check_tensor(tensor));
  DEPUTY_REQUIRE(std::cmp_less_equal(taken_ + tensor.byte_size(), limits_.memory_bytes),
                 "{} bytes, beside the {} in use, are past the limit memory_bytes={}", tensor.byte_size(), taken_,
                 limits_.memory_bytes);
  taken_ += tensor.byte_size();
  return {};
}

}  // namespace deputy::data
