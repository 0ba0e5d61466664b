// The matrix product behind convolutions, fully connected layers and batched products.
#pragma once

#include "deputy/cpu/kernels/bytes.h"
#include "deputy/cpu/kernels/exact.h"
#include "deputy/cpu/kernels/products.h"

DEPUTY_KERNELS_BEGIN

inline constexpr bool kHasManyRegisters = HWY_TARGET == HWY_AVX3;

template <int Vectors>
inline constexpr int kPanels = std::max(Vectors / 2, 1);

// The height of a tile that is one vector wide. It takes eight sums of floats to hide the latency of an addition.
template <class Product>
inline constexpr int kSingleRows = std::is_same_v<Product, FloatProduct> ? 8 : kTileRows;

// Fetches the next panel at an even pace while the tiles of this one run. Without it the first tile of each panel waits
// for memory and the others leave it idle.
struct Lookahead {
  const char* next;
  ptrdiff_t step;

  template <int Panels>
  HWY_INLINE void advance(ptrdiff_t panel_size) {
    DEPUTY_UNROLL for (int p = 0; p < Panels; ++p)
        __builtin_prefetch(next + p * panel_size, /*write=*/0, /*locality=*/2);
    next += step;
  }
};

// Rows x Vectors sums, which stay in registers from the bias to the store.
template <class Product, class Out, int Rows, int Vectors>
class Tile {
 public:
  static HWY_INLINE void run(const GemmArgs& args, int row, int column, Lookahead& lookahead) {
    volatile Sums highs[Rows][Vectors];
    Tile tile;
    tile.highs_ = highs;
    if constexpr (!kQuantized) prefetch_results(args, row, column);
    tile.start(args, row, column);
    tile.multiply(args, row, column, lookahead);
    if constexpr (std::is_same_v<Out, uint8_t>) {
      if (HWY_UNLIKELY(args.exact)) return tile.finish_exactly(args, row, column);
    }
    if (HWY_LIKELY(args.columns - column >= Vectors * kLanes)) {
      tile.finish(args, row, column, kLanes);
    } else {
      tile.finish(args, row, column, args.columns - column - (Vectors - 1) * kLanes);
    }
  }

 private:
  using A = typename Product::A;
  using B = typename Product::B;
  using Sum = typename Product::Sum;
  static constexpr bool kInteger = std::is_integral_v<A>;
  static constexpr bool kQuantized = std::is_integral_v<Out>;
  static constexpr bool kWide = std::is_same_v<Out, int16_t>;
  static constexpr int kStepsToACarry = 255;  // each adds at most 2^23 to a sum that starts below 2^16

  // A panel walks down the output a cache line at a time, which the hardware does not follow.
  static HWY_INLINE void prefetch_results(const GemmArgs& args, int row, int column) {
    const auto fetch = [&](const void* matrix) DEPUTY_LAMBDA {
      const float* line = static_cast<const float*>(matrix) + row * args.out_stride + column;
      DEPUTY_UNROLL for (int r = 0; r < Rows; ++r, line += args.out_stride) {
        asm("" : "+r"(line));
        __builtin_prefetch(line);
      }
    };
    fetch(args.out);
    if (args.residual != nullptr) fetch(args.residual);
  }

