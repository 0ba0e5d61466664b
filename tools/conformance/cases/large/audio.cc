// Networks for sound. A convolution over time runs along the width or the height, as converters write it.
#include "deputy/cases/catalog.h"
#include "deputy/cases/large/network.h"

namespace deputy::cases {
namespace {

void keyword_spotter(Network& n) {
  // Each band has a level of its own. White noise would be the same to the average at the end.
  const int bands = n.g.input({1, 49, 10, 1}, Values::within(2.4), [](int i, int invoke, Random& random) {
    return Random(10 * invoke + i % 10).real(0, 0.6) + random.real(0, 0.4);
  });
  Feature x = n.conv({bands}, 64, {{10, 4}, {2}}, Activation::relu);
  for (int block = 0; block < 4; ++block) x = n.pointwise(n.depthwise(x, {}, Activation::relu), 64, Activation::relu);
  n.dense(n.global_pool(x, OpCode::average_pool_2d), 12);
}

void anomaly_detector(Network& n) {
  Feature x = n.input({1, 640});
  for (const int units : {128, 128, 128, 128, 8, 128, 128, 128, 128}) x = n.dense(x, units, Activation::relu);
  n.dense(x, 640);
}

void whisper_stem(Network& n) {
  const Feature x = n.rectify(OpCode::gelu, n.conv(n.input({1, 1, 3000, 80}), 128, {{1, 3}}));
  n.rectify(OpCode::gelu, n.conv(x, 128, {{1, 3}, {1, 2}}));
}

void conformer_convolution(Network& n) {
  const Feature x = n.input({1, 1, 250, 256});
  const Feature normal = n.layer_norm(x);
  const Feature values = n.pointwise(normal, 256);
  const Feature gated = n.multiply(values, n.sigmoid(n.pointwise(normal, 256)));
  n.add(x, n.pointwise(n.swish(n.depthwise(gated, {{1, 31}})), 256));
}

void dilated_stack(Network& n) {
  Feature x = n.input({1, 2000, 1, 24});
  for (int dilation = 1; dilation <= 512; dilation *= 2) {
    x = n.add(x, n.pointwise(n.conv(x, 24, {.taps = {3, 1}, .dilation = {dilation, 1}}, Activation::relu), 24));
  }
}

void waveform_stem(Network& n) {
  n.conv(n.input({1, 1, 160000, 1}), 80, {{1, 400}, {1, 160}, {}, Padding::valid}, Activation::relu);
}

}  // namespace

void add_large_audio(std::vector<Case>& all) {
  const auto add = [&](const char* variant, const Schemes& schemes, void (*build)(Network&), int invokes) {
    large(all, "audio", schemes).add(variant, recipe_of(build), invokes);
  };
  const Schemes signed_ones{kFloat32, kInt8, kInt16x8};
  add("keyword_spotter", kActivations, keyword_spotter, 4);
  add("anomaly_detector", kWeighted, anomaly_detector, 2);
  add("whisper/stem", {kFloat32, kInt8}, whisper_stem, 1);
  add("conformer/convolution", signed_ones, conformer_convolution, 2);
  add("dilated_stack", signed_ones, dilated_stack, 2);
  add("waveform/stem", signed_ones, waveform_stem, 2);
}

}  // namespace deputy::cases
