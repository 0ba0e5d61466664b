// Deep and wide partitions, of the few operators that every accelerator takes.
//
// A thousand random layers would lose their input, and with it any fault in an early one. So here each layer, and each
// residual block as a whole, rotates its channels: it neither damps nor magnifies the signal, or an error in it.
#include <algorithm>
#include <cmath>

#include "deputy/cases/catalog.h"
#include "deputy/cases/large/network.h"

namespace deputy::cases {
namespace {

using Numbers = std::vector<double>;

// An orthogonal matrix, by rows. Each round turns random pairs of rows, so it doubles the entries that are not zero.
Numbers random_rotation(Random& random, int size) {
  Numbers matrix(static_cast<size_t>(size) * size);
  for (int i = 0; i < size; ++i) matrix[i * size + i] = 1;
  for (int reached = 1; reached < 4 * size; reached *= 2) {
    const std::vector<int32_t> order = random.permutation(size);
    for (int pair = 0; pair + 1 < size; pair += 2) {
      const double sine = random.real(0.5, 0.85), cosine = std::sqrt(1 - sine * sine);
      double *a = &matrix[order[pair] * size], *b = &matrix[order[pair + 1] * size];
      for (int i = 0; i < size; ++i) {
        const double first = a[i];
        a[i] = cosine * first - sine * b[i];
        b[i] = sine * first + cosine * b[i];
      }
    }
  }
  return matrix;
}

// A tensor that holds the signal, plus an offset for each channel. A layer's bias replaces the offsets by new ones, so
// biases are large enough to matter but do not add up.
struct Carrier {
  int tensor;
  Numbers offsets;
  double deviation = 1;
};

class Rotations {
 public:
  Rotations(CaseBuilder& g, const Shape& shape) : g_(g), shape_(shape), size_(shape.back()) {}

  Carrier input() { return {g_.input(shape_, Values::within(1.7)), Numbers(size_)}; }

  // CONV_2D on an image. Otherwise FULLY_CONNECTED with one scale, which is all that many accelerators take.
  Carrier rotate(const Carrier& x) {
    return multiply(x, random_rotation(g_.random(), size_), new_offsets(), x.deviation);
  }

  Carrier rotate(Carrier x, int times) {
    for (int i = 0; i < times; ++i) x = rotate(x);
    return x;
  }

  Carrier shift(const Carrier& x) {
    Carrier y{kAbsent, new_offsets(), x.deviation};
    const Values range = g_.settle(Values::within(1.1));
    const Quantization& quantization = range.quantization;
    const auto stored = [&](int c) {
      const double change = y.offsets[c] - x.offsets[c];
      return quantization.empty() ? change : change / quantization.scale() + quantization.zero_point();
    };
    const int change = g_.constant(array_of(*range.type, {size_}, stored), quantization);
    y.tensor = binary(g_, OpCode::add, x.tensor, change, Activation::none, range_for(y.deviation));
    return y;
  }

  // A depthwise layer that flips the signs of random channels. The outer taps are so small that `count` such layers
  // together keep the signal's size.
  Carrier filter(const Carrier& x, int count) {
    Carrier y{kAbsent, new_offsets(), x.deviation};
    Parameters given = nearly_identity(size_, count);
    for (int c = 0; c < size_; ++c) {
      double& centre = given.filter[4 * size_ + c];
      if (g_.random().one_in(2)) centre = -centre;
      given.bias[c] = y.offsets[c] - centre * x.offsets[c];
    }
    y.tensor = depthwise(g_, x.tensor, layer_of(std::move(given), range_for(y.deviation)));
    return y;
  }

  Carrier add(const Carrier& a, const Carrier& b) {
    return sum(a, b, std::sqrt(a.deviation * a.deviation + b.deviation * b.deviation));
  }

  // With rotations A and B, this is x + (B - A')Ax, which is BAx. The branch holds both Ax and its negative, so that
  // its RELU loses nothing. If `filters` is not 0, the branch also has one of so many depthwise layers.
  Carrier residual_block(const Carrier& x, int filters) {
    const Numbers a = random_rotation(g_.random(), size_), b = random_rotation(g_.random(), size_);
    Numbers expand = a, offsets = new_offsets(), project;
    for (const double weight : a) expand.push_back(-weight);
    for (int c = 0; c < size_; ++c) offsets.push_back(-offsets[c]);
    for (int row = 0; row < size_; ++row) {
      for (const int sign : {1, -1}) {
        for (int i = 0; i < size_; ++i) project.push_back(sign * (b[row * size_ + i] - a[i * size_ + row]));
      }
    }
    Carrier wide = multiply(x, expand, offsets, 1, Activation::relu);
    if (filters > 0) {
      Layer layer = layer_of(nearly_identity(2 * size_, 2 * filters), {0, range_for(1).high});
      layer.activation = Activation::relu;
      wide.tensor = depthwise(g_, wide.tensor, layer);
    }
    // Of an offset and its negative, the two RELUs together pass on just one.
    for (double& offset : wide.offsets) offset /= 2;
    offsets = new_offsets();
    for (int c = 0; c < size_; ++c) offsets[c] -= x.offsets[c];
    return sum(x, multiply(wide, project, offsets, 1.5), 1);
  }

