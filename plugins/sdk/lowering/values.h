// A value is what a step reads or writes: elements without a shape. Tensors that differ only in shape are aliases of
// one value, so a reshape costs nothing.
#pragma once

#include <deque>
#include <unordered_map>

#include "deputy/sdk/program.h"

namespace deputy::sdk::lowering {

// A backend derives from this, and adds what it needs, such as a size and an address.
struct Value {
  int tensor = kAbsent;  // the host's tensor that holds it; absent if the program must find memory for it
  bool is_constant = false;
  bool escapes = false;  // it is read outside the partition, so it must be stored
};

// Owns a partition's values, and knows which one each tensor names. A value's address never changes.
template <class V>
class ValueTable {
 public:
  V* add(V value) { return &values_.emplace_back(std::move(value)); }

  // Returns null if the tensor has no value yet.
  V* find(int tensor) const {
    const auto found = value_of_.find(tensor);
    return found != value_of_.end() ? found->second : nullptr;
  }

  // The first time that a tensor is asked for, it gets the value that `make()` returns.
  template <class Make>
  V* find_or_add(int tensor, const Make& make) {
    V*& value = value_of_[tensor];
    if (value == nullptr) value = add(make());
    return value;
  }

  void alias(int tensor, V* value) { value_of_[tensor] = value; }

  // Call this after the last node, so that each output is computed straight into the host's buffer. An output that is
  // an alias of an input, a constant or another output needs a value of its own. For that, `copy(value, node)` must add
  // a step on behalf of the node with that index, and return the step's result as a Result<V*>.
  template <class Copy>
  Status bind_outputs(const Partition& partition, const Copy& copy) {
    for (const int tensor : partition.outputs()) {
      V* value = value_of_.at(tensor);
      if (value->tensor != kAbsent || value->is_constant)
        value = DEPUTY_TRY(copy(value, partition.graph().producer(tensor)->index()));
      value->tensor = tensor;
      value->escapes = true;
    }
    return {};
  }

  // The values are listed in the order in which they were added.
  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }
  size_t size() const { return values_.size(); }
  const V& operator[](size_t index) const { return values_[index]; }

 private:
  std::deque<V> values_;
  std::unordered_map<int, V*> value_of_;
};

}  // namespace deputy::sdk::lowering
