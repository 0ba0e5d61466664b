#include "deputy/cpu/steps/matmul.h"

#include "deputy/base/math.h"

namespace deputy::cpu {
namespace {

constexpr int kBandRows = 8 * kTileRows;
constexpr int kSliceUnit = 16;  // a cache line of results

}  // namespace

Status MatMul::prepare(const Setup& setup) {
  for (int row = 0; row < std::min(kBandRows, rows_); ++row) row_offsets_.push_back(row * depth_);
  no_bias_ = DEPUTY_TRY(AlignedBuffer::allocate(columns_ * sizeof(float)));
  scales_.resize(scales_.size() + setup.kernels.lanes);  // for the kernel to read past the end
  kernel_ = setup.kernels.gemm(is_byte(out_.format) ? Packing::int16 : Packing::f32, out_.format);
  clamp_ = out_.clamp();
  const double products = static_cast<double>(iterations(batch_)) * rows_ * depth_ * columns_;
  is_parallel_ = setup.threads_for(products / (2 * setup.kernels.lanes)) > 1;
  return {};
}

void MatMul::run(const Workspace& workspace) const {
  const int bands = ceil_div(rows_, kBandRows);
  const int pair = is_byte(out_.format) ? 2 : 1;
  const int size = size_of(is_byte(out_.format) ? Format::int16 : Format::f32);
  const auto multiply_band = [&](int task, int) {
    constexpr int32_t kOneSegment = 0;
    const int matrix = task / bands;
    const int row = task % bands * kBandRows;
    const auto [left, right] = offsets_at(batch_, matrix);
    kernel_({.a = inputs[0]->data + (left + ptrdiff_t{row} * depth_) * size,
             .row_offsets = row_offsets_.data(),
             .rows = std::min(kBandRows, rows_ - row),
             .segment_offsets = &kOneSegment,
             .segments = 1,
             .segment_length = round_up(depth_, pair),
             .b = inputs[1]->data + right * size,
             .panel_stride = ptrdiff_t{2} * workspace.kernels.lanes * pair,
             .depth_stride = ptrdiff_t{columns_} * pair,
             .columns = columns_,
             .bias = no_bias_.data(),
             .scales = scales_.data(),
             .zero_point = static_cast<float>(out_.zero_point),
             .clamp = clamp_,
             .out = output->data + (ptrdiff_t{matrix} * rows_ + row) * columns_ * size_of(out_.format),
             .out_stride = columns_});
  };
  workspace.pool.parallel_for(iterations(batch_) * bands, multiply_band, is_parallel_);
}

// Adding up the lanes of one result costs about as much as transposing two elements. With more rows than a band, the
// transposition is a small part of the work, and the left matrix no longer stays in the cache.
bool TransposedMatMul::pays(int64_t rows, int depth) { return 2 * rows <= depth && rows <= kBandRows; }

Status TransposedMatMul::prepare(const Setup& setup) {
  const double elements = static_cast<double>(iterations(batch_)) * sizes_.depth * sizes_.columns;
  slices_ = setup.threads_for(elements * std::max(sizes_.rows, 3) / (2 * setup.kernels.lanes));
  return {};
}

void TransposedMatMul::run(const Workspace& workspace) const {
  const auto multiply_slice = [&](int task, int) {
    const int matrix = task / slices_;
    const IndexRange slice = IndexRange::in_units(kSliceUnit, sizes_.columns, slices_, task % slices_);
    const auto [left, right] = offsets_at(batch_, matrix);
    workspace.kernels.dots({.a = inputs[0]->as<float>() + left,
                            .b = inputs[1]->as<float>() + right + ptrdiff_t{slice.begin} * sizes_.depth,
                            .rows = sizes_.rows,
                            .columns = slice.size(),
                            .depth = sizes_.depth,
                            .out = output->as<float>() + ptrdiff_t{matrix} * sizes_.rows * sizes_.columns + slice.begin,
                            .out_stride = sizes_.columns});
  };
  workspace.pool.parallel_for(iterations(batch_) * slices_, multiply_slice, slices_ > 1);
}

}  // namespace deputy::cpu