 private:
  static Values range_for(double deviation) { return range_of(0, 1.05 * deviation); }

  static Layer layer_of(Parameters given, const Values& result) {
    return {.weights = {.given = std::make_shared<Parameters>(std::move(given))}, .result = result};
  }

  Numbers new_offsets() {
    Numbers offsets(size_);
    for (double& offset : offsets) offset = g_.random().real(-0.5, 0.5);
    return offsets;
  }

  Parameters nearly_identity(int channels, int count) {
    const double reach = 0.3 / std::sqrt(count);
    Parameters given{Numbers(9 * static_cast<size_t>(channels)), Numbers(channels)};
    for (double& weight : given.filter) weight = g_.random().real(-reach, reach);
    std::fill_n(&given.filter[4 * static_cast<size_t>(channels)], channels, std::sqrt(1 - 2 * reach * reach));
    return given;
  }

  Carrier multiply(const Carrier& x, Numbers matrix, const Numbers& offsets, double deviation,
                   Activation activation = Activation::none) {
    Parameters given{std::move(matrix), offsets};
    const size_t depth = x.offsets.size();
    for (size_t row = 0; row < offsets.size(); ++row) {
      for (size_t i = 0; i < depth; ++i) given.bias[row] -= given.filter[row * depth + i] * x.offsets[i];
    }
    const Values range = range_for(deviation);
    Layer layer = layer_of(std::move(given), activation == Activation::none ? range : Values{0, range.high});
    layer.channels = static_cast<int>(offsets.size());
    layer.stencil.taps = {1};
    layer.activation = activation;
    layer.weights.per_channel = shape_.rank() == 4;
    return {shape_.rank() == 4 ? conv(g_, x.tensor, layer) : dense(g_, x.tensor, layer), offsets, deviation};
  }

  Carrier sum(const Carrier& a, const Carrier& b, double deviation) {
    Carrier y{binary(g_, OpCode::add, a.tensor, b.tensor, Activation::none, range_for(deviation)), a.offsets,
              deviation};
    for (int c = 0; c < size_; ++c) y.offsets[c] += b.offsets[c];
    return y;
  }

