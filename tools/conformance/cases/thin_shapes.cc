// Tensors and filters with dimensions of 1, which backends squeeze away or give kernels of their own.
#include <algorithm>

#include "deputy/cases/operators.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/reduction.h"

namespace deputy::cases {
namespace {

// `full`, with each choice of its dimensions set to 1.
std::vector<Shape> thinned(const Shape& full) {
  std::vector<Shape> shapes;
  for (int units = 1; units < 1 << full.rank(); ++units) {
    Shape& shape = shapes.emplace_back(full);
    for (int axis = 0; axis < full.rank(); ++axis) shape[axis] = (units >> axis & 1) != 0 ? 1 : full[axis];
  }
  return shapes;
}

std::vector<Shape> usual_thin_shapes() {
  return {{1, 7},       {7, 1},       {1, 1, 7},    {1, 3, 5},    {3, 1, 5},   {3, 5, 1},
          {1, 1, 1, 7}, {1, 1, 3, 5}, {1, 3, 1, 5}, {1, 3, 5, 1}, {3, 1, 1, 5}};
}

void add_thin_images(std::vector<Case>& all) {
  for (const ImageOperator& op : image_operators()) {
    if (op.code == OpCode::add || op.code == OpCode::sub || op.code == OpCode::mul) continue;  // see broadcasts.cc
    if (op.code == OpCode::softmax) continue;
    const std::string prefix = op.name == "pointwise" ? "pointwise/thin/" : "thin/";
    for (const Shape& shape : thinned({2, 3, 4, 5})) {
      Subject(all, to_string(op.code), op.schemes)
          .add_sparingly(prefix + label(shape),
                         [=, apply = op.apply](CaseBuilder& g) { apply(g, g.input(shape, Values::within(2))); });
    }
  }
  for (const Shape& shape : usual_thin_shapes()) {
    const std::string variant = "thin/" + label(shape);
    Subject(all, "DEQUANTIZE", kQuantized).add_sparingly(variant, [=](CaseBuilder& g) {
      convert(g, g.input(shape), Values::plain(ElementType::float32));
    });
    Subject(all, "FULLY_CONNECTED", kActivations).add_sparingly(variant + "/to_rows", [=](CaseBuilder& g) {
      dense(g, g.input(shape), {});
    });
    for (const OpCode code : {OpCode::abs, OpCode::elu, OpCode::exp, OpCode::gelu}) {
      Subject(all, to_string(code), kFloatAndInt8).add(variant, [=](CaseBuilder& g) {
        unary(g, code, g.input(shape));
      });
    }
    if (shape.rank() != 4) continue;
    Subject(all, "RESIZE_NEAREST_NEIGHBOR", kActivations).add_sparingly(variant, [=](CaseBuilder& g) {
      resize(g, OpCode::resize_nearest_neighbor, g.input(shape), {2 * shape[1], 4 * shape[2]});
    });
  }
}

void add_thin_rows(std::vector<Case>& all) {
  for (const Shape& full : {Shape{3, 10}, Shape{2, 3, 10}, Shape{2, 3, 2, 10}}) {
    for (const Shape& shape : thinned(full)) {
      if (shape.back() == 1 && shape.elements() > 6) continue;  // all their results are the same, so a few will do
      const std::string variant = "thin/" + label(shape);
      const Values values = shape.back() == 1 ? Values{1, 3} : Values::within(3);
      Subject(all, "SOFTMAX", kActivations).add(variant, [=](CaseBuilder& g) { softmax(g, g.input(shape, values)); });
      Subject(all, "LOG_SOFTMAX", kCommon).add_sparingly(variant, [=](CaseBuilder& g) {
        g.add({.code = OpCode::log_softmax}, {g.input(shape, values)}, g.spanning(-255 / 16.0, 1 / 16.0));
      });
      Subject(all, "L2_NORMALIZATION", kCommon).add_sparingly(variant, [=](CaseBuilder& g) {
        g.add(encode(ops::L2Normalization{}), {g.input(shape, values)}, g.spanning(-1, 1));
      });
    }
  }
}

void add_thin_axes(std::vector<Case>& all) {
  const std::vector<AxisOperator> operators = axis_operators();
  for (const Shape& shape : usual_thin_shapes()) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::string variant = format("thin/{}/axis/{}", label(shape), axis);
      for (const AxisOperator& op : operators) {
        Subject(all, to_string(op.code), op.schemes).add_sparingly(variant, [=, apply = op.apply](CaseBuilder& g) {
          apply(g, g.input(shape), axis);
        });
      }
      Subject(all, "MEAN", kFloatAndInt8).add(variant + "/dropped", [=](CaseBuilder& g) {
        reduce(g, OpCode::mean, g.input(shape), {axis}, false);
      });
      if (shape[axis] == 1) continue;
      Subject(all, "ARG_MAX", kFloatAndInt8).add(variant, [=](CaseBuilder& g) {
        g.add(encode(ops::ArgMax{}), {g.input(shape, {-20, 20, Draw::distinct}), g.integers({axis})},
              Values::plain(ElementType::int32));
      });
    }
    // Some of these move no value, and tempt a backend to treat the others as reshapes too.
    List order{0, 1, 2, 3};
    order.resize(shape.rank());
    while (std::next_permutation(order.begin(), order.end())) {
      Subject(all, "TRANSPOSE", kFloatAndInt8)
          .add(format("thin/{}/order/{}", label(shape), label(order)),
               [=](CaseBuilder& g) { transpose(g, g.input(shape), order); });
    }
  }
}

