#include "deputy/quantize/report.h"

#include <array>

namespace deputy::quantize {

std::string_view to_string(Form form) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"float32", "fp16", "weight-only", "dynamic", "int4", "int8", "uint8", "int16x8"});
  return kNames[static_cast<size_t>(form)];
}

bool is_integer(Form form) { return form >= Form::int8; }

int64_t Report::multiply_adds() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.multiply_adds;
  return count;
}

int64_t Report::integer_multiply_adds() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.form >= Form::dynamic ? layer.multiply_adds : 0;
  return count;
}

}  // namespace deputy::quantize
