#include "deputy/cpu/steps/weights.h"

#include <bit>
#include <cstring>

#include "deputy/cpu/steps/winograd_filter.h"
#include "deputy/graph/numbers.h"
#include "deputy/sdk/lowering/finite.h"

namespace deputy::cpu {
namespace {

// The elements of an int4 or int2 tensor.
struct SmallIntegers {
  ElementType type;
  Bytes bytes;

  int operator[](size_t index) const { return small_integer(type, bytes, index); }
};

// The constants of one layer, until they are packed.
class Source {
 public:
  Source(const Setup& setup, const Weights& weights)
      : partition_(setup.partition),
        memory_(*setup.memory),
        weights_(weights),
        tensor_(partition_.graph().tensor(weights.tensor)) {}

  Status load(bool pads) {
    values_ = DEPUTY_TRY(partition_.graph().value(weights_.tensor));
    if (pads && tensor_.type == ElementType::float32)
      DEPUTY_TRY(expect_finite_weights({static_cast<const float*>(values_), tensor_.byte_size() / sizeof(float)}));
    if (weights_.bias != kAbsent) bias_ = DEPUTY_TRY(partition_.graph().value(weights_.bias));
    if (block_scales() != kAbsent) block_scales_ = DEPUTY_TRY(partition_.graph().value(block_scales()));
    return {};
  }

  // Calls visit(values, zero point) with their real types.
  template <class Visit>
  void visit(const Visit& visit) const {
    const bool is_plain = tensor_.type == ElementType::float32 || tensor_.quantization.empty();
    const int zero_point = is_plain || weights_.block_size > 0 ? 0 : tensor_.quantization.zero_point();
    if (bit_width(tensor_.type) < 8) {
      return visit(SmallIntegers{tensor_.type, {static_cast<const std::byte*>(values_), tensor_.byte_size()}},
                   zero_point);
    }
    visit_type<float, int8_t, uint8_t>(tensor_.type,
                                       [&]<class T>(T) { visit(static_cast<const T*>(values_), zero_point); });
  }

  // What one unit of a column's integer sum is worth in the output.
  double scale(int column, Encoding in, Encoding out) const {
    if (tensor_.type == ElementType::float32) return 1;
    const double real = double{in.scale} * tensor_.quantization.scale(column % weights_.channels) / out.scale;
    return weights_.rescaling == Rescaling::short_factor ? FixedFactor::of(real).shortened() : real;
  }

  bool is_exact() const { return weights_.rescaling >= Rescaling::exact_fixed; }

  Result<ExactTable> exact_table(int groups, int columns, int padded_columns, Encoding in, Encoding out) const {
    ExactTable table;
    if (!is_exact()) return table;
    const size_t count = size_t{1} * groups * padded_columns;
    const bool is_real = weights_.rescaling == Rescaling::exact_real;
    table.mantissas = DEPUTY_TRY(memory_.allocate(count * sizeof(int32_t)));
    table.exponents = DEPUTY_TRY(memory_.allocate(count * sizeof(int32_t)));
    if (is_real) table.reals = DEPUTY_TRY(memory_.allocate(count * sizeof(double)));
    std::fill_n(table.exponents.as<int32_t>(), count, -2);  // small factors are the quick ones, and 0 is one
    for (int column = 0; column < groups * columns; ++column) {
      const size_t at = static_cast<size_t>(column / columns) * padded_columns + column % columns;
      // TFLite's uint8 convolutions multiply the two scales as floats.
      const float weight = tensor_.quantization.scale(column % weights_.channels);
      const double real =
          !is_real && in.format == Format::uint8 ? double{in.scale * weight} / out.scale : scale(column, in, out);
      const FixedFactor factor = FixedFactor::of(real);
      table.mantissas.as<int32_t>()[at] = factor.mantissa;
      if (factor.mantissa != 0) table.exponents.as<int32_t>()[at] = factor.exponent;
      if (is_real) table.reals.as<double>()[at] = real;
    }
    return table;
  }

