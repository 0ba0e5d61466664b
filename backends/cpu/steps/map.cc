#include "deputy/cpu/steps/map.h"

#include <cstring>
#include <numeric>

namespace deputy::cpu {

Formula::Formula(Function f, Encoding first, Encoding second, Encoding result, ops::Bounds bounds)
    : function(f),
      in(first.format),
      out(result.format),
      params{.decode = {first.decode(), second.decode()}, .encode = result.encode(), .clamp = result.clamp(bounds)} {}

ByteTable ByteTable::identity() {
  ByteTable table;
  std::iota(table.bytes.begin(), table.bytes.end(), 0);
  return table;
}

ByteTable ByteTable::of(const Kernels& kernels, const Formula& formula, MapOperand first, MapOperand second) {
  ByteTable table;
  formula.kernel(kernels)({{first, second}, table.bytes.data(), 0, 1, 256, &formula.params});
  return table;
}

Formula ByteTable::as_lookup(Format in, Format out) const {
  Formula formula(Function::lookup, {in}, {in}, {out});
  std::copy_n(bytes.begin(), 256, formula.params.table);
  return formula;
}

// A short row that is broadcast, as over the three colours of a picture, is repeated until it fills some vectors.
void run_rows(MapKernel kernel, MapArgs args, const Formula& formula) {
  constexpr int kRepeats = 16, kShortRow = 32;
  const int slot = args.in[0].row_stride == 0 ? 0 : 1;
  const MapOperand row = args.in[slot], dense = args.in[1 - slot];
  const bool is_short = formula.function >= Function::add && args.columns <= kShortRow && args.rows >= 4 * kRepeats &&
                        row.varies && row.row_stride == 0 && dense.varies && dense.row_stride == args.columns &&
                        args.out_stride == args.columns;
  if (!is_short) return kernel(args);

  alignas(DEPUTY_BUFFER_ALIGNMENT) std::array<std::byte, kRepeats * kShortRow * sizeof(float)> repeated;
  const size_t size = size_t{1} * args.columns * size_of(formula.in);
  for (size_t i = 0; i < kRepeats; ++i) std::memcpy(&repeated[i * size], row.data, size);
  MapArgs longer = args;
  longer.rows = args.rows / kRepeats;
  longer.out_stride = longer.in[1 - slot].row_stride = longer.columns = args.columns * kRepeats;
  longer.in[slot].data = repeated.data();
  kernel(longer);

  const ptrdiff_t done = longer.rows * longer.out_stride;
  args.rows %= kRepeats;
  args.in[1 - slot].data = static_cast<const std::byte*>(dense.data) + done * size_of(formula.in);
  args.out = static_cast<std::byte*>(args.out) + done * size_of(formula.out);
  kernel(args);
}

Map::Map(const Formula& f, Value* in, Value* out)
    : Step({in}, out), formula(f), axes_(simplified({{static_cast<int>(out->size / size_of(f.out)), {1, 1}}}, 2)) {}

Map::Map(const Formula& f, Value* left, const Shape& left_shape, Value* right, const Shape& right_shape, Value* out)
    : Step({left, right}, out), formula(f) {
  const int rank = std::max(left_shape.rank(), right_shape.rank());
  const Shape a = left_shape.extended_to(rank);
  const Shape b = right_shape.extended_to(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const auto stride = [&](const Shape& shape) { return shape[axis] == 1 ? 0 : dense_stride(shape, axis); };
    axes_.push_back({std::max(a[axis], b[axis]), {stride(a), stride(b)}});
  }
  axes_ = simplified(axes_, 2);
}

Access Map::access(int operand) const {
  const size_t elements = inputs[operand]->size / size_of(formula.in);
  if (elements == output->size / size_of(formula.out)) return Access::dense;
  if (elements == 1) return Access::scalar;
  const bool is_row = axes_.back().strides[operand] == 1 && elements == static_cast<size_t>(columns());
  return is_row ? Access::row : Access::other;
}

Status Map::prepare(const Setup& setup) {
  kernel_ = formula.kernel(setup.kernels);
  tasks_ = setup.threads_for(0.4 * iterations(axes_));
  return {};
}

void Map::run_block(std::array<ptrdiff_t, 2> offsets, ptrdiff_t out_offset, int rows, int columns) const {
  MapArgs args{{}, output->data + out_offset * size_of(formula.out), this->columns(), rows, columns, &formula.params};
  for (size_t i = 0; i < inputs.size(); ++i) {
    args.in[i] = {inputs[i]->data + offsets[i] * size_of(formula.in), axes_[axes_.size() - 2].strides[i],
                  axes_.back().strides[i] != 0};
  }
  run_rows(kernel_, args, formula);
}

void Map::run(const Workspace& workspace) const {
  const int rows = iterations(axes_) / columns();
  workspace.pool.parallel_for(tasks_, [&](int task, int) {
    if (rows == 1) {
      const IndexRange part(columns(), tasks_, task);
      return run_block(offsets_at(axes_, part.begin), part.begin, 1, part.size());
    }
    const IndexRange part(rows, tasks_, task);
    for_each_block(axes_, part.begin, part.end, [&](int row, std::array<ptrdiff_t, 2> offsets, int count) {
      run_block(offsets, ptrdiff_t{row} * columns(), count, columns());
    });
  });
}

}  // namespace deputy::cpu
