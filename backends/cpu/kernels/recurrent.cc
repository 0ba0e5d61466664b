// LSTM cells, and the sums of SVDF.
#include <cfloat>

#include "deputy/cpu/kernels/fixed_point.h"
#include "deputy/cpu/kernels/functions.h"

DEPUTY_KERNELS_BEGIN
namespace {

enum GateIndex { kInput, kForget, kCell, kOutput };

// One sequence's sums and state during a step.
template <class Sum, class State>
struct Gates {
  LstmCell cell;  // a copy, which the stores cannot alias
  Sum* input_sums;
  const Sum* state_sums;
  State* c;

  int first() const { return cell.is_coupled ? kForget : kInput; }
  ptrdiff_t start(int gate) const { return ptrdiff_t{gate - first()} * cell.cells; }
  Sum* operator[](int gate) const { return input_sums + start(gate); }
};

// ---- Floats ----

// `weight` is what the values have been multiplied by.
void normalize(float* values, int count, const float* factors, const float* bias, float weight = 1) {
  constexpr float kEpsilon = 1e-8f;
  const Floats size = splat(static_cast<float>(count));
  const Floats mean = splat(sum(values, count)) / size;
  Floats squares = splat(0);
  for (int i = 0; i < count; i += kLanes) {
    const Floats deviation = first_lanes(load(values + i) - mean, count - i, 0);
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  const Floats variance = hn::SumOfLanes(kFloats, squares) / size;
  if (HWY_UNLIKELY(!std::isfinite(hn::GetLane(variance)) && weight == 1)) {  // the squares may have overflowed
    constexpr float kShrink = 0x1p-80f;
    for (int i = 0; i < count; ++i) values[i] *= kShrink;
    return normalize(values, count, factors, bias, kShrink);
  }
  const Floats scale = splat(1) / hn::Sqrt(variance + splat(std::max(kEpsilon * weight * weight, FLT_MIN)));
  for (int i = 0; i < count; i += kLanes) {
    store(hn::MulAdd((load(values + i) - mean) * scale, load(factors + i), load(bias + i)), values + i, count - i);
  }
}

// Leaves the argument of the gate's activation in place of its input sums.
void complete(const Gates<float, float>& gates, int index) {
  const LstmCell::Gate& gate = gates.cell.gates[index];
  const int cells = gates.cell.cells;
  const auto* bias = static_cast<const float*>(gate.bias);
  const auto* peephole = static_cast<const float*>(gate.peephole);
  const float* from_state = gates.state_sums + gates.start(index);
  float* sums = gates[index];
  for (int i = 0; i < cells; i += kLanes) {
    Floats total = load(sums + i) + load(from_state + i);
    if (peephole != nullptr) total = hn::MulAdd(load(peephole + i), load(gates.c + i), total);
    store(gate.norm != nullptr ? total : total + load(bias + i), sums + i, cells - i);
  }
  if (gate.norm != nullptr) normalize(sums, cells, static_cast<const float*>(gate.norm), bias);
}

HWY_INLINE Floats activate(const LstmCell& cell, Floats x) {
  return cell.uses_tanh ? tanh(x) : clamp(x, splat(cell.activation.min), splat(cell.activation.max));
}

void float_lstm(const LstmCell& cell, void* input_sums, const void* state_sums, void* cell_state, void* hidden) {
  const Gates<float, float> gates{cell, static_cast<float*>(input_sums), static_cast<const float*>(state_sums),
                                  static_cast<float*>(cell_state)};
  const int cells = cell.cells;
  for (int gate = gates.first(); gate < kOutput; ++gate) complete(gates, gate);
  for (int i = 0; i < cells; i += kLanes) {
    const Floats forget = logistic(load(gates[kForget] + i));
    const Floats input_gate = cell.is_coupled ? splat(1) - forget : logistic(load(gates[kInput] + i));
    const Floats next = hn::MulAdd(forget, load(gates.c + i), input_gate * activate(cell, load(gates[kCell] + i)));
    store(clamp(next, splat(cell.cell_clip.min), splat(cell.cell_clip.max)), gates.c + i, cells - i);
  }
  complete(gates, kOutput);
  for (int i = 0; i < cells; i += kLanes) {
    store(logistic(load(gates[kOutput] + i)) * activate(cell, load(gates.c + i)), static_cast<float*>(hidden) + i,
          cells - i);
  }
}

// ---- Integers ----

int32_t to_int32(int64_t value) { return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX)); }
int64_t rounding_halvings(int64_t value, int bits) { return (value + (1 << (bits - 1)) - (value < 0 ? 1 : 0)) >> bits; }
int64_t high_product(int64_t a, int64_t b) { return (a * b + (1 << 30)) >> 31; }