  // `block` counts through the whole tensor.
  float block_scale(int column, int64_t block) const {
    if (block_scales_ == nullptr) return tensor_.quantization.scale(column);
    if (type_of(block_scales()) == ElementType::float32) return static_cast<const float*>(block_scales_)[block];
    return to_float(static_cast<const Float16*>(block_scales_)[block]);
  }

  const float* real_biases() const { return static_cast<const float*>(bias_); }

  float real_bias(int column) const { return bias_ != nullptr ? real_biases()[column % weights_.channels] : 0; }

  int64_t integer_bias(int column) const {
    if (bias_ == nullptr) return 0;
    return ops::Integers(bias_, weights_.channels,
                         type_of(weights_.bias) == ElementType::int64)[column % weights_.channels];
  }

 private:
  ElementType type_of(int tensor) const { return partition_.graph().tensor(tensor).type; }
  int block_scales() const { return tensor_.quantization.blocks ? tensor_.quantization.blocks->scales : kAbsent; }

  const sdk::Partition& partition_;
  BufferPool& memory_;
  const Weights& weights_;
  const Tensor& tensor_;
  const void* values_ = nullptr;
  const void* bias_ = nullptr;
  const void* block_scales_ = nullptr;
};

template <class From, class To>
void convert(const From* from, ptrdiff_t count, int zero_point, To* to) {
#pragma omp simd
  for (ptrdiff_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i] - zero_point);
}

bool has_nibbles(Packing packing) { return packing == Packing::int4 || packing == Packing::int4_blocks; }

// How many consecutive depths lie side by side in a column.
int depths_together(Packing packing) {
  return packing == Packing::byte_dot ? 4 : packing == Packing::f32 || packing >= Packing::int8_blocks ? 1 : 2;
}

// Where the weights of a matrix go.
class Panels {
 public:
  Panels(const Setup& setup, const MatrixLayout& layout)
      : memory_(*setup.memory), layout_(layout), width_(2 * setup.kernels.lanes) {}

  bool has_blocks() const { return layout_.packing >= Packing::int8_blocks; }
  bool has_integer_sums() const { return layout_.packing != Packing::f32 && !has_blocks(); }

  // With zeros for all weights and biases.
  Result<PackedMatrix> allocate() const {
    PackedMatrix packed{.padded_columns = round_up(layout_.columns, width_),
                        .segment_length = round_up(layout_.segment_length, pair()),
                        .depth_stride = width_ * pair() / (has_nibbles(layout_.packing) ? 2 : 1)};
    packed.panel_stride = layout_.segments * segment_stride(packed);
    const size_t all_columns = static_cast<size_t>(layout_.groups) * packed.padded_columns;
    packed.panels = DEPUTY_TRY(memory_.allocate(all_columns / width_ * packed.panel_stride * size_of(layout_.packing)));
    packed.bias = DEPUTY_TRY(memory_.allocate(all_columns * sizeof(float)));
    return packed;
  }

  // `weight(column, depth)` gives the values.
  template <class Weight>
  void fill(const PackedMatrix& packed, const Weight& weight) const {
    if constexpr (std::is_floating_point_v<decltype(weight(0, 0))>) {
      fill_as<float, 32>(packed, weight);
    } else if (layout_.packing == Packing::int16) {
      fill_as<int16_t, 16>(packed, weight);
    } else if (!has_nibbles(layout_.packing)) {
      fill_as<int8_t, 8>(packed, weight);
    } else {
      fill_as<uint8_t, 4>(packed, weight);
    }
  }

  // The same for a matrix [column, depth] of floats or bytes. A float, a pair or a quad is moved as four bytes.
  bool can_transpose() const {
    return layout_.packing <= Packing::byte_dot && layout_.segment_length >= std::max(4 * pair(), 8);
  }

