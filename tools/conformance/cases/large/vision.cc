// Networks for images, whole and in parts.
#include "deputy/cases/catalog.h"
#include "deputy/cases/large/network.h"
#include "deputy/ops/blocks.h"

namespace deputy::cases {
namespace {

constexpr Stencil kHalving{.stride = {2}};

Feature mobile_block(Network& n, const Feature& x, int expansion, int channels, int stride) {
  const Feature wide = expansion > 1 ? n.pointwise(x, n.channels(x) * expansion, Activation::relu6) : x;
  const Feature y = n.pointwise(n.depthwise(wide, {.stride = {stride}}, Activation::relu6), channels);
  return stride == 1 && channels == n.channels(x) ? n.add(x, y) : y;
}

Feature mobilenet_v2(Network& n, int size) {
  Feature x = mobile_block(n, n.conv(n.input({1, size, size, 3}), 32, kHalving, Activation::relu6), 1, 16, 1);
  constexpr std::array<int, 3> kStages[] = {{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}};
  for (const auto& [channels, blocks, stride] : kStages) {
    for (int block = 0; block < blocks; ++block) x = mobile_block(n, x, 6, channels, block == 0 ? stride : 1);
  }
  return n.pointwise(x, 1280, Activation::relu6);
}

Feature mobilenet_v1(Network& n, int size, int width) {
  Feature x = n.conv(n.input({1, size, size, 3}), width, kHalving, Activation::relu6);
  int stride = 1;
  for (const int factor : {2, 4, 4, 8, 8, 16, 16, 16, 16, 16, 16, 32, 32}) {
    if (factor > 2) stride = factor * width / n.channels(x);
    x = n.pointwise(n.depthwise(x, {.stride = {stride}}, Activation::relu6), factor * width, Activation::relu6);
  }
  return x;
}

Feature resnet_block(Network& n, const Feature& x, int channels, int stride, bool is_bottleneck) {
  const Stencil strided{.stride = {stride}};
  const Feature y =
      is_bottleneck
          ? n.pointwise(n.conv(n.pointwise(x, channels / 4, Activation::relu), channels / 4, strided, Activation::relu),
                        channels)
          : n.conv(n.conv(x, channels, strided, Activation::relu), channels, {});
  return n.add(channels == n.channels(x) ? x : n.conv(x, channels, {{1}, {stride}}), y, Activation::relu);
}

Feature resnet(Network& n, Feature x, const List& stages, int blocks) {
  for (const int channels : stages) {
    for (int block = 0; block < blocks; ++block) x = resnet_block(n, x, channels, channels / n.channels(x), false);
  }
  return x;
}

Feature resnet_stem(Network& n, int size) {
  return n.max_pool(n.conv(n.input({1, size, size, 3}), 64, {{7}, {2}}, Activation::relu), kHalving);
}

void classify(Network& n, const Feature& x, int classes, OpCode pooling = OpCode::average_pool_2d) {
  n.dense(n.global_pool(x, pooling), classes);
}

// EfficientNet's, or with `is_hard` MobileNetV3's.
void excited_block(Network& n, const Shape& image, int taps, bool is_hard) {
  const auto activate = [&](const Feature& x) { return is_hard ? n.rectify(OpCode::hard_swish, x) : n.swish(x); };
  const Feature x = n.input(image);
  const Feature wide = activate(n.depthwise(activate(n.pointwise(x, 6 * image[3])), {{taps}}));
  const Feature squeezed = n.pointwise(n.global_pool(wide, OpCode::mean), image[3] / 4, Activation::relu);
  n.add(x, n.pointwise(n.multiply(wide, n.sigmoid(n.pointwise(squeezed, 6 * image[3]))), image[3]));
}

Feature unet_level(Network& n, const Feature& x, int channels, int levels) {
  const Values joined = n.g.settle({0, 5.2});
  const Feature skip = n.conv(n.conv(x, channels, {}, Activation::relu), channels, {}, Activation::relu, joined);
  if (levels == 1) return skip;
  const Feature up = n.upconv(unet_level(n, n.max_pool(skip, {{2}, {2}}), 2 * channels, levels - 1), channels, joined);
  const Feature both{concatenate(n.g, {skip.tensor, up.tensor}, 3), skip.mean, skip.deviation};
  return n.conv(both, channels, {}, Activation::relu);
}

// A feature pyramid with a head for boxes and one for classes on each level.
void detection_heads(Network& n) {
  std::optional<Feature> above;
  for (const auto& [size, channels] : {std::pair{10, 320}, {20, 96}, {40, 32}}) {
    Feature x = n.pointwise(n.input({1, size, size, channels}), 64);
    if (above) {
      above->tensor = resize(n.g, OpCode::resize_nearest_neighbor, above->tensor, {size});
      x = n.add(x, *above);
    }
    above = x;
    const Feature shared = n.depthwise(x, {}, Activation::relu6);
    n.reshape(n.pointwise(shared, 3 * 4), {1, -1, 4});
    n.sigmoid(n.reshape(n.pointwise(shared, 3 * 91), {1, -1, 91}));
  }
}

}  // namespace

void add_large_vision(std::vector<Case>& all) {
  const Subject every = large(all, "vision", {kFloat32, kHalfWeights, kInt8, kUint8, kInt16x8});
  const Subject common = every.only(kCommon);
  const Subject few = every.only({kFloat32, kInt8});
  const auto add = [](const Subject& some, const std::string& variant, const std::function<void(Network&)>& build,
                      int invokes = 2) { some.add(variant, recipe_of(build), invokes); };
  add(common, "mobilenet_v1/96/quarter", [](Network& n) { mobilenet_v1(n, 96, 8); });
  add(
      common, "mobilenet_v1/128", [](Network& n) { mobilenet_v1(n, 128, 32); }, 1);
  add(
      few, "mobilenet_v2/224", [](Network& n) { mobilenet_v2(n, 224); }, 1);
  add(common, "mobilenet_v2/96/classifier", [](Network& n) { classify(n, mobilenet_v2(n, 96), 1001); });
  add(every, "mobilenet_v2/stem", [](Network& n) {
    n.conv(n.input({1, 224, 224, 3}), 32, kHalving, Activation::relu6);
  });
  add(common, "mobilenet_v2/block/112x112x16", [](Network& n) {
    mobile_block(n, n.input({1, 112, 112, 16}), 6, 24, 2);
  });
  for (const auto& [size, channels] : {std::pair{56, 24}, {14, 96}, {7, 160}}) {
    add(every, format("mobilenet_v2/block/{0}x{0}x{1}", size, channels),
        [image = Shape{1, size, size, channels}](Network& n) { mobile_block(n, n.input(image), 6, image[3], 1); });
  }
  add(every, "mobilenet_v2/head", [](Network& n) {
    classify(n, n.pointwise(n.input({1, 7, 7, 320}), 1280, Activation::relu6), 1001);
  });
  add(few, "mobilenet_v3/block/14x14x112", [](Network& n) { excited_block(n, {1, 14, 14, 112}, 3, true); });
  add(few, "efficientnet/block/28x28x40", [](Network& n) { excited_block(n, {1, 28, 28, 40}, 5, false); });
  add(few, "efficientnet/block/7x7x192", [](Network& n) { excited_block(n, {1, 7, 7, 192}, 5, false); });

  add(every, "resnet20/32", [](Network& n) {
    resnet(n, n.conv(n.input({1, 32, 32, 3}), 16, {}, Activation::relu), {16, 32, 64}, 3);
  });
  add(
      few, "resnet18/112",
      [](Network& n) {
        resnet(n, resnet_stem(n, 112), {64, 128, 256, 512}, 2);
      },
      1);
  add(
      few, "resnet50/stem", [](Network& n) { resnet_stem(n, 224); }, 1);
  add(
      few, "resnet50/block/56x56x256",
      [](Network& n) {
        resnet_block(n, n.input({1, 56, 56, 256}), 256, 1, true);
      },
      1);
  add(
      few, "resnet50/block/14x14x1024",
      [](Network& n) {
        resnet_block(n, n.input({1, 14, 14, 1024}), 2048, 2, true);
      },
      1);
  add(common, "resnet50/head", [](Network& n) { classify(n, n.input({1, 7, 7, 2048}), 1000, OpCode::mean); });
  add(common, "vgg/head", [](Network& n) {
    n.dense(n.reshape(n.input({1, 7, 7, 512}), {1, -1}), 96, Activation::relu);
  });

  add(
      few, "unet/96",
      [](Network& n) {
        n.pointwise(unet_level(n, n.input({1, 96, 96, 3}), 16, 4), 2);
      },
      1);
  add(few, "deeplab/head", [](Network& n) {
    const Feature x = n.input({1, 33, 33, 320});
    const Feature near = n.pointwise(n.depthwise(x, {.dilation = {6}}, Activation::relu), 21);
    const Feature far = n.pointwise(n.depthwise(x, {.dilation = {12}}, Activation::relu), 21);
    resize(n.g, OpCode::resize_bilinear, n.add(near, far).tensor, {257}, true);
  });
  add(common, "detector/heads", detection_heads);
  add(
      few, "super_resolution/180x320",
      [](Network& n) {
        const Feature x = n.conv(n.conv(n.input({1, 180, 320, 1}), 8, {}, Activation::relu), 9, {});
        n.g.move(encode(ops::DepthToSpace{3}), {x.tensor});
      },
      1);
  add(
      few, "video/1080x1920/stem",
      [](Network& n) {
        n.conv(n.input({1, 1080, 1920, 3}), 8, {{4}, {4}}, Activation::relu);
      },
      1);
  add(few, "vit/patches", [](Network& n) { n.conv(n.input({1, 224, 224, 3}), 384, {{16}, {16}, {}, Padding::valid}); });
  add(
      few, "convnext/block/14x14x384",
      [](Network& n) {
        const Feature x = n.input({1, 14, 14, 384});
        const Feature wide = n.pointwise(n.layer_norm(n.depthwise(x, {{7}})), 1536);
        n.add(x, n.pointwise(n.rectify(OpCode::gelu, wide), 384));
      },
      1);
}

}  // namespace deputy::cases
