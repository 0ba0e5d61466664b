#include "deputy/cpu/steps/image.h"

#include <cstring>

#include "deputy/ops/pooling.h"

namespace deputy::cpu {
namespace {

// The part of a window that lies inside the image.
struct Overlap {
  int first;
  int count;

  Overlap(const ops::Slide& slide, int o)
      : first(std::max(slide.at(o, 0), 0)), count(std::min(slide.at(o, slide.taps), slide.input) - first) {}
};

}  // namespace

Status Pool::prepare(const Setup& setup) {
  kernel_ = setup.kernels.pool(spec_.pooling, spec_.in.format);
  const double outputs = static_cast<double>(output->size) / size_of(spec_.out.format);
  threads_ = setup.threads_for(outputs * (double{4} + spec_.window.y.taps * double{1} * spec_.window.x.taps) /
                               setup.kernels.lanes);
  return {};
}

void Pool::run_row(int row, IndexRange channels) const {
  const auto& [y, x] = spec_.window;
  const int size = size_of(spec_.in.format);
  const Overlap rows(y, row % y.output);
  PoolArgs args{.rows = rows.count,
                .row_stride = ptrdiff_t{x.input} * spec_.channels,
                .column_stride = spec_.channels,
                .channels = channels.size(),
                .window_stride = ptrdiff_t{x.stride} * spec_.channels,
                .clamp = spec_.clamp,
                .taps_x = x.taps,
                .tap_margin = ops::MaxPoolWithArgmax::kTapMargin};
  const ptrdiff_t first = (ptrdiff_t{row / y.output} * y.input + rows.first) * args.row_stride + channels.begin;
  for (int o = 0; o < x.output; o += args.pixels) {
    const Overlap columns(x, o);
    const bool is_whole = columns.count == x.taps;  // then so are the next ones, up to the far edge
    args.pixels = is_whole ? std::min((x.input - x.taps - columns.first) / x.stride + 1, x.output - o) : 1;
    args.columns = columns.count;
    const double area = static_cast<double>(rows.count) * columns.count;
    const double scale = double{spec_.in.scale} / spec_.out.scale / (spec_.averages ? area : 1);
    const double away_from_zero = spec_.averages && averages_exactly(spec_.in.format, area) ? 1 + 0x1p-20 : 1;
    args.finish = {static_cast<float>(scale * away_from_zero),
                   static_cast<float>(spec_.out.zero_point - spec_.in.zero_point * area * scale)};
    if (spec_.exact) {
      args.exact = &*spec_.exact;
      args.exact_start = -spec_.in.zero_point * rows.count * columns.count;
      args.finish = {1, static_cast<float>(spec_.out.zero_point)};
    } else if (spec_.divides) {
      args.divisor = static_cast<float>(area);
      args.finish = {};
    }
    args.in = inputs[0]->data + (first + columns.first * args.column_stride) * size;
    const ptrdiff_t at = (ptrdiff_t{row} * x.output + o) * spec_.channels + channels.begin;
    args.out = output->data + at * size;
    if (side_output != nullptr) {
      args.taps = side_output->as<float>() + at;
      args.first_tap = (rows.first - y.at(row % y.output, 0)) * x.taps + columns.first - x.at(o, 0);
    }
    kernel_(args);
  }
}

void Pool::run(const Workspace& workspace) const {
  constexpr int kLeastChannels = 32;
  const int rows = spec_.batch * spec_.window.y.output;
  const int slices = rows < threads_ ? std::clamp(spec_.channels / kLeastChannels, 1, threads_) : 1;
  const auto body = [&](int task, int) { run_row(task / slices, IndexRange(spec_.channels, slices, task % slices)); };
  workspace.pool.parallel_for(rows * slices, body, threads_ > 1);
}

Status Unpool::prepare(const Setup& setup) {
  has_prologue = true;
  is_parallel_ = setup.threads_for(0.1 * static_cast<double>(output->size)) > 1;
  return {};
}

Status Unpool::prologue(const sdk::Run&) const {
  const auto area = static_cast<float>(taps_y_ * taps_x_);
  const std::span taps(inputs[1]->as<const float>(), in_.elements());
  const auto outside = std::ranges::find_if_not(taps, [=](float tap) { return tap >= 0 && tap < area; });
  DEPUTY_REQUIRE(outside == taps.end(), "tap {} is outside a window of {} by {}", *outside, taps_y_, taps_x_);
  return {};
}

void Unpool::run(const Workspace& workspace) const {
  const auto spread_row = [&](int row, int) {
    const ptrdiff_t at = row * in_.elements(2, 4);
    workspace.kernels.unpool({inputs[0]->as<float>() + at, inputs[1]->as<float>() + at, in_[2], in_[3], taps_y_,
                              taps_x_, output->as<float>() + at * taps_y_ * taps_x_});
  };
  workspace.pool.parallel_for(in_[0] * in_[1], spread_row, is_parallel_);
}

Status Resize::prepare(const Setup& setup) {
  const auto sample_axis = [&](int axis, std::vector<Blend>& blends) {
    const auto stride = static_cast<int32_t>(in_.elements(axis + 1, 4));
    for (const auto& [first, second, weight] : sampler_(in_[axis], out_[axis]))
      blends.push_back({first * stride, second * stride, weight});
  };
  sample_axis(1, y_);
  sample_axis(2, x_);
  kernel_ = setup.kernels.resize(format_);
  is_parallel_ = setup.threads_for(0.4 * static_cast<double>(out_.elements())) > 1;
  return {};
}

void Resize::run(const Workspace& workspace) const {
  const ptrdiff_t size = size_of(format_);
  const auto resize_row = [&](int row, int) {
    const std::byte* image = inputs[0]->data + row / out_[1] * in_.elements(1, 4) * size;
    std::byte* out = output->data + row * out_.elements(2, 4) * size;
    const Blend y = y_[row % out_[1]];
    if (blends_) return kernel_({image, y, x_.data(), out_[2], out_[3], out});
    for (const Blend& x : x_) {
      std::memcpy(out, image + (y.first + x.first) * size, out_[3] * size);
      out += out_[3] * size;
    }
  };
  workspace.pool.parallel_for(out_[0] * out_[1], resize_row, is_parallel_);
}

}  // namespace deputy::cpu