  template <class Wide, class T>
  void fill_by_transposing(const Kernels& kernels, const PackedMatrix& packed, const T* matrix, int zero_point) const {
    const ptrdiff_t length = layout_.segment_length, padded = packed.segment_length, area = width_ * padded;
    const ptrdiff_t depth = layout_.segments * length;
    const bool is_narrow = layout_.packing == Packing::int8;
    const bool is_stored_so = std::is_same_v<Wide, T> && length == padded;  // a whole panel then needs no copy
    std::vector<Wide> rows(is_stored_so && layout_.columns % width_ == 0 ? 0 : area + 2 * width_);
    std::vector<Wide> turned(is_narrow ? area : 0);
    std::byte* to = packed.panels.data();
    for (ptrdiff_t group = 0; group < layout_.groups; ++group) {
      for (int first = 0; first < layout_.columns; first += width_) {
        const int columns = std::min(width_, layout_.columns - first);
        if (columns < width_) std::fill(rows.begin() + columns * padded, rows.end(), 0);
        for (int segment = 0; segment < layout_.segments; ++segment, to += area * size_of(layout_.packing)) {
          const T* from = matrix + (group * layout_.columns + first) * depth + segment * length;
          if (is_stored_so && columns == width_) {
            kernels.transpose(from, depth * sizeof(T), to, ptrdiff_t{width_} * 4, static_cast<int>(padded / pair()),
                              width_);
            continue;
          }
          for (int c = 0; c < columns; ++c) convert(from + c * depth, length, zero_point, &rows[c * padded]);
          kernels.transpose(rows.data(), padded * sizeof(Wide), is_narrow ? static_cast<void*>(turned.data()) : to,
                            ptrdiff_t{width_} * 4, static_cast<int>(padded / pair()), width_);
          if (is_narrow) convert(turned.data(), area, 0, reinterpret_cast<int8_t*>(to));
        }
      }
    }
  }

  void fill_block_scales(const PackedMatrix& packed, const Source& source) const {
    for (int column = 0; column < layout_.columns; ++column) {
      std::byte* block = packed.panels.data() + column / width_ * packed.panel_stride;
      for (int segment = 0; segment < layout_.segments; ++segment, block += segment_stride(packed)) {
        reinterpret_cast<float*>(block)[column % width_] =
            source.block_scale(column, int64_t{column} * layout_.segments + segment);
      }
    }
  }

 private:
  int pair() const { return depths_together(layout_.packing); }
  ptrdiff_t header() const { return has_blocks() ? width_ * ptrdiff_t{sizeof(float)} : 0; }
  ptrdiff_t segment_stride(const PackedMatrix& packed) const {
    return header() + packed.segment_length / pair() * packed.depth_stride;
  }

  // Columns go innermost, so that the writes are in order.
  template <class Stored, int Bits, class Weight>
  void fill_as(const PackedMatrix& packed, const Weight& weight) const {
    const int step = pair();
    const int lanes = width_ / 2;
    Stored* start = packed.panels.as<Stored>() + header();
    for (int group = 0; group < layout_.groups; ++group) {
      for (int first = 0; first < layout_.columns; first += width_) {
        const int columns = std::min(width_, layout_.columns - first);
        for (int segment = 0; segment < layout_.segments; ++segment, start += segment_stride(packed)) {
          for (int i = 0; i < layout_.segment_length; ++i) {
            Stored* to = start + i / step * packed.depth_stride + i % step;
            for (int c = 0; c < columns; ++c) {
              const auto value = weight(group * layout_.columns + first + c, segment * layout_.segment_length + i);
              if constexpr (Bits == 4) {
                const int half = c < lanes ? 0 : 1;
                to[(c - half * lanes) * step] |= static_cast<Stored>((value & 0xf) << 4 * half);
              } else {
                to[c * step] = static_cast<Stored>(value);
              }
            }
          }
        }
      }
    }
  }

