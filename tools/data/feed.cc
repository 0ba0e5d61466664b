#include "deputy/data/feed.h"

#include <algorithm>

namespace deputy::data {

Status allocate_for(Interpreter& interpreter, const std::vector<Shape>& shapes) {
  for (int i = 0; i < interpreter.input_count(); ++i) DEPUTY_TRY(interpreter.resize_input(i, shapes[i]));
  return interpreter.allocate_tensors();
}

Status feed(Interpreter& interpreter, const std::vector<Input>& inputs) {
  std::vector<Shape> shapes;
  for (const Input& input : inputs) shapes.push_back(input.array.shape);
  DEPUTY_TRY(allocate_for(interpreter, shapes));
  for (int i = 0; i < interpreter.input_count(); ++i) {
    const std::vector<std::byte>& value = inputs[i].array.bytes;
    const std::span<std::byte> target = interpreter.input(i).bytes;
    // A model can list one tensor as two inputs, which were then given different shapes.
    DEPUTY_REQUIRE(target.size() == value.size(), "input {} has room for {} bytes, but its value has {}", i,
                   target.size(), value.size());
    std::ranges::copy(value, target.begin());
  }
  return {};
}

}  // namespace deputy::data