  HWY_INLINE void start(const GemmArgs& args, int row, int column) {
    DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
      Sum first{};
      if constexpr (kQuantized) {
        first = as_sums(hn::LoadU(kInts, static_cast<const int32_t*>(args.bias) + column + v * kLanes));
      } else if constexpr (!kInteger) {
        first = load(static_cast<const float*>(args.bias) + column + v * kLanes);
      }
      DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) sums_[r][v] = first;
      if constexpr (std::is_same_v<A, uint8_t> && !kQuantized) {
        const Sums weights = as_sums(load_ints(args.column_sums + column + v * kLanes));
        DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) sums_[r][v] = weights * -args.run_of(row + r).zero_point;
      }
      if constexpr (kWide) {
        DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) highs_[r][v] =
            as_sums(load_ints(args.high_bias + column + v * kLanes));
      }
    }
  }

  // Moves all but the low 16 bits of the sums to the high words, so that the sums cannot overflow.
  HWY_INLINE void carry() {
    DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) {
      DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
        highs_[r][v] = highs_[r][v] + (sums_[r][v] >> 16);
        sums_[r][v] &= 0xffff;
      }
    }
  }

  // One step of depth.
  template <class WeightsOf>
  HWY_INLINE void accumulate(const A* const (&a)[Rows], ptrdiff_t k, WeightsOf weights_of) {
    if constexpr (Rows == 1) {  // each vector of weights is used at once, or a sum would lose its register to them
      const auto value = Product::load_a(a[0] + k);
      DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums_[0][v] = Product::accumulate(sums_[0][v], value, weights_of(v));
        if constexpr (kInteger) pin(sums_[0][v]);
      }
    } else {
      decltype(weights_of(0)) weights[Vectors];
      DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = weights_of(v);
      DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) {
        const auto value = Product::load_a(a[r] + k);
        DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) sums_[r][v] =
            Product::accumulate(sums_[r][v], value, weights[v]);
      }
    }
  }

  HWY_INLINE void multiply(const GemmArgs& args, int row, int column, Lookahead& lookahead) {
    constexpr int kStep = Product::kDepthStep;
    const ptrdiff_t panel_stride = args.panel_stride;
    const ptrdiff_t depth_stride = args.depth_stride;
    const B* b = static_cast<const B*>(args.b) + column / (2 * kLanes) * panel_stride;
    const A* a[Rows];
    DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) a[r] = static_cast<const A*>(args.a) + args.row_offsets[row + r];

    [[maybe_unused]] int steps_left = kStepsToACarry;
    int segment = 0;
    do {
      [[maybe_unused]] const B* const block = b;
      if constexpr (Product::kHasBlocks) b += 2 * kLanes * sizeof(float);
      ptrdiff_t k = args.segment_offsets[segment];
      const ptrdiff_t end = k + args.segment_length;
      do {
        const auto weights_of = [&](int v) DEPUTY_LAMBDA {
          const auto weights = Product::load_b(b + v / 2 * panel_stride, v % 2);
          if constexpr (!Product::kHasBlocks)
            return weights;
          else
            return weights * load(reinterpret_cast<const float*>(block + v / 2 * panel_stride) + v % 2 * kLanes);
        };
        accumulate(a, k, weights_of);
        b += depth_stride;
        if constexpr (Product::kLooksAhead && Rows >= 4) lookahead.advance<kPanels<Vectors>>(panel_stride * sizeof(B));
        if constexpr (kWide) {
          if (HWY_UNLIKELY(--steps_left == 0)) {
            carry();
            steps_left = kStepsToACarry;
          }
        }
      } while ((k += kStep) != end);
      asm("" : "+r"(b), "+r"(lookahead.next));  // or GCC works both out again, with two multiplications
    } while (++segment < args.segments);
    if constexpr (kWide) carry();
    if constexpr (kInteger && kHasManyRegisters) {  // or GCC copies each sum before and after each of VNNI's products
      DEPUTY_UNROLL for (auto& sums : sums_) { DEPUTY_UNROLL for (Sum& sum : sums) pin(sum); }
    }
  }

  HWY_INLINE Floats result(const GemmArgs& args, int r, int v, int row, int column) const {
    const Sum sum = sums_[r][v];
    if constexpr (kWide) {
      const Sums high = highs_[r][v];
      const Floats total =
          hn::MulAdd(hn::ConvertTo(kFloats, as_ints(high)), splat(0x1p16f), hn::ConvertTo(kFloats, as_ints(sum)));
      return total * load(args.scales + column);
    } else if constexpr (kQuantized) {
      return hn::MulAdd(hn::ConvertTo(kFloats, as_ints(sum)), load(args.scales + column), splat(args.zero_point));
    } else if constexpr (kInteger) {
      const Floats scale = load(args.scales + column) * splat(args.run_of(row).scale);
      return hn::MulAdd(hn::ConvertTo(kFloats, as_ints(sum)), scale,
                        load(static_cast<const float*>(args.bias) + column));
    } else {
      return sum;
    }
  }

  HWY_INLINE void finish_exactly(const GemmArgs& args, int row, int column) const {
    if constexpr (kHasManyRegisters && Rows == kTileRows) {  // the other shapes are too rare to be worth the code
      if (args.columns - column >= Vectors * kLanes && finish_exactly_in_registers(args, row, column)) return;
    }
    int32_t sums[Rows][Vectors * kLanes];
    DEPUTY_UNROLL for (int r = 0; r < Rows; ++r) {
      DEPUTY_UNROLL for (int v = 0; v < Vectors; ++v) hn::StoreU(as_ints(sums_[r][v]), kInts, &sums[r][v * kLanes]);
    }
    store_exactly({&sums[0][0], Vectors * kLanes, Rows, std::min(Vectors * kLanes, args.columns - column),
                   args.exact.from(column), args.zero_point, args.clamp,
                   static_cast<Out*>(args.out) + row * args.out_stride + column, args.out_stride});
  }

  HWY_INLINE bool finish_exactly_in_registers(const GemmArgs args, int row, int column) const {
    const auto store_all = [&](auto scaled) DEPUTY_LAMBDA {
      const auto value = [&](int r, int v) DEPUTY_LAMBDA { return scaled(v, as_ints(sums_[r][v])); };
      store_bytes(args, row, column, value);
    };
    return with_usual_factors<Vectors>(args.exact.from(column), args.zero_point, args.clamp, store_all);
  }

  // value(r, v) of each whole vector, two rows at a time.
  template <class Value>
  static HWY_INLINE void store_bytes(const GemmArgs& args, int row, int column, Value value) {
    const ByteWriter writer(args.clamp);
    for_each_result<2>(args, row, column, [&](int r, int v, ptrdiff_t at) DEPUTY_LAMBDA {
      uint8_t* const upper = static_cast<uint8_t*>(args.out) + at;
      if constexpr (Vectors == 1) {
        writer.store_two(value(r, v), value(r + 1, v), upper, upper + args.out_stride, kLanes);
      } else {
        writer.store_four({value(r, v), value(r, v + 1), value(r + 1, v), value(r + 1, v + 1)}, upper,
                          upper + args.out_stride);
      }
    });
  }

  // body(r, v, the place of that vector in the output)
  template <int Step = 1, class Body>
  static HWY_INLINE void for_each_result(const GemmArgs& args, int row, int column, Body body) {
    ptrdiff_t at = row * args.out_stride + column;
    DEPUTY_UNROLL for (int r = 0; r < Rows; r += Step, at += Step * args.out_stride) {
      asm("" : "+r"(at));  // or each row's address is worked out ahead of the products, and spilled
      DEPUTY_UNROLL for (int v = 0; v < Vectors; v += Step) body(r, v, at + v * kLanes);
    }
  }

  // `args` is copied so that the stores, which could alias it, do not make the compiler read it again.
  HWY_INLINE void finish(const GemmArgs args, int row, int column, int last_lanes) const {
    Out* const out = static_cast<Out*>(args.out);
    const auto each = [&](auto body) DEPUTY_LAMBDA { for_each_result(args, row, column, body); };
    const auto lanes = [&](int v) { return v == Vectors - 1 ? last_lanes : kLanes; };
    const auto value = [&](int r, int v) DEPUTY_LAMBDA { return result(args, r, v, row + r, column + v * kLanes); };
    const Floats min = splat(args.clamp.min), max = splat(args.clamp.max);
    if constexpr (std::is_same_v<Out, int32_t>) {
      each([&](int r, int v, ptrdiff_t at)
               DEPUTY_LAMBDA { store_lanes(kInts, as_ints(sums_[r][v]), out + at, lanes(v)); });
    } else if constexpr (kQuantized) {
      if constexpr (sizeof(Out) == 1 && Rows % 2 == 0 && Vectors % 2 == 0) {
        if (last_lanes == kLanes) return store_bytes(args, row, column, value);
      }
      each([&](int r, int v, ptrdiff_t at) DEPUTY_LAMBDA { store(clamp(value(r, v), min, max), out + at, lanes(v)); });
    } else {
      Floats values[Rows][Vectors];
      each([&](int r, int v, ptrdiff_t) DEPUTY_LAMBDA { values[r][v] = value(r, v); });
      if (args.residual != nullptr)
        each([&](int r, int v, ptrdiff_t at) DEPUTY_LAMBDA { values[r][v] += load(args.residual + at); });
      if (HWY_UNLIKELY(args.slopes != nullptr)) {
        each([&](int r, int v, ptrdiff_t) DEPUTY_LAMBDA {
          Floats& x = values[r][v];
          x = hn::IfThenElse(x < splat(0), x * load(args.slopes + column + v * kLanes), x);
        });
      }
      each([&](int r, int v, ptrdiff_t at) DEPUTY_LAMBDA { store(clamp(values[r][v], min, max), out + at, lanes(v)); });
    }
  }

  Sum sums_[Rows][Vectors];
  volatile Sums (*highs_)[Vectors];  // volatile keeps them from competing for the registers
};

