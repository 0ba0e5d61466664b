// Fully connected layers and batched products.
#include "deputy/ops/matmul.h"

#include "deputy/cpu/lowering/layer.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/matmul.h"
#include "deputy/ops/conversion.h"

namespace deputy::cpu {
namespace {

Status add_dense_layer(Lowering& to, Layer layer, const NodeView& node, int depth, bool asymmetric) {
  const int rows = static_cast<int>(node[0].shape.elements() / depth);
  layer.window = {{.input = rows, .output = rows}, {.input = 1, .output = 1}};
  layer.in_channels = depth;
  layer.scale_per_row = true;
  Value* input = DEPUTY_TRY(input_for(to, layer, node, depth, asymmetric));
  to.add<Convolution>(layer, input, to.output(node));
  return {};
}

// How many neighbours in a row of a matrix share a scale; or 0 if its values are not simply their products with those.
int block_size_of(const sdk::GraphView& graph, const Tensor& matrix) {
  const Quantization& quantization = matrix.quantization;
  const int depth = matrix.shape[1];
  if (const auto& blocks = quantization.blocks) {
    const ElementType type = graph.tensor(blocks->scales).type;
    const bool is_simple = !blocks->axes && blocks->zero_points == kAbsent && depth % blocks->block_size == 0 &&
                           graph.has_value(blocks->scales) &&
                           (type == ElementType::float32 || type == ElementType::float16);
    return is_simple ? blocks->block_size : 0;
  }
  const bool is_by_row = quantization.per_channel() ? quantization.axis == 0 : !quantization.empty();
  return is_by_row && std::ranges::count(quantization.zero_points, 0) == std::ssize(quantization.scales) ? depth : 0;
}

// Weight-only quantization puts a DEQUANTIZE before the layer. Folding it would make int4 weights eight times as large.
void look_through_dequantize(const sdk::GraphView& graph, Weights& weights) {
  const std::optional<NodeView> producer = graph.producer(weights.tensor);
  if (!producer || !producer->is<ops::Dequantize>()) return;
  const NodeView& source = *producer;
  if (source[0].type != ElementType::int4 && source[0].type != ElementType::int2) return;
  weights.block_size = block_size_of(graph, source[0]);
  if (weights.block_size > 0) weights.dequantized = std::exchange(weights.tensor, source.node().inputs[0]);
}

Status lower_fully_connected(Lowering& to, const ops::FullyConnected& op, const NodeView& node) {
  DEPUTY_REQUIRE(op.weights_format == 0, "no kernel for shuffled weights");
  Layer layer = DEPUTY_TRY(layer_of(to, node, op.activation, node[1].shape[0]));
  if (node[1].quantization.blocks) {
    layer.weights.block_size = block_size_of(node.graph(), node[1]);
    DEPUTY_REQUIRE(layer.weights.block_size > 0, "its blocks must have constant scales and no zero points");
  } else if (node[1].type == ElementType::float32) {
    look_through_dequantize(node.graph(), layer.weights);
  }
  return add_dense_layer(to, layer, node, node[1].shape[1], op.asymmetric_quantize_inputs);
}

Value* transposed(Lowering& to, Value* matrices, size_t element_size, int rows, int columns) {
  const Shape shape{static_cast<int>(matrices->size / element_size / rows / columns), rows, columns};
  return to.add<Copy>(matrices, to.temporary(matrices->size), element_size, transpose_copy(shape, {0, 2, 1})).output;
}

// Int16 matrices as [pair of depths, column, 2]. An odd depth gets a row of zeros.
Value* paired(Lowering& to, Value* matrices, int depth, int columns, bool is_transposed) {
  const ptrdiff_t area = ptrdiff_t{depth} * columns;
  const ptrdiff_t line = ptrdiff_t{2} * columns;
  const ptrdiff_t down = is_transposed ? 1 : columns;
  const Axis each{static_cast<int>(matrices->size / sizeof(int16_t) / area), {area, ceil_div(depth, 2) * line}};
  const Axis across{columns, {is_transposed ? depth : 1, 2}};
  const Axis pair{2, {down, 1}};
  Value* result = to.temporary(each.count * each.strides[1] * sizeof(int16_t));
  if (depth % 2 == 1) {
    const std::array offsets{(depth - 1) * down, depth / 2 * line};
    to.add<Copy>(matrices, result, sizeof(int16_t), StridedCopy{{each, across}, offsets}).padding = Padding{};
  }
  if (depth > 1) {
    const Axis pairs{depth / 2, {2 * down, line}};
    to.add<Copy>(matrices, result, sizeof(int16_t),
                 StridedCopy{is_transposed ? Axes{each, pairs, across, pair} : Axes{each, pairs, pair, across}});
  }
  return result;
}

// The two operands' matrices, for each of the output's.
Axes batch_of(const ops::BatchMatMul::Sizes& sizes, ptrdiff_t left_area, ptrdiff_t right_area) {
  Axes batch;
  for (int axis = 0; axis < sizes.batch.rank(); ++axis) {
    const auto stride = [&](const Shape& operand) {
      const Shape shape = operand.extended_to(sizes.batch.rank());
      return shape[axis] == 1 ? 0 : dense_stride(shape, axis);
    };
    batch.push_back(
        {sizes.batch[axis], {stride(sizes.left_batch) * left_area, stride(sizes.right_batch) * right_area}});
  }
  return batch;
}

Status lower_batch_matmul(Lowering& to, const ops::BatchMatMul& op, const NodeView& node) {
  DEPUTY_REQUIRE(node[0].type != ElementType::int16, "no kernel for int16");
  const ops::BatchMatMul::Sizes sizes = DEPUTY_TRY(op.sizes(node));
  const int depth = sizes.depth;
  const int columns = sizes.columns;
  if (node.has_value(1) && sizes.right_batch.elements() == 1 && !op.adj_x) {
    Layer layer = DEPUTY_TRY(layer_of(to, node, ops::Activation::none, columns));
    if (!op.adj_y) layer.weights.index = [columns](int n, int k) { return int64_t{k} * columns + n; };
    return add_dense_layer(to, layer, node, depth, op.asymmetric_quantize_inputs);
  }

  DEPUTY_REQUIRE(node[1].type == node[0].type && node.output().type == node[0].type,
                 "a product of mixed types needs one constant matrix on its right, and no adj_x");
  const Encoding in = DEPUTY_TRY(encoding_of(node[0]));
  const Encoding out = DEPUTY_TRY(encoding_of(node.output()));
  DEPUTY_TRY(to.allow_rounding(out));
  Value* left = to.input(node, 0);
  Value* right = to.input(node, 1);
  if (op.adj_x) left = transposed(to, left, size_of(in.format), depth, sizes.rows);
  const ptrdiff_t right_depth = round_up(ptrdiff_t{depth}, is_byte(in.format) ? 2 : 1);
  const Axes batch = batch_of(sizes, ptrdiff_t{sizes.rows} * depth, right_depth * columns);
  const MatMul::Sizes each{sizes.rows, depth, columns};
  const int64_t rows_for_each_right = sizes.rows * sizes.batch.elements() / sizes.right_batch.elements();
  if (op.adj_y && in.format == Format::f32 && TransposedMatMul::pays(rows_for_each_right, depth)) {
    to.add<TransposedMatMul>(left, right, to.output(node), batch, each);
    return {};
  }

  std::vector<float> scales;
  if (is_byte(in.format)) {
    const Quantization& second = node[1].quantization;
    const int64_t largest_product =
        int64_t{reach_of(in.format, in.zero_point)} * reach_of(in.format, second.zero_point());
    DEPUTY_REQUIRE(depth * largest_product <= INT32_MAX, "its sums could exceed 32 bits");
    left = to.convert(left, {in.format, 1, in.zero_point}, {Format::int16});
    right =
        paired(to, to.convert(right, {in.format, 1, second.zero_point()}, {Format::int16}), depth, columns, op.adj_y);
    for (int n = 0; n < columns; ++n)
      scales.push_back(static_cast<float>(double{in.scale} * second.scale(n) / out.scale));
  } else if (op.adj_y) {
    right = transposed(to, right, sizeof(float), columns, depth);
  }
  to.add<MatMul>(left, right, to.output(node), batch, each, out, std::move(scales));
  return {};
}

}  // namespace

void add_matmul_rules(Rules& rules) {
  rules.add<ops::FullyConnected>(lower_fully_connected);
  rules.add<ops::BatchMatMul>(lower_batch_matmul);
}

}  // namespace deputy::cpu
