#include "deputy/accuracy/garbage.h"

#include <cstring>

namespace deputy::accuracy {
namespace {

using arrays::Array;

size_t width_of(const Array& array) { return std::max<size_t>(bit_width(array.type) / 8, 1); }

// It has the right values in the wrong places, which is noise of just the right kind.
Array reversed(Array array) {
  const size_t width = width_of(array);
  std::ranges::reverse(array.bytes);
  for (size_t at = 0; at + width <= array.bytes.size(); at += width)
    std::ranges::reverse(std::span(array.bytes).subspan(at, width));
  return array;
}

}  // namespace

bool admits_zeros(const Tensor& tensor, const Array& expected, const Bound& bound, const Distance& slack) {
  Array zeros{expected.type, expected.shape, std::vector<std::byte>(expected.bytes.size())};
  if (compare(expected, zeros, bound, {slack}).ok()) return true;
  if (tensor.quantization.empty() || !arrays::is_numeric(zeros.type)) return false;
  const size_t width = width_of(zeros);
  arrays::set(zeros, 0, tensor.quantization.zero_point());
  for (size_t at = width; at < zeros.bytes.size(); ++at) zeros.bytes[at] = zeros.bytes[at - width];
  return compare(expected, zeros, bound, {slack}).ok();
}

const char* garbage_admitted(const Tensor& tensor, const Array& expected, const Bound& bound, const Distance& slack) {
  if (admits_zeros(tensor, expected, bound, slack) && !admits_zeros(tensor, expected, bound)) return "zeros";
  const Array noise = reversed(expected);
  return compare(expected, noise, bound, {slack}).ok() && !compare(expected, noise, bound).ok() ? "noise" : nullptr;
}

bool is_uniform(const Array& array) {
  const size_t width = width_of(array);
  return array.bytes.size() <= width ||
         std::memcmp(array.bytes.data(), &array.bytes[width], array.bytes.size() - width) == 0;
}

}  // namespace deputy::accuracy
