#include "deputy/cpu/steps/winograd.h"

#include <cstring>

namespace deputy::cpu {
namespace {

// A block's planes should stay in the L2 cache. Weights that do not are read again for each block, and one that comes
// from memory takes as long as its products with kStreamingTiles tiles do.
constexpr double kBlockBytes = 256 << 10;
constexpr double kCachedFilters = 256 << 10;
constexpr int kStreamingTiles = 16;
constexpr int kMostTilesInBlock = 8 * kTileRows;

// Four times a sum of 9 products of 255 for each channel must fit in 32 bits.
constexpr int kMostIntegerChannels = 917;

}  // namespace

int Winograd::best_tile(const Layer& layer) {
  const auto fits = [](const ops::Slide& slide) { return slide.taps == 3 && slide.stride == 1 && slide.dilation == 1; };
  const bool is_integer =
      is_byte(layer.in.format) && is_byte(layer.out.format) && layer.in_channels <= kMostIntegerChannels;
  if (!fits(layer.window.y) || !fits(layer.window.x) || layer.groups != 1 ||
      (!is_integer && layer.in.format != Format::f32))
    return 0;

  // Costs count products. A transform costs about this many for each channel of each plane.
  const double input_cost = 6, output_cost = is_integer ? 12 : 8;
  const double pairs = double{1} * layer.in_channels * layer.out_channels;
  double least = 0.8 * 9 * pairs * layer.batch * layer.window.y.output * layer.window.x.output;
  int best = 0;
  for (const int tile : {2, 4}) {
    const double planes = patch_size(tile) * patch_size(tile);
    const double tiles =
        double{1} * layer.batch * ceil_div(layer.window.y.output, tile) * ceil_div(layer.window.x.output, tile);
    const bool streams = planes * pairs * (is_integer ? 2 : 4) > kCachedFilters;
    // A direct product with few pixels keeps its weights as bytes, in less than a third of the memory.
    if (is_integer && (tile == 4 || (streams && tiles <= kStreamingTiles))) continue;
    const double cost =
        planes * (std::max<double>(tiles, streams ? kStreamingTiles : kTileRows) * pairs +
                  tiles * (input_cost * std::max(layer.in_channels, 16) + output_cost * layer.out_channels));
    if (cost < least) least = cost, best = tile;
  }
  return best;
}

Winograd::Winograd(Layer layer, int tile, Value* in, const Value* filters, Value* out)
    : WindowedStep(in, out, layer.window, layer.in, Epilogue(layer.out.format, layer.clamp, layer.out_channels, true)),
      layer_(std::move(layer)),
      tile_(tile),
      filters_(filters),
      format_(layer_.in.format == Format::f32 ? Format::f32 : Format::int16) {}

Status Winograd::prepare(const Setup& setup) {
  packed_ = DEPUTY_TRY(pack_once(pack_winograd, setup, layer_.weights, tile_, layer_.in_channels, layer_.in, layer_.out,
                                 meets_padding(window)));
  zeros_ = DEPUTY_TRY(AlignedBuffer::allocate(packed_->padded_columns * sizeof(float)));
  gemm_ = format_ == Format::f32 ? setup.kernels.gemm(Packing::f32, Format::f32)
                                 : setup.kernels.gemm(Packing::int16, Format::int32);
  kernels_ = setup.kernels.winograd(layer_.in.format, tile_);
  transpose_ = setup.kernels.transpose;
  panel_width_ = 2 * setup.kernels.lanes;
  plan_tasks(setup);

  // A cache line more between planes keeps them out of each other's sets.
  const int line = AlignedBuffer::kAlignment;
  const int depth = round_up(layer_.in_channels, 4 * setup.kernels.lanes / size_of(format_));
  DEPUTY_REQUIRE(int64_t{block_} * depth <= INT32_MAX, "it has too many channels");
  for (int tile = 0; tile < block_; ++tile) row_offsets_.push_back(tile * depth);
  in_plane_ = ptrdiff_t{block_} * depth + line / size_of(format_);
  out_plane_ = ptrdiff_t{block_} * packed_->padded_columns + line / 4;
  transformed_at_ = scratch_.add(planes() * in_plane_ * size_of(format_));
  products_at_ = scratch_.add(planes() * out_plane_ * 4);
  staging_at_ = scratch_.add(static_cast<size_t>(planes()) * layer_.in_channels * size_of(layer_.in.format));
  if (filters_ != nullptr) panel_at_ = scratch_.add(size_t{9} * layer_.in_channels * panel_width_ * sizeof(float));
  return {};
}

void Winograd::plan_tasks(const Setup& setup) {
  tiles_y_ = ceil_div(window.y.output, tile_);
  tiles_x_ = ceil_div(window.x.output, tile_);
  tiles_ = layer_.batch * tiles_y_ * tiles_x_;
  const double products = double{1} * planes() * layer_.in_channels * layer_.out_channels;
  const int threads = setup.threads_for(products * tiles_ / panel_width_);
  is_parallel_ = threads > 1;

  const bool streams = products * size_of(format_) > kCachedFilters;
  const double tile_bytes = planes() * (double{1} * layer_.in_channels * size_of(format_) + 4.0 * layer_.out_channels);
  const double fewest = streams ? 5 * kTileRows : 2 * kTileRows;
  int blocks =
      ceil_div(tiles_, static_cast<int>(std::clamp<double>(kBlockBytes / tile_bytes, fewest, kMostTilesInBlock)));
  // Threads take blocks, unless those are few and the weights large: then each reads only its share of the weights.
  if (streams && blocks < 2 * threads) {
    slices_ = std::min(threads, packed_->padded_columns / panel_width_);
  } else {
    blocks = round_up(blocks, threads);
  }
  const int units = ceil_div(tiles_, kTileRows);
  blocks_ = std::min(blocks, units);
  block_ = std::min(ceil_div(units, blocks_) * kTileRows, tiles_);
}

Winograd::Corner Winograd::corner_of(int tile) const {
  const int row = tile / tiles_x_;
  return {row / tiles_y_, row % tiles_y_ * tile_, tile % tiles_x_ * tile_};
}

// A patch that meets the padding is first written out, with it.
Winograd::Patch Winograd::patch_at(Corner corner, std::byte* staging) const {
  const int size = patch_size(tile_), top = window.y.at(corner.y, 0), left = window.x.at(corner.x, 0);
  const ptrdiff_t pixel = ptrdiff_t{layer_.in_channels} * size_of(layer_.in.format);
  const auto at = [&](int y, int x) {
    return inputs[0]->data + ((ptrdiff_t{corner.image} * window.y.input + y) * window.x.input + x) * pixel;
  };
  if (top >= 0 && left >= 0 && top + size <= window.y.input && left + size <= window.x.input)
    return {at(top, left), ptrdiff_t{window.x.input} * layer_.in_channels};
  const int first = std::clamp(-left, 0, size), last = std::clamp(window.x.input - left, first, size);
  std::byte* row = staging;
  for (int y = top; y < top + size; ++y, row += size * pixel) {
    const int end = window.y.inside(y) ? last : first;
    if (first > 0) std::memset(row, layer_.in.zero_point, first * pixel);
    if (end > first) std::memcpy(row + first * pixel, at(y, left + first), (end - first) * pixel);
    if (end < size) std::memset(row + end * pixel, layer_.in.zero_point, (size - end) * pixel);
  }
  return {staging, ptrdiff_t{size} * layer_.in_channels};
}

bool Winograd::transform_input(Corner corner, std::byte* planes, std::byte* staging) const {
  const Patch patch = patch_at(corner, staging);
  return kernels_.transform_input({.in = patch.data,
                                   .row_stride = patch.row_stride,
                                   .channels = layer_.in_channels,
                                   .zero_point = layer_.in.zero_point,
                                   .planes = planes,
                                   .plane_stride = in_plane_,
                                   .gains = packed_->energy.gains.as<float>(),
                                   .common_gains = packed_->energy.common_gains.as<float>(),
                                   .bias_energy = packed_->energy.bias_energy,
                                   .rows = std::min(tile_, window.y.output - corner.y),
                                   .columns = std::min(tile_, window.x.output - corner.x)});
}

void Winograd::multiply_planes(int tiles, IndexRange panels, int columns, std::byte* scratch) const {
  constexpr int32_t kOneSegment = 0;
  const int size = size_of(format_), all_panels = packed_->padded_columns / panel_width_;
  GemmArgs args{.row_offsets = row_offsets_.data(),
                .rows = tiles,
                .segment_offsets = &kOneSegment,
                .segments = 1,
                .segment_length = packed_->segment_length,
                .panel_stride = packed_->panel_stride,
                .depth_stride = packed_->depth_stride,
                .columns = columns,
                .bias = zeros_.data(),
                .clamp = Encoding().clamp(),
                .out_stride = packed_->padded_columns};
  for (ptrdiff_t plane = 0; plane < planes(); ++plane) {
    args.a = scratch + transformed_at_ + plane * in_plane_ * size;
    args.b = packed_->panels.data() + (plane * all_panels + panels.begin) * packed_->panel_stride * size;
    args.out = scratch + products_at_ + plane * out_plane_ * 4;
    gemm_(args);
  }
}

// Turns these filters into a panel [tap, channel, column].
void Winograd::pack_panel(int column, int columns, float* panel) const {
  constexpr ptrdiff_t kSize = sizeof(float);
  const ptrdiff_t depth = ptrdiff_t{9} * layer_.in_channels;
  const float* filters = filters_->as<float>() + column * depth;
  if (columns == panel_width_)
    return transpose_(filters, depth * kSize, panel, panel_width_ * kSize, static_cast<int>(depth), columns);
  for (ptrdiff_t k = 0; k < depth; ++k) {
    for (int c = 0; c < panel_width_; ++c) *panel++ = c < columns ? filters[c * depth + k] : 0;
  }
}

// Writes what the output transform would, with a matrix product for each of its rows and each panel.
void Winograd::convolve_directly(Corner corner, const TileArgs& tile, int column, std::byte* scratch) const {
  const Patch patch = patch_at(corner, scratch + staging_at_);
  const int32_t pixel = layer_.in_channels, line = static_cast<int32_t>(patch.row_stride);
  const std::array<int32_t, 4> windows{0, pixel, 2 * pixel, 3 * pixel};
  const std::array<int32_t, 3> lines{0, line, 2 * line};
  auto* const panel = reinterpret_cast<float*>(scratch + panel_at_);
  for (int first = 0; first < tile.channels; first += panel_width_) {
    const int columns = std::min(panel_width_, tile.channels - first);
    pack_panel(column + first, columns, panel);
    for (ptrdiff_t y = 0; y < tile.rows; ++y) {
      const ptrdiff_t at = y * tile.row_stride + first;
      gemm_({.a = static_cast<const float*>(patch.data) + y * patch.row_stride,
             .row_offsets = windows.data(),
             .rows = tile.columns,
             .segment_offsets = lines.data(),
             .segments = 3,
             .segment_length = 3 * pixel,
             .b = panel,
             .panel_stride = ptrdiff_t{9} * pixel * panel_width_,
             .depth_stride = panel_width_,
             .columns = columns,
             .bias = static_cast<const float*>(tile.bias) + first,
             .residual = tile.residual != nullptr ? tile.residual + at : nullptr,
             .slopes = tile.slopes != nullptr ? tile.slopes + first : nullptr,
             .clamp = tile.clamp,
             .out = static_cast<float*>(tile.out) + at,
             .out_stride = tile.pixel_stride});
    }
  }
}

void Winograd::transform_output(IndexRange tiles, const bool* has_outlier, int column, int columns,
                                std::byte* scratch) const {
  const std::byte* planes = scratch + products_at_;
  const ptrdiff_t channels = layer_.out_channels, width = window.x.output, size = size_of(layer_.out.format);
  TileArgs args{.plane_stride = out_plane_,
                .channels = columns,
                .bias = packed_->bias.as<float>() + column,
                .scales = format_ == Format::f32 ? nullptr : packed_->scales.as<float>() + column,
                .exact = packed_->exact.from(column),
                .slopes = epilogue.slopes() != nullptr ? epilogue.slopes()->as<float>() + column : nullptr,
                .zero_point = static_cast<float>(layer_.out.zero_point),
                .clamp = epilogue.clamp(),
                .row_stride = width * channels,
                .pixel_stride = channels};
  for (int tile = tiles.begin; tile < tiles.end;) {  // a run of them side by side
    const Corner corner = corner_of(tile);
    const ptrdiff_t first = (ptrdiff_t{corner.image} * window.y.output + corner.y) * width + corner.x;
    const int pixels = std::min((tiles.end - tile) * tile_, window.x.output - corner.x);
    args.rows = std::min(tile_, window.y.output - corner.y);
    for (int x = 0; x < pixels; x += tile_, ++tile, planes += packed_->padded_columns * sizeof(float)) {
      const ptrdiff_t at = (first + x) * channels + column;
      args.planes = planes;
      args.columns = std::min(tile_, pixels - x);
      if (epilogue.residual() != nullptr) args.residual = epilogue.residual()->as<float>() + at;
      args.out = output->data + at * size;
      if (has_outlier[tile - tiles.begin]) {
        convolve_directly(corner_of(tile), args, column, scratch);
      } else {
        kernels_.transform_output(args);
      }
    }
    for (ptrdiff_t row = first; row < first + args.rows * width; row += width)
      epilogue.finish(output->data + row * channels * size, row, pixels, column, columns);
  }
}

void Winograd::run_task(int task, std::byte* scratch) const {
  const IndexRange tiles = IndexRange::in_units(kTileRows, tiles_, blocks_, task % blocks_);
  std::array<bool, kMostTilesInBlock> has_outlier;
  bool needs_planes = false;
  for (int tile = 0; tile < tiles.size(); ++tile) {
    std::byte* const planes = scratch + transformed_at_ + ptrdiff_t{row_offsets_[tile]} * size_of(format_);
    has_outlier[tile] =
        packed_->energy.has_outlier || transform_input(corner_of(tiles.begin + tile), planes, scratch + staging_at_);
    needs_planes |= !has_outlier[tile];
  }

  const IndexRange panels(packed_->padded_columns / panel_width_, slices_, task / blocks_);
  const int column = panels.begin * panel_width_;
  const int columns = std::min(panels.end * panel_width_, layer_.out_channels) - column;
  if (needs_planes) multiply_planes(tiles.size(), panels, columns, scratch);
  transform_output(tiles, has_outlier.data(), column, columns, scratch);
}

void Winograd::run(const Workspace& workspace) const {
  const auto body = [&](int task, int thread) { run_task(task, workspace.scratch_of(thread)); };
  workspace.pool.parallel_for(blocks_ * slices_, body, is_parallel_);
}

}  // namespace deputy::cpu
