#include "deputy/cpu/steps/matrix.h"

namespace deputy::cpu {

Status Matrix::pack(const Setup& setup) {
  if (empty()) return {};
  const Tensor& first = setup.partition.graph().tensor(tensors_[0]);
  is_integer_ = first.type == ElementType::int8;
  columns_ = first.shape[0] * static_cast<int>(tensors_.size());
  depth_ = first.shape[1];
  packed_ =
      DEPUTY_TRY(share_packed(setup, tensors_, PackingKey(&pack_stack), [&] { return pack_stack(setup, tensors_); }));
  kernel_ =
      is_integer_ ? setup.kernels.gemm(Packing::int8, Format::int32) : setup.kernels.gemm(Packing::f32, Format::f32);
  static constexpr int32_t kOneSegment = 0;
  args_ = {.segment_offsets = &kOneSegment,
           .segments = 1,
           .segment_length = packed_->segment_length,
           .b = packed_->panels.data(),
           .panel_stride = packed_->panel_stride,
           .depth_stride = packed_->depth_stride,
           .columns = columns_,
           .bias = packed_->bias.data(),
           .out_stride = columns_};
  return {};
}

size_t Matrix::staging_size(int rows) const {
  return is_integer_ ? sizeof(int16_t) * rows * depth_ + DEPUTY_BUFFER_ALIGNMENT : 0;
}

void Matrix::multiply(const Kernels& kernels, const Product& product, std::byte* staging) const {
  std::array<int32_t, kMostRows> offsets;
  for (int row = 0; row < product.rows; ++row) {
    const int32_t source = (product.picked != nullptr ? product.picked[row] : row) * depth_;
    offsets[row] = is_integer_ ? row * depth_ : source;
    if (!is_integer_) continue;
    kernels.widen(Format::int8, product.in + source, zero_point_, reinterpret_cast<int16_t*>(staging) + offsets[row],
                  depth_);
  }
  GemmArgs args = args_;
  args.a = is_integer_ ? staging : product.in;
  args.row_offsets = offsets.data();
  args.rows = product.rows;
  if (product.bias != nullptr) args.bias = product.bias;
  args.residual = product.residual;
  args.clamp = product.clamp;
  args.out = product.out;
  kernel_(args);
}

}  // namespace deputy::cpu
