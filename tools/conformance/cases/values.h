// Seeded numbers that are the same everywhere: they use no distribution of the standard library, and no function whose
// last bit is the implementation's choice.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "deputy/data/array.h"
#include "deputy/graph/tensor.h"

namespace deputy::cases {

// SplitMix64. C++ leaves the order of a call's arguments and of an operator's operands open, so two draws share an
// expression only within braces.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  static uint64_t seed_of(std::string_view name);

  uint64_t next();
  double real(double low, double high) { return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53; }
  int between(int low, int high) { return low + static_cast<int>(next() % (high - low + 1)); }  // both included
  bool one_in(int count) { return between(1, count) == 1; }
  std::vector<int32_t> permutation(int size);

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

 private:
  uint64_t state_;
};

enum class Draw {
  uniform,
  ends,        // only `low` and `high`
  mostly_low,  // one in eight is anywhere
  mostly_high,
  distinct,  // evenly spaced, in any order
};

// What a tensor holds, in real numbers.
struct Values {
  double low = -1;
  double high = 1;
  Draw draw = Draw::uniform;
  int levels = 0;  // if any: only so many evenly spaced values
  int row = 0;     // if any: each run of so many values has both ends
  double rms = 0;  // by default that of a uniform draw

  // By default the scheme's type, with a scale and a zero point that fit the range.
  std::optional<ElementType> type;
  Quantization quantization;

  static Values bell(double deviation) { return {.low = -3 * deviation, .high = 3 * deviation, .rms = deviation}; }
  static Values within(double reach) { return {-reach, reach}; }
  static Values plain(ElementType type, double low = 0, double high = 1) {
    return {.low = low, .high = high, .type = type};
  }

  double reach() const { return high > -low ? high : -low; }
  double typical() const;  // the root of the mean square
  Values between(double new_low, double new_high) const;
};

// Here `values` has a type, and its ends are stored numbers.
data::Array draw_array(const Shape& shape, const Values& values, Random& random);

// Asks for each element's stored number in turn, and rounds it for an integer type.
data::Array array_of(ElementType type, const Shape& shape, const std::function<double(int element)>& number);

}  // namespace deputy::cases
