#include "dice.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "deputy/graph/strings.h"

namespace deputy::fuzz {
namespace {

size_t width_of(ElementType type) { return std::clamp(bit_width(type) / 8, 1, 8); }

// Other types get the integer's low bytes.
void store(ElementType type, int64_t integer, float real, std::byte* to) {
  using enum ElementType;
  const auto put = [&](auto value) { std::memcpy(to, &value, std::min(sizeof value, width_of(type))); };
  if (type == float16) return put(to_float16(real));
  if (type == float32 || type == complex64) return put(real);
  if (type == float64 || type == complex128) return put(double{real});
  put(integer);
}

}  // namespace

int64_t Dice::integer() {
  if (one_in(2)) return below(13) - 4;
  const uint64_t power = uint64_t{1} << (one_in(3) ? below(64) : one_of({7, 8, 15, 16, 30, 31, 31, 31, 32, 63}));
  return static_cast<int64_t>((one_in(3) ? -power : power) + below(3) - 1);
}

float Dice::real() {
  if (one_in(2))
    return std::ldexp(one_of({1.f, 1.f, 0.99999994f, 1.3f}), one_in(2) ? below(41) - 25 : below(280) - 150);
  return one_of({0.f, -0.f, 1.f, -1.f, 0.5f, 1e-45f, 3.4e38f, -3.4e38f, 0x1p31f, -0x1p31f, INFINITY, -INFINITY, NAN});
}

int32_t Dice::dimension() {
  if (one_in(16)) return one_of({255, 256, 1000, 46341, 65536, 1 << 30, INT32_MAX});
  return one_in(3) ? one_of({7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 65}) : below(7);
}

ElementType Dice::type() {
  using enum ElementType;
  if (one_in(2)) return one_of({float32, int8, uint8, int16, int32, int64});
  return static_cast<ElementType>(below(static_cast<int>(float8_e5m2) + 1));
}

void Dice::spoil(ElementType type, std::span<std::byte> values) {
  const size_t width = width_of(type);
  if (values.size() >= width) store(type, integer(), real(), &values[below(values.size() / width) * width]);
}

void Dice::fill(ElementType type, std::span<std::byte> values) {
  if (one_in(5)) return std::generate(values.begin(), values.end(), [&] { return static_cast<std::byte>(engine_()); });
  const size_t width = width_of(type);
  const int range = 1 + below(4);
  const bool is_uniform = one_in(8);  // sums overflow soonest where every term is extreme
  const int64_t extreme_integer = integer();
  const float extreme_real = real();
  for (size_t at = 0; at + width <= values.size(); at += width) {
    store(type, is_uniform ? extreme_integer : below(range),
          is_uniform ? extreme_real : static_cast<float>(below(64) - 24) / 16, &values[at]);
  }
  while (one_in(2)) spoil(type, values);
}

std::vector<std::byte> Dice::strings(int64_t count) {
  std::vector<std::string_view> texts(count);
  for (std::string_view& text : texts) text = one_of({"", " ", "cat", "dog", "a b", " one  two three\tfour \xff"});
  std::vector<std::byte> bytes(encoded_size(texts).value());
  encode_strings(texts, bytes);
  return bytes;
}

}  // namespace deputy::fuzz
