// An output against the values that a spec expects of it.
#pragma once

#include <string>

#include "deputy/data/array.h"

namespace deputy::drivers {

// A float may be off by the larger of `absolute` and `relative` times the expected value. The defaults are those of
// TFLite's runner. Other integers than quantized ones, booleans, strings, infinities and NaN must match.
struct Tolerance {
  double relative = 1e-2;
  double absolute = 1e-4;
  double steps = 4;  // for a quantized output
};

struct Output {
  data::Array array;
  float scale = 0;  // 0 unless it is quantized as a whole
  int32_t zero_point = 0;
};

// As in TFLite's specs, quantized int8 and int16 outputs are written as the real numbers that they stand for.
ElementType written_type(const Output& output);
Result<data::Array> as_written(const Output& output);

struct Comparison {
  std::string difference;    // empty if there is none
  double largest_error = 0;  // between finite values
};

// `expected` has the output's written type. Only the number of its elements counts, not its shape.
Result<Comparison> compare(const Output& output, const data::Array& expected, const Tolerance& tolerance);

}  // namespace deputy::drivers
