#include "deputy/cases/aimed_graph.h"

#include <algorithm>
#include <cmath>

#include "deputy/cases/layers.h"
#include "deputy/ops/slicing.h"

namespace deputy::cases {
namespace {

constexpr std::array kAimedSchemes{kFloat32, kInt8, kUint8, kInt16x8};

// The oracle's time limits the size of a layer.
constexpr int64_t kMostProducts = 6'000'000;

enum AimedTraits : unsigned {
  kNeedsImage = 1,   // an operand of rank 4
  kHasWeights = 2,   // so its results are of a good size, whatever its operand's
  kKeepsPixels = 4,  // it can stand in a residual branch
  kJoins = 8,        // it can close one
};

struct AimedOp {
  OpCode code;
  int weight;  // how often it is drawn
  unsigned traits;
  std::optional<ElementType> not_for;
};

constexpr AimedOp kAimedOps[] = {
    {OpCode::conv_2d, 10, kNeedsImage | kHasWeights | kKeepsPixels},
    {OpCode::depthwise_conv_2d, 6, kNeedsImage | kHasWeights | kKeepsPixels},
    {OpCode::transpose_conv, 1, kNeedsImage | kHasWeights},
    {OpCode::fully_connected, 3, kHasWeights | kKeepsPixels},
    {OpCode::average_pool_2d, 2, kNeedsImage | kKeepsPixels},
    {OpCode::max_pool_2d, 2, kNeedsImage | kKeepsPixels},
    {OpCode::add, 4, kKeepsPixels | kJoins},
    {OpCode::sub, 1, kKeepsPixels | kJoins},
    {OpCode::mul, 1, kKeepsPixels | kJoins},
    {OpCode::maximum, 1, kKeepsPixels},
    {OpCode::minimum, 1, kKeepsPixels},
    {OpCode::relu, 1, kKeepsPixels},
    {OpCode::relu6, 1, kKeepsPixels},
    {OpCode::leaky_relu, 1, kKeepsPixels},
    {OpCode::hard_swish, 1, kKeepsPixels, ElementType::int16},
    {OpCode::logistic, 1, kKeepsPixels},
    {OpCode::tanh, 1, kKeepsPixels},
    {OpCode::quantize, 1, kKeepsPixels, ElementType::float32},
    {OpCode::softmax, 1, 0},
    {OpCode::mean, 1, kNeedsImage},
    {OpCode::concatenation, 2, 0},
    {OpCode::pad, 1, kNeedsImage},
    {OpCode::padv2, 1, kNeedsImage},
    {OpCode::reshape, 1, 0},
    {OpCode::transpose, 1, kNeedsImage},
    {OpCode::slice, 1, 0},
    {OpCode::resize_bilinear, 1, kNeedsImage},
    {OpCode::resize_nearest_neighbor, 1, kNeedsImage},
};

// Adds single nodes and residual blocks to a graph whose tensors are images, or rows after a fully connected layer.
class AimedGraphBuilder {
 public:
  AimedGraphBuilder(CaseBuilder& g, const std::set<std::string>& names)
      : g_(g), r_(g.random()), is_plain_(!r_.one_in(4)) {
    for (const AimedOp& op : kAimedOps) {
      if (names.contains(std::string(to_string(op.code)))) ops_.insert(ops_.end(), op.weight, op);
    }
    Shape shape = first_image();
    if (!has(kNeedsImage) && (has(kHasWeights) || r_.one_in(3))) shape = {shape[1] * shape[2], shape[3]};
    most_elements_ = std::max<int64_t>(2 * shape.elements(), 4096);
    tensors_.push_back(g_.input(shape));
  }

  void grow(int nodes) {
    for (nodes_left_ = nodes; nodes_left_ > 0;) {
      int x = r_.one_in(8) ? pick(tensors_) : tensors_.back();
      // Only a layer with weights mends values that have become too large or too small.
      if (!is_healthy(x) && !draw(x, kHasWeights)) x = last_healthy();
      if (!draw(x, 0)) x = tensors_[0];
      if (nodes_left_ > 1 && is_healthy(x) && has(kJoins) && !r_.one_in(3)) {
        add_residual_block(x);
      } else if (const auto code = draw(x, is_healthy(x) ? 0U : kHasWeights)) {
        add_node(*code, x, false);
      }
    }
  }

 private:
  template <class T>
  T pick(const std::vector<T>& list) {
    return list[r_.between(0, static_cast<int>(list.size()) - 1)];
  }

