#include "deputy/data/feed.h"

#include <algorithm>

namespace deputy::data {

Status allocate_for(Runner& runner, const std::vector<Shape>& shapes) {
  for (int i = 0; i < runner.input_count(); ++i) DEPUTY_TRY(runner.resize_input(i, shapes[i]));
  return runner.allocate_tensors();
}

Status feed(Runner& runner, const std::vector<Input>& inputs) {
  std::vector<Shape> shapes;
  for (const Input& input : inputs) shapes.push_back(input.array.shape);
  DEPUTY_TRY(allocate_for(runner, shapes));
  for (int i = 0; i < runner.input_count(); ++i) {
    const std::vector<std::byte>& value = inputs[i].array.bytes;
    const std::span<std::byte> target = runner.input(i).bytes;
    // A model can list one tensor as two inputs, which were then given different shapes.
    DEPUTY_REQUIRE(target.size() == value.size(), "input {} has room for {} bytes, but its value has {}", i,
                   target.size(), value.size());
    std::ranges::copy(value, target.begin());
  }
  return {};
}

}  // namespace deputy::data