// Rows from `row` on, of one panel, as far as they fill tiles.
template <class Product, class Out, int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const GemmArgs& HWY_RESTRICT args, int row, int column) {
  using B = typename Product::B;
  const B* next_panel = static_cast<const B*>(args.b) + (column / (2 * kLanes) + kPanels<Vectors>)*args.panel_stride;
  constexpr int kStepBytes = 2 * kLanes * Product::kDepthStep * sizeof(B);
  Lookahead lookahead{reinterpret_cast<const char*>(next_panel), kStepBytes / std::max(args.rows / Rows, 1)};
  for (; row + Rows <= args.rows; row += Rows) Tile<Product, Out, Rows, Vectors>::run(args, row, column, lookahead);
}

// The last rows, if they are fewer than Rows, in one tile of their own size.
template <class Product, class Out, int Rows, int Vectors>
HWY_INLINE void multiply_rest(const GemmArgs& args, int rest, int column) {
  if constexpr (Rows > 1) {
    if (rest == Rows - 1) return multiply_tiles<Product, Out, Rows - 1, Vectors>(args, args.rows - rest, column);
    multiply_rest<Product, Out, Rows - 1, Vectors>(args, rest, column);
  }
}

template <class Product, class Out, int Rows, int Vectors>
HWY_INLINE void multiply_panel(const GemmArgs& args, int column) {
  if (args.rows >= Rows) multiply_tiles<Product, Out, Rows, Vectors>(args, 0, column);
  multiply_rest<Product, Out, Rows, Vectors>(args, args.rows % Rows, column);
}

