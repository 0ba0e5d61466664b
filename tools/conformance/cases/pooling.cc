// Pooling and resizing.
#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

void add_pool(const Subject& subject, OpCode code) {
  const auto add = [&](const std::string& variant, const Shape& image, const Stencil& stencil,
                       const Values& values = {}, Activation activation = Activation::none) {
    subject.add(variant, [=](CaseBuilder& g) { pool(g, code, g.input(image, values), stencil, activation); });
  };
  for (const Padding padding : kPaddings) {
    for (const Pair taps : {Pair{1}, {2}, {3}, {5}, {1, 3}, {4, 2}}) {
      for (const Pair stride : {Pair{1}, {2}, {3, 2}}) {
        add(format("taps/{}/stride/{}/{}", label(taps), label(stride), label(padding)), {1, 8, 7, 3},
            {taps, stride, {}, padding});
      }
    }
    add("stride/past_the_taps/" + label(padding), {1, 11, 12, 3}, {{2}, {5, 4}, {}, padding});
    // Padding that counts as zeros shows where all values lie on one side of zero.
    add("negative_input/" + label(padding), {1, 5, 6, 3}, {{3}, {2}, {}, padding}, {-4, -1});
    add("positive_input/" + label(padding), {1, 5, 6, 3}, {{3}, {2}, {}, padding}, {1, 4});
  }
  for (const int size : kAwkwardSizes) add(format("channels/{}", size), {1, 5, 4, size}, {{3}, {2}});
  for (const int batch : {2, 3}) add(format("batch/{}", batch), {batch, 4, 6, 5}, {{2}, {2}});
  for (const int size : {3, 7}) {
    add(format("whole_image/{}", size), {2, size, size, 17}, {{size}, {}, {}, Padding::valid});
  }
  add("taps/past_the_image", {1, 3, 2, 9}, {{5}});
  for (const Activation activation : kClamps) {
    const double reach = activation == Activation::relu6 ? 10 : 2;
    add("activation/" + label(activation), {1, 6, 6, 5}, {{1, 2}, {1, 2}}, {-reach, reach * 0.9}, activation);
  }
  if (code == OpCode::max_pool_2d) return;
  // Sums that leave 16 bits, and float16.
  add("extreme/17x17", {1, 17, 18, 8}, {{17}, {}, {}, Padding::valid}, {-1e3, 1e3, Draw::mostly_high});
}

void add_resize(const Subject& subject, OpCode code) {
  // No output pixel lies on the edge between two input pixels, unless the ratio is exact in binary.
  const std::pair<Pair, Pair> sizes[] = {{{3, 4}, {6, 8}}, {{2, 3}, {8, 12}}, {{3, 4}, {5, 7}},
                                         {{8, 4}, {4, 2}}, {{7, 9}, {2, 5}},  {{4, 5}, {4, 5}},
                                         {{1, 1}, {3, 4}}, {{5, 3}, {1, 1}},  {{3, 5}, {8, 3}}};
  for (const int mode : {0, 1, 2}) {
    const std::string name = mode == 0 ? "plain" : mode == 1 ? "align_corners" : "half_pixel_centers";
    const auto add = [&](const std::string& variant, const Shape& image, Pair to) {
      subject.add(format("{}/{}", name, variant),
                  [=](CaseBuilder& g) { resize(g, code, g.input(image), to, mode == 1, mode == 2); });
    };
    for (const auto& [from, to] : sizes) add(label(from) + "_to_" + label(to), {1, from.y, from.x, 5}, to);
    for (const int channels : {1, 8, 17}) add(format("channels/{}", channels), {2, 3, 2, channels}, {6, 4});
  }
}

}  // namespace

void add_pooling(std::vector<Case>& all) {
  add_pool({all, "AVERAGE_POOL_2D", kActivations}, OpCode::average_pool_2d);
  add_pool({all, "MAX_POOL_2D", kActivations}, OpCode::max_pool_2d);
  add_pool({all, "L2_POOL_2D", kFloatOnly}, OpCode::l2_pool_2d);
  add_resize({all, "RESIZE_BILINEAR", kActivations}, OpCode::resize_bilinear);
  add_resize({all, "RESIZE_NEAREST_NEIGHBOR", kActivations}, OpCode::resize_nearest_neighbor);
}

}  // namespace deputy::cases
