#include "deputy/cpu/steps/epilogue.h"

#include <cmath>

namespace deputy::cpu {

bool Epilogue::absorb(const Map& map, int slot, const Kernels& kernels) {
  const Formula& formula = map.formula;
  if (formula.in != format_ || formula.out != format_ || map.access(slot) != Access::dense) return false;
  const Value* other = map.inputs.size() == 2 ? map.inputs[1 - slot] : nullptr;
  const Access access = other != nullptr ? map.access(1 - slot) : Access::dense;
  if (access == Access::other || (access == Access::row && map.columns() != columns_)) return false;

  const bool is_in_kernel = format_ == Format::f32 && stages_.empty();
  const bool is_linear =
      is_in_kernel && is_gemm_ && slopes_ == nullptr && std::isinf(clamp_.min) && std::isinf(clamp_.max);
  const Clamp next = formula.params.clamp;
  if (is_in_kernel && formula.function == Function::identity) {
    clamp_ = {std::clamp(clamp_.min, next.min, next.max), std::clamp(clamp_.max, next.min, next.max)};
  } else if (is_linear && formula.function == Function::prelu && slot == 0 && access == Access::row) {
    slopes_ = other;
  } else if (is_linear && formula.function == Function::add && access == Access::dense && residual_ == nullptr) {
    residual_ = other;
    clamp_ = next;
  } else {
    stages_.push_back({formula, formula.kernel(kernels), slot, other, access});
  }
  return true;
}

void Epilogue::run_stages(std::byte* result, ptrdiff_t row, int rows, int column, int columns) const {
  const int size = size_of(format_);
  const ptrdiff_t offset = (row * columns_ + column) * size;
  std::byte* const block = result + ptrdiff_t{column} * size;
  for (const Stage& stage : stages_) {
    MapArgs args{{}, block, columns_, rows, columns, &stage.formula.params};
    args.in[stage.slot] = {block, columns_, true};
    if (stage.other != nullptr) {
      const std::byte* other = stage.other->data;
      args.in[1 - stage.slot] = stage.access == Access::dense ? MapOperand{other + offset, columns_, true}
                                : stage.access == Access::row ? MapOperand{other + column * size, 0, true}
                                                              : MapOperand{other, 0, false};
    }
    if (columns == columns_ && stage.access != Access::row) {  // whole rows are one long one
      args.columns = rows * columns;
      args.rows = 1;
    }
    run_rows(stage.kernel, args, stage.formula);
  }
}

}  // namespace deputy::cpu
