#include "deputy/ops/convolution.h"
#include "deputy/cases/catalog.h"
#include "deputy/ops/volume.h"

namespace deputy::cases {
namespace {

using Build = int (*)(CaseBuilder&, int x, const Layer&);

// A dynamic-range convolution rounds each image as a whole, but a pointwise one may be run as a matrix product, which
// rounds each pixel.
int image_input(CaseBuilder& g, const Shape& image, const Layer& layer, const Values& values = {}) {
  const bool by_pixel = layer.stencil.taps.y * layer.stencil.taps.x == 1 && image[3] > 1;
  return layer_input(g, image, static_cast<int>(image.elements(by_pixel ? 3 : 1, 4)), layer, values);
}

// One kind of convolution, and the variants that all kinds have.
class Family {
 public:
  Family(Subject subject, Build build, int channels)
      : subject_(std::move(subject)), build_(build), channels_(channels) {}

  void add(const std::string& variant, const Shape& image, const Layer& layer) const {
    on(image)(subject_, variant, layer, {});
  }

  AddLayer on(const Shape& image) const {
    return [build = build_, image](const Subject& some, const std::string& variant, const Layer& layer,
                                   const Values& values) {
      some.add(variant, [=](CaseBuilder& g) { build(g, image_input(g, image, layer, values), layer); });
    };
  }

  void vary_taps() const {
    for (const Pair taps : {Pair{1}, {2}, {3}, {4}, {5}, {7}, {1, 3}, {3, 1}, {1, 7}, {2, 5}}) {
      for (const Padding padding : kPaddings) {
        add(format("taps/{}/{}", label(taps), label(padding)), {1, 8, 7, channels_},
            {.stencil = {.taps = taps, .padding = padding}});
      }
    }
  }

  // SAME pads evenly or more at the end, depending on the size's remainder.
  void vary_strides(std::initializer_list<Pair> sizes) const {
    for (const Pair stride : {Pair{2}, {3}, {1, 2}, {2, 1}, {5, 4}}) {
      for (const Pair size : sizes) {
        for (const Padding padding : kPaddings) {
          add(format("stride/{}/{}/on_{}", label(stride), label(padding), label(size)), {1, size.y, size.x, channels_},
              {.stencil = {.stride = stride, .padding = padding}});
        }
      }
    }
    for (const int taps : {1, 2, 4, 5}) {
      const Pair size = *sizes.begin();
      add(format("stride/2x2/taps/{}", taps), {1, size.y, size.x + 1, channels_}, {.stencil = {{taps}, {2}}});
    }
  }

  void vary_dilations() const {
    for (const Pair dilation : {Pair{2}, {3}, {1, 2}, {4, 1}}) {
      for (const Padding padding : kPaddings) {
        add(format("dilation/{}/{}", label(dilation), label(padding)), {1, 11, 10, 3},
            {.stencil = {.dilation = dilation, .padding = padding}});
      }
    }
    add("dilation/2x2/even_taps", {1, 7, 8, 3}, {.stencil = {.taps = {2, 4}, .dilation = {2}}});
    add("dilation/2x3/stride/2x2", {1, 9, 10, 3}, {.stencil = {.stride = {2}, .dilation = {2, 3}}});
    add("dilation/past_the_image", {1, 5, 6, 3}, {.stencil = {.dilation = {6}}});
  }

  void vary_images() const {
    for (const Pair size : {Pair{1}, {2}, {1, 9}, {9, 1}, {3, 17}, {2, 33}, {18, 3}}) {
      add("image/" + label(size), {1, size.y, size.x, 9}, {.channels = 9});
    }
    for (const int batch : {2, 3, 5}) add(format("batch/{}", batch), {batch, 4, 5, 3}, {.stencil = {.stride = {1, 2}}});
  }

  // Everything at once, for the faults that take two attributes.
  void mix(int count, bool dilates) const {
    for (int i = 0; i < count; ++i) {
      subject_.add(format("mixed/{}", i), [build = build_, dilates](CaseBuilder& g) {
        Random& r = g.random();
        const auto pair = [&](int most) { return Pair{r.between(1, most), r.between(1, most)}; };
        Layer layer{r.between(2, 18),
                    {pair(4), pair(3), pair(dilates ? 2 : 1), r.one_of({Padding::same, Padding::valid})},
                    static_cast<Activation>(r.between(0, 3))};
        layer.multiplier = r.one_of({1, 1, 2, 3});
        const int least = dilates ? 7 : 2;
        const Shape image{r.between(1, 2), least + r.between(0, 3), least + r.between(0, 3), r.between(2, 10)};
        build(g, image_input(g, image, layer), layer);
      });
    }
  }

