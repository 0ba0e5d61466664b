// Seeded graphs, and the check that the cpu backend runs them as the reference does.
#pragma once

#include <map>
#include <random>

#include "deputy/ops/activation.h"
#include "deputy/testing/support.h"

namespace deputy::test {

// How a graph stores its tensors. The hybrid kinds have float activations and int8 weights, which the last
// three kinds replace by int4.
enum class Kind {
  float32,
  int8,
  uint8,
  hybrid,
  hybrid_per_channel,
  int16,
  int8_by_int4,
  int16_by_int4,
  hybrid_by_int4
};

inline constexpr std::array kPlainKinds{Kind::float32, Kind::int8, Kind::uint8};
inline constexpr std::array kActivationKinds{Kind::float32, Kind::int8, Kind::uint8, Kind::int16};
inline constexpr std::array kAllKinds{
    Kind::float32, Kind::int8,         Kind::uint8,         Kind::hybrid,        Kind::hybrid_per_channel,
    Kind::int16,   Kind::int8_by_int4, Kind::int16_by_int4, Kind::hybrid_by_int4};

// Activations are between -1 and 1, and weights keep sums of that order, so that few results saturate.
class Case : public ops::Builder {
 public:
  Case(Kind kind, unsigned seed) : kind_(kind), seed_(seed), random_(seed) {}

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  // One below, at and above the tile and vector widths of every instruction set.
  int awkward_size() { return one_of({1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 50, 67}); }
  ops::Activation activation() { return static_cast<ops::Activation>(between(0, 3)); }

  ElementType type() const;  // of the activations
  ops::OutputType result(float range = 1);
  int data(const Shape& shape);
  int fixed(const Shape& shape);  // a constant, of the activations' type

  // Types of 8 bits or fewer take any value, and the others those up to `range` in magnitude.
  int random_constant(ElementType type, const Shape& shape, float range, Quantization quantization = {});

  // An input that has these values in every run.
  template <class T>
  int given(const Shape& shape, const std::vector<T>& values, Quantization quantization = {}) {
    return given(element_type_of<T>(), shape, Array::of(values).bytes, std::move(quantization));
  }
  int given(ElementType type, const Shape& shape, std::vector<std::byte> bytes, Quantization quantization = {});

  struct Weighted {
    int weights;
    int bias;  // sometimes absent
  };
  Weighted weighted(int input, const Shape& shape, int channel_axis);

  // Makes `tensor` an output. On every instruction set, with one thread and two: cpu must take all nodes, and be within
  // one step of the reference for integers and kFloatBound for floats. A model with variables is compared over several
  // invokes.
  void expect_like_reference(int tensor) { compare(tensor, "", 1); }

  // The same, but with exact=true, and with no step of difference.
  void expect_exactly_like_reference(int tensor) { compare(tensor, ":exact=true", 0); }

  // The kernels that would compute `tensor`.
  void expect_kernels(int tensor, const std::vector<std::string>& names) const;  // with the narrowest instructions

  // Fusion must leave this many kernels, and change no integer.
  void expect_fused(int tensor, int kernels);

 private:
  bool is_quantized() const { return type() != ElementType::float32; }
  ElementType weight_type() const;
  Arrays inputs_for(const Model& model, unsigned seed) const;
  Arrays outputs_of(const std::shared_ptr<const Model>& model, const std::string& backends, int threads = 1) const;
  void compare(int tensor, const std::string& options, int steps);

  Kind kind_;
  unsigned seed_;
  std::mt19937 random_;
  std::map<int, std::vector<std::byte>> given_;
};

// Calls `test(Case&)` for each kind and seed, up to the first failure.
template <class Kinds, class Test>
void sweep(const Kinds& kinds, unsigned seeds, const Test& test) {
  for (const Kind kind : kinds) {
    for (unsigned seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(format("kind {}, seed {}", static_cast<int>(kind), seed));
      Case c(kind, seed);
      test(c);
    }
  }
}

}  // namespace deputy::test
