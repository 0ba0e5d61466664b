#include "deputy/ops/binary.h"
#include "deputy/reference/pairs.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

using namespace ops;

bool holds(Equal, auto a, auto b) { return a == b; }
bool holds(NotEqual, auto a, auto b) { return a != b; }
bool holds(Less, auto a, auto b) { return a < b; }
bool holds(LessEqual, auto a, auto b) { return a <= b; }
bool holds(Greater, auto a, auto b) { return a > b; }
bool holds(GreaterEqual, auto a, auto b) { return a >= b; }

template <class Op>
concept Equality = OneOf<Op, Equal, NotEqual>;

// Each side gives its elements by index.
template <class Op, class Side>
Status compare(const Op& op, const Call& call, const Side& a, const Side& b) {
  const std::span<bool> output = call.write<bool>();
  return for_each_pair(call, [&](int i, int64_t in_a, int64_t in_b) { output[i] = holds(op, a[in_a], b[in_b]); });
}

template <class Op, class T>
Status compare_plain(const Op& op, const Call& call) {
  return compare(op, call, Reader<T>(call, 0), Reader<T>(call, 1));
}

// A quantized input's real values, in steps of 1/256 unless they are to be exact.
class RealValues {
 public:
  RealValues(const Call& call, int input, bool exact)
      : stored_(call, input), affine_(call[input]), scale_(Multiplier::of(affine_.scale)), exact_(exact) {}

  double operator[](size_t index) const {
    const auto steps = static_cast<int32_t>(stored_[index]) - affine_.zero;
    return exact_ ? steps * double{affine_.scale} : scale_(steps * 256);
  }

 private:
  Reader<int64_t> stored_;
  Affine affine_;
  Multiplier scale_;
  bool exact_;
};

template <class Op>
Status compare_quantized(const Op& op, const Call& call) {
  const float scale = std::max(Affine(call[0]).scale, Affine(call[1]).scale);
  const bool could_overflow = std::ldexp(scale, bit_width(call[0].type) + 8) > 0x1p31f;
  const bool exact = could_overflow || (!Equality<Op> && call[0].type == ElementType::int16);
  return compare(op, call, RealValues(call, 0, exact), RealValues(call, 1, exact));
}

template <class Op>
Status compare_strings(const Op& op, const Call& call) {
  const Strings a = DEPUTY_TRY(call.strings(0));
  const Strings b = DEPUTY_TRY(call.strings(1));
  return compare(op, call, a, b);
}

template <class Op>
Entry comparison_entry() {
  Variants<Op> variants{
      {takes_plain<float>, compare_plain<Op, float>},
      {takes_plain<double>, compare_plain<Op, double>},
      {takes_plain<int64_t>, compare_plain<Op, int64_t>},
      {takes_plain<uint64_t>, compare_plain<Op, uint64_t>},
      {takes<bool(bool)>, compare_plain<Op, int64_t>},
      {[](const Operands& in) { return is_quantized(in[0]); }, compare_quantized<Op>},
  };
  if constexpr (Equality<Op>) {
    variants.push_back({[](const Operands& in) { return in[0].type == ElementType::string; }, compare_strings<Op>});
  }
  return entry(variants);
}

}  // namespace

Entries comparison_kernels() {
  return {comparison_entry<Equal>(),     comparison_entry<NotEqual>(), comparison_entry<Less>(),
          comparison_entry<LessEqual>(), comparison_entry<Greater>(),  comparison_entry<GreaterEqual>()};
}

}  // namespace deputy::reference
