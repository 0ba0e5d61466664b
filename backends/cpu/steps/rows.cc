#include "deputy/cpu/steps/rows.h"

#include <cmath>

namespace deputy::cpu {

Status RowStep::prepare(const Setup& setup) {
  tasks_ = std::min(rows_, setup.threads_for(cycles_per_element() * rows_ * columns_));
  return {};
}

void RowStep::run(const Workspace& workspace) const {
  workspace.pool.parallel_for(tasks_, [&](int task, int) { run_rows(workspace.kernels, Share(rows_, tasks_, task)); });
}

void Softmax::run_rows(const Kernels& kernels, Share rows) const {
  const float factor = inputs.size() > 1 ? *inputs[1]->as<float>() : 1;
  kernels.softmax({input_row(rows.begin), rows.size(), columns_, factor, beta_,
                   output->as<float>() + ptrdiff_t{rows.begin} * columns_});
}

void RowSum::run_rows(const Kernels& kernels, Share rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row)
    output->as<float>()[row] = kernels.sum(input_row(row), columns_) / static_cast<float>(averages_ ? columns_ : 1);
}

void ExtremeIndex::run_rows(const Kernels& kernels, Share rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row) {
    const int index = kernels.index_of_largest(input_row(row), sign_, columns_);
    if (is_wide_) {
      output->as<int64_t>()[row] = index;
    } else {
      output->as<int32_t>()[row] = index;
    }
  }
}

void Magnitudes::run_rows(const Kernels& kernels, Share rows) const {
  for (ptrdiff_t row = rows.begin; row < rows.end; ++row)
    kernels.magnitudes(input_row(row), output->as<float>() + row * (columns_ / 2), columns_ / 2);
}

void DynamicQuantize::run_rows(const Kernels& kernels, Share rows) const {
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
