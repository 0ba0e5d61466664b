#include "deputy/ops/convolution.h"

#include "deputy/reference/image.h"
#include "deputy/reference/products.h"

namespace deputy::reference {
namespace {

// Hybrid convolutions quantize each image of the batch as a whole.
ProductLayout image_layout(const Operands& in, int image, int bias, ops::Activation activation,
                           ElementType bias_type = ElementType::int64) {
  const bool is_wide =
      in[image].type == ElementType::int16 && (in.has(bias) ? in[bias].type : bias_type) != ElementType::int32;
  return {.input = image,
          .bias = bias,
          .activation = activation,
          .rescale = is_wide ? Rescale::wide : Rescale::fixed_point,
          .float_scales = in[image].type == ElementType::uint8,
          .row_size = static_cast<int>(in[image].shape.elements(1, 4))};
}

struct Convolution {
  using Op = ops::Conv2D;
  static constexpr int kInput = 0;

  static ProductLayout layout(const Op& op, const Operands& in) {
    ProductLayout result = image_layout(in, kInput, 2, op.activation, op.bias_type);
    const std::vector<float>& scales = in[1].quantization.scales;
    const bool one_scale = std::ranges::adjacent_find(scales, std::not_equal_to()) == scales.end();
    if (one_scale && op.groups(in) == 1) result.row_range = RowRange::symmetric;
    return result;
  }

  template <class Products>
  static Status run(const Op& op, const Call& call, const Products& products) {
    const ops::Window window = DEPUTY_TRY(op.window(call));
    const Shape& image = call[0].shape;
    const Shape& filter = call[1].shape;
    const Shape& output = call.output().shape;
    const int depth = filter[3];
    const int channels_per_group = output[3] / Op::groups(call);
    for_each_pixel(output, [&](int n, int y, int x) {
      const Taps taps(window, y, x);
      for (int c = 0; c < output[3]; ++c) {
        const int group_start = c / channels_per_group * depth;
        typename Products::Sum sum = 0;
        taps.for_each([&](int iy, int ix, int ty, int tx) {
          sum += dot(products, n, pixel(image, n, iy, ix) + group_start, pixel(filter, c, ty, tx), depth);
        });
        products.store(pixel(output, n, y, x) + c, sum, n, c);
      }
    });
    return {};
  }
};

struct DepthwiseConvolution {
  using Op = ops::DepthwiseConv2D;
  static constexpr int kInput = 0;

  static ProductLayout layout(const Op& op, const Operands& in) { return image_layout(in, kInput, 2, op.activation); }

  template <class Products>
  static Status run(const Op& op, const Call& call, const Products& products) {
    const ops::Window window = DEPUTY_TRY(op.window(call));
    const Shape& image = call[0].shape;
    const Shape& filter = call[1].shape;
    const Shape& output = call.output().shape;
    const int multiplier = Op::multiplier(call);
    for_each_pixel(output, [&](int n, int y, int x) {
      const Taps taps(window, y, x);
      for (int c = 0; c < output[3]; ++c) {
        const int source = c / multiplier;
        typename Products::Sum sum = 0;
        taps.for_each([&](int iy, int ix, int ty, int tx) {
          sum += products.term(n, pixel(image, n, iy, ix) + source, pixel(filter, 0, ty, tx) + c);
        });
        products.store(pixel(output, n, y, x) + c, sum, n, c);
      }
    });
    return {};
  }
};

// Calls visit(o, tap) for each pair with slide.at(o, tap) == position, given a dilation of 1.
template <class Visit>
void for_each_window_over(const ops::Slide& slide, int position, Visit visit) {
  const int padded = position + slide.before;
  for (int o = std::min(padded / slide.stride, slide.output - 1); o >= 0; --o) {
    const int tap = padded - o * slide.stride;
    if (tap >= slide.taps) break;
    visit(o, tap);
  }
}

// An output pixel collects from every pixel that the forward convolution would have computed from it.
template <class Transposed>
struct TransposedConvolution {
  using Op = Transposed;
  static constexpr int kInput = Op::kImage;

  static ProductLayout layout(const Op& op, const Operands& in) {
    return image_layout(in, kInput, Op::kBias, op.activation, op.bias_type);
  }

  template <class Products>
  static Status run(const Op& op, const Call& call, const Products& products) {
    const ops::Window window = DEPUTY_TRY(op.window(call));
    const Shape& image = call[kInput].shape;
    const Shape& filter = call[1].shape;
    const Shape& output = call.output().shape;
    for_each_pixel(output, [&](int n, int y, int x) {
      for (int c = 0; c < output[3]; ++c) {
        typename Products::Sum sum = 0;
        for_each_window_over(window.y, y, [&](int iy, int ty) {
          for_each_window_over(window.x, x, [&](int ix, int tx) {
            sum += dot(products, n, pixel(image, n, iy, ix), pixel(filter, c, ty, tx), filter[3]);
          });
        });
        products.store(pixel(output, n, y, x) + c, sum, n, c);
      }
    });
    return {};
  }
};

}  // namespace

Entries convolution_kernels() {
  return {
      product_entry<Convolution>(),
      product_entry<DepthwiseConvolution>(),
      product_entry<TransposedConvolution<ops::TransposeConv>>(),
      entry<ops::TransposeConvBias>(
          {product_variant<TransposedConvolution<ops::TransposeConvBias>, FloatProducts, float, float>()}),
  };
}

}  // namespace deputy::reference