void add_window(const Subject& subject, OpCode code, const Pair size, const Stencil& s) {
  const std::string dilation = s.dilation.y * s.dilation.x > 1 ? "/dilated" : "";
  subject.add_sparingly(
      format("window/{}/by_{}/{}/on_{}{}", label(s.taps), label(s.stride), label(s.padding), label(size), dilation),
      [=](CaseBuilder& g) {
        const int x = g.input({1, size.y, size.x, 3});
        if (code == OpCode::conv_2d) conv(g, x, {4, s});
        if (code == OpCode::depthwise_conv_2d) depthwise(g, x, {.stencil = s});
        if (code == OpCode::transpose_conv) transposed_conv(g, x, {2, s});
        if (code == OpCode::max_pool_2d || code == OpCode::average_pool_2d) pool(g, code, x, s);
      });
}

// SAME pads an even filter more at the end. A filter along one axis meets both an image and a sequence.
void add_even_and_thin_filters(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::conv_2d, OpCode::depthwise_conv_2d, OpCode::transpose_conv, OpCode::max_pool_2d,
                            OpCode::average_pool_2d}) {
    const Subject subject(all, to_string(code), kActivations);
    const bool dilates = code == OpCode::conv_2d || code == OpCode::depthwise_conv_2d;
    for (const Pair taps : {Pair{1, 2}, {2, 1}, {1, 4}, {4, 1}, {1, 5}, {3, 1}, {2}, {4}, {2, 3}, {3, 2}, {6}}) {
      for (const Padding padding : kPaddings) {
        for (const int step : {1, 2, 3}) {
          add_window(subject, code, {7, 8}, {taps, {step}, {}, padding});
          if (taps.y == 1) add_window(subject, code, {1, 13}, {taps, {1, step}, {}, padding});
          if (taps.x == 1) add_window(subject, code, {12, 1}, {taps, {step, 1}, {}, padding});
        }
        if (!dilates || (taps.y > 1 && taps.x > 1)) continue;
        add_window(subject, code, taps.y == 1 ? Pair{1, 17} : Pair{17, 1},
                   {taps, {}, taps.y == 1 ? Pair{1, 3} : Pair{3, 1}, padding});
      }
    }
  }
}

}  // namespace

void add_thin_shapes(std::vector<Case>& all) {
  for (const auto add : {add_thin_images, add_thin_rows, add_thin_axes, add_even_and_thin_filters}) add(all);
}

}  // namespace deputy::cases
