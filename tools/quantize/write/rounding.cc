#include "deputy/quantize/write/rounding.h"

#include <cmath>
#include <cstring>

#include "deputy/data/array.h"
#include "deputy/graph/numbers.h"
#include "deputy/quantize/distribution.h"

namespace deputy::quantize {
namespace {

// For a tensor that was always 0. Products of two such scales are still normal floats.
constexpr double kLeastScale = 1e-12;

// Calls visit(channel, begin, end) for each run of elements that share a scale.
template <class Visit>
void for_each_run(const Shape& shape, std::optional<int> axis, const Visit& visit) {
  const int64_t size = shape.elements();
  const int64_t length = axis ? shape.elements(*axis + 1, shape.rank()) : size;
  const int channels = axis ? shape[*axis] : 1;
  for (int64_t begin = 0, channel = 0; begin < size; begin += length, channel = (channel + 1) % channels)
    visit(static_cast<int>(channel), begin, begin + length);
}

std::optional<int> axis_of(const Quantization& quantization) {
  return quantization.per_channel() ? std::optional(quantization.axis) : std::nullopt;
}

// As std::round within `levels`, at a fraction of its cost.
int64_t nearest_level(double value, const Range& levels) {
  const double bounded = std::isnan(value) ? 0 : levels.clamp(value);
  return static_cast<int64_t>(bounded + std::copysign(0.5, bounded));
}

template <class T>
T element_at(Bytes bytes, int64_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

std::vector<float> stored_values(ElementType type, size_t count, Bytes bytes) {
  std::vector<float> values(count);
  const auto read = [&]<class T>(T) {
    for (size_t i = 0; i < count; ++i) {
      if constexpr (std::is_enum_v<T>) {
        values[i] = to_float(element_at<T>(bytes, i));
      } else {
        values[i] = static_cast<float>(element_at<T>(bytes, i));
      }
    }
  };
  if (visit_type<float, double, Float16, BFloat16, int8_t, uint8_t, int16_t, uint16_t, int32_t, int64_t>(
          type == ElementType::boolean ? ElementType::uint8 : type, read))
    return values;
  if (type != ElementType::int4 && type != ElementType::uint4 && type != ElementType::int2) return {};
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(small_integer(type, bytes, i));
  return values;
}

double block_error(Reals block, float scale) {
  double sum = 0;
  for (const float weight : block) {
    const double error = static_cast<double>(nearest_level(weight / scale, {-8, 7})) * scale - weight;
    sum += error * error;
  }
  return sum;
}

// With 16 levels, a little clipping of the largest weight often pays for the rest.
Float16 block_scale(Reals block) {
  constexpr float kLeast = 0x1p-24F, kLargest = 65504;  // of float16
  const Range range = range_of(block).first.with_zero();
  const auto whole = static_cast<float>(std::max(range.max / 7, range.min / -8));
  Float16 best{};
  double least = Range::kEndless;
  for (const float share : {1.0F, 0.95F, 0.9F, 0.85F}) {
    const Float16 scale = to_float16(std::clamp(whole * share, kLeast, kLargest));
    const double error = block_error(block, to_float(scale));
    if (error >= least) continue;
    least = error;
    best = scale;
  }
  return best;
}

}  // namespace

Encoding Encoding::of(const Tensor& tensor) {
  if (tensor.type == ElementType::float32) return {};
  return {tensor.type, {tensor.quantization.scales, tensor.quantization.zero_points, tensor.quantization.axis}};
}

Range Encoding::range() const {
  if (quantization.empty()) return Range::all();
  const Range levels = levels_of(type);
  return Range{levels.min - quantization.zero_point(), levels.max - quantization.zero_point()}.times(scale());
}

Range levels_of(ElementType type) {
  const double count = std::ldexp(1, std::min(bit_width(type), 53));  // a double holds no more
  return type == ElementType::uint8 ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1};
}

Encoding encoding_for(Range range, ElementType type, bool legacy) {
  range = range.with_zero();
  const Range levels = levels_of(type);
  const bool is_symmetric = type == ElementType::int16;
  const double span = is_symmetric ? range.reach() : range.width();
  const double steps = is_symmetric ? levels.max : levels.width();
  const float in_floats =
      (is_symmetric ? static_cast<float>(span) : static_cast<float>(range.max) - static_cast<float>(range.min)) /
      static_cast<float>(steps);
  const double scale = std::max(legacy ? in_floats : span / steps, kLeastScale);
  const auto zero = static_cast<int32_t>(is_symmetric ? 0 : levels.min + std::round(-range.min / scale));
  return {type, Quantization::per_tensor(static_cast<float>(scale), zero)};
}

Grid::Grid(Range asked, int bits, bool narrow) {
  const Range levels{narrow ? 1.0 : 0.0, std::ldexp(1, bits) - 1};
  scale = std::max(asked.width() / levels.width(), kLeastScale);
  zero = static_cast<int>(nearest_level(levels.min - asked.min / scale, levels));
  range = Range{levels.min - zero, levels.max - zero}.times(scale);
}

Encoding encoding_for(Reals weights, const Shape& shape, const WeightRounding& how) {
  std::vector<float> reaches(how.axis ? shape[*how.axis] : 1);
  for_each_run(shape, how.axis, [&](int channel, int64_t begin, int64_t end) {
    float reach = reaches[channel];
    for (int64_t i = begin; i < end; ++i) reach = std::max(reach, std::abs(weights[i]));
    reaches[channel] = reach;
  });
  Quantization quantization{.zero_points = std::vector<int32_t>(reaches.size()), .axis = how.axis.value_or(0)};
  for (size_t c = 0; c < reaches.size(); ++c) {
    const double reach = how.reach.value_or(reaches[c]);
    double scale = how.legacy ? 1 / (static_cast<float>(how.levels) / static_cast<float>(reach)) : reach / how.levels;
    if (!how.least_scales.empty())
      scale = std::max(scale, how.axis ? how.least_scales[c] : std::ranges::max(how.least_scales));
    quantization.scales.push_back(static_cast<float>(std::max(scale, kLeastScale * kLeastScale)));
  }
  return {how.type, std::move(quantization)};
}

std::vector<std::byte> round_values(Reals values, const Encoding& encoding, const Shape& shape) {
  std::vector<std::byte> bytes(values.size() * bit_width(encoding.type) / 8);
  const Quantization& quantization = encoding.quantization;
  const Range all = levels_of(encoding.type);
  visit_type<int8_t, uint8_t, int16_t, int32_t, int64_t>(encoding.type, [&]<class T>(T) {
    T* stored = reinterpret_cast<T*>(bytes.data());
    for_each_run(shape, axis_of(quantization), [&](int channel, int64_t begin, int64_t end) {
      const double per_unit = 1 / static_cast<double>(quantization.scale(channel));
      const int zero = quantization.zero_point(channel);
      const Range levels{all.min - zero, all.max - zero};
      for (int64_t i = begin; i < end; ++i)
        stored[i] = static_cast<T>(nearest_level(values[i] * per_unit, levels) + zero);
    });
  });
  return bytes;
}

Blocks round_to_blocks(Reals weights, int block_size) {
  Blocks blocks{std::vector<std::byte>(weights.size() / 2)};
  for (size_t begin = 0; begin < weights.size(); begin += block_size) {
    const float scale = to_float(blocks.scales.emplace_back(block_scale(weights.subspan(begin, block_size))));
    for (size_t i = begin; i < begin + block_size; ++i)
      blocks.values[i / 2] |= static_cast<std::byte>((nearest_level(weights[i] / scale, {-8, 7}) & 15) << (i % 2 * 4));
  }
  return blocks;
}

std::vector<float> real_values(const Graph& graph, const Tensor& tensor, const Shape& shape, Bytes bytes) {
  if (bytes.size() * 8 < static_cast<size_t>(shape.elements()) * bit_width(tensor.type)) return {};
  std::vector<float> values = stored_values(tensor.type, shape.elements(), bytes);
  const Quantization& quantization = tensor.quantization;
  if (const auto& blocks = quantization.blocks) {
    const Tensor& table = graph.tensors[blocks->scales];
    const std::vector<float> scales =
        stored_values(table.type, table.data ? table.shape.elements() : 0, table.data.value_or(Bytes()));
    if (blocks->axes || blocks->zero_points != kAbsent || scales.size() * blocks->block_size != values.size())
      return {};
    for (size_t i = 0; i < values.size(); ++i) values[i] *= scales[i / blocks->block_size];
  } else if (!quantization.empty() && !values.empty() && !data::is_floating(tensor.type)) {
    for_each_run(shape, axis_of(quantization), [&](int channel, int64_t begin, int64_t end) {
      const float scale = quantization.scale(channel);
      const auto zero = static_cast<float>(quantization.zero_point(channel));
      for (int64_t i = begin; i < end; ++i) values[i] = (values[i] - zero) * scale;
    });
  }
  return values;
}

}  // namespace deputy::quantize
