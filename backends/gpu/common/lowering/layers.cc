// Convolutions and matrix products.
#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/tiling.h"
#include "deputy/gpu/lowering/weights.h"
#include "deputy/gpu/lowering/window.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/sdk/lowering/padding.h"
#include "deputy/sdk/lowering/phases.h"

namespace deputy::gpu {
namespace {

// Matrices of the product kernel, with the strides that its parameters have for them.
struct Left {
  Value* value = nullptr;
  int stride = 0;
  int step = 0;
  std::optional<ops::Window> window;
};

struct Right {
  Value* value = nullptr;
  int depth_stride = 0;
  int column_stride = 1;
  int step = 0;
  bool is_padded = false;
};

Right packed(Lowering& to, const Layer& layer, Layer::Matrices matrices, Layer::Index index) {
  const int width = matrices.padded_columns();
  const auto step = static_cast<int>(int64_t{width} * matrices.depth);
  return {layer.pack(to, matrices, std::move(index)), width, 1, step, true};
}

// For weights that are stored as [matrix, column, depth]. Those that come at run time are read as they are.
Right columns_of(Lowering& to, const Layer& layer, const NodeView& node, Layer::Matrices matrices) {
  const int depth = matrices.depth;
  if (!node.has_value(1)) return {to.input(node, 1), 1, depth, depth * matrices.columns};
  return packed(to, layer, matrices, [depth](int column, int k) { return int64_t{column} * depth + k; });
}

// The groups of a convolution lie side by side in the result, and the matrices of a batch one after another.
enum class Results { side_by_side, stacked };

Status add_product(Lowering& to, const Layer& layer, const Left& left, const Right& right, int64_t rows,
                   Layer::Matrices matrices, Results results, int channels, Value* result) {
  const ProductSizes sizes{matrices.count, rows, matrices.depth, matrices.columns};
  const Tiling tiling = choose_tiling(sizes, to.limits());
  DEPUTY_REQUIRE(tiling.splits > 0, "no tile fits in the device's {} bytes of shared memory", to.limits().shared_bytes);
  const bool is_checked = left.window && layer.has_unchecked_padding();  // a thread may then sum four quads again
  DEPUTY_TRY(Lowering::allow_loop(8 * tiling.slabs(sizes) + (is_checked ? int64_t{4} * matrices.depth : 0)));
  DEPUTY_TRY(layer.allow_depth(sizes.depth));

  const bool is_stacked = results == Results::stacked;
  const int run = left.window ? static_cast<int>(sizes.depth / taps_of(*left.window)) : matrices.depth;
  const ProductParameters p{.window = left.window ? window_of(*left.window) : Window{},
                            .channels = divisor(run),
                            .row_tiles = divisor(ceil_div(rows, tiling.rows)),
                            .column_tiles = divisor(ceil_div(sizes.columns, tiling.columns)),
                            .range = layer.range,
                            .rows = static_cast<int>(rows),
                            .depth = matrices.depth,
                            .columns = matrices.columns,
                            .left_stride = left.stride,
                            .left_step = left.step,
                            .left_zero = layer.in.zero_point,
                            .right_depth_stride = right.depth_stride,
                            .right_column_stride = right.column_stride,
                            .right_step = right.step,
                            .right_zero = layer.weight_zero,
                            .result_stride = matrices.columns * (is_stacked ? 1 : matrices.count),
                            .result_step = static_cast<int>(sizes.columns * (is_stacked ? rows : 1)),
                            .table_step = is_stacked ? 0 : matrices.padded_columns() / 4};
  Step& step = to.add(Kernel::product, p, tiling.tiles(sizes) * to.limits().group_size, result, left.value);
  step.second = right.value;
  step.table = layer.table(to, {is_stacked ? 1 : matrices.count, matrices.depth, matrices.columns}, channels);
  auto& spec_constants = step.variant.spec_constants;
  spec_constants[MODE] = is_checked ? kCheckedWindowedRows : left.window ? kWindowedRows : kPlainRows;
  spec_constants[FIRST_IN_QUADS] = run % 4 == 0;
  spec_constants[SECOND_IN_QUADS] = right.is_padded || (right.column_stride == 1 && matrices.columns % 4 == 0);
  spec_constants[RESULT_IN_QUADS] = matrices.columns % 4 == 0;
  spec_constants[TILE_ROWS] = tiling.rows;
  spec_constants[TILE_COLUMNS] = tiling.columns;
  spec_constants[TILE_DEPTH_QUADS] = tiling.depth_quads;
  spec_constants[SHARED_QUADS] = tiling.shared_quads;
  return {};
}

// A window pads with zeros by itself, so it can read what a PAD has read. That node's steps go if nobody else needs
// them.
Value* unpadded_image(Lowering& to, const NodeView& node, const Layer& layer, ops::Window& window) {
  Value* image = to.input(node, 0);
  const auto found = to.padded.find(image);
  if (found == to.padded.end() || layer.has_unchecked_padding()) return image;  // the zeros of a PAD are real terms
  const auto& [inner, padding] = found->second;
  return fold_padding(padding, node[0].shape, layer.in.zero_point, window) ? inner : image;
}

bool is_pointwise(const ops::Slide& slide) {
  return slide.taps == 1 && slide.input == slide.output && slide.stride == 1;
}

Status lower_conv_2d(Lowering& to, const ops::Conv2D& op, const NodeView& node) {
  Layer layer = DEPUTY_TRY(Layer::of(node, op.activation));
  const Shape& filter = node[1].shape;
  const int groups = ops::Conv2D::groups(node);
  ops::Window window = DEPUTY_TRY(op.window(node));
  layer.pads = meets_padding(window);
  Left left{unpadded_image(to, node, layer, window), node[0].shape[3], filter[3]};
  if (!is_pointwise(window.y) || !is_pointwise(window.x)) left.window = window;
  const Layer::Matrices matrices{groups, static_cast<int>(filter.elements(1, 4)), filter[0] / groups};
  return add_product(to, layer, left, columns_of(to, layer, node, matrices), node.output().shape.elements(0, 3),
                     matrices, Results::side_by_side, filter[0], to.output(node));
}

Status lower_depthwise(Lowering& to, const ops::DepthwiseConv2D& op, const NodeView& node) {
  const Layer layer = DEPUTY_TRY(Layer::of(node, op.activation));
  DEPUTY_REQUIRE(node.has_value(1), "its weights must be constants");
  ops::Window window = DEPUTY_TRY(op.window(node));
  DEPUTY_TRY(Lowering::allow_loop(taps_of(window)));
  DEPUTY_TRY(layer.allow_depth(taps_of(window)));
  Value* image = unpadded_image(to, node, layer, window);
  const int channels = node[1].shape[3];
  const int multiplier = ops::DepthwiseConv2D::multiplier(node);
  const Layer::Matrices weights{1, static_cast<int>(taps_of(window)), channels};
  const int quads = weights.padded_columns() / 4;

  const DepthwiseParameters p{window_of(window),
                              divisor(quads),
                              divisor(multiplier),
                              layer.range,
                              static_cast<int>(node.output().shape.elements(0, 3) * quads),
                              channels,
                              node[0].shape[3],
                              layer.in.zero_point,
                              layer.weight_zero};
  Step& step = to.add(Kernel::depthwise, p, p.count, to.output(node), image);
  step.second = layer.pack(to, weights, [channels](int column, int tap) { return int64_t{tap} * channels + column; });
  step.table = layer.table(to, weights, channels);
  step.variant.spec_constants[FIRST_IN_QUADS] = multiplier == 1 && channels % 4 == 0;
  step.variant.spec_constants[RESULT_IN_QUADS] = channels % 4 == 0;
  return {};
}

template <class Op>
Status lower_transposed(Lowering& to, const Op& op, const NodeView& node) {
  Layer layer = DEPUTY_TRY(Layer::of(node, op.activation, Op::kImage, Op::kBias));
  DEPUTY_REQUIRE(node.has_value(1), "its weights must be constants");
  const Shape &filter = node[1].shape, &out = node.output().shape;
  const ops::Window forward = DEPUTY_TRY(op.window(node));
  Value* output = to.output(node);
  for (const PhaseConvolution& phases : DEPUTY_TRY(split_into_phases(forward, filter, out, is_float(layer.in)))) {
    const Layer::Matrices matrices{1, static_cast<int>(taps_of(phases.window) * filter[3]), phases.shape[3]};
    layer.pads = meets_padding(phases.window);
    Value* by_phase = to.temporary_like(*output, phases.shape.elements());
    DEPUTY_TRY(add_product(to, layer, {to.input(node, Op::kImage), filter[3], 0, phases.window},
                           packed(to, layer, matrices, phases.weight_index), phases.shape.elements(0, 3), matrices,
                           Results::side_by_side, out[3], by_phase));
    for (const StridedCopy& copy : phases.copies) DEPUTY_TRY(add_copy(to, by_phase, output, copy));
  }
  return {};
}

Status lower_fully_connected(Lowering& to, const ops::FullyConnected& op, const NodeView& node) {
  DEPUTY_REQUIRE(op.weights_format == 0, "no kernel for shuffled weights");
  const Layer layer = DEPUTY_TRY(Layer::of(node, op.activation));
  const Layer::Matrices matrix{1, node[1].shape[1], node[1].shape[0]};
  return add_product(to, layer, {to.input(node, 0), matrix.depth}, columns_of(to, layer, node, matrix),
                     node[0].shape.elements() / matrix.depth, matrix, Results::stacked, matrix.columns,
                     to.output(node));
}

// An operand has one matrix for all of the result's, or is repeated to have one for each.
Result<Value*> matrices_for_batch(Lowering& to, Value* value, Shape own, Shape batch, int area) {
  if (own.elements() == 1) return value;
  own.push_back(area);
  batch.push_back(area);
  return repeat(to, value, own, batch);
}

Status lower_batch_matmul(Lowering& to, const ops::BatchMatMul& op, const NodeView& node) {
  const Layer layer = DEPUTY_TRY(Layer::of(node, ops::Activation::none));
  const ops::BatchMatMul::Sizes sizes = DEPUTY_TRY(op.sizes(node));
  const int depth = sizes.depth;
  const int columns = sizes.columns;
  const bool has_one_right = sizes.right_batch.elements() == 1;

  Right right;
  if (node.has_value(1) && has_one_right) {
    const int64_t down = op.adj_y ? 1 : columns;
    const int64_t across = op.adj_y ? depth : 1;
    right = packed(to, layer, {1, depth, columns}, [=](int column, int k) { return column * across + k * down; });
  } else {
    DEPUTY_REQUIRE(node[1].type == ElementType::float32 || node[1].type == ElementType::int8,
                   "{} weights must be one constant matrix", node[1].type);
    right = {DEPUTY_TRY(matrices_for_batch(to, to.input(node, 1), sizes.right_batch, sizes.batch, depth * columns)),
             op.adj_y ? 1 : columns, op.adj_y ? depth : 1, depth * columns};
  }
  if (has_one_right) right.step = 0;

  Value* left = to.input(node, 0);
  const auto left_count = static_cast<int>(sizes.left_batch.elements());
  if (op.adj_x) left = DEPUTY_TRY(rearrange(to, left, transpose_copy({left_count, depth, sizes.rows}, {0, 2, 1})));
  left = DEPUTY_TRY(matrices_for_batch(to, left, sizes.left_batch, sizes.batch, sizes.rows * depth));

  // With one matrix on the right, the batch is just more rows.
  const int count = has_one_right ? 1 : static_cast<int>(sizes.batch.elements());
  return add_product(to, layer, {left, depth, left_count == 1 ? 0 : sizes.rows * depth}, right,
                     sizes.batch.elements() / count * sizes.rows, {count, depth, columns}, Results::stacked, columns,
                     to.output(node));
}

}  // namespace

void add_layer_rules(Rules& rules) {
  rules.add<ops::Conv2D>(lower_conv_2d);
  rules.add<ops::DepthwiseConv2D>(lower_depthwise);
  rules.add<ops::TransposeConv>(lower_transposed<ops::TransposeConv>);
  rules.add<ops::TransposeConvBias>(lower_transposed<ops::TransposeConvBias>);
  rules.add<ops::FullyConnected>(lower_fully_connected);
  rules.add<ops::BatchMatMul>(lower_batch_matmul);
}

}  // namespace deputy::gpu
