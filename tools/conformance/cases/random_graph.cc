#include <algorithm>

#include "deputy/cases/layers.h"
#include "deputy/ops/slicing.h"

namespace deputy::cases {
namespace {

constexpr int kMostElements = 1500;  // in a tensor that may still grow

// Adds one node at a time to a graph of images.
class RandomGraphBuilder {
 public:
  explicit RandomGraphBuilder(CaseBuilder& g) : g_(g), r_(g.random()) {
    images_.push_back(g_.input({r_.one_of({1, 1, 1, 2, 3}), r_.between(3, 9), r_.between(3, 9), channels()}));
  }

  void grow() {
    const int x = r_.one_in(4) ? any_of(images_) : images_.back();
    const int result = needs_rescue(x) ? pointwise(g_, x, r_.between(2, 8)) : step(x);
    if (r_.one_in(8)) g_.output(result);
    images_.push_back(result);
  }

 private:
  int any_of(const List& list) { return list[r_.between(0, static_cast<int>(list.size()) - 1)]; }
  int channels() { return r_.one_of({1, 2, 3, 4, 5, 7, 8, 9, 16, 17}); }
  // With few channels, a bias may put all of them past a limit.
  Activation activation(int count) { return static_cast<Activation>(count < 4 || r_.one_in(2) ? 0 : r_.between(1, 3)); }

  Pair pair(int most) { return {r_.between(1, most), r_.between(1, most)}; }

  // Its values are large or small, or use few of its steps; or it is large itself. A convolution mends all that.
  bool needs_rescue(int x) const {
    const Values values = g_.like(x);
    return values.typical() > 8 || values.typical() < 0.15 || values.reach() > 10 * values.typical() ||
           (g_.shape(x).elements() > kMostElements && g_.shape(x)[3] > 8);
  }

  Stencil stencil(const Shape& image, bool dilates) {
    const auto stride = [&](int size) { return size > 3 && r_.one_in(3) ? r_.between(2, 3) : 1; };
    Stencil s{pair(3), {stride(image[1]), stride(image[2])}, pair(dilates && r_.one_in(4) ? 2 : 1)};
    const bool fits = (s.taps.y - 1) * s.dilation.y < image[1] && (s.taps.x - 1) * s.dilation.x < image[2];
    if (fits && r_.one_in(3)) s.padding = Padding::valid;
    return s;
  }

  Layer layer(const Shape& image) {
    const int count = r_.one_in(2) ? std::min(image[3], 17) : channels();
    return {.channels = count,
            .stencil = stencil(image, true),
            .activation = activation(std::min(count, image[3])),
            .multiplier = image[3] <= 8 && r_.one_in(4) ? 2 : 1,
            .keep_dims = true,
            .weights = {.per_channel = !r_.one_in(4)}};
  }

  // Something to broadcast against `x`: an earlier tensor if it can be, which makes branches meet.
  int partner(int x) {
    Shape shape = g_.shape(x);
    List fitting;
    for (const int other : images_) {
      const auto stretches = [](int from, int to) { return from == to || from == 1; };
      if (other != x && !needs_rescue(other) && std::ranges::equal(g_.shape(other), shape, stretches)) {
        fitting.push_back(other);
      }
    }
    if (!fitting.empty() && !r_.one_in(4)) return any_of(fitting);
    for (int axis = 0; axis < 4; ++axis) {
      if (r_.one_in(2)) shape[axis] = 1;
    }
    shape = Shape(shape.dims().last(r_.between(0, 4)));
    const Values values = Values::within(1.5);
    return r_.one_in(3) ? g_.input(shape, values) : g_.constant(shape, values);
  }

  int arithmetic(int x) {
    const OpCode code = r_.one_of({OpCode::add, OpCode::add, OpCode::sub, OpCode::mul});
    const int other = partner(x);
    const Activation fused = activation(g_.shape(x)[3]);
    return r_.one_in(2) ? binary(g_, code, x, other, fused) : binary(g_, code, other, x, fused);
  }

  int join(int x) {
    const int axis = r_.one_of({1, 2, 3, 3, 3});
    List fitting;
    for (const int other : images_) {
      Shape shape = g_.shape(other);
      shape[axis] = g_.shape(x)[axis];
      if (shape == g_.shape(x) && g_.tensor(other).quantization == g_.tensor(x).quantization) fitting.push_back(other);
    }
    return concatenate(g_, {any_of(fitting), x}, axis);
  }

  int crop(int x) {
    List begin;
    List size;
    for (const int extent : g_.shape(x)) {
      begin.push_back(r_.between(0, extent / 3));
      size.push_back(extent - begin.back() - r_.between(0, extent / 4));
    }
    return g_.move(encode(ops::Slice{}), {x, g_.integers(begin), g_.integers(size)});
  }

  int enlarge(int x) {
    const Shape image = g_.shape(x);
    switch (r_.between(0, 3)) {
      case 0: return join(x);
      case 1: {
        const List margins{0, 0,           r_.between(0, 2), r_.between(0, 2), r_.between(0, 2), r_.between(0, 2),
                           0, r_.one_in(4)};
        return pad(g_, x, margins, r_.one_in(3) ? std::optional(0.5) : std::nullopt);
      }
      case 2: {
        const OpCode code = r_.one_of({OpCode::resize_bilinear, OpCode::resize_nearest_neighbor});
        return resize(g_, code, x, {image[1] * 2, image[2] * 2}, false, r_.one_in(2));
      }
      default: return transposed_conv(g_, x, {r_.between(4, 6), {{r_.between(2, 3)}, {2}}, activation(4)});
    }
  }

  int step(int x) {
    using enum OpCode;
    const Shape image = g_.shape(x);
    switch (r_.between(0, 17)) {
      case 0:
      case 1:
      case 2: return conv(g_, x, layer(image));
      case 3:
      case 4: return depthwise(g_, x, layer(image));
      case 5: return dense(g_, x, layer(image));
      case 6: {
        const OpCode code = r_.one_of({average_pool_2d, max_pool_2d});
        return pool(g_, code, x, stencil(image, false));
      }
      case 7:
      case 8: return unary(g_, r_.one_of({relu, relu6, leaky_relu, logistic, tanh}), x);
      case 9: return cases::transpose(g_, x, r_.one_of<List>({{0, 2, 1, 3}, {0, 3, 1, 2}, {0, 2, 3, 1}, {0, 1, 3, 2}}));
      case 10: return r_.one_in(2) ? crop(x) : cases::reshape(g_, x, {image[0], image[2], image[3], image[1]});
      case 11:
        if (image[3] > 1 && r_.one_in(2)) return cases::softmax(g_, x);
        return reduce(g_, mean, x, r_.one_of<List>({{1, 2}, {1}, {2}}), true);
      case 12:
      case 13: return image.elements() * 3 <= kMostElements && image[1] * image[2] <= 100 ? enlarge(x) : crop(x);
      default: return arithmetic(x);
    }
  }

  CaseBuilder& g_;
  Random& r_;
  List images_;
};

}  // namespace

Sample random_graph(uint64_t seed, int most_nodes) {
  Random random(seed);
  const Scheme scheme = random.one_of({kFloat32, kFloat32, kFloat32, kInt8, kInt8, kInt8, kUint8, kInt16x8});
  const int nodes = random.between(std::max(most_nodes / 2, 1), std::max(most_nodes, 1));
  CaseBuilder g(scheme, random.next());
  RandomGraphBuilder grower(g);
  for (int i = 0; i < nodes; ++i) grower.grow();
  return std::move(g).finish(2);
}

}  // namespace deputy::cases