  BufferPool& memory_;
  MatrixLayout layout_;
  int width_;
};

void fill_columns(const PackedMatrix& packed, const Source& source, int groups, int columns, Encoding in,
                  Encoding out) {
  for (int column = 0; column < groups * columns; ++column) {
    const size_t at = static_cast<size_t>(column / columns) * packed.padded_columns + column % columns;
    if (packed.scales.data() != nullptr)
      packed.scales.as<float>()[at] = static_cast<float>(source.scale(column, in, out));
    if (out.format == Format::f32) {
      packed.bias.as<float>()[at] = source.real_bias(column);
    } else if (out.format == Format::int16) {
      packed.bias.as<int32_t>()[at] = static_cast<int32_t>(source.integer_bias(column) & 0xffff);
      packed.high_bias.as<int32_t>()[at] = static_cast<int32_t>(source.integer_bias(column) >> 16);
    } else {
      packed.bias.as<int32_t>()[at] = static_cast<int32_t>(source.integer_bias(column));
    }
  }
}

// An unsigned input adds its zero point times each column's sum to the results. If the zero point is known now, that
// term is subtracted from the bias, modulo 2^32.
Status sum_byte_columns(const Setup& setup, PackedMatrix& packed, Encoding in) {
  packed.column_sums = DEPUTY_TRY(setup.memory->allocate(packed.bias.size()));
  const ptrdiff_t columns = static_cast<ptrdiff_t>(packed.bias.size() / sizeof(int32_t)),
                  width = packed.depth_stride / 4;
  auto* const sums = packed.column_sums.as<int32_t>();
  for (ptrdiff_t first = 0; first < columns; first += width) {
    const uint32_t* quads = packed.panels.as<uint32_t>() + first / width * packed.panel_stride / 4;
    for (ptrdiff_t depth = 0; depth < packed.panel_stride / 4; depth += width) {
#pragma omp simd
      for (ptrdiff_t c = 0; c < width; ++c) {
        const uint32_t raised = quads[depth + c] ^ 0x80808080, halves = (raised & 0xff00ff) + (raised >> 8 & 0xff00ff);
        sums[first + c] += static_cast<int32_t>((halves & 0xffff) + (halves >> 16)) - 4 * 128;
      }
    }
  }
  for (ptrdiff_t c = 0; c < columns && is_byte(in.format); ++c)
    packed.bias.as<uint32_t>()[c] -= static_cast<uint32_t>(sums[c]) * unsigned_zero(in);
  return {};
}

// T is float, or int16 with two depths side by side.
template <int Tile, class T, class Values>
void fill_planes(const PackedMatrix& packed, int columns, int depth, Values values, int zero_point) {
  constexpr int kPair = std::is_integral_v<T> ? 2 : 1, kColumns = Taps<T>::kCount / kPair;
  const ptrdiff_t width = packed.depth_stride / kPair,
                  plane_stride = packed.padded_columns / width * packed.panel_stride;
  for (int panel = 0; panel < columns; panel += width) {
    T* to = packed.panels.as<T>() + panel / width * packed.panel_stride;
    for (int k = 0; k < depth; k += kPair) {
      for (int first = panel; first < panel + width; first += kColumns, to += Taps<T>::kCount) {
        std::array<Taps<T>, 9> taps{};
        for (int i = 0; i < Taps<T>::kCount; ++i) {
          const ptrdiff_t column = first + i / kPair, at = k + i % kPair;
          for (int tap = 0; tap < 9 && column < columns && at < depth; ++tap)
            taps[tap].of[i] = static_cast<T>(values[(column * 9 + tap) * depth + at] - zero_point);
        }
        transform_filter<Tile>(
            taps, [&](int plane, const Taps<T>& some) { std::memcpy(to + plane * plane_stride, &some, sizeof some); });
      }
    }
  }
}

}  // namespace

