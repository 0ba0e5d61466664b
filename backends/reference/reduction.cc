#include "deputy/ops/reduction.h"

#include <bit>
#include <optional>

#include "deputy/reference/elements.h"
#include "deputy/reference/quantization.h"
#include "deputy/reference/reducer.h"
#include "deputy/reference/view.h"

namespace deputy::reference {
namespace {

using namespace ops;

// A reducer says how the `count` inputs of one output become a Total, and that the output.

template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

template <class T>
struct Summing {
  using Total = Wide<T>;
  Summing(const Call&, int64_t) {}
  Total start() const { return 0; }
  Total add(Total total, T x) const { return total + x; }
  T finish(Total total) const { return static_cast<T>(total); }
};

template <class T>
struct Averaging : Summing<T> {
  Averaging(const Call& call, int64_t inputs) : Summing<T>(call, inputs), count(inputs) {}
  T finish(Wide<T> total) const {
    return std::is_integral_v<T> && count == 0 ? 0 : static_cast<T>(total / static_cast<Wide<T>>(count));
  }

  int64_t count;
};

// No type holds a sum of int64, so each term is divided first. The remainders add up to less than count^2.
template <>
struct Averaging<int64_t> {
  struct Total {
    int64_t quotients;
    int64_t remainders;
  };

  Averaging(const Call&, int64_t inputs) : count(std::max<int64_t>(inputs, 1)) {}
  Total start() const { return {0, 0}; }
  Total add(Total total, int64_t x) const { return {total.quotients + x / count, total.remainders + x % count}; }
  int64_t finish(Total total) const {
    const int64_t mean = total.quotients + total.remainders / count, rest = total.remainders % count;
    return mean - (mean > 0 && rest < 0 ? 1 : 0) + (mean < 0 && rest > 0 ? 1 : 0);  // toward zero
  }

  int64_t count;
};

template <class T>
struct Multiplying : Summing<T> {
  using Summing<T>::Summing;
  Wide<T> start() const { return 1; }
  Wide<T> add(Wide<T> total, T x) const { return total * x; }
};

template <>
struct Multiplying<float> {
  using Total = WideProduct;
  Multiplying(const Call&, int64_t) {}
  Total start() const { return Total(); }
  Total add(Total total, float x) const { return total.times(x); }
  float finish(Total total) const { return static_cast<float>(total.value()); }
};

template <class T>
struct Largest {
  using Total = T;
  Largest(const Call&, int64_t) {}
  T start() const { return std::numeric_limits<T>::lowest(); }
  T add(T best, T x) const { return std::max(best, x); }
  T finish(T best) const { return best; }
};

template <class T>
struct Smallest : Largest<T> {
  using Largest<T>::Largest;
  T start() const { return std::numeric_limits<T>::max(); }
  T add(T best, T x) const { return std::min(best, x); }
};

// Of booleans.
template <bool All>
struct Quantifier {
  using Total = bool;
  Quantifier(const Call&, int64_t) {}
  bool start() const { return All; }
  bool add(bool total, bool x) const { return All ? total && x : total || x; }
  bool finish(bool total) const { return total; }
};

template <class>
using Every = Quantifier<true>;
template <class>
using Some = Quantifier<false>;

template <class T>
struct QuantizedSumming {
  using Total = int64_t;
  QuantizedSumming(const Call& call, int64_t)
      : input(call[0]),
        output(call.output()),
        real(double{input.scale} / output.scale),
        rescale(Multiplier::of(real)) {}
  Total start() const { return 0; }
  Total add(Total total, T x) const { return total + x - input.zero; }
  T finish(Total total) const {
    return output.from_steps(fits_in_bits(total, 32) ? rescale(total) : nearest(static_cast<double>(total) * real));
  }

  Affine input;
  QuantizedOutput<T> output;
  double real;  // the factor for a total that overflows in LiteRT
  Multiplier rescale;
};

// SUM of int16 is rounded once, from a product of floats.
template <class T>
struct FloatRescaledSumming : QuantizedSumming<T> {
  using QuantizedSumming<T>::QuantizedSumming;
  T finish(int64_t total) const {
    return this->output.from_steps(nearest(static_cast<float>(total) * (this->input.scale / this->output.scale)));
  }
};

// The division is folded into the multiplier, whose mantissa it truncates.
template <class T>
struct QuantizedAveraging : QuantizedSumming<T> {
  QuantizedAveraging(const Call& call, int64_t count) : QuantizedSumming<T>(call, count) {
    if (count == 0) return;
    this->real /= static_cast<double>(count);
    Multiplier& factor = this->rescale;
    const int bits = std::min(63 - std::countl_zero(static_cast<uint64_t>(count)), 31 + factor.exponent);
    factor = {static_cast<int32_t>((int64_t{factor.mantissa} << bits) / count), factor.exponent - bits};
  }
};

// Each factor brings an equal share of the change of scale, which keeps the running product small. Where it outgrows 32
// bits even so, it goes on without rounding, as later factors may bring it back.
template <class T>
struct QuantizedMultiplying {
  using Total = std::optional<WideProduct>;
  QuantizedMultiplying(const Call& call, int64_t count)
      : input(call[0]),
        output(call.output()),
        share(Multiplier::of(input.scale / std::pow(double{output.scale}, 1.0 / static_cast<double>(count)))) {}
  Total start() const { return {}; }
  Total add(Total total, T x) const {
    return total ? scaled(total->times(x - input.zero)) : WideProduct(x - input.zero);
  }
  T finish(Total total) const {
    return total ? output.from_steps(nearest(scaled(*total).value())) : output.template stored<T>(1);
  }

