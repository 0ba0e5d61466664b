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
  weights_ = DEPUTY_TRY(pack_depthwise(setup, layer_.weights, taps, layer_.in, layer_.out));
  const size_t pixel_size = static_cast<size_t>(layer_.out_channels) * size_of(layer_.in.format);
  padding_ = DEPUTY_TRY(setup.memory.allocate(meets_padding(window.y) ? input_row_size() : pixel_size));
  std::memset(padding_.data(), layer_.in.zero_point, padding_.size());
  kernel_ =
      setup.kernels.depthwise(layer_.in.format, layer_.out.format,
                              {window.y.taps, window.x.taps, window.x.stride, window.x.dilation, window.x.output});
  const double outputs = static_cast<double>(output->size) / size_of(layer_.out.format);
  const int threads = setup.threads_for(outputs * taps / setup.kernels.lanes);
  is_parallel_ = threads > 1;
  if (layer_.batch * window.y.output < threads) pieces_ = std::min(threads, window.x.output);
  return {};
}

void Depthwise::run_row(Rows in, int image, int row, Share pixels, std::byte* out) const {
  std::array<const void*, kMaxDepthwiseTaps> rows;
  for (int tap = 0; tap < window.y.taps; ++tap) {
    const int y = window.y.at(row, tap);
    rows[tap] = window.y.inside(y) ? in.data + (y < in.count ? y : y % in.count) * input_row_size() : padding_.data();
  }
  const ptrdiff_t first_pixel = (ptrdiff_t{image} * window.y.output + row) * window.x.output + pixels.begin;
  out += ptrdiff_t{pixels.begin} * layer_.out_channels * size_of(layer_.out.format);
  kernel_({.rows = rows.data(),
           .padding = padding_.data(),
           .taps_y = window.y.taps,
           .taps_x = window.x.taps,
           .stride = window.x.stride,
           .dilation = window.x.dilation,
           .before = -window.x.at(pixels.begin, 0),
           .in_width = window.x.input,
           .out_width = pixels.size(),
           .channels = layer_.out_channels,
           .weights = weights_.panels.as<float>(),
           .input_scale = layer_.input_scales != nullptr ? layer_.input_scales->as<RunEncoding>()[image].scale : 1,
           .exact = weights_.exact.from(0),
           .zero_point = static_cast<float>(layer_.out.zero_point),
           .clamp = epilogue.clamp(),
           .out = out});
  epilogue.finish(out, first_pixel, pixels.size(), 0, layer_.out_channels);
}

void Depthwise::run(const Workspace& workspace) const {
  const auto body = [&](int task, int) {
    const int row = task / pieces_, image = row / window.y.output;
    const Rows in{inputs[0]->data + size_t{1} * image * window.y.input * input_row_size(), window.y.input};
    run_row(in, image, row % window.y.output, Share(window.x.output, pieces_, task % pieces_),
            output->data + row * output_row_size());
  };
  workspace.pool.parallel_for(layer_.batch * window.y.output * pieces_, body, is_parallel_);
}

}  // namespace deputy::cpu
