#include "deputy/cpu/steps/convolution.h"

#include <cstring>
#include <utility>

#include "deputy/base/math.h"

namespace deputy::cpu {
namespace {

// A band's input is read once for each panel of weights, and the weights once for each band. While the weights fit in
// the L2 cache, bands are small enough for L1. Once they do not, bands are as large as L2 allows.
constexpr double kCachedWeights = 192 << 10;
constexpr double kSmallBand = 24 << 10;
constexpr double kLargeBand = 256 << 10;
constexpr double kBandOutput = 64 << 10;  // so that the epilogue finds it in the cache
constexpr int kLeastBandPixels = 4 * kTileRows;
constexpr int kTasksPerThread = 4;    // so that a thread which falls behind can be helped
constexpr int kPiecesPerThread = 16;  // likewise, where each piece still has this many cycles and panels
constexpr double kLeastPieceCycles = 20000;
constexpr int kLeastPiecePanels = 2;

bool is_single(const ops::Slide& slide) {
  return slide.input == 1 && slide.output == 1 && slide.taps == 1 && slide.before == 0;
}

// A weight with a zero point needs nine bits.
bool fits_a_byte(const Tensor& weights) {
  return weights.type == ElementType::int8 && weights.quantization.zero_point() == 0;
}

// Advances every argument that is indexed by column.
void skip_panels(GemmArgs& args, ptrdiff_t panels, int width, Packing packing) {
  const ptrdiff_t columns = panels * width;
  const auto skip = [=](const auto* values) { return values != nullptr ? values + columns : nullptr; };
  args.b = static_cast<const std::byte*>(args.b) + panels * args.panel_stride * size_of(packing);
  args.bias = static_cast<const float*>(args.bias) + columns;
  args.high_bias = skip(args.high_bias);
  args.scales = skip(args.scales);
  args.column_sums = skip(args.column_sums);
  args.exact = args.exact.from(columns);
}

}  // namespace

bool uses_byte_dot_products(const Kernels& kernels, const Layer& layer, const Tensor& weights) {
  const bool has_bytes = is_byte(layer.in.format) ? is_byte(layer.out.format) : layer.input_scales != nullptr;
  return kernels.to_unsigned != nullptr && has_bytes && fits_a_byte(weights);
}

Convolution::Convolution(Layer layer, Value* in, Value* out)
    : WindowedStep(in, out, layer.window, layer.in, Epilogue(layer.out.format, layer.clamp, layer.out_channels, true)),
      layer_(std::move(layer)),
      format_(layer_.in.format == Format::f32 ? Format::f32 : Format::int16),
      group_depth_(layer_.in_channels / layer_.groups),
      group_columns_(layer_.out_channels / layer_.groups) {
  if (layer_.input_scales != nullptr) inputs.push_back(layer_.input_scales);
}

Status Convolution::prepare(const Setup& setup) {
  if (uses_byte_dot_products(setup.kernels, layer_, setup.partition.graph().tensor(layer_.weights.tensor)))
    format_ = Format::uint8;
  plan_staging();
  plan_tasks(setup);
  DEPUTY_REQUIRE(int64_t{input_rows(band_rows_)} * pitch_ <= INT32_MAX, "its padded input is too large");
  if (is_staged_)
    staged_size_ = static_cast<size_t>(input_rows(band_rows_)) * pitch_ * size_of(format_) + DEPUTY_BUFFER_ALIGNMENT;
  for (int y = 0; y < band_rows_; ++y) {
    for (int x = 0; x < window.x.output; ++x) {
      row_offsets_.push_back(y * window.y.stride * pitch_ + x * window.x.stride * layer_.in_channels);
    }
  }
  return pack(setup);
}

bool Convolution::is_pointwise() const { return is_identity(window.y) && is_identity(window.x); }

void Convolution::plan_staging() {
  is_pointwise_ = is_pointwise();
  if (is_pointwise_) {  // pixels are independent, so a band may end at any of them
    const int images = layer_.input_scales == nullptr ? std::exchange(layer_.batch, 1) : 1;
    const int pixels = images * window.y.input * window.x.input;
    window = {{.input = pixels, .output = pixels}, {.input = 1, .output = 1}};
  } else if (is_single(window.y)) {  // a sequence can be cut into bands only as a column
    std::swap(window.y, window.x);
  }
  is_staged_ = is_byte(layer_.in.format) || is_byte(format_) || meets_padding(window);
  pitch_ = (is_staged_ ? reach(window.x) : window.x.input) * layer_.in_channels;
}

void Convolution::plan_tasks(const Setup& setup) {
  const int height = window.y.output;
  const int width = window.x.output;
  const int unit = width == 1 ? kTileRows : 1;  // rows, of which a band has a whole number
  const double depth = double{1} * window.y.taps * window.x.taps * group_depth_;
  const double pixels = double{1} * layer_.batch * height * width;
  const double weight_bytes = depth * layer_.out_channels * (layer_.weights.block_size > 0 ? 1 : size_of(format_));
  const double row_bytes = double{1} * std::min(window.y.stride, window.y.taps) * pitch_ * size_of(format_);
  const double cycles = std::max<double>(pixels, 3) * (depth + 4) * layer_.out_channels / (2 * setup.kernels.lanes);
  const int threads = setup.threads_for(cycles);
  is_parallel_ = threads > 1;

  const bool streams_weights = weight_bytes > kCachedWeights;
  double rows = (streams_weights ? kLargeBand : kSmallBand) / row_bytes;
  if (!streams_weights) rows = std::min(rows, kBandOutput / width / layer_.out_channels / size_of(layer_.out.format));
  rows = std::max({rows, double{kLeastBandPixels} / width, window.y.span() - 1.0, 1.0});
  int bands = ceil_div(height, static_cast<int>(std::min<double>(rows, height)));

  // Threads split the bands. If the weights are the larger operand they split the columns, so each reads fewer weights.
  panels_ = ceil_div(group_columns_, 2 * setup.kernels.lanes);
  const bool has_few_bands = layer_.batch * bands < kTasksPerThread * threads;
  const bool slices_pay = weight_bytes > height * row_bytes || height <= (threads - 1) * unit;
  int slices = 1;
  if (is_parallel_ && has_few_bands && slices_pay) {
    slices = std::min(threads, panels_);  // each slice stages for itself
  } else if (layer_.batch % threads != 0) {
    const int wanted = is_parallel_ ? std::min(kTasksPerThread * threads, height * width / kLeastBandPixels) : 1;
    bands = std::min(round_up(std::max(bands, wanted), threads), height);
  }
  const int units = ceil_div(height, unit);
  bands = std::min(bands, units);
  band_rows_ = static_cast<int>(std::min<int64_t>(int64_t{ceil_div(units, bands)} * unit, height));

  // The pieces of a slice follow each other, and so find their band staged.
  const auto wanted = static_cast<int>(std::min<double>(kPiecesPerThread * threads, cycles / kLeastPieceCycles));
  const int most = std::min(wanted / (layer_.batch * bands), panels_ / kLeastPiecePanels);
  const int pieces = is_parallel_ ? std::max(most / slices, 1) : 1;
  for (int slice = 0; slice < slices; ++slice) {
    for (int band = 0; band < layer_.batch * bands; ++band) {
      const IndexRange its_rows = IndexRange::in_units(unit, height, bands, band % bands);
      for (int piece = slice * pieces; piece < (slice + 1) * pieces; ++piece)
        tasks_.push_back({band / bands, its_rows, IndexRange(panels_, slices * pieces, piece), band});
    }
  }
}

Packing Convolution::choose_packing(const Tensor& weights) const {
  const bool has_few_bits = bit_width(weights.type) <= 4;
  if (layer_.weights.block_size > 0) return has_few_bits ? Packing::int4_blocks : Packing::int8_blocks;
  if (format_ == Format::f32) return Packing::f32;
  if (format_ == Format::uint8) return Packing::byte_dot;
  if (has_few_bits) return Packing::int4;
  if (layer_.out.format == Format::int16) return Packing::int8;
  // A language model runs one such layer on a row and on hundreds, and both must share the packed weights.
  if (layer_.scale_per_row && layer_.input_scales != nullptr && fits_a_byte(weights)) return Packing::int8;
  // With few pixels, fetching a weight costs more than widening it; the more so from beyond the cache.
  const int few_pixels = 2.0 * static_cast<double>(weights.byte_size()) > kCachedWeights ? 256 : 64;
  return fits_a_byte(weights) && window.y.output * window.x.output <= few_pixels ? Packing::int8 : Packing::int16;
}

Status Convolution::pack(const Setup& setup) {
  const int taps_in_segment = window.x.dilation == 1 && layer_.groups == 1 ? window.x.taps : 1;
  const bool lines_touch = is_single(window.x) && window.y.dilation == 1 && layer_.groups == 1;
  const int lines_in_segment = lines_touch ? window.y.taps : 1;
  const int run = lines_in_segment * taps_in_segment * group_depth_;
  const int segment_length = layer_.weights.block_size > 0 ? layer_.weights.block_size : run;
  for (int y = 0; y < window.y.taps; y += lines_in_segment) {
    for (int x = 0; x < window.x.taps; x += taps_in_segment) {
      const int start = y * window.y.dilation * pitch_ + x * window.x.dilation * layer_.in_channels;
      for (int k = 0; k < run; k += segment_length) segment_offsets_.push_back(start + k);
    }
  }

  packing_ = choose_packing(setup.partition.graph().tensor(layer_.weights.tensor));
  const MatrixLayout layout{layer_.groups, group_columns_, static_cast<int>(segment_offsets_.size()), segment_length,
                            packing_};
  packed_ =
      DEPUTY_TRY(pack_once(pack_matrix, setup, layer_.weights, layout, layer_.in, layer_.out, meets_padding(window)));
  kernel_ = setup.kernels.gemm(packing_, layer_.out.format);
  args_ = {.row_offsets = row_offsets_.data(),
           .segment_offsets = segment_offsets_.data(),
           .segments = static_cast<int>(segment_offsets_.size()),
           .segment_length = packed_->segment_length,
           .b = packed_->panels.data(),
           .panel_stride = packed_->panel_stride,
           .depth_stride = packed_->depth_stride,
           .bias = packed_->bias.data(),
           .high_bias = packed_->high_bias.as<int32_t>(),
           .scales = packed_->scales.as<float>(),
           .exact = packed_->exact.from(0),
           .run_stride = layer_.scale_per_row ? 1 : 0,
           .column_sums = packed_->column_sums.as<int32_t>(),
           .zero_point = static_cast<float>(layer_.out.zero_point),
           .clamp = epilogue.clamp(),
           .out_stride = layer_.out_channels};
  return {};
}

const RunEncoding* Convolution::runs_from(int image, ptrdiff_t pixel) const {
  return layer_.input_scales != nullptr
             ? layer_.input_scales->as<RunEncoding>() + (layer_.scale_per_row ? pixel : image)
             : nullptr;
}

// Goes from front to back, since converting may write past the end of what it is given.
void Convolution::stage(const Kernels& kernels, const std::byte* image, const RunEncoding* runs, int first_row,
                        int rows, std::byte* to) const {
  const ptrdiff_t size = size_of(format_);
  const ptrdiff_t image_pitch = ptrdiff_t{window.x.input} * layer_.in_channels;
  const int zero = format_ != Format::uint8 ? 0 : runs != nullptr ? runs->zero_point : unsigned_zero(layer_.in);
  const auto convert = [&](ptrdiff_t row, std::byte* target, ptrdiff_t count) {
    const std::byte* from = image + row * image_pitch * size_of(layer_.in.format);
    if (format_ == Format::uint8) {
      kernels.to_unsigned(layer_.in.format, from, zero - layer_.in.zero_point, reinterpret_cast<uint8_t*>(target),
                          count);
    } else if (is_byte(layer_.in.format)) {
      kernels.widen(layer_.in.format, from, layer_.in.zero_point, reinterpret_cast<int16_t*>(target), count);
    } else {
      std::memcpy(target, from, count * size);
    }
  };
  if (format_ == Format::uint8 && runs != nullptr && layer_.scale_per_row && rows > 1) {  // each has its own zero
    for (int r = 0; r < rows; ++r) stage(kernels, image, runs + r, first_row + r, 1, to + r * image_pitch * size);
    return;
  }
  if (is_single(window.x)) {  // the rows are too short to take one by one
    const int above = std::clamp(-first_row, 0, rows), end = std::clamp(window.y.input - first_row, above, rows);
    if (above > 0) std::memset(to, zero, above * image_pitch * size);
    if (end > above) convert(first_row + above, to + above * image_pitch * size, (end - above) * image_pitch);
    if (end < rows) std::memset(to + end * image_pitch * size, zero, (rows - end) * image_pitch * size);
    return;
  }

  const ptrdiff_t left = std::min<ptrdiff_t>(ptrdiff_t{window.x.before} * layer_.in_channels, pitch_);
  const ptrdiff_t middle = std::min(image_pitch, pitch_ - left);
  for (int r = 0; r < rows; ++r, to += pitch_ * size) {
    if (r % window.y.stride >= window.y.span()) continue;  // the window steps over this row
    if (!window.y.inside(first_row + r)) {
      std::memset(to, zero, pitch_ * size);
      continue;
    }
    std::memset(to, zero, left * size);
    convert(first_row + r, to + left * size, middle);
    std::memset(to + (left + middle) * size, zero, (pitch_ - left - middle) * size);
  }
}

void Convolution::run_task(const Workspace& workspace, const Task& task, int thread) const {
  const int image = task.image, first_row = task.rows.begin, rows = task.rows.size();
  const ptrdiff_t first_pixel = (ptrdiff_t{image} * window.y.output + first_row) * window.x.output;

  const ptrdiff_t image_pitch = ptrdiff_t{window.x.input} * layer_.in_channels * size_of(layer_.in.format);
  const std::byte* input = inputs[0]->data + image * image_pitch * window.y.input;
  if (is_staged_) {
    if (!workspace.already_holds(thread, this, task.band)) {
      stage(workspace.kernels, input, runs_from(image, first_pixel), window.y.at(first_row, 0), input_rows(rows),
            workspace.scratch_of(thread));
    }
    input = workspace.scratch_of(thread);
  } else {
    input += window.y.at(first_row, 0) * image_pitch;
  }

  const Band band{input, image, first_pixel, rows * window.x.output, output->data + first_pixel * output_pixel_size()};
  multiply(workspace.kernels, band, task.panels);
}

void Convolution::run_pixels(const Kernels& kernels, const std::byte* in, ptrdiff_t first, int pixels, std::byte* out,
                             std::byte* staging) const {
  const int most = std::min(band_rows_, round_up(ceil_div(pixels, ceil_div(pixels, band_rows_)), kTileRows));
  for (int done = 0; done < pixels; done += most) {
    const int count = std::min(most, pixels - done);
    if (is_staged_) stage(kernels, in, nullptr, done, count, staging);
    const std::byte* from = is_staged_ ? staging : in + done * input_pixel_size();
    multiply(kernels, {from, 0, first + done, count, out + done * output_pixel_size()}, IndexRange(panels_, 1, 0));
  }
}

void Convolution::multiply(const Kernels& kernels, const Band& band, IndexRange panels) const {
  const int width = 2 * kernels.lanes;
  for (ptrdiff_t group = 0; group < layer_.groups; ++group) {
    const int column = static_cast<int>(group * group_columns_) + panels.begin * width;
    const ptrdiff_t panel = group * panels_ + panels.begin, at = band.first_pixel * layer_.out_channels + column;
    GemmArgs args = args_;
    if (panel > 0) skip_panels(args, panel, width, packing_);
    args.a = band.in + group * group_depth_ * size_of(format_);
    args.rows = band.pixels;
    args.columns = std::min(panels.end * width, group_columns_) - panels.begin * width;
    args.runs = runs_from(band.image, band.first_pixel);
    if (epilogue.residual() != nullptr) args.residual = epilogue.residual()->as<float>() + at;
    if (epilogue.slopes() != nullptr) args.slopes = epilogue.slopes()->as<float>() + column;
    args.out = band.out + ptrdiff_t{column} * size_of(layer_.out.format);
    kernel_(args);
    epilogue.finish(band.out, band.first_pixel, args.rows, column, args.columns);
  }
}

void Convolution::run(const Workspace& workspace) const {
  const auto body = [&](int task, int thread) { run_task(workspace, tasks_[task], thread); };
  workspace.pool.parallel_for(static_cast<int>(tasks_.size()), body, is_parallel_);
}

}  // namespace deputy::cpu