  Shape first_image() {
    const int batch = is_plain_ ? 1 : r_.between(1, 3);
    switch (r_.between(0, 14)) {
      case 0: return {1, r_.between(1, 4), r_.between(1, 4), r_.between(250, 1300)};
      case 1: return {1, r_.between(50, 140), r_.between(50, 140), r_.one_of({3, 4, 8, 16})};
      case 2: return {1, r_.between(1, 4), r_.between(250, 1100), r_.one_of({1, 3, 8, 16})};
      case 3:
      case 4:
      case 5:
      case 6: return {batch, r_.between(7, 20), r_.between(7, 20), r_.one_of({8, 16, 24, 32, 33, 48, 64, 65})};
      default: return {batch, r_.between(3, 12), r_.between(3, 12), r_.one_of({1, 3, 4, 5, 8, 9, 12, 16, 17, 32})};
    }
  }

  bool has(unsigned trait) const {
    return std::ranges::any_of(ops_, [&](const AimedOp& op) { return (op.traits & trait) != 0; });
  }

  bool has(OpCode code) const { return std::ranges::count(ops_, code, &AimedOp::code) > 0; }

  bool is_healthy(int x) const {
    const Values values = g_.like(x);
    return values.typical() <= 8 && values.typical() >= 0.15 && values.reach() <= 10 * values.typical();
  }

  int last_healthy() const {
    return *std::find_if(tensors_.rbegin(), tensors_.rend(), [&](int x) { return is_healthy(x); });
  }

  // An operator with these traits that can take `x`.
  std::optional<OpCode> draw(int x, unsigned traits) {
    const bool is_image = g_.shape(x).rank() == 4;
    // A plain fully connected layer makes rows of an image, so it waits for the network's head.
    const bool may_be_dense =
        !is_image || !is_plain_ || ((traits & kKeepsPixels) == 0 && (nodes_left_ <= 3 || tensors_.size() > 8));
    std::vector<OpCode> codes;
    for (const AimedOp& op : ops_) {
      if ((op.traits & traits) == traits && (is_image || (op.traits & kNeedsImage) == 0) &&
          (op.code != OpCode::fully_connected || may_be_dense))
        codes.push_back(op.code);
    }
    return codes.empty() ? std::nullopt : std::optional(pick(codes));
  }

  int keep(int result) {
    --nodes_left_;
    if (r_.one_in(16)) g_.output(result);
    return tensors_.emplace_back(result);
  }

  // The block's input stays alive while its branch runs, which is what a planner of memory gets wrong.
  void add_residual_block(int x) {
    const int channels = g_.shape(x).back();
    const bool is_image = g_.shape(x).rank() == 4;
    const OpCode projection = is_image ? OpCode::conv_2d : OpCode::fully_connected;
    int branch = x;
    for (int left = std::min(r_.between(1, 5), nodes_left_ - 1); left > 0; --left) {
      if (left == 1 && g_.shape(branch).back() != channels) {
        branch = keep(add_layer(projection, branch, channels, true));
      } else if (const auto code = draw(branch, is_healthy(branch) ? kKeepsPixels : kKeepsPixels | kHasWeights)) {
        branch = add_node(*code, branch, true, left > 1 && has(projection) ? 0 : channels);
      }
    }
    if (const auto code = draw(x, kJoins)) keep(r_.one_in(2) ? combine(*code, x, branch) : combine(*code, branch, x));
  }

  Activation activation(int channels) {
    // With few channels, a bias may put all of them past a limit.
    if (channels < 4 || r_.one_in(2)) return Activation::none;
    return !is_plain_ && r_.one_in(3) ? Activation::relu_n1_to_1 : r_.one_of({Activation::relu, Activation::relu6});
  }

  // `products` is the work for one tap.
  Stencil stencil(const Shape& image, int64_t products, bool keeps_pixels) {
    const int side = r_.one_of({1, 3, 3, 3, 5});
    Stencil s{is_plain_ ? Pair{side} : Pair{r_.between(1, 5), r_.between(1, 5)}};
    if (products * s.taps.y * s.taps.x > kMostProducts) s.taps = {1};
    if (keeps_pixels) return s;
    if (std::min(image[1], image[2]) > 4 && r_.one_in(3))
      s.stride = is_plain_ ? Pair{2} : Pair{r_.between(1, 3), r_.between(1, 3)};
    if (s.taps.y <= image[1] && s.taps.x <= image[2] && r_.one_in(4)) s.padding = Padding::valid;
    return s;
  }