  CaseBuilder& g_;
  Shape shape_;
  int size_;
};

using Wiring = void (*)(Rotations&, int count);

void rotation_chain(Rotations& r, int nodes) { r.rotate(r.input(), nodes); }

void shift_chain(Rotations& r, int nodes) {
  Carrier x = r.input();
  for (int i = 0; i < nodes; ++i) x = r.shift(x);
}

void filter_chain(Rotations& r, int nodes) {
  Carrier x = r.input();
  for (int i = 0; i < nodes; ++i) x = r.filter(x, nodes);
}

void mixed_chain(Rotations& r, int nodes) {
  Carrier x = r.input();
  for (int i = 0; i < nodes; ++i) x = i % 3 == 0 ? r.rotate(x) : i % 3 == 1 ? r.filter(x, nodes) : r.shift(x);
}

void residual_stack(Rotations& r, int blocks) {
  Carrier x = r.input();
  for (int i = 0; i < blocks; ++i) x = r.residual_block(x, 0);
}

void inverted_residual_stack(Rotations& r, int blocks) {
  Carrier x = r.input();
  for (int i = 0; i < blocks; ++i) x = r.residual_block(x, blocks);
}

void long_skip(Rotations& r, int nodes) {
  const Carrier skip = r.rotate(r.input());
  r.rotate(r.add(skip, r.rotate(skip, nodes)));
}

std::vector<Carrier> kept_chain(Rotations& r, int count) {
  std::vector<Carrier> kept{r.rotate(r.input())};
  while (std::ssize(kept) < count) kept.push_back(r.rotate(kept.back()));
  return kept;
}

// As in a U-Net, the first to be written is the last to be read.
void nested_skips(Rotations& r, int count) {
  const std::vector<Carrier> kept = kept_chain(r, count);
  Carrier x = kept.back();
  for (int i = count - 1; i >= 0; --i) x = r.add(kept[i], r.rotate(x));
}

// All tensors of a chain live until its end, which has as many readers. Each has an output of its own, since one sum
// of hundreds would hide a wrong term.
void live_tensors(Rotations& r, int count) {
  const std::vector<Carrier> kept = kept_chain(r, count);
  const Carrier end = r.rotate(kept.back());
  for (const Carrier& x : kept) r.add(x, end);
}

void many_inputs(Rotations& r, int count) {
  Carrier x = r.input();
  for (int i = 1; i < count; ++i) {
    const Carrier turned = r.rotate(x);
    x = r.add(turned, r.input());
  }
}

void many_inputs_and_outputs(Rotations& r, int count) {
  const Carrier shared = r.rotate(r.input());
  for (int i = 0; i < count; ++i) r.add(r.rotate(r.input()), shared);
}

// As large as a chain, but no output carries the rounding of more than two layers, so its bound stays narrow.
void side_by_side(Rotations& r, int count) {
  const Carrier shared = r.rotate(r.input());
  for (int i = 0; i < count; ++i) r.rotate(shared);
}

// Three layers whose filters differ in one late row at most, for a backend that stores equal constants once.
void nearly_equal_filters(CaseBuilder& g, int size) {
  const Parameters first{random_rotation(g.random(), size), Numbers(size, 0.25), Numbers(size, 1 / 127.0)};
  Parameters late_row = first, other_scales = first;
  for (int i = 0; i < size; ++i) late_row.filter[(size - 3) * size + i] *= -1;
  for (double& number : other_scales.filter) number /= 2;
  for (double& scale : other_scales.scales) scale /= 2;
  int x = g.input({1, 2, 3, size}, Values::within(1.7));
  for (const Parameters& given : {first, late_row, other_scales}) {
    const Weights weights{.given = std::make_shared<Parameters>(given)};
    x = conv(g, x, {.channels = size, .stencil = {{1}}, .weights = weights, .result = range_of(0, 1)});
  }
}

}  // namespace

void add_large_partitions(std::vector<Case>& all) {
  const Subject every = large(all, "partition", kActivations);
  const auto add = [](const Subject& some, const std::string& variant, Wiring wiring, const Shape& shape, int count,
                      int invokes = 2) {
    some.add(
        variant,
        [=](CaseBuilder& g) {
          Rotations rotations(g, shape);
          wiring(rotations, count);
        },
        invokes);
  };
  const Shape image{1, 4, 5, 16}, rows{4, 32};
  const auto vary = [&](const std::string& variant, Wiring wiring, const Shape& shape, const List& counts) {
    for (const int count : counts) add(every, format("{}/{}", variant, count), wiring, shape, count);
  };
  vary("chain/conv", rotation_chain, image, {20, 70, 300, 1100});
  vary("chain/dense", rotation_chain, rows, {20, 300, 1100});
  vary("chain/depthwise", filter_chain, image, {20, 300});
  vary("chain/add", shift_chain, image, {20, 300, 1100});
  vary("chain/mixed", mixed_chain, image, {12, 40, 140, 550});
  vary("residual/conv", residual_stack, image, {2, 6, 24, 100, 360});
  vary("residual/dense", residual_stack, rows, {6, 100});
  vary("residual/inverted", inverted_residual_stack, image, {2, 5, 18, 70, 270});
  vary("skip", long_skip, image, {3, 5, 9, 18, 35, 70, 300});
  vary("nested_skips", nested_skips, image, {3, 5, 10, 20});
  vary("live_tensors", live_tensors, image, {10, 35, 70, 300});
  vary("side_by_side", side_by_side, image, {40, 300, 1100});
  vary("inputs", many_inputs, image, {5, 10, 20});
  vary("inputs_and_outputs", many_inputs_and_outputs, image, {5, 18, 70, 300});

  // No one tensor is near the total. The names count elements, which are bytes in 8 bits.
  const Subject common = every.only(kCommon), bytes = every.only({kInt8});
  add(common, "weights/72Ki", rotation_chain, {1, 2, 3, 48}, 32);
  add(common, "weights/288Ki", rotation_chain, {1, 2, 3, 96}, 32);
  add(common, "weights/1152Ki", rotation_chain, {1, 2, 3, 128}, 72);
  add(common, "weights/1152Ki/dense", rotation_chain, {2, 256}, 18);
  add(common, "weights/5Mi", rotation_chain, {1, 2, 3, 256}, 80);
  add(common, "weights/72Ki/side_by_side", side_by_side, {1, 2, 3, 96}, 7);
  add(common, "weights/1152Ki/side_by_side", side_by_side, {1, 2, 3, 256}, 17);
  add(bytes, "weights/5Mi/side_by_side", side_by_side, {1, 2, 3, 512}, 19);
  add(bytes, "weights/18Mi", rotation_chain, {1, 2, 2, 512}, 72);
  add(common, "activations/78Ki", nested_skips, {1, 20, 20, 16}, 12);
  add(common, "activations/1200Ki", nested_skips, {1, 80, 80, 16}, 12);
  add(bytes, "activations/5Mi", nested_skips, {1, 200, 208, 16}, 8, 1);
  add(bytes, "activations/18Mi", nested_skips, {1, 432, 456, 16}, 6, 1);
  for (const int size : {32, 288}) {
    common.add(format("nearly_equal_filters/{}", size), [=](CaseBuilder& g) { nearly_equal_filters(g, size); });
  }
}

}  // namespace deputy::cases
