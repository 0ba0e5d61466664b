#include "deputy/data/limit_checker.h"

#include "deputy/runtime/host/budget.h"

namespace deputy::data {

Status LimitChecker::take(ElementType type, const Shape& shape) {
  const Tensor tensor{.type = type, .shape = shape};
  const Budget budget(limits_);
  DEPUTY_TRY(budget.check_tensor(tensor));
  DEPUTY_TRY(budget.check_room(tensor.byte_size(), taken_));
  taken_ += tensor.byte_size();
  return {};
}

}  // namespace deputy::data