  int new_channels(const Shape& shape) {
    const int now = shape.back();
    const int wanted = r_.one_of({now, now, 2 * now, 4 * now, now / 2, 8, 16, r_.between(3, 40)});
    const int64_t most = std::min(most_elements_ * now / shape.elements(), kMostProducts / shape.elements());
    return static_cast<int>(std::max<int64_t>(std::min<int64_t>(wanted, most), 1));
  }

  int add_layer(OpCode code, int x, int channels, bool keeps_pixels) {
    const Shape shape = g_.shape(x);
    const bool is_depthwise = code == OpCode::depthwise_conv_2d;
    Layer layer{.channels = channels > 0 ? channels : new_channels(shape),
                .keep_dims = shape.rank() == 4 && !is_plain_};
    layer.activation = activation(std::min(layer.channels, shape.back()));
    layer.weights.per_channel = !r_.one_in(4) && (code != OpCode::fully_connected || !is_plain_);
    // Some results have the scale of their operand, so that the two can be concatenated.
    if (layer.activation == Activation::none && is_healthy(x) && g_.like(x).low < 0 && r_.one_in(3)) {
      layer.result = g_.like(x);
      layer.weights.deviation = std::min(layer.result->typical(), layer.result->reach() / 3);
    }
    if (code == OpCode::fully_connected) return dense(g_, x, layer);
    if (code == OpCode::transpose_conv) {
      const int stride = shape.elements() / shape[3] * layer.channels * 4 <= most_elements_ ? 2 : 1;
      const bool is_cheap = shape.elements() * layer.channels * 9 <= kMostProducts;
      layer.stencil = {{is_cheap ? r_.between(2, 3) : stride}, {stride}};
      return transposed_conv(g_, x, layer);
    }
    layer.stencil = stencil(shape, shape.elements() * (is_depthwise ? 1 : layer.channels), keeps_pixels);
    if (!is_plain_ && layer.stencil.padding == Padding::same && r_.one_in(4)) layer.stencil.dilation = {2};
    if (!is_plain_ && !keeps_pixels && 2 * shape.elements() <= most_elements_ && r_.one_in(4)) layer.multiplier = 2;
    return is_depthwise ? depthwise(g_, x, layer) : conv(g_, x, layer);
  }

  // The earlier tensors that fit `x`.
  template <class Fits>
  List others(int x, const Fits& fits) const {
    List found;
    std::ranges::copy_if(tensors_, std::back_inserter(found), [&](int other) { return other != x && fits(other); });
    return found;
  }

  bool has_scale_of(int x, int other) const { return g_.tensor(other).quantization == g_.tensor(x).quantization; }

  // An earlier tensor if it can be, which makes a long connection.
  int partner(int x, bool needs_same_scale) {
    const List fitting = others(x, [&](int other) {
      return g_.shape(other) == g_.shape(x) && is_healthy(other) && (!needs_same_scale || has_scale_of(x, other));
    });
    if (!fitting.empty() && !r_.one_in(6)) return pick(fitting);
    const Values values = needs_same_scale ? g_.like(x) : Values::within(1.5);
    if (is_plain_) return g_.input(g_.shape(x), values);
    return g_.constant(r_.one_of({g_.shape(x), Shape{g_.shape(x).back()}}), values);
  }

  // A sum gets the range that most of its values fill, or a chain of them would use ever fewer of its steps.
  int combine(OpCode code, int a, int b) {
    const Activation fused = r_.one_in(2) ? Activation::none : activation(g_.shape(a).back());
    if (code == OpCode::mul) return binary(g_, code, a, b, fused);
    const double first = g_.like(a).typical(), second = g_.like(b).typical();
    return binary(g_, code, a, b, fused, Values::bell(std::sqrt(first * first + second * second)));
  }

  int add_concatenation(int x) {
    const int last = g_.shape(x).rank() - 1;
    const int axis = is_plain_ ? last : r_.between(0, last);
    const List fitting = others(x, [&](int other) {
      Shape shape = g_.shape(other);
      if (shape.rank() != last + 1 || shape.elements() + g_.shape(x).elements() > most_elements_) return false;
      shape[axis] = g_.shape(x)[axis];
      return shape == g_.shape(x) && has_scale_of(x, other);
    });
    if (!fitting.empty()) return concatenate(g_, {pick(fitting), x}, axis);
    Shape part = g_.shape(x);
    part[axis] = part.elements() * 2 <= most_elements_ ? r_.between(1, part[axis]) : 1;
    return concatenate(g_, {x, g_.input(part, g_.like(x))}, axis);
  }

