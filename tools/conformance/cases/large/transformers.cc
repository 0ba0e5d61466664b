// The parts of transformers, on [batch, token, feature].
#include <cmath>

#include "deputy/cases/catalog.h"
#include "deputy/cases/large/network.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/matmul.h"

namespace deputy::cases {
namespace {

// Of [batch, head, token, feature]. The scores spread so far that a few keys get most of the weight: 8 bits could not
// hold weights that are nearly even.
Feature attend(Network& n, const Feature& queries, const Feature& keys, const Feature& values) {
  CaseBuilder& g = n.g;
  const double deviation = queries.deviation * keys.deviation * std::sqrt(n.channels(keys));
  const int scores =
      g.add(encode(ops::BatchMatMul{false, true}), {queries.tensor, keys.tensor}, range_of(0, 1.2 * deviation));
  const int factor = g.constant({}, {2.5 / deviation, 2.5 / deviation});
  const int weights = softmax(g, binary(g, OpCode::mul, scores, factor, Activation::none, range_of(0, 3)));
  return {g.add(encode(ops::BatchMatMul{}), {weights, values.tensor}, range_of(0, 0.4)), 0, 0.4};
}

Feature self_attention(Network& n, const Feature& x, int heads) {
  const int tokens = n.g.shape(x.tensor)[1], width = n.channels(x);
  const auto project = [&] { return n.transpose(n.reshape(n.dense(x, width), {1, tokens, heads, -1}), {0, 2, 1, 3}); };
  const std::array parts{project(), project(), project()};
  const Feature mixed = n.transpose(attend(n, parts[0], parts[1], parts[2]), {0, 2, 1, 3});
  return n.dense(n.reshape(mixed, {1, tokens, width}), width, Activation::none, 0.5);
}

Feature feed_forward(Network& n, const Feature& x) {
  return n.dense(n.rectify(OpCode::gelu, n.dense(x, 4 * n.channels(x))), n.channels(x));
}

void encoder(Network& n, const Shape& shape, int heads, int layers) {
  Feature x = n.input(shape);
  for (int layer = 0; layer < layers; ++layer) {
    x = n.add(x, self_attention(n, n.layer_norm(x), heads));
    x = n.add(x, feed_forward(n, n.layer_norm(x)));
  }
}

void gated_feed_forward(Network& n, int tokens) {
  const Feature x = n.input({1, tokens, 896});
  const Feature gate = n.swish(n.dense(x, 2432));
  n.add(x, n.dense(n.multiply(gate, n.dense(x, 2432)), 896));
}

void rms_norm(Network& n) {
  CaseBuilder& g = n.g;
  const int x = g.input({1, 64, 4096}, Values::within(20));
  const int average = reduce(g, OpCode::mean, binary(g, OpCode::mul, x, x), {-1}, true);
  const int inverse = g.move({.code = OpCode::rsqrt}, {binary(g, OpCode::add, average, g.constant({}, {1e-6, 1e-6}))});
  const int normal = binary(g, OpCode::mul, x, inverse);
  binary(g, OpCode::mul, normal, g.constant({4096}, {0.5, 1.5}));
}

void embeddings(Network& n) {
  CaseBuilder& g = n.g;
  const List inputs{g.constant({30522, 128}), g.input({1, 384}, Values::plain(ElementType::int32, 0, 30521))};
  const int words = g.move(encode(ops::Gather{}), inputs);
  binary(g, OpCode::add, words, g.constant({1, 384, 128}));
}

}  // namespace

void add_large_transformers(std::vector<Case>& all) {
  const auto add = [&](const std::string& variant, const Schemes& schemes, const std::function<void(Network&)>& build,
                       int invokes = 2) { large(all, "transformer", schemes).add(variant, recipe_of(build), invokes); };
  const Schemes plain{kFloat32, kInt8, kInt16x8};
  const Schemes weighted{kFloat32, kDynamic8, kDynamic4, kInt8, kInt16x8};
  add(
      "attention/197x384", plain,
      [](Network& n) {
        self_attention(n, n.input({1, 197, 384}), 6);
      },
      1);
  add("attention/cache/2100", {kFloat32, kInt8}, [](Network& n) {
    const std::array parts{n.input({1, 4, 4, 64}), n.input({1, 4, 2100, 64}), n.input({1, 4, 2100, 64})};
    attend(n, parts[0], parts[1], parts[2]);
  });
  add(
      "feed_forward/32x768", {kFloat32, kDynamic8, kInt8},
      [](Network& n) {
        feed_forward(n, n.input({1, 32, 768}));
      },
      1);
  add("gated_feed_forward/1x896", weighted, [](Network& n) { gated_feed_forward(n, 1); });
  add("layer_norm/384x768", plain, [](Network& n) { n.layer_norm(n.input({1, 384, 768})); });
  add("rms_norm/64x4096", kFloatOnly, rms_norm);
  add(
      "encoder/128x128/layers/2", {kFloat32, kHalfWeights, kInt8},
      [](Network& n) {
        encoder(n, {1, 128, 128}, 2, 2);
      },
      1);
  add("encoder/24x64/layers/12", kFloatOnly, [](Network& n) { encoder(n, {1, 24, 64}, 2, 12); });
  add("embeddings/30522x128", {kFloat32, kInt8}, embeddings);
  add("vocabulary/32000x192", weighted, [](Network& n) { n.dense(n.input({1, 1, 192}), 32000); });
  add("vocabulary/262144x16/softmax", kFloatOnly, [](Network& n) {
    softmax(n.g, n.dense(n.input({2, 16}), 262144, Activation::none, 4).tensor);
  });
}

}  // namespace deputy::cases