  WideProduct scaled(WideProduct product) const {
    const WideProduct real = product.times(std::ldexp(share.mantissa, share.exponent - 31));
    const bool fits = std::abs(product.value()) < 0x1p47 && std::abs(real.value()) < INT32_MAX;
    return fits ? WideProduct(share.wide(std::llround(product.value()))) : real;
  }

  Affine input;
  QuantizedOutput<T> output;
  Multiplier share;
};

template <class Op, class T, class Reducer>
Status reduce_axes(const Op& op, const Call& call) {
  const AxisSet axes = DEPUTY_TRY(op.axes(call));
  const Shape& shape = call[0].shape;
  Shape kept = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes[axis]) kept[axis] = 1;
  }
  const Reducer reducer(call, shape.elements() / kept.elements());
  const std::span<const Stored<T>> input = call.read<Stored<T>>(0);
  Workspace workspace(call);
  const auto totals = workspace.take<typename Reducer::Total>(kept.elements());
  std::uninitialized_fill(totals.begin(), totals.end(), reducer.start());
  walk(shape, View::broadcast(kept, shape), {},
       [&](int i, int64_t total, int64_t) { totals[total] = reducer.add(totals[total], input[i]); });
  std::ranges::transform(totals, call.write<T>().begin(), [&](const auto& total) { return reducer.finish(total); });
  return {};
}

template <class Op, class T, template <class> class Reducer>
Variant<Op> reduction(Accepts accepts = takes<T(T)>) {
  return {accepts, reduce_axes<Op, T, Reducer<T>>, [](const Op&, const Operands& in) {
            return Workspace::size_of<typename Reducer<T>::Total>(in.output().shape.elements());
          }};
}

template <class Op, template <class> class Plain, template <class> class Quantized = Plain,
          template <class> class Quantized16 = Quantized>
Entry reduction_entry() {
  Variants<Op> variants({reduction<Op, float, Plain>(), reduction<Op, int32_t, Plain>(),
                         reduction<Op, int64_t, Plain>(), reduction<Op, int8_t, Quantized>(takes_quantized<int8_t>),
                         reduction<Op, uint8_t, Quantized>(takes_quantized<uint8_t>),
                         reduction<Op, int16_t, Quantized16>(takes_quantized<int16_t>),
                         reduction<Op, int16_t, Plain>()});
  if constexpr (OneOf<Op, ReduceProd, ReduceMax, ReduceMin>) {
    variants.insert(variants.end(), {reduction<Op, int8_t, Plain>(), reduction<Op, uint8_t, Plain>()});
  }
  return entry(variants);
}

template <class T>
Status accumulate(const Cumsum& op, const Call& call) {
  const int axis = DEPUTY_TRY(op.resolved_axis(call));
  const Shape& shape = call[0].shape;
  const int64_t size = shape[axis];
  const int64_t step = shape.elements(axis + 1, shape.rank());
  const int64_t lines = shape.elements() / size;
  const Reader<T> input(call, 0);
  const Writer<T> output(call);
  for (int64_t line = 0; line < lines; ++line) {
    T sum = 0;
    for (int64_t i = 0; i < size; ++i) {
      const int64_t at = (line / step * size + (op.reverse ? size - 1 - i : i)) * step + line % step;
      output.set(at, op.exclusive ? sum : sum + input[at]);
      sum += input[at];
    }
  }
  return {};
}

template <class Op, class T, class Index>
Status find_extreme(const Op& op, const Call& call) {
  const int axis = DEPUTY_TRY(op.resolved_axis(call));
  const Shape& shape = call[0].shape;
  const int64_t size = shape[axis];
  const int64_t step = shape.elements(axis + 1, shape.rank());
  const std::span<const Stored<T>> input = call.read<Stored<T>>(0);
  const std::span<Index> output = call.write<Index>();
  for (int64_t o = 0; o < std::ssize(output); ++o) {
    const Stored<T>* line = &input[o / step * size * step + o % step];
    T extreme = line[0];
    output[o] = 0;
    for (int i = 1; i < size; ++i) {
      const T x = line[i * step];
      if (std::is_same_v<Op, ArgMax> ? x > extreme : x < extreme) {
        extreme = x;
        output[o] = i;
      }
    }
  }
  return {};
}

template <class Op, class... Ts>
Entry extreme_entry() {
  return entry<Op>(
      {{takes<int32_t(Ts)>, find_extreme<Op, Ts, int32_t>}..., {takes<int64_t(Ts)>, find_extreme<Op, Ts, int64_t>}...});
}

}  // namespace

Entries reduction_kernels() {
  return {
      reduction_entry<Sum, Summing, QuantizedSumming, FloatRescaledSumming>(),
      reduction_entry<Mean, Averaging, QuantizedAveraging>(),
      reduction_entry<ReduceProd, Multiplying, QuantizedMultiplying>(),
      reduction_entry<ReduceMax, Largest>(),
      reduction_entry<ReduceMin, Smallest>(),
      entry<ReduceAll>({reduction<ReduceAll, bool, Every>()}),
      entry<ReduceAny>({reduction<ReduceAny, bool, Some>()}),
      entry<Cumsum>({{takes_plain<float>, accumulate<double>},
                     {takes_plain<double>, accumulate<double>},
                     {takes_plain<int64_t>, accumulate<int64_t>}}),
      extreme_entry<ArgMax, float, int8_t, uint8_t, int32_t, bool>(),
      extreme_entry<ArgMin, float, int8_t, uint8_t, int32_t, bool>(),
  };
}

}  // namespace deputy::reference
