#include "deputy/cpu/steps/depthwise.h"

#include <cstring>

namespace deputy::cpu {

Depthwise::Depthwise(Layer layer, Value* in, Value* out)
    : WindowedStep(in, out, layer.window, layer.in, Epilogue(layer.out.format, layer.clamp, layer.out_channels, false)),
      layer_(std::move(layer)) {
  if (layer_.input_scales != nullptr) inputs.push_back(layer_.input_scales);
}

Status Depthwise::prepare(const Setup& setup) {
  // The kernel works along rows, so an image of one column is better seen as one row.
  if (window.x.input == 1 && window.x.taps == 1 && window.x.output == 1) std::swap(window.x, window.y);
  const int taps = window.y.taps * window.x.taps;
  weights_ =
      DEPUTY_TRY(pack_once(pack_depthwise, setup, layer_.weights, taps, layer_.in, layer_.out, meets_padding(window)));
  const size_t pixel_size = static_cast<size_t>(layer_.out_channels) * size_of(layer_.in.format);
  padding_ = DEPUTY_TRY(AlignedBuffer::allocate(meets_padding(window.y) ? input_row_size() : pixel_size));
  std::memset(padding_.data(), layer_.in.zero_point, padding_.size());
  DepthwiseWindow shape{window.y.taps, window.x.taps, window.x.stride, window.x.dilation, window.x.output};
  kernel_ = setup.kernels.depthwise(layer_.in.format, layer_.out.format, shape);
  shape.has_second_row = true;
  if (window.y.stride == window.x.stride && (window.y.stride == 1 || window.y.dilation == 1))
    pair_kernel_ = setup.kernels.depthwise(layer_.in.format, layer_.out.format, shape);
  const double outputs = static_cast<double>(output->size) / size_of(layer_.out.format);
  const int threads = setup.threads_for(outputs * taps / setup.kernels.lanes);
  is_parallel_ = threads > 1;
  if (pair_kernel_ != nullptr && layer_.batch * window.y.output >= threads * paired_band(window))
    band_rows_ = paired_band(window);
  if (layer_.batch * window.y.output < threads) pieces_ = std::min(threads, window.x.output);
  return {};
}

void Depthwise::run_row(Rows in, int image, int row, bool with_pair, IndexRange pixels, std::byte* out) const {
  std::array<const void*, kMaxDepthwiseTaps> rows;
  for (int tap = 0; tap < window.y.taps + (with_pair ? window.y.stride : 0); ++tap) {
    const int y = window.y.at(row, tap);
    rows[tap] = window.y.inside(y) ? in.data + (y < in.count ? y : y % in.count) * input_row_size() : padding_.data();
  }
  const ptrdiff_t first_pixel = (ptrdiff_t{image} * window.y.output + row) * window.x.output + pixels.begin;
  out += ptrdiff_t{pixels.begin} * layer_.out_channels * size_of(layer_.out.format);
  const ptrdiff_t pixels_to_pair = with_pair ? ptrdiff_t{pair_distance(window)} * window.x.output : 0;
  const DepthwiseKernel kernel = with_pair ? pair_kernel_ : kernel_;
  kernel({.rows = rows.data(),
          .padding = padding_.data(),
          .taps_y = window.y.taps,
          .taps_x = window.x.taps,
          .stride = window.x.stride,
          .dilation = window.x.dilation,
          .before = -window.x.at(pixels.begin, 0),
          .in_width = window.x.input,
          .out_width = pixels.size(),
          .channels = layer_.out_channels,
          .weights = weights_->panels.as<float>(),
          .input_scale = layer_.input_scales != nullptr ? layer_.input_scales->as<RunEncoding>()[image].scale : 1,
          .exact = weights_->exact.from(0),
          .zero_point = static_cast<float>(layer_.out.zero_point),
          .clamp = epilogue.clamp(),
          .out = out,
          .second_row = pixels_to_pair * layer_.out_channels});
  epilogue.finish(out, first_pixel, pixels.size(), 0, layer_.out_channels);
  if (with_pair)
    epilogue.finish(out + pair_distance(window) * output_row_size(), first_pixel + pixels_to_pair, pixels.size(), 0,
                    layer_.out_channels);
}

void Depthwise::run_rows(Rows in, int image, IndexRange rows, IndexRange pixels, std::byte* out) const {
  const int distance = pair_distance(window);
  const bool has_pairs = pair_kernel_ != nullptr;
  for (int r = 0; r < rows.size(); ++r) {
    if (has_pairs && r / distance % 2 == 1) continue;  // it was made with a row above
    run_row(in, image, rows.begin + r, has_pairs && distance < rows.size() - r, pixels, out + r * output_row_size());
  }
}

void Depthwise::run(const Workspace& workspace) const {
  const int bands = ceil_div(window.y.output, band_rows_);
  const auto body = [&](int task, int) {
    const int band = task / pieces_, image = band / bands;
    const Rows in{inputs[0]->data + size_t{1} * image * window.y.input * input_row_size(), window.y.input};
    const IndexRange rows = IndexRange::from(band % bands * band_rows_, band_rows_, window.y.output);
    run_rows(in, image, rows, IndexRange(window.x.output, pieces_, task % pieces_),
             output->data + (size_t{1} * image * window.y.output + rows.begin) * output_row_size());
  };
  workspace.pool.parallel_for(layer_.batch * bands * pieces_, body, is_parallel_);
}

}  // namespace deputy::cpu
