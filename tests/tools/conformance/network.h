// Models with seeded weights for the tests of the faulty and mutant plugins, and how far apart two results are.
#pragma once

#include <cmath>
#include <random>

#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/testing/support.h"

namespace deputy::test {

class Network : public ops::Builder {
 public:
  static ops::OutputType scaled(float scale, int zero_point = 0, ElementType type = ElementType::int8) {
    return {type, Quantization::per_tensor(scale, zero_point)};
  }

  int floats_in(const Shape& shape) { return input(ElementType::float32, shape); }
  int bytes_in(const Shape& shape) { return input(ElementType::int8, shape, Quantization::per_tensor(0.01f, 0)); }

  int floats(const Shape& shape, float range = 1) {
    std::vector<float> values(shape.elements());
    for (float& value : values) value = range * (static_cast<float>(random_() % 2001) / 1000 - 1);
    return constant(shape, values);
  }

  int bytes(const Shape& shape, Quantization quantization = Quantization::per_tensor(0.002f, 0)) {
    std::vector<int8_t> values(shape.elements());
    for (int8_t& value : values) value = static_cast<int8_t>(random_() % 255 - 127);
    return constant(shape, values, std::move(quantization));
  }

  // A convolution of one pixel, in the type of `x`.
  int pointwise(int x, int channels) {
    const Shape filter{channels, 1, 1, tensor(x).shape.back()};
    return add(ops::Conv2D{}, {x, tensor(x).type == ElementType::int8 ? bytes(filter) : floats(filter)});
  }

  std::shared_ptr<const Model> ending_in(std::initializer_list<int> tensors) {
    for (const int tensor : tensors) output(tensor);
    return share(std::move(*this));
  }

 private:
  std::minstd_rand random_;
};

// The plugin runs every node, and nothing checks it.
inline std::string unchecked(const char* plugin, const std::string& options) {
  return format("'{}':{}:verify=0:required=all", plugin, options);
}

// The largest difference, in units of what the contract allows one operator: a step, or 1e-5 of a float of 1 or more.
inline double distance(const Arrays& actual, const Arrays& expected) {
  double largest = 0;
  for (size_t output = 0; output < expected.size(); ++output) {
    const bool is_known = visit_type<float, int8_t, uint8_t, int16_t, int32_t>(expected[output].type, [&]<class T>(T) {
      const std::vector<T> got = actual.at(output).as<T>(), wanted = expected[output].as<T>();
      for (size_t i = 0; i < wanted.size(); ++i) {
        const double unit =
            std::is_same_v<T, float> ? 1e-5 * std::max(1.0, std::abs(static_cast<double>(wanted[i]))) : 1;
        const double difference = std::abs(static_cast<double>(got.at(i)) - wanted[i]) / unit;
        largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
      }
    });
    EXPECT_TRUE(is_known);
  }
  return largest;
}

}  // namespace deputy::test
