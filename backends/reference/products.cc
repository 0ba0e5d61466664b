#include "deputy/reference/products.h"

#include "deputy/reference/weights.h"

namespace deputy::reference {
namespace {

template <class T>
std::span<const T> bias_of(const Call& call, const ProductLayout& layout) {
  return call.has(layout.bias) ? call.read<T>(layout.bias) : std::span<const T>();
}

template <class T>
T value_or_zero(std::span<const T> bias, int channel) {
  return bias.empty() ? 0 : bias[channel];
}

// Rows without values still have a sum, and so need a scale. There are no more of them than outputs.
size_t row_count(const Operands& in, const ProductLayout& layout) {
  return layout.row_size == 0 ? in.output().shape.elements() : in[layout.input].shape.elements() / layout.row_size;
}

// An int32 output is the product of the stored integers.
int32_t zero_point_of(const Call& call, int input) {
  return call.output().type == ElementType::int32 ? 0 : call[input].quantization.zero_point();
}

size_t unpacked_size(const Operands& in, const ProductLayout& layout) {
  return is_packed(in[1].type) || layout.shuffled ? Workspace::size_of<int8_t>(in[1].shape.elements()) : 0;
}

// The weights as a plain array.
template <class T>
std::span<const T> weights_of(const Call& call, const ProductLayout& layout, Workspace& workspace) {
  if constexpr (sizeof(T) == 1) {
    if (unpacked_size(call, layout) > 0) {
      const std::span<T> plain = workspace.take<T>(call[1].shape.elements());
      if constexpr (std::is_signed_v<T>) {
        unpack(call[1].type, call.read<std::byte>(1), plain);
      } else {
        unshuffle(call.read<T>(1), call[1].shape[1], plain);
      }
      return plain;
    }
  }
  return call.read<T>(1);
}

}  // namespace

bool has_factors(const Operands& in, int input, ElementType type, ElementType weight_type) {
  if (in[input].type != type || in[1].quantization.blocks) return false;
  if (weight_type != ElementType::int8) return in[1].type == weight_type;
  return QuantizedRows::accepts(in[1]) && (type == ElementType::float32 || in[1].type != ElementType::uint8);
}

FloatProducts::FloatProducts(const Call& call, const ProductLayout& layout, std::span<const float> weights)
    : input_(call.read<float>(layout.input)),
      weights_(weights),
      bias_(bias_of<float>(call, layout)),
      output_(call.write<float>()),
      activation_(layout.activation) {}

void FloatProducts::store(int64_t output, Sum sum, int /*row*/, int channel) const {
  output_[output] = activate(static_cast<float>(sum + value_or_zero(bias_, channel)), activation_);
}

size_t RescaledOutput::workspace_size(const Operands& in) {
  return Workspace::size_of<Factor>(in[1].quantization.scales.size());
}

RescaledOutput::RescaledOutput(const Call& call, const ProductLayout& layout, Workspace& workspace)
    : bias_(call.has(layout.bias) ? call.integers(layout.bias).value() : ops::Integers()),
      type_(call.output().type),
      data_(call.write<std::byte>().data()),
      rescale_(layout.rescale) {
  if (type_ == ElementType::int32) return;
  visit_type<int8_t, uint8_t, int16_t>(type_, [&]<class T>(T) {
    const QuantizedOutput<T> result(call.output(), layout.activation);
    std::tie(zero_, low_, high_) = std::tuple(result.zero, result.low, result.high);
  });
  factors_ = workspace.take<Factor>(call[1].quantization.scales.size());
  const float input_scale = call[layout.input].quantization.scale();
  const float output_scale = call.output().quantization.scale();
  for (size_t c = 0; c < factors_.size(); ++c) {
    double product = double{input_scale} * call[1].quantization.scales[c];
    if (layout.float_scales) product = static_cast<float>(product);
    factors_[c] = {product / output_scale, Multiplier::of(product / output_scale)};
  }
}

// A sum that overflows in LiteRT takes the real factor, which may be too small for a Multiplier.
int64_t RescaledOutput::steps(int64_t sum, const Factor& factor) const {
  if (rescale_ == Rescale::fixed_point && fits_in_bits(sum, 32)) return factor.fixed(sum);
  if (rescale_ == Rescale::wide && fits_in_bits(sum, 48)) return factor.fixed.wide(sum);
  return nearest(static_cast<double>(sum) * factor.real);
}

void RescaledOutput::store(int64_t output, int64_t sum, int channel) const {
  if (bias_.size() > 0) sum += bias_[channel];
  if (!factors_.empty()) sum = steps(sum, factors_[factors_.size() == 1 ? 0 : channel]) + zero_;
  visit_type<int8_t, uint8_t, int16_t, int32_t>(type_, [&]<class T>(T) {
    static_cast<T*>(data_)[output] = static_cast<T>(std::clamp<int64_t>(sum, low_, high_));
  });
}

template <class T, class Weight>
size_t QuantizedProducts<T, Weight>::workspace_size(const Operands& in, const ProductLayout& layout) {
  return unpacked_size(in, layout) + RescaledOutput::workspace_size(in);
}

template <class T, class Weight>
QuantizedProducts<T, Weight>::QuantizedProducts(const Call& call, const ProductLayout& layout)
    : workspace_(call),
      input_(call.read<T>(layout.input)),
      weights_(weights_of<Weight>(call, layout, workspace_)),
      input_zero_(zero_point_of(call, layout.input)),
      weight_zero_(zero_point_of(call, 1)),
      output_(call, layout, workspace_) {}

template class QuantizedProducts<int8_t, int8_t>;
template class QuantizedProducts<uint8_t, uint8_t>;
template class QuantizedProducts<int16_t, int8_t>;
template class QuantizedProducts<int16_t, int16_t>;

size_t HybridProducts::workspace_size(const Operands& in, const ProductLayout& layout) {
  return Workspace::size_of<int8_t>(in[layout.input].shape.elements()) +
         Workspace::size_of<RowScale>(row_count(in, layout)) + unpacked_size(in, layout);
}

HybridProducts::HybridProducts(const Call& call, const ProductLayout& layout)
    : workspace_(call),
      input_(workspace_.take<int8_t>(call[layout.input].shape.elements())),
      rows_(workspace_.take<RowScale>(row_count(call, layout))),
      weights_(weights_of<int8_t>(call, layout, workspace_)),
      weight_quantization_(call[1].quantization),
      weight_zero_(call[1].type == ElementType::uint8 ? 0 : weight_quantization_.zero_point()),
      bias_(bias_of<float>(call, layout)),
      output_(call.write<float>()),
      activation_(layout.activation) {
  std::ranges::fill(rows_, RowScale{});
  if (input_.empty()) return;
  const std::span<const float> values = call.read<float>(layout.input);
  const size_t step = layout.row_step;
  const size_t extent = (layout.row_size - 1) * step + 1;
  for (size_t row = 0; row < rows_.size(); ++row) {
    const size_t first = row / step * step * layout.row_size + row % step;
    rows_[row] = quantize_row(values.subspan(first, extent), step, layout.row_range, input_.subspan(first, extent));
  }
}

void HybridProducts::store(int64_t output, Sum sum, int row, int channel) const {
  const float real = static_cast<float>(sum) * weight_quantization_.scale(channel) * rows_[row].scale;
  output_[output] = activate(real + value_or_zero(bias_, channel), activation_);
}

}  // namespace deputy::reference
