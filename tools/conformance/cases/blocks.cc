#include "deputy/cases/blocks.h"

#include "deputy/ops/unary.h"

namespace deputy::cases {

int inverted_residual(CaseBuilder& g, int x) {
  const int wide = pointwise(g, x, 12, Activation::relu6);
  const int filtered = depthwise(g, wide, {.activation = Activation::relu6});
  return binary(g, OpCode::add, x, pointwise(g, filtered, g.shape(x).back()));
}

int squeeze_excite(CaseBuilder& g, int x) {
  const int squeezed = pointwise(g, reduce(g, OpCode::mean, x, {1, 2}, true), 4, Activation::relu);
  return binary(g, OpCode::mul, x, unary(g, OpCode::logistic, pointwise(g, squeezed, g.shape(x).back())));
}

int inception(CaseBuilder& g, int x) {
  const Values shared = g.settle(Values::bell(1));
  const auto branch = [&](int from, int channels, int taps) {
    return conv(g, from, {.channels = channels, .stencil = {{taps}}, .result = shared});
  };
  return concatenate(g, {branch(x, 4, 1), branch(x, 3, 3), branch(pool(g, OpCode::max_pool_2d, x, {}), 5, 1)}, 3);
}

int classifier(CaseBuilder& g, int x) {
  const int features = conv(g, x, {8, {.stride = {2}}, Activation::relu});
  const int scores = dense(g, reduce(g, OpCode::mean, features, {1, 2}, false), {.channels = 7});
  return g.scheme().is_quantized() ? scores : softmax(g, scores);  // which would make several steps of one
}

int layer_norm(CaseBuilder& g, int x) {
  const Shape row{g.shape(x).back()};
  const int centred = binary(g, OpCode::sub, x, reduce(g, OpCode::mean, x, {-1}, true));
  const int variance = reduce(g, OpCode::mean, binary(g, OpCode::mul, centred, centred), {-1}, true);
  const int safe = binary(g, OpCode::add, variance, g.constant({}, {1e-3, 1e-3}));
  const int normal = binary(g, OpCode::mul, centred, g.move(encode(ops::Rsqrt{}), {safe}));
  const int scaled = binary(g, OpCode::mul, normal, g.constant(row, {0.5, 1.5}));
  return binary(g, OpCode::add, scaled, g.constant(row));
}

int attention(CaseBuilder& g, int x) {
  const auto project = [&] { return dense(g, x, {.channels = 8, .keep_dims = true}); };
  const List queries_keys_values{project(), project(), project()};
  const int scores = matmul(g, queries_keys_values[0], queries_keys_values[1], false, true);
  const int weights = softmax(g, binary(g, OpCode::mul, scores, g.constant({}, {0.35, 0.35})));
  return matmul(g, weights, queries_keys_values[2]);
}

}  // namespace deputy::cases
