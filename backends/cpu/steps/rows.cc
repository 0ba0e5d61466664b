#include "deputy/cpu/steps/rows.h"

#include <cmath>
#include <numeric>

namespace deputy::cpu {

Status RowStep::prepare(const Setup& setup) {
  tasks_ = std::min(rows_, setup.threads_for(cycles_per_element() * rows_ * columns_));
  return {};
}

void RowStep::run(const Workspace& workspace) const {
  workspace.pool.parallel_for(tasks_,
                              [&](int task, int) { run_rows(workspace.kernels, IndexRange(rows_, tasks_, task)); });
}

void Softmax::run_rows(const Kernels& kernels, IndexRange rows) const {
  const float factor = inputs.size() > 1 ? *inputs[1]->as<float>() : 1;
  kernels.softmax({input_row(rows.begin), rows.size(), columns_, factor, beta_,
                   output->as<float>() + ptrdiff_t{rows.begin} * columns_});
}

void RowSum::run_rows(const Kernels& kernels, IndexRange rows) const {
  const int divisor = averages_ ? columns_ : 1;
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) {
    const float* in = input_row(row);
    const float sum = kernels.sum(in, columns_);
    output->as<float>()[row] = std::isfinite(sum)  // if not, it may have overflowed only on the way
                                   ? sum / static_cast<float>(divisor)
                                   : static_cast<float>(std::accumulate(in, in + columns_, 0.0) / divisor);
  }
}

void UnitLength::run_rows(const Kernels& kernels, IndexRange rows) const {
  const RowDotsKernel dot = kernels.row_dots(Format::f32);
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) {
    const float* in = input_row(row);
    float* out = output->as<float>() + row * columns_;
    float squares = 0;
    dot(in, in, nullptr, &squares, 1, columns_);
    if (std::isinf(squares)) {  // they overflow long before the values do
      double wide = 0;
      for (int i = 0; i < columns_; ++i) wide += double{in[i]} * in[i];
      std::transform(in, in + columns_, out,
                     [length = std::sqrt(wide)](float x) { return static_cast<float>(x / length); });
      continue;
    }
    const float inverse = 1 / std::max(std::sqrt(squares), shortest_);
#pragma omp simd
    for (int i = 0; i < columns_; ++i) out[i] = in[i] * inverse;
  }
}

void ExtremeIndex::run_rows(const Kernels& kernels, IndexRange rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) {
    const int index = kernels.index_of_largest(input_row(row), sign_, columns_);
    if (is_wide_) {
      output->as<int64_t>()[row] = index;
    } else {
      output->as<int32_t>()[row] = index;
    }
  }
}

void Magnitudes::run_rows(const Kernels& kernels, IndexRange rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row)
    kernels.magnitudes(input_row(row), output->as<float>() + row * (columns_ / 2), columns_ / 2);
}

void DynamicQuantize::run_rows(const Kernels& kernels, IndexRange rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) run_row(kernels, input_row(row), row);
}

void DynamicQuantize::run_row(const Kernels& kernels, const float* in, ptrdiff_t row) const {
  const auto [min, max] = kernels.range(in, columns_);
  auto& [scale, zero_point] = side_output->as<RunEncoding>()[row];
  Affine encode;
  if (min == max) {
    scale = 1;
  } else if (asymmetric_) {
    const double step = (double{max} - min) / 255;
    scale = static_cast<float>(step);
    encode = {1 / scale, static_cast<float>(std::round(std::clamp(-128 - min / step, -128.0, 127.0)))};
  } else {
    const float largest = std::max(-min, max);
    scale = largest / 127;
    encode = {127 / largest, 0};
  }
  zero_point = static_cast<int32_t>(std::lrint(128 + encode.offset));  // which an infinite input makes NaN
  kernels.quantize(in, encode, {asymmetric_ ? -128.f : -127.f, 127}, output->as<int16_t>() + row * columns_, columns_);
}

}  // namespace deputy::cpu