Result<PackedMatrix> pack_matrix(const Setup& setup, const Weights& weights, const MatrixLayout& layout, Encoding in,
                                 Encoding out, bool pads) {
  const Panels panels(setup, layout);
  PackedMatrix packed = DEPUTY_TRY(panels.allocate());
  if (panels.has_integer_sums()) packed.scales = DEPUTY_TRY(setup.memory->allocate(packed.bias.size()));
  if (out.format == Format::int16) packed.high_bias = DEPUTY_TRY(setup.memory->allocate(packed.bias.size()));

  Source source(setup, weights);
  DEPUTY_TRY(source.load(pads));
  source.visit([&](auto values, int zero_point) {
    const ptrdiff_t depth = ptrdiff_t{layout.segments} * layout.segment_length;
    if constexpr (std::is_pointer_v<decltype(values)>) {
      using Wide = std::conditional_t<std::is_same_v<decltype(values), const float*>, float, int16_t>;
      if (!weights.index && panels.can_transpose()) {
        if constexpr (std::is_same_v<decltype(values), const int8_t*>) {
          if (layout.packing == Packing::byte_dot)
            return panels.fill_by_transposing<int8_t>(setup.kernels, packed, values, 0);
        }
        return panels.fill_by_transposing<Wide>(setup.kernels, packed, values, zero_point);
      }
    }
    if (!weights.index) return panels.fill(packed, [=](int n, int k) { return values[n * depth + k] - zero_point; });
    panels.fill(packed, [&](int n, int k) {
      const int64_t index = weights.index(n, k);
      return index < 0 ? 0 : values[index] - zero_point;
    });
  });
  if (panels.has_blocks()) panels.fill_block_scales(packed, source);
  if (!weights.index && layout.groups == 1 && size_of(layout.packing) == 1) packed.table_layout = layout;

  fill_columns(packed, source, layout.groups, layout.columns, in, out);
  if (layout.packing == Packing::byte_dot) DEPUTY_TRY(sum_byte_columns(setup, packed, in));
  packed.exact = DEPUTY_TRY(source.exact_table(layout.groups, layout.columns, packed.padded_columns, in, out));
  return packed;
}

void unpack_row(const PackedMatrix& packed, int row, float* out) {
  const MatrixLayout layout = packed.table_layout.value_or(MatrixLayout{});
  const int together = depths_together(layout.packing);
  const bool is_halved = has_nibbles(layout.packing);
  const ptrdiff_t slots = packed.depth_stride / together, width = is_halved ? 2 * slots : slots;
  const int shift = row % width < slots ? 4 : 0;  // which brings its four bits to the top
  const ptrdiff_t values_size = packed.segment_length / together * packed.depth_stride;
  const int8_t* end = packed.panels.as<int8_t>() + row / width * packed.panel_stride + row % slots * together;
  for (int segment = 0; segment < layout.segments; ++segment) {
    end += packed.panel_stride / layout.segments;
    const int8_t* const first = end - values_size;  // after a block's scales
    for (int i = 0; i < layout.segment_length; ++i) {
      const int8_t byte = first[i / together * packed.depth_stride + i % together];
      *out++ = static_cast<float>(is_halved ? static_cast<int8_t>(byte << shift) >> 4 : byte);
    }
  }
}

