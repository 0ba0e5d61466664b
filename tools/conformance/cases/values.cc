#include "deputy/cases/values.h"

#include <cmath>
#include <cstring>

namespace deputy::cases {
namespace {

template <class T>
void put(data::Array& array, size_t index, T value) {
  std::memcpy(array.bytes.data() + index * sizeof value, &value, sizeof value);
}

void store(data::Array& array, size_t index, double value) {
  using enum ElementType;
  if (array.type == float32) return put(array, index, static_cast<float>(value));
  if (array.type == float16) return put(array, index, to_float16(static_cast<float>(value)));
  const auto integer = static_cast<int64_t>(value < 0 ? value - 0.5 : value + 0.5);
  switch (bit_width(array.type)) {
    case 4: array.bytes[index / 2] |= static_cast<std::byte>((integer & 15) << (index % 2 * 4)); break;
    case 8: put(array, index, static_cast<uint8_t>(integer)); break;
    case 16: put(array, index, static_cast<uint16_t>(integer)); break;
    case 32: put(array, index, static_cast<uint32_t>(integer)); break;
    default: put(array, index, integer);
  }
}

// A place between the ends, from 0 to 1.
double draw_place(const Values& values, int count, Random& random) {
  switch (values.draw) {
    case Draw::ends: return random.between(0, 1);
    case Draw::mostly_low: return random.one_in(8) ? random.real(0, 1) : 0;
    case Draw::mostly_high: return random.one_in(8) ? random.real(0, 1) : 1;
    default: break;
  }
  if (count > 1 && values.levels == 0) return random.real(0, 1);
  if (count > 1) return random.between(0, values.levels - 1) / (values.levels - 1.0);
  // A lone value near zero or an end would flatten whatever it is broadcast against.
  if (values.levels > 0) return (values.levels >> 1) / (values.levels - 1.0);
  const double offset = random.real(0.1, 0.3);
  return random.one_in(2) ? 0.5 - offset : 0.5 + offset;
}

}  // namespace

uint64_t Random::seed_of(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

uint64_t Random::next() {
  uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

std::vector<int32_t> Random::permutation(int size) {
  std::vector<int32_t> order(size);
  for (int i = 0; i < size; ++i) {
    const int other = between(0, i);
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}

double Values::typical() const { return rms > 0 ? rms : std::sqrt((low * low + low * high + high * high) / 3); }

Values Values::between(double new_low, double new_high) const {
  Values other = *this;
  other.low = new_low;
  other.high = new_high;
  return other;
}

data::Array draw_array(const Shape& shape, const Values& values, Random& random) {
  data::Array array = data::Array::zeros(*values.type, shape);
  const int count = static_cast<int>(shape.elements());
  std::vector<double> places(count);
  if (values.draw == Draw::distinct) {
    const std::vector<int32_t> order = random.permutation(count);
    for (int i = 0; i < count; ++i) places[i] = (order[i] + 0.5) / count;
  } else {
    for (double& place : places) place = draw_place(values, count, random);
  }
  for (int first = 0; values.row > 1 && first < count; first += values.row) {
    const int lowest = random.between(0, values.row - 1);
    places[first + lowest] = 0;
    places[first + (lowest + random.between(1, values.row - 1)) % values.row] = 1;
  }
  for (int i = 0; i < count; ++i) store(array, i, values.low + (values.high - values.low) * places[i]);
  return array;
}

data::Array array_of(ElementType type, const Shape& shape, const std::function<double(int element)>& number) {
  data::Array array = data::Array::zeros(type, shape);
  const int count = static_cast<int>(shape.elements());
  for (int i = 0; i < count; ++i) store(array, i, number(i));
  return array;
}

}  // namespace deputy::cases
