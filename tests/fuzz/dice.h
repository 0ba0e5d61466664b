// Seeded choices that favour the values at which code tends to break.
#pragma once

#include <random>

#include "deputy/graph/tensor.h"

namespace deputy::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int below(size_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // Of a list that is not empty.
  template <class Range>
  auto& pick(Range& items) {
    return items[below(std::size(items))];
  }

  int64_t integer();  // small, or at the edge of some type's range
  float real();       // likewise, or not finite
  int32_t dimension();
  ElementType type();

  // Makes one element extreme.
  void spoil(ElementType type, std::span<std::byte> values);
  // With values that are good indices, with mostly such, or with any bits.
  void fill(ElementType type, std::span<std::byte> values);
  // The bytes of a tensor of `count` strings.
  std::vector<std::byte> strings(int64_t count);

 private:
  std::mt19937_64 engine_;
};

}  // namespace deputy::fuzz
