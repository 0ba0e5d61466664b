#include "cases.h"

#include <cmath>

namespace deputy::test {
namespace {

// Relative to the larger of 1 and the result. The sums here have up to a few thousand terms whose squares add up to
// about 1, and for those this is within the bound of docs/backends.md.
constexpr double kFloatBound = 4e-6;

constexpr unsigned kInvokesWithState = 6;

std::vector<double> values_of(const Array& array) {
  std::vector<double> values;
  const ElementType type = array.type == ElementType::boolean ? ElementType::uint8 : array.type;
  visit_type<float, int8_t, uint8_t, int16_t, int32_t, int64_t>(type, [&]<class T>(T) {
    for (const T value : array.as<T>()) values.push_back(value);
  });
  return values;
}

void expect_close(const Arrays& got, const Arrays& wanted, int steps) {
  for (size_t output = 0; output < wanted.size(); ++output) {
    ASSERT_EQ(got[output].shape, wanted[output].shape);
    const std::vector<double> ours = values_of(got[output]);
    const std::vector<double> theirs = values_of(wanted[output]);
    ASSERT_FALSE(theirs.empty());
    for (size_t i = 0; i < theirs.size(); ++i) {
      if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
      const bool is_float = wanted[output].type == ElementType::float32;
      const double bound =
          is_float ? kFloatBound * std::max(1.0, std::min(std::abs(ours[i]), std::abs(theirs[i]))) : steps;
      ASSERT_NEAR(ours[i], theirs[i], bound) << "element " << i << " of " << to_string(wanted[output].shape);
    }
  }
}

std::vector<std::string> kernels_of(const std::shared_ptr<const Model>& model, const std::string& isa = "auto") {
  const auto interpreter = must(create_interpreter(model, {.backends = "cpu:required=all:isa=" + isa}));
  must(interpreter->allocate_tensors());
  Profile profile;
  must(interpreter->invoke(&profile));
  std::vector<std::string> names;
  for (const ProfileSpan& span : profile) names.push_back(span.kernel);
  return names;
}

}  // namespace

ElementType Case::type() const {
  if (kind_ == Kind::int8 || kind_ == Kind::int8_by_int4) return ElementType::int8;
  if (kind_ == Kind::int16 || kind_ == Kind::int16_by_int4) return ElementType::int16;
  return kind_ == Kind::uint8 ? ElementType::uint8 : ElementType::float32;
}

ElementType Case::weight_type() const {
  if (kind_ >= Kind::int8_by_int4) return ElementType::int4;
  return kind_ == Kind::float32 || kind_ == Kind::uint8 ? type() : ElementType::int8;
}

ops::OutputType Case::result(float range) {
  if (!is_quantized()) return {};
  const float scale = range * static_cast<float>(between(80, 125)) / 12700;
  if (type() == ElementType::int16) return {type(), Quantization::per_tensor(scale / 256, 0)};
  return {type(), Quantization::per_tensor(scale, between(-20, 20) + (kind_ == Kind::uint8 ? 128 : 0))};
}

int Case::data(const Shape& shape) {
  const ops::OutputType type = result();
  return input(type.type, shape, type.quantization);
}

int Case::fixed(const Shape& shape) {
  const ops::OutputType type = result();
  return random_constant(type.type, shape, type.type == ElementType::int16 ? INT16_MAX : 1, type.quantization);
}

int Case::given(ElementType type, const Shape& shape, std::vector<std::byte> bytes, Quantization quantization) {
  const int index = input(type, shape, std::move(quantization));
  given_[index] = std::move(bytes);
  return index;
}

int Case::random_constant(ElementType type, const Shape& shape, float range, Quantization quantization) {
  if (bit_width(type) <= 8) {
    std::vector<std::byte> bytes((shape.elements() * bit_width(type) + 7) / 8);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(between(0, 255));
    return constant(type, shape, bytes, quantization);
  }
  int index = kAbsent;
  visit_type<float, int16_t, int32_t, int64_t>(type, [&]<class T>(T) {
    std::vector<T> values(shape.elements());
    for (T& value : values) value = static_cast<T>(std::uniform_real_distribution(-range, range)(random_));
    index = constant(shape, values, quantization);
  });
  return index;
}

Case::Weighted Case::weighted(int input, const Shape& shape, int channel_axis) {
  const int channels = shape[channel_axis];
  const float range = 1 / std::sqrt(static_cast<float>(shape.elements()) / static_cast<float>(channels));
  const bool per_channel = kind_ != Kind::uint8 && kind_ != Kind::hybrid;
  const float largest = weight_type() == ElementType::int4 ? 7 : 127;
  Quantization scales{.axis = channel_axis};
  Quantization bias_scales;
  for (int c = 0; kind_ != Kind::float32 && c < (per_channel ? channels : 1); ++c) {
    scales.scales.push_back(range * static_cast<float>(between(50, 150)) / (100 * largest));
    scales.zero_points.push_back(kind_ == Kind::uint8 ? between(100, 150) : 0);
    if (!is_quantized()) continue;
    bias_scales.scales.push_back(scales.scales.back() * tensor(input).quantization.scale());
    bias_scales.zero_points.push_back(0);
  }
  const int weights = random_constant(weight_type(), shape, range, scales);
  if (between(0, 4) == 0) return {weights, kAbsent};
  if (!is_quantized()) return {weights, random_constant(ElementType::float32, {channels}, 0.5f)};
  const bool is_wide = type() == ElementType::int16 && between(0, 2) != 0;
  return {weights, random_constant(is_wide ? ElementType::int64 : ElementType::int32, {channels},
                                   0.5f / bias_scales.scale(), bias_scales)};
}

Arrays Case::inputs_for(const Model& model, unsigned seed) const {
  std::mt19937 random(seed);
  Arrays inputs = random_inputs(model, seed);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto found = given_.find(model.graphs[0].inputs[i]); found != given_.end()) {
      inputs[i].bytes = found->second;
    } else if (inputs[i].type == ElementType::int16) {
      for (std::byte& byte : inputs[i].bytes) byte = static_cast<std::byte>(random());
    }
  }
  return inputs;
}

