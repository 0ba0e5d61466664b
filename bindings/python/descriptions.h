// The runtime's values as plain Python ones, from which the package makes its own.
#pragma once

#include "crossing.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::python {

nb::tuple describe(const Shape& shape);
nb::dict describe(const Tensor& tensor);
nb::dict describe(const Graph& graph);  // without its tensors
nb::dict describe(const Signature& signature);
nb::dict describe(const Plan& plan);
nb::dict describe(const Event& event);
nb::dict describe(const ProfileSpan& span);

template <class Range>
nb::list describe_each(const Range& items) {
  nb::list list;
  for (const auto& item : items) list.append(describe(item));
  return list;
}

}  // namespace deputy::python