// 1 / sqrt(value) for value > 0. Powers of 4 bring the value between 1/4 and 1 in Q2, and Newton's method runs in Q3.
FixedFactor inverse_root(int32_t value) {
  if (value == 1) return {INT32_MAX, 0};
  constexpr int64_t kOne = 1 << 28;
  constexpr int64_t kRootOfAHalf = 1518500250;
  int exponent = -11;
  int64_t scaled = value;
  if (value >= 1 << 29) {
    scaled = rounding_halvings(scaled, 2);
    --exponent;
  }
  for (; scaled < 1 << 27; scaled *= 4) ++exponent;
  const int64_t half = rounding_halvings(scaled / 2, 1);
  int64_t x = kOne;
  for (int step = 0; step < 5; ++step) {
    const int64_t cube = to_int32(high_product(high_product(x, x), x) * 64);
    x = to_int32((high_product(kOne * 3 / 2, x) - high_product(half, cube)) * 8);
  }
  return {to_int32(high_product(x, kRootOfAHalf) << std::max(exponent, 0)), std::min(exponent, 0)};
}

// The values gain ten bits of fraction on the way.
void normalize(int32_t* values, int count, const LstmCell::Gate& gate) {
  int64_t total = 0;
  int64_t squares = 0;
  for (int i = 0; i < count; ++i) {
    total += values[i];
    squares += int64_t{values[i]} * values[i];
  }
  const int64_t mean = total * 1024 / count;
  const int32_t variance = to_int32((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
  const FixedFactor to_unit = inverse_root(variance < 1 ? gate.fallback_variance : variance);
  for (int i = 0; i < count; i += kLanes) {
    const Ints centred = hn::ShiftLeft<10>(load_ints(values + i)) - ints(static_cast<int32_t>(mean));
    store_lanes(kInts, rescale(centred, to_unit), values + i, count - i);
  }
  for (int i = 0; i < count; ++i) {
    const int64_t weighted = int64_t{values[i]} * static_cast<const int16_t*>(gate.norm)[i];
    values[i] = to_int32(rounding_halvings(weighted + static_cast<const int32_t*>(gate.bias)[i], 10));
  }
  for (int i = 0; i < count; i += kLanes) {
    store_lanes(kInts, rescale(load_ints(values + i), gate.from_norm), values + i, count - i);
  }
}

// As for floats. The argument is in Q3 once it has been saturated, and so is each partial sum.
void complete(const Gates<int32_t, int16_t>& gates, int index) {
  const LstmCell::Gate& gate = gates.cell.gates[index];
  const int cells = gates.cell.cells;
  const auto* peephole = static_cast<const int16_t*>(gate.peephole);
  const int32_t* from_state = gates.state_sums + gates.start(index);
  int32_t* sums = gates[index];
  for (int i = 0; i < cells; i += kLanes) {
    Ints from_input = load_ints(sums + i);
    if (gate.norm == nullptr) from_input += load_ints(static_cast<const int32_t*>(gate.bias) + i);
    Fixed total = saturated(rescale(from_input, gate.from_input));
    total = saturating_add(total, rescale(load_ints(from_state + i), gate.from_state));
    if (peephole != nullptr) {
      total = saturating_add(total, rescale(load_ints(peephole + i) * load_ints(gates.c + i), gate.from_peephole));
    }
    store_lanes(kInts, widened(total), sums + i, cells - i);
  }
  if (gate.norm != nullptr) normalize(sums, cells, gate);
}

HWY_INLINE Ints gate_value(const int32_t* sums) { return widened(logistic(saturated(load_ints(sums)))); }

HWY_INLINE void store_saturated(Ints value, int8_t* to, int count) {
  store_lanes(kNarrow<int8_t>, hn::DemoteTo(kNarrow<int8_t>, value), to, count);
}

void integer_lstm(const LstmCell& cell, void* input_sums, const void* state_sums, void* cell_state, void* hidden) {
  const Gates<int32_t, int16_t> gates{cell, static_cast<int32_t*>(input_sums), static_cast<const int32_t*>(state_sums),
                                      static_cast<int16_t*>(cell_state)};
  const int cells = cell.cells;
  const int bits = cell.cell_integer_bits;
  for (int gate = gates.first(); gate < kOutput; ++gate) complete(gates, gate);
  for (int i = 0; i < cells; i += kLanes) {
    const Ints forget = gate_value(gates[kForget] + i);
    const Ints input_gate = cell.is_coupled ? ints(INT16_MAX) - forget : gate_value(gates[kInput] + i);
    const Ints candidate = widened(tanh(saturated(load_ints(gates[kCell] + i)), 3));
    const Ints next =
        rounding_shift(forget * load_ints(gates.c + i), 15) + rounding_shift(input_gate * candidate, 15 + bits);
    store_lanes(kFixed, saturated(clamp(next, cell.cell_clip)), gates.c + i, cells - i);
  }
  complete(gates, kOutput);
  for (int i = 0; i < cells; i += kLanes) {
    const Ints product = gate_value(gates[kOutput] + i) * widened(tanh(hn::LoadU(kFixed, gates.c + i), bits));
    store_saturated(widened(saturating_add(fixed(cell.hidden_zero_point), rescale(product, cell.to_hidden))),
                    static_cast<int8_t*>(hidden) + i, cells - i);
  }
}

// ---- Dot products of rows ----

HWY_INLINE float dot(const float* a, const float* b, int length) {
  Floats total = splat(0);
  for (int i = 0; i < length; i += kLanes) total += first_lanes(load(a + i) * load(b + i), length - i, 0);
  return hn::GetLane(hn::SumOfLanes(kFloats, total));
}

// A pair of products can be 2^31, so each goes into 64 bits with one taken off.
HWY_INLINE int64_t dot(const int16_t* a, const int16_t* b, int length) {
  constexpr hn::ScalableTag<int64_t> kLongs;
  constexpr hn::Half<hn::ScalableTag<int32_t>> kHalf;
  auto total = hn::Zero(kLongs);
  int64_t pairs = 0;
  for (int i = 0; i < length; i += 2 * kLanes, pairs += kLanes) {
    const Shorts part =
        hn::IfThenElseZero(hn::FirstN(kShorts, std::min(length - i, 2 * kLanes)), hn::LoadU(kShorts, a + i));
    const Ints sums = as_ints(pair_products(part, hn::LoadU(kShorts, b + i))) - ints(1);
    total += hn::PromoteTo(kLongs, hn::LowerHalf(kHalf, sums)) + hn::PromoteTo(kLongs, hn::UpperHalf(kHalf, sums));
  }
  return hn::GetLane(hn::SumOfLanes(kLongs, total)) + pairs;
}

template <class T, class Sum>
void row_dots(const void* a, const void* b, const void* bias, void* out, int rows, int length) {
  for (ptrdiff_t row = 0; row < rows; ++row) {
    auto total = dot(static_cast<const T*>(a) + row * length, static_cast<const T*>(b) + row * length, length);
    if (bias != nullptr) total += static_cast<const Sum*>(bias)[row];
    if constexpr (std::is_integral_v<T>) total = to_int32(total);
    static_cast<Sum*>(out)[row] = static_cast<Sum>(total);
  }
}

}  // namespace

LstmKernel select_lstm(Format format) { return format == Format::f32 ? float_lstm : integer_lstm; }

RowDotsKernel select_row_dots(Format format) {
  return format == Format::f32 ? row_dots<float, float> : row_dots<int16_t, int32_t>;
}

void requantize(const int32_t* sums, Requantization to, Format format, void* out, int count) {
  for (int i = 0; i < count; i += kLanes) {
    const Fixed shifted = saturating_add(fixed(to.zero_point), rescale(load_ints(sums + i), to.factor));
    const Ints value = clamp(widened(shifted), to.clamp);
    if (format == Format::int16) {
      store_lanes(kFixed, saturated(value), static_cast<int16_t*>(out) + i, count - i);
    } else {
      store_saturated(value, static_cast<int8_t*>(out) + i, count - i);
    }
  }
}

DEPUTY_KERNELS_END
