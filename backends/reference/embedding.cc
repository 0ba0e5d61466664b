#include "deputy/ops/embedding.h"

#include <cmath>

#include "deputy/reference/kernel.h"
#include "deputy/reference/weights.h"

namespace deputy::reference {
namespace {

using namespace ops;

int64_t row_width(const Tensor& table) { return table.shape.elements(1, table.shape.rank()); }

Result<std::span<const int32_t>> checked_ids(const Call& call, const Tensor& table) {
  const std::span<const int32_t> ids = call.read<int32_t>(0);
  for (const int32_t id : ids) {
    DEPUTY_REQUIRE(id >= 0 && id < table.shape[0], "id {} is out of range for {}", id, count_of(table.shape[0], "row"));
  }
  return ids;
}

bool takes_plain_table(const Operands& in) { return in[1].type == in.output().type && takes_whole_bytes(in); }

Status copy_rows(const EmbeddingLookup&, const Call& call) {
  const std::span<const int32_t> ids = DEPUTY_TRY(checked_ids(call, call[1]));
  const size_t size = row_width(call[1]) * element_size(call[1]);
  std::byte* next = call.write<std::byte>().data();
  for (const int32_t id : ids) next = std::ranges::copy(call.read<std::byte>(1).subspan(id * size, size), next).out;
  return {};
}

bool takes_quantized_table(const Operands& in) {
  return in[1].type != in.output().type && QuantizedRows::accepts(in[1]);
}

size_t real_row_size(const EmbeddingLookup&, const Operands& in) {
  return in.output().shape.elements() == 0 ? 0 : Workspace::size_of<float>(row_width(in[1]));
}

Status dequantize_rows(const EmbeddingLookup&, const Call& call) {
  const std::span<const int32_t> ids = DEPUTY_TRY(checked_ids(call, call[1]));
  const QuantizedRows table = DEPUTY_TRY(QuantizedRows::of(call, 1));
  Workspace workspace(call);
  const std::span<float> row = workspace.take<float>(row_width(call[1]));
  for (size_t i = 0; i < ids.size(); ++i) {
    table.read(ids[i], row);
    if (call.output().type == ElementType::float32) {
      std::ranges::copy(row, &call.write<float>()[i * row.size()]);
    } else {
      std::ranges::transform(row, &call.write<Float16>()[i * row.size()], to_float16);
    }
  }
  return {};
}

// What an output row has gathered, besides its weighted sum.
struct RowTotal {
  double weight = 0;
  bool has_entries = false;
};

size_t row_total_count(const Operands& in) {
  return in.output().shape.elements() == 0 ? 0 : in.output().shape.elements() / row_width(in[4]);
}

size_t row_totals_size(const EmbeddingLookupSparse&, const Operands& in) {
  return Workspace::size_of<RowTotal>(row_total_count(in)) + Workspace::size_of<double>(in.output().shape.elements());
}

Result<int64_t> output_row(const Call& call, size_t entry) {
  const std::span<const int32_t> dims = call.read<int32_t>(2);
  const std::span<const int32_t> position = call.read<int32_t>(1).subspan(entry * dims.size());
  int64_t row = 0;
  for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    DEPUTY_REQUIRE(position[axis] >= 0 && position[axis] < dims[axis], "position {} is out of range for an axis of {}",
                   position[axis], dims[axis]);
    row = row * dims[axis] + position[axis];
  }
  return row;
}

Status combine_rows(const EmbeddingLookupSparse& op, const Call& call) {
  using enum EmbeddingLookupSparse::Combiner;
  const std::span<const int32_t> ids = DEPUTY_TRY(checked_ids(call, call[4]));
  const std::span<const float> weights = call.read<float>(3);
  const std::span<const float> table = call.read<float>(4);
  const std::span<float> output = call.write<float>();
  const int64_t width = row_width(call[4]);
  Workspace workspace(call);
  const std::span<RowTotal> row_totals = workspace.take<RowTotal>(row_total_count(call));
  std::ranges::fill(row_totals, RowTotal{});
  const std::span<double> sums = workspace.take<double>(output.size());
  std::ranges::fill(sums, 0);
  for (size_t entry = 0; entry < ids.size(); ++entry) {
    const int64_t row = DEPUTY_TRY(output_row(call, entry));
    const double weight = weights[entry];
    row_totals[row] = {row_totals[row].weight + (op.combiner == root ? weight * weight : weight), true};
    for (int64_t i = 0; i < width; ++i) sums[row * width + i] += weight * table[ids[entry] * width + i];
  }
  for (int64_t row = 0; row < std::ssize(row_totals); ++row) {
    const auto [weight, has_entries] = row_totals[row];
    const double divisor = op.combiner == sum || !has_entries ? 1 : op.combiner == root ? std::sqrt(weight) : weight;
    for (int64_t i = row * width; i < (row + 1) * width; ++i) output[i] = static_cast<float>(sums[i] / divisor);
  }
  return {};
}

}  // namespace

Entries embedding_kernels() {
  Entry lookup =
      entry<EmbeddingLookup>({{takes_plain_table, copy_rows}, {takes_quantized_table, dequantize_rows, real_row_size}});
  lookup.reads_blocks = true;
  return {lookup, entry<EmbeddingLookupSparse>({{takes<float(int32_t)>, combine_rows, row_totals_size}})};
}

}  // namespace deputy::reference
