// The frame of an exported function on an interpreter.
#pragma once

#include "interpreter.h"

namespace deputy::c {

// Gives the value of body(TfLiteInterpreter&), which returns a Result, or else reports why not.
template <class T, class Body>
T ask(const TfLiteInterpreter* handle, T on_failure, const Body& body, const char* function = __builtin_FUNCTION()) {
  if (!is_present(handle, "interpreter", function)) return on_failure;
  return value_or<T>(on_failure, handle->reporter(),
                     [&]() -> Result<T> { return body(const_cast<TfLiteInterpreter&>(*handle)); });
}

template <class Item>
Result<const Item*> item_at(std::span<const Item> items, int index, std::string_view noun) {
  DEPUTY_REQUIRE(index >= 0 && index < std::ssize(items), "{} {} does not exist: the model has {}", noun, index,
                 count_of(items.size(), noun));
  return &items[index];
}

}  // namespace deputy::c