 private:
  Subject subject_;
  Build build_;
  int channels_;  // of the input, where they are not the subject
};

constexpr Stencil kPoint{.taps = {1}};
constexpr Stencil kValid{.padding = Padding::valid};

void add_plain(const Subject& subject) {
  const Family family(subject, conv, 3);
  family.vary_taps();
  family.vary_strides({{8, 10}, {9, 7}});
  family.vary_dilations();
  family.vary_images();
  family.mix(20, true);
  for (const int size : kAwkwardSizes) {
    family.add(format("input_channels/{}", size), {1, 4, 3, size}, {.channels = 4});
    const Weights weights{.asymmetric = size > 1};  // a filter with one scale asks for symmetric rounding
    family.add(format("output_channels/{}", size), {1, 4, 3, 3}, {.channels = size, .weights = weights});
    family.add(format("pointwise/input_channels/{}", size), {1, 3, 3, size}, {5, kPoint});
    family.add(format("pointwise/output_channels/{}", size), {1, 3, 3, 8},
               {.channels = size, .stencil = kPoint, .weights = weights});
  }
  family.add("stem/3x3", {1, 12, 12, 3}, {16, {{3}, {2}}, Activation::relu6});
  family.add("stem/7x7", {1, 12, 12, 3}, {8, {{7}, {2}}, Activation::relu});
  family.add("patches/4x4", {1, 12, 8, 3}, {8, {{4}, {4}, {}, Padding::valid}});
  family.add("whole_image", {2, 3, 3, 5}, {17, kValid});
  family.add("wide", {1, 8, 8, 32}, {.channels = 32});  // where Winograd's method starts to pay
  for (const int groups : {2, 3, 8}) {
    for (const int depth : {1, 3, 4}) {
      for (const int outputs : {1, 4}) {
        family.add(format("groups/{}/of_{}_to_{}", groups, depth, outputs), {1, 4, 5, groups * depth},
                   {.channels = groups * outputs, .groups = groups});
      }
    }
  }
  vary_weights(subject, {}, family.on({1, 5, 6, 5}));
  family.on({2, 5, 6, 5})(subject.only({kDynamic8}), "per_tensor",
                          {.weights = {.per_channel = false, .asymmetric = false}}, {});
  vary_extremes(subject, "3x3", {6, kValid}, family.on({1, 5, 6, 8}));
  vary_extremes(subject, "pointwise", {6, kPoint}, family.on({1, 3, 4, 64}));
}

void add_depthwise(const Subject& subject) {
  const Family family(subject, depthwise, 5);
  family.vary_taps();
  family.vary_strides({{8, 10}, {9, 7}});
  family.vary_dilations();
  family.vary_images();
  family.mix(15, true);
  for (const int size : kAwkwardSizes) {
    family.add(format("channels/{}", size), {1, 4, 5, size}, {});
    family.add(format("channels/{}/5x5_by_2", size), {1, 7, 6, size}, {.stencil = {{5}, {2}}});
  }
  for (const int multiplier : {2, 3, 8}) {
    for (const int channels : {1, 3, 8}) {
      family.add(format("multiplier/{}/channels/{}", multiplier, channels), {1, 5, 4, channels},
                 {.multiplier = multiplier});
    }
  }
  vary_weights(subject, {}, family.on({1, 5, 6, 9}));
  vary_extremes(subject, "3x3", {.stencil = kValid}, family.on({1, 5, 6, 16}));
}

void add_transposed(const Subject& subject) {
  const Family family(
      subject, [](CaseBuilder& g, int x, const Layer& layer) { return transposed_conv(g, x, layer); }, 3);
  family.vary_taps();
  family.vary_strides({{3, 4}});
  family.vary_images();
  family.mix(10, false);
  for (const int size : {1, 3, 4, 8, 17, 33}) {
    family.add(format("input_channels/{}", size), {1, 3, 2, size}, {4, {{3}, {2}}});
    family.add(format("output_channels/{}", size), {1, 3, 2, 3}, {size, {{2}, {2}}});
  }
  for (const int stride : {2, 3}) {
    for (const Padding padding : kPaddings) {
      subject.add(format("uneven_output/stride/{}/{}", stride, label(padding)), [=](CaseBuilder& g) {
        transposed_conv(g, g.input({1, 3, 4, 3}), {4, {{3}, {stride}, {}, padding}}, 1);
      });
    }
  }
  vary_weights(subject, {4, {{3}, {2}}}, family.on({1, 3, 4, 5}));
  vary_extremes(subject, "2x2", {4, {{2}, {2}}}, family.on({1, 3, 3, 32}));
}

void add_mediapipe_transposed(const Subject& subject) {
  for (const int taps : {2, 3, 4}) {
    for (const int channels : {1, 8, 17}) {
      for (const Padding padding : kPaddings) {
        subject.add(format("taps/{}/channels/{}/{}", taps, channels, label(padding)), [=](CaseBuilder& g) {
          g.move(encode(ops::TransposeConvBias{padding, 2, 2}),
                 {g.input({1, 4, 2, 5}), g.constant({channels, taps, taps, 5}), g.constant({channels})});
        });
      }
    }
  }
}

void add_volumes(const Subject& subject) {
  const auto add = [&](const std::string& variant, const ops::Conv3D& op) {
    subject.add(variant, [=](CaseBuilder& g) {
      const Values weights = Values::within(deviation_for(op.activation) * 0.4);
      g.move(encode(op), {g.input({2, 5, 6, 5, 3}), g.constant({2, 3, 3, 3, 4}, weights), g.constant({4})});
    });
  };
  for (const Padding padding : kPaddings) {
    add(label(padding), {padding});
    add(label(padding) + "/stride/2x1x3", {padding, 2, 1, 3});
    add(label(padding) + "/dilation/3x2x1", {.padding = padding, .dilation_d = 3, .dilation_h = 2});
  }
  for (const Activation activation : kClamps) add("activation/" + label(activation), {.activation = activation});
}

}  // namespace

void add_convolutions(std::vector<Case>& all) {
  add_plain({all, "CONV_2D", kWeighted});
  add_depthwise({all, "DEPTHWISE_CONV_2D", kWeighted});
  add_transposed(Subject(all, "TRANSPOSE_CONV", kActivations).also({kHalfWeights}));
  add_mediapipe_transposed({all, "Convolution2DTransposeBias", kFloatOnly});
  add_volumes({all, "CONV_3D", kFloatOnly});
}

}  // namespace deputy::cases