template <class Product, class Out>
void gemm(const GemmArgs& args) {
  int column = 0;
  if (args.rows == 1) {  // two sums could not hide the latency of an addition, so take several panels at once
    for (; column + 7 * kLanes < args.columns; column += 8 * kLanes) multiply_panel<Product, Out, 1, 8>(args, column);
    for (; column + 3 * kLanes < args.columns; column += 4 * kLanes) multiply_panel<Product, Out, 1, 4>(args, column);
  }
  if constexpr (kHasManyRegisters && Product::kLooksAhead) {  // a row that is loaded serves two panels
    for (; column + 3 * kLanes < args.columns; column += 4 * kLanes)
      multiply_panel<Product, Out, kTileRows, 4>(args, column);
  }
  for (; column + kLanes < args.columns; column += 2 * kLanes) {
    // Six sums cannot hide that latency either, so a last single vector joins the panel before it.
    if constexpr (std::is_same_v<Product, FloatProduct>) {
      const int left = args.columns - column;
      if (left > 2 * kLanes && left <= 3 * kLanes) return multiply_panel<Product, Out, 4, 3>(args, column);
    }
    multiply_panel<Product, Out, kTileRows, 2>(args, column);
  }
  if (column < args.columns) multiply_panel<Product, Out, kSingleRows<Product>, 1>(args, column);
}

DEPUTY_KERNELS_END