Result<PackedMatrix> pack_winograd(const Setup& setup, const Weights& weights, int tile, int depth, Encoding in,
                                   Encoding out, bool pads) {
  const bool is_float = in.format == Format::f32;
  const int planes = patch_size(tile) * patch_size(tile), columns = weights.channels;
  PackedMatrix packed =
      DEPUTY_TRY(Panels(setup, {planes, columns, 1, depth, is_float ? Packing::f32 : Packing::int16}).allocate());
  if (!is_float) packed.scales = DEPUTY_TRY(setup.memory->allocate(packed.padded_columns * sizeof(float)));

  Source source(setup, weights);
  DEPUTY_TRY(source.load(/*pads=*/false));
  const float* filters = nullptr;
  source.visit([&]<class Values>(Values values, int zero_point) {
    if constexpr (std::is_same_v<Values, const float*>) {
      filters = values;
      (tile == 2 ? fill_planes<2, float, Values> : fill_planes<4, float, Values>)(packed, columns, depth, values, 0);
    } else {
      fill_planes<2, int16_t>(packed, columns, depth, values, zero_point);
    }
  });
  fill_columns(packed, source, 1, columns, in, out);
  packed.exact = DEPUTY_TRY(source.exact_table(1, columns, packed.padded_columns, in, out));
  if (!is_float) return packed;

  packed.energy = DEPUTY_TRY(FilterEnergy::of(*setup.memory, filters, source.real_biases(), columns, depth));
  if (pads && packed.energy.has_outlier) DEPUTY_TRY(expect_finite_weights({filters, size_t{9} * columns * depth}));
  return packed;
}

Result<PackedMatrix> pack_stack(const Setup& setup, std::span<const int> tensors) {
  const sdk::GraphView& graph = setup.partition.graph();
  const Tensor& first = graph.tensor(tensors[0]);
  const int columns = first.shape[0];
  const int depth = first.shape[1];
  const Packing packing = first.type == ElementType::float32 ? Packing::f32 : Packing::int8;
  const Panels panels(setup, {1, columns * static_cast<int>(tensors.size()), 1, depth, packing});
  PackedMatrix packed = DEPUTY_TRY(panels.allocate());

  std::vector<const void*> matrices;
  for (const int tensor : tensors) matrices.push_back(DEPUTY_TRY(graph.value(tensor)));
  visit_type<float, int8_t>(first.type, [&]<class T>(T) {
    panels.fill(packed, [&](int n, int k) {
      return static_cast<const T*>(matrices[n / columns])[ptrdiff_t{n % columns} * depth + k];
    });
  });
  return packed;
}

Result<PackedMatrix> pack_depthwise(const Setup& setup, const Weights& weights, int taps, Encoding in, Encoding out,
                                    bool pads) {
  const int lanes = setup.kernels.lanes;
  const size_t block = static_cast<size_t>(taps + 2) * lanes;
  AlignedBuffer packed = DEPUTY_TRY(setup.memory->allocate(ceil_div(weights.channels, lanes) * block * sizeof(float)));

  Source source(setup, weights);
  DEPUTY_TRY(source.load(pads));
  const bool has_integer_sums = out.format == Format::int16;
  source.visit([&](auto values, int zero_point) {
    for (int channel = 0; channel < weights.channels; ++channel) {
      float* to = packed.as<float>() + channel / lanes * block + channel % lanes;
      double sum = 0;
      for (int tap = 0; tap < taps; ++tap) {
        const int index = weights.has_taps_last ? channel * taps + tap : tap * weights.channels + channel;
        const auto weight = static_cast<float>(values[index] - zero_point);
        sum += weight;
        to[(tap + 2) * lanes] = has_integer_sums ? std::bit_cast<float>(static_cast<int32_t>(weight) & 0xffff) : weight;
      }
      const double scale = source.scale(channel, in, out);
      to[lanes] = static_cast<float>(scale);
      if (out.format == Format::f32) {
        to[0] = source.real_bias(channel);
      } else if (has_integer_sums || source.is_exact()) {
        to[0] = std::bit_cast<float>(
            static_cast<int32_t>(source.integer_bias(channel) - in.zero_point * static_cast<int64_t>(sum)));
      } else {  // the kernel sums stored values, so the input's zero point comes off here
        const auto bias = static_cast<double>(source.integer_bias(channel));
        to[0] = static_cast<float>((bias - in.zero_point * sum) * scale + out.zero_point);
      }
    }
  });
  ExactTable exact = DEPUTY_TRY(source.exact_table(1, weights.channels, round_up(weights.channels, lanes), in, out));
  return PackedMatrix{.panels = std::move(packed), .exact = std::move(exact)};
}

}  // namespace deputy::cpu
