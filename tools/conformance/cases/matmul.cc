#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

AddLayer dense_on(const Shape& shape, int depth) {
  return [=](const Subject& subject, const std::string& variant, const Layer& layer, const Values& values) {
    subject.add(variant, [=](CaseBuilder& g) { dense(g, layer_input(g, shape, depth, layer, values), layer, depth); });
  };
}

void add_dense(const Subject& subject) {
  const auto add = [&](const std::string& variant, const Shape& shape, const Layer& layer) {
    dense_on(shape, shape.back())(subject, variant, layer, {});
  };
  for (const int size : kAwkwardSizes) {
    add(format("depth/{}", size), {3, size}, {});
    add(format("units/{}", size), {5, 12}, {.channels = size});
    add(format("rows/{}", size), {size, 10}, {.channels = 9});
    add(format("one_row/{}_to_{}", size + 8, size + 3), {1, size + 8}, {.channels = size + 3});
  }
  for (const int depth : {127, 256, 1001}) add(format("depth/{}", depth), {2, depth}, {});
  for (int rank = 1; rank <= 5; ++rank) {
    add(format("rank/{}", rank), shape_of_rank(rank), {});
    add(format("rank/{}/keep_dims", rank), shape_of_rank(rank), {.keep_dims = true});
  }
  dense_on({2, 3, 2, 4}, 24)(subject, "flattened/image", {}, {});
  dense_on({3, 12}, 6)(subject, "flattened/half_rows", {}, {});
  vary_weights(subject, {.channels = 9}, dense_on({5, 20}, 20));
  for (const bool per_channel : {false, true}) {
    dense_on({5, 20}, 20)(subject.only({kDynamic8}), per_channel ? "symmetric" : "symmetric/per_tensor",
                          {.weights = {.per_channel = per_channel, .asymmetric = false}}, {});
  }
  for (const int depth : {16, 600}) vary_extremes(subject, format("depth/{}", depth), {}, dense_on({4, depth}, depth));
}

struct Product {
  Shape left_batch;
  Shape right_batch;
  int rows = 4;
  int depth = 7;
  int columns = 5;
  bool adj_x = false;
  bool adj_y = false;
};

Shape matrices(Shape batch, int rows, int columns, bool transposed) {
  batch.push_back(transposed ? columns : rows);
  batch.push_back(transposed ? rows : columns);
  return batch;
}

void add_product(const Subject& subject, const std::string& variant, const Product& p) {
  const Shape left = matrices(p.left_batch, p.rows, p.depth, p.adj_x);
  const Shape right = matrices(p.right_batch, p.depth, p.columns, p.adj_y);
  subject.add(variant, [=](CaseBuilder& g) {
    const List x{g.input(left), g.input(right)};
    matmul(g, x[0], x[1], p.adj_x, p.adj_y);
  });
  subject.also(p.adj_x ? Schemes() : Schemes{kDynamic8}).add(variant + "/constant", [=](CaseBuilder& g) {
    Values weights = g.spanning(-1, 1).between(-127 / 128.0, 127 / 128.0);
    if (g.scheme().is_dynamic()) {
      weights.type = ElementType::int8;
      weights.quantization = Quantization::per_tensor(0x1p-7f, 0);
    }
    const List x{layer_input(g, left, p.depth, {}), g.constant(right, weights)};
    matmul(g, x[0], x[1], p.adj_x, p.adj_y);
  });
}

void add_products(const Subject& subject) {
  for (const int size : {1, 2, 3, 8, 9, 16, 17, 33}) {
    add_product(subject, format("rows/{}", size), {{2}, {2}, size});
    add_product(subject, format("depth/{}", size), {{2}, {2}, 4, size});
    add_product(subject, format("columns/{}", size), {{2}, {2}, 4, 7, size});
  }
  const std::pair<Shape, Shape> batches[] = {{{}, {}},     {{3}, {}},          {{}, {3}},        {{1}, {3}},
                                             {{3}, {1}},   {{2, 3}, {2, 3}},   {{2, 1}, {1, 3}}, {{2, 3}, {3}},
                                             {{2, 3}, {}}, {{2, 1, 2}, {3, 1}}};
  for (const auto& [left, right] : batches) {
    add_product(subject, format("batch/{}_by_{}", label(left), label(right)), {left, right});
  }
  for (const int adjoint : {1, 2, 3}) {
    const std::string name = adjoint == 1 ? "adj_x" : adjoint == 2 ? "adj_y" : "adj_both";
    const bool x = (adjoint & 1) != 0;
    const bool y = (adjoint & 2) != 0;
    add_product(subject, name, {{2}, {2}, 4, 7, 5, x, y});
    add_product(subject, name + "/square", {{}, {}, 8, 8, 8, x, y});
    add_product(subject, name + "/broadcast", {{2, 1}, {3}, 3, 17, 9, x, y});
  }
  subject.only(kQuantized).add("extreme/both_ends", [](CaseBuilder& g) {
    const Values ends{.draw = Draw::ends, .rms = 1.2};
    const List x{g.input({4, 64}, ends), g.input({64, 5}, ends)};
    matmul(g, x[0], x[1]);
  });
  subject.only(kFloatOnly).add("large/sums", [](CaseBuilder& g) {
    const List x{g.input({4, 16}, {0, 300}), g.input({16, 5}, {0, 300})};
    matmul(g, x[0], x[1]);
  });
}

}  // namespace

void add_matmuls(std::vector<Case>& all) {
  add_dense(Subject(all, "FULLY_CONNECTED", kWeighted).also({kDynamic4}));
  add_products({all, "BATCH_MATMUL", {kFloat32, kInt8, kInt16x8}});
}

}  // namespace deputy::cases
