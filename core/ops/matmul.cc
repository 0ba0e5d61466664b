#include "deputy/ops/matmul.h"

#include "deputy/ops/binary.h"
#include "deputy/ops/weights.h"

namespace deputy::ops {
namespace {

Status expect_weights_format(const FullyConnected& op, const Operands& in) {
  const bool shuffled = op.weights_format == FullyConnected::kShuffled;
  DEPUTY_REQUIRE(shuffled || op.weights_format == 0, "weights format {} is unknown", op.weights_format);
  DEPUTY_REQUIRE(in.output_count() == (shuffled ? 2 : 1), "has {}, but needs {}", count_of(in.output_count(), "output"),
                 shuffled ? 2 : 1);
  if (!shuffled) return {};
  DEPUTY_TRY(expect_type(in[0], {ElementType::uint8}, "input for shuffled weights"));
  DEPUTY_TRY(expect_same_type(in.output(1), in[0], "second output"));
  DEPUTY_REQUIRE(in[1].shape[0] % FullyConnected::kTileUnits == 0 && in[1].shape[1] % FullyConnected::kTileDepth == 0,
                 "shuffled filter has shape {}, which tiles of 4 by 16 do not fill", in[1].shape);
  return {};
}

// It is refused here, and not by each backend, since a plugin that has never heard of it would ignore it.
Status expect_no_quant_spec(const Node& node) {
  const auto* spec = std::get_if<std::vector<int64_t>>(node.attributes.find("quant_spec"));
  DEPUTY_REQUIRE(spec == nullptr || spec->empty(),
                 "has a quant_spec, which asks for arithmetic that Deputy " DEPUTY_VERSION " does not have");
  return {};
}

}  // namespace

Result<Shapes> FullyConnected::infer(const Operands& in) const {
  DEPUTY_TRY(expect_no_quant_spec(in.node()));
  DEPUTY_TRY(expect_clamp(activation));
  DEPUTY_TRY(expect_rank(in[1], 2, "filter"));
  DEPUTY_TRY(expect_weights_format(*this, in));
  DEPUTY_TRY(expect_weighted(in, {.symmetric = false}));
  const int units = in[1].shape[0];
  const int depth = in[1].shape[1];
  Shape shape = in[0].shape;
  const bool by_last_axis = keep_num_dims || depth == 0;
  DEPUTY_REQUIRE(by_last_axis ? shape.rank() > 0 && shape.back() == depth : shape.elements() % depth == 0,
                 "filter takes rows of {}, tensor has shape {}", count_of(depth, "value"), shape);
  if (!keep_num_dims) {
    const int64_t rows = by_last_axis ? shape.elements(0, shape.rank() - 1) : shape.elements() / depth;
    shape = {static_cast<int32_t>(rows), depth};
  }
  shape[shape.rank() - 1] = units;
  return weights_format == kShuffled ? Shapes{shape, in[0].shape} : Shapes{shape};
}

Result<BatchMatMul::Sizes> BatchMatMul::sizes(const Operands& in) const {
  const Shape& left = in[0].shape;
  const Shape& right = in[1].shape;
  DEPUTY_REQUIRE(left.rank() >= 2 && right.rank() >= 2, "shapes {} and {} must both have rank 2 or more", left, right);
  const auto side = [](const Shape& shape, bool last) { return shape[shape.rank() - (last ? 1 : 2)]; };
  DEPUTY_REQUIRE(side(left, !adj_x) == side(right, adj_y), "shapes {} and {} give the depths {} and {}", left, right,
                 side(left, !adj_x), side(right, adj_y));
  const Shape left_batch(left.dims().first(left.rank() - 2));
  const Shape right_batch(right.dims().first(right.rank() - 2));
  const Shape batch = DEPUTY_TRY(broadcast(left_batch, right_batch).within("batch dimensions"));
  return Sizes{left_batch, right_batch, batch, side(left, adj_x), side(left, !adj_x), side(right, !adj_y)};
}

Result<Shapes> BatchMatMul::infer(const Operands& in) const {
  const Sizes product = DEPUTY_TRY(sizes(in));
  const int column_axis = in[1].shape.rank() - (adj_y ? 2 : 1);
  DEPUTY_TRY(expect_weighted(in, {.channel_axis = column_axis, .role = "second input", .symmetric = false}));
  Shape shape = product.batch;
  shape.push_back(product.rows);
  shape.push_back(product.columns);
  return Shapes{shape};
}

Definitions matmul_definitions() { return define_all<FullyConnected, BatchMatMul>(); }

int64_t batch_matmul_products(const Operands& in) {
  const Shape& left = in[0].shape;
  const Result<BatchMatMul> op = decode<BatchMatMul>(in.node());
  if (!op.ok() || left.rank() < 2) return 0;
  return count::product(count::first_output(in), left[left.rank() - (op->adj_x ? 2 : 1)]);
}

int64_t batch_matmul_terms(const Operands& in) {
  const Shape& right = in[1].shape;
  return std::max(right[right.rank() - 2], right.back());
}

}  // namespace deputy::ops