  int add_slice(int x) {
    List begin, size;
    for (const int extent : g_.shape(x)) {
      begin.push_back(r_.between(0, extent / 4));
      size.push_back(extent - begin.back() - r_.between(0, extent / 4));
    }
    return g_.move(encode(ops::Slice{}), {x, g_.integers(begin), g_.integers(size)});
  }

  int move_pixels(OpCode code, int x) {
    const Shape image = g_.shape(x);
    const bool may_grow = image.elements() * 4 <= most_elements_;
    if (code == OpCode::transpose) return transpose(g_, x, r_.one_of<List>({{0, 2, 1, 3}, {0, 3, 1, 2}, {0, 2, 3, 1}}));
    if (code == OpCode::pad || code == OpCode::padv2) {
      const int most = may_grow ? 2 : 1;
      const List margins{0, 0, r_.between(0, most), r_.between(0, most), r_.between(0, most), r_.between(0, most),
                         0, 0};
      return pad(g_, x, margins, code == OpCode::padv2 ? std::optional(g_.like(x).high / 2) : std::nullopt);
    }
    const Pair size = may_grow ? Pair{2 * image[1], 2 * image[2]} : Pair{(image[1] + 1) / 2, (image[2] + 1) / 2};
    return resize(g_, code, x, size, false, r_.one_in(2));
  }

  // A layer's result has `channels`, unless that is 0.
  int add_node(OpCode code, int x, bool keeps_pixels, int channels = 0) {
    using enum OpCode;
    const Shape dims = g_.shape(x);
    switch (code) {
      case conv_2d:
      case depthwise_conv_2d:
      case transpose_conv:
      case fully_connected: return keep(add_layer(code, x, channels, keeps_pixels));
      case average_pool_2d:
      case max_pool_2d: {
        Stencil window = stencil(dims, dims.elements(), keeps_pixels);
        if (window.taps.y * window.taps.x == 1 && window.padding == Padding::same) window.taps = {2};
        return keep(pool(g_, code, x, window));
      }
      case add:
      case sub:
      case mul: return keep(combine(code, x, partner(x, false)));
      case maximum:
      case minimum: return keep(binary(g_, code, x, partner(x, true)));
      case quantize:
        return keep(convert(g_, x, {.low = g_.like(x).low, .high = g_.like(x).high, .rms = g_.like(x).rms}));
      case concatenation: return keep(add_concatenation(x));
      case slice: return keep(add_slice(x));
      case reshape:
        return keep(cases::reshape(
            g_, x, dims.rank() == 4 ? List{dims[0], dims[2], dims[1], dims[3]} : List{1, dims[0], 1, dims[1]}));
      case pad:
      case padv2:
      case transpose:
      case resize_bilinear:
      case resize_nearest_neighbor: return keep(move_pixels(code, x));
      case softmax:
      case mean: {
        // Little of the operand is left in these, so the graph goes on without them.
        --nodes_left_;
        return code == mean ? reduce(g_, mean, x, {1, 2}, r_.one_in(2)) : cases::softmax(g_, x);
      }
      default: return keep(unary(g_, code, x));
    }
  }

  CaseBuilder& g_;
  Random& r_;
  bool is_plain_;             // a batch of one, square windows, and no dilation or broadcasting
  std::vector<AimedOp> ops_;  // each as often as its weight says
  List tensors_;
  int64_t most_elements_ = 0;  // to which a tensor may grow
  int nodes_left_ = 0;
};

}  // namespace

Aim widest_aim() {
  Aim aim;
  for (const Scheme& scheme : kAimedSchemes) {
    for (const AimedOp& op : kAimedOps) {
      if (op.not_for != scheme.data) aim[std::string(scheme.name)].emplace(to_string(op.code));
    }
  }
  return aim;
}

Sample aimed_graph(uint64_t seed, int most_nodes, const Aim& aim) {
  Random random(seed);
  const auto& [types, names] = *std::next(aim.begin(), random.between(0, static_cast<int>(aim.size()) - 1));
  const int nodes = random.between(std::max(most_nodes / 2, 1), std::max(most_nodes, 1));
  CaseBuilder g(*std::ranges::find(kAimedSchemes, std::string_view(types), &Scheme::name), random.next());
  AimedGraphBuilder(g, names).grow(nodes);
  return std::move(g).finish(2);
}

}  // namespace deputy::cases