Arrays Case::outputs_of(const std::shared_ptr<const Model>& model, const std::string& backends, int threads) const {
  const auto interpreter = must(create_interpreter(model, {.backends = backends, .threads = threads}));
  const bool has_state = std::ranges::any_of(model->graphs[0].tensors, &Tensor::is_variable);
  // This leaves wrong values wherever the next run fails to write.
  if (!has_state && backends != "reference") must(run(*interpreter, inputs_for(*model, seed_ + 1)));
  Arrays all;
  for (unsigned invoke = 0; invoke < (has_state ? kInvokesWithState : 1); ++invoke) {
    for (Array& output : must(run(*interpreter, inputs_for(*model, seed_ + invoke)))) all.push_back(std::move(output));
  }
  return all;
}

void Case::compare(int tensor, const std::string& options, int steps) {
  output(tensor);
  const auto model = share(*this);
  const Arrays wanted = outputs_of(model, "reference");
  static const std::vector<std::string> instruction_sets = Registry().describe("cpu").devices;
  ASSERT_FALSE(instruction_sets.empty());
  for (const std::string& isa : instruction_sets) {
    SCOPED_TRACE(isa);
    const std::string backends = format("cpu:required=all:isa={}{}", isa, options);
    const Arrays got = outputs_of(model, backends);
    expect_close(got, wanted, steps);
    EXPECT_TRUE(got == outputs_of(model, backends, 2)) << "the result depends on the number of threads";
  }
}

void Case::expect_kernels(int tensor, const std::vector<std::string>& names) const {
  Builder copy = *this;
  copy.output(tensor);
  EXPECT_EQ(kernels_of(share(copy), Registry().describe("cpu").devices.back()), names);
}

void Case::expect_fused(int tensor, int kernels) {
  output(tensor);
  const auto model = share(*this);
  EXPECT_EQ(std::ssize(kernels_of(model)), kernels);

  const Arrays unfused = outputs_of(model, "cpu:required=all:fuse=false");
  for (const int threads : {1, 2}) expect_close(outputs_of(model, "cpu:required=all", threads), unfused, 0);
}

}  // namespace deputy::test
