#include "deputy/ops/matmul.h"

#include "deputy/reference/products.h"
#include "deputy/reference/view.h"
#include "deputy/reference/weights.h"

namespace deputy::reference {
namespace {

RowRange row_range(bool asymmetric) { return asymmetric ? RowRange::asymmetric : RowRange::symmetric; }

// By the output, since the input's rows may be empty.
int64_t row_count(const Call& call) { return call.output().shape.elements() / std::max(call[1].shape[0], 1); }

struct FullyConnected {
  using Op = ops::FullyConnected;
  static constexpr int kInput = 0;

  static ProductLayout layout(const Op& op, const Operands& in) {
    const bool shuffled = op.weights_format == Op::kShuffled;
    return {.activation = op.activation,
            .rescale = in[1].type == ElementType::int16 ? Rescale::wide
                       : shuffled                       ? Rescale::fixed_point
                                                        : Rescale::real,
            .float_scales = shuffled,
            .shuffled = shuffled,
            .row_size = in[1].shape[1],
            .row_range = row_range(op.asymmetric_quantize_inputs)};
  }

  template <class Products>
  static Status run(const Op&, const Call& call, const Products& products) {
    const int units = call[1].shape[0];
    const int depth = call[1].shape[1];
    const int64_t rows = row_count(call);
    for (int row = 0; row < rows; ++row) {
      for (int unit = 0; unit < units; ++unit) {
        const auto sum = dot(products, row, int64_t{row} * depth, int64_t{unit} * depth, depth);
        products.store(int64_t{row} * units + unit, sum, row, unit);
      }
    }
    if (call.output_count() > 1) std::ranges::fill(call.write<uint8_t>(1), 0);
    return {};
  }
};

// The input stays in float, and meets the real weights one unit at a time.
struct BlockwiseFullyConnected {
  static bool accepts(const Operands& in) { return in[0].type == ElementType::float32 && in[1].quantization.blocks; }

  static size_t workspace_size(const ops::FullyConnected&, const Operands& in) {
    return Workspace::size_of<float>(in[1].shape[1]);
  }

  static Status run(const ops::FullyConnected& op, const Call& call) {
    const int units = call[1].shape[0];
    const int depth = call[1].shape[1];
    const QuantizedRows filter = DEPUTY_TRY(QuantizedRows::of(call, 1));
    Workspace workspace(call);
    const std::span<float> weights = workspace.take<float>(depth);
    const FloatProducts products(call, {.activation = op.activation}, weights);
    for (int unit = 0; unit < units; ++unit) {
      filter.read(unit, weights);
      for (int row = 0; row < row_count(call); ++row) {
        products.store(int64_t{row} * units + unit, dot(products, row, int64_t{row} * depth, 0, depth), row, unit);
      }
    }
    return {};
  }
};

struct BatchMatMul {
  using Op = ops::BatchMatMul;
  static constexpr int kInput = 0;

  static ProductLayout layout(const Op& op, const Operands& in) {
    const Op::Sizes sizes = op.sizes(in).value();
    return {.rescale = in[0].type == ElementType::int16 ? Rescale::wide : Rescale::fixed_point,
            .float_scales = true,
            .row_size = sizes.depth,
            .row_step = op.adj_x ? sizes.rows : 1,
            .row_range = row_range(op.asymmetric_quantize_inputs)};
  }

  template <class Products>
  static Status run(const Op& op, const Call& call, const Products& products) {
    const Op::Sizes sizes = DEPUTY_TRY(op.sizes(call));
    const int64_t rows = sizes.rows;
    const int64_t depth = sizes.depth;
    const int64_t columns = sizes.columns;
    const auto multiply = [&](int64_t batch, int64_t left, int64_t right) {
      for (int i = 0; i < rows; ++i) {
        const auto row = static_cast<int>(left * rows + i);
        for (int j = 0; j < columns; ++j) {
          typename Products::Sum sum = 0;
          for (int k = 0; k < depth; ++k) {
            sum += products.term(row, left * rows * depth + (op.adj_x ? k * rows + i : i * depth + k),
                                 right * depth * columns + (op.adj_y ? j * depth + k : k * columns + j));
          }
          products.store((batch * rows + i) * columns + j, sum, row, j);
        }
      }
    };
    walk(sizes.batch, View::broadcast(sizes.left_batch, sizes.batch), View::broadcast(sizes.right_batch, sizes.batch),
         multiply);
    return {};
  }
};

}  // namespace

Entries matmul_kernels() {
  using Blockwise = BlockwiseFullyConnected;
  Entry fully_connected = product_entry<FullyConnected>(
      Variant<ops::FullyConnected>{Blockwise::accepts, Blockwise::run, Blockwise::workspace_size},
      quantized_variant<FullyConnected, int16_t, int16_t>());
  fully_connected.reads_blocks = true;
  return {fully_connected, product_entry<BatchMatMul>(quantized_variant<BatchMatMul, int16_t, int16_t>())};
}

}  // namespace deputy::reference
