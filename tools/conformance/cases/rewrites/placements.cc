// Graphs in which a compiler chooses layouts, lets tensors share memory, drops what is unused, or works in tiles.
#include "deputy/cases/operators.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"

namespace deputy::cases {
namespace {

// Between convolutions a tensor has the device's layout, and between transposes the compiler would like to cancel
// them. Either way an axis gets another number.
void add_renumbered_axes(std::vector<Case>& all) {
  for (const AxisOperator& op : axis_operators()) {
    const Subject subject(all, "pattern/layout", op.schemes);
    for (int axis = 0; axis < 4; ++axis) {
      const std::string variant = format("{}/axis/{}", op.code, axis);
      const Shape image{axis == 0 ? 2 : 1, 5, 5, 5};
      subject.add_sparingly("between_convs/" + variant, [=, apply = op.apply](CaseBuilder& g) {
        pointwise(g, apply(g, pointwise(g, g.input(image), 5), axis), 3);
      });
      subject.add_sparingly("between_transposes/" + variant, [=, apply = op.apply](CaseBuilder& g) {
        transpose(g, apply(g, transpose(g, g.input(image), {0, 3, 1, 2}), axis), {0, 2, 3, 1});
      });
    }
  }
  const Subject subject(all, "pattern/layout", kActivations);
  for (const Shape& shape : {Shape{4}, Shape{4, 1}, Shape{4, 1, 1}, Shape{4, 4}, Shape{1, 4, 4, 4}}) {
    for (const bool is_constant : {false, true}) {
      const std::string variant = format("MUL/{}{}", label(shape), is_constant ? "/constant" : "");
      const auto scale = [=](CaseBuilder& g, int x) {
        return binary(g, OpCode::mul, x, is_constant ? g.constant(shape) : g.input(shape));
      };
      subject.add_sparingly("between_convs/" + variant, [=](CaseBuilder& g) {
        pointwise(g, scale(g, pointwise(g, g.input({1, 4, 4, 3}), 4)), 3);
      });
      subject.add_sparingly("between_transposes/" + variant, [=](CaseBuilder& g) {
        transpose(g, scale(g, transpose(g, g.input({1, 4, 4, 4}), {0, 3, 1, 2})), {0, 2, 3, 1});
      });
    }
  }
  for (const List& order : {List{0, 3, 1, 2}, List{0, 2, 3, 1}}) {
    subject.add("two_transposed_operands/" + label(order), [=](CaseBuilder& g) {
      const List x{transpose(g, g.input({1, 4, 4, 4}), {0, 3, 1, 2}), transpose(g, g.input({1, 4, 4, 4}), order)};
      binary(g, OpCode::sub, x[0], x[1]);
    });
  }
}

// Devices round channels up to whole vectors. These functions turn the spare lanes' zeros into something else, which
// the next node must not read.
void add_spare_lanes(std::vector<Case>& all) {
  for (const OpCode code : {OpCode::log, OpCode::rsqrt, OpCode::exp}) {
    for (const ImageOperator& op : image_operators()) {
      if (op.name != "pointwise" && op.name != "dense" && op.name != "softmax" && op.name != "concatenate") continue;
      Subject(all, "pattern/layout", kFloatOnly)
          .add(format("spare_lanes/{}/{}", code, op.name), [=, apply = op.apply](CaseBuilder& g) {
            apply(g, unary(g, code, g.input({1, 2, 3, 5}, {0.5, 2})));
          });
    }
  }
}

// A layer can write straight into a concatenation's result, and read straight from a slice's operand.
void add_views(std::vector<Case>& all) {
  const Subject subject(all, "pattern/view", kActivations);
  using Wire = void (*)(CaseBuilder&, int a, int b, int axis);
  const std::pair<const char*, Wire> wirings[] = {
      {"joined",
       [](CaseBuilder& g, int a, int b, int axis) {
         depthwise(g, concatenate(g, {a, b}, axis), {});
       }},
      {"part_is_an_output",
       [](CaseBuilder& g, int a, int b, int axis) {
         unary(g, OpCode::relu, concatenate(g, {a, g.output(b)}, axis));
       }},
      {"part_read_later",
       [](CaseBuilder& g, int a, int b, int axis) {
         unary(g, OpCode::relu, concatenate(g, {a, b}, axis));
         depthwise(g, b, {});
       }},
      {"part_twice",
       [](CaseBuilder& g, int a, int b, int axis) {
         concatenate(g, {a, b, a}, axis);
       }},
      {"joined_twice",
       [](CaseBuilder& g, int a, int b, int axis) {
         concatenate(g, {a, b}, axis);
         concatenate(g, {b, a}, axis);
       }},
      {"joined_again",
       [](CaseBuilder& g, int a, int b, int axis) {
         const int inner = concatenate(g, {a, b}, axis);
         concatenate(g, {g.move({.code = OpCode::relu}, {inner}), inner}, axis);
       }},
      // The filter's padding lies where the operand has values.
      {"slice_filtered",
       [](CaseBuilder& g, int a, int b, int axis) {
         const int whole = concatenate(g, {a, b}, axis);
         conv(g, slice(g, whole, axis, 1, g.shape(whole)[axis] - 2), {});
       }},
      {"slices_overlap",
       [](CaseBuilder& g, int a, int b, int axis) {
         const int whole = concatenate(g, {a, b}, axis), size = g.shape(whole)[axis] - 1;
         const int first = unary(g, OpCode::relu, slice(g, whole, axis, 0, size));
         binary(g, OpCode::sub, first, slice(g, whole, axis, 1, size));
       }},
      {"halves_gated", [](CaseBuilder& g, int a, int b, int axis) {
         const List halves = split(g, depthwise(g, concatenate(g, {a, b}, axis), {}), axis, 2);
         binary(g, OpCode::mul, halves[0], unary(g, OpCode::logistic, halves[1]));
       }}};
  for (const auto& wiring : wirings) {
    for (int axis = 0; axis < 4; ++axis) {
      for (const int channels : {3, 16}) {
        subject.add_sparingly(format("{}/axis/{}/channels/{}", wiring.first, axis, channels), [=](CaseBuilder& g) {
          const int x = g.input({axis == 0 || channels == 3 ? 2 : 1, 3, 4, 4});
          const Layer layer{.channels = channels, .stencil = {{1}}, .result = g.settle(Values::bell(1))};
          const List parts{conv(g, x, layer), conv(g, x, layer)};
          wiring.second(g, parts[0], parts[1], axis);
        });
      }
    }
  }
}

void add_unused_results(std::vector<Case>& all) {
  const Subject subject(all, "pattern/unused", kCommon);
  const Shape image{1, 3, 4, 6};
  for (const int part : {0, 1, 2}) {
    for (const int axis : {1, 3}) {
      subject.add(format("part/{}/axis/{}", part, axis), [=](CaseBuilder& g) {
        const List parts = split(g, g.input(image), axis, 3);
        g.discard(parts[part]);
        binary(g, OpCode::sub, parts[(part + 1) % 3], parts[(part + 2) % 3]);
      });
    }
  }
  subject.add("branch", [=](CaseBuilder& g) {
    const int x = pointwise(g, g.input(image), 5);
    g.discard(unary(g, OpCode::relu, x));
    depthwise(g, x, {});
  });
  subject.add("first_input", [=](CaseBuilder& g) {
    const List x{g.input(image), g.input(image), g.input(image)};
    g.discard(pointwise(g, x[0], 5));
    binary(g, OpCode::sub, x[2], x[1]);
  });
  Subject(all, "pattern/outputs", kCommon).add("in_reverse_order", [=](CaseBuilder& g) {
    const int first = pointwise(g, g.input(image), 6), second = pointwise(g, first, 6);
    for (const int result : {pointwise(g, second, 6), second, first}) g.output(result);
  });
  Subject(all, "pattern/outputs", kCommon).add("views_of_one_tensor", [=](CaseBuilder& g) {
    const int x = g.output(pointwise(g, g.input(image), 6));
    reshape(g, x, {12, 6});
    reshape(g, x, {1, 3, 4, 6});
  });
}

void add_repeated_operands(std::vector<Case>& all) {
  const Subject subject(all, "pattern/same_operand", kFloatAndInt8);
  for (const OpCode code : {OpCode::add, OpCode::mul, OpCode::minimum}) {
    subject.add(format("{}/after_conv", code), [=](CaseBuilder& g) {
      const int x = pointwise(g, g.input({1, 3, 4, 5}), 5);
      binary(g, code, x, x);
    });
  }
  subject.add("PACK", [](CaseBuilder& g) { g.move(encode(ops::Pack{3, 1}), List(3, g.input({4, 5}))); });
  subject.add("BATCH_MATMUL/square", [](CaseBuilder& g) {
    const int x = g.input({2, 5, 5});
    matmul(g, x, x);
  });
  subject.only(kFloatOnly).add("ADD_N", [](CaseBuilder& g) {
    g.move({.code = OpCode::add_n}, List(3, g.input({4, 5})));
  });
  subject.only(kFloatOnly).add("FULLY_CONNECTED", [](CaseBuilder& g) {
    const int x = g.input({4, 7});
    g.move(encode(ops::FullyConnected{}), {x, x, kAbsent});
  });
}

// A compiler that takes several layers through one tile at a time must find the rows that each tile needs from its
// neighbours, and pad only at the image's edge.
void add_halos(std::vector<Case>& all) {
  const std::pair<const char*, Stencil> stencils[] = {{"3x3", {}},
                                                      {"5x5_by_2", {{5}, {2}}},
                                                      {"4x2_valid", {{4, 2}, {}, {}, Padding::valid}},
                                                      {"dilated", {{3}, {}, {3, 2}}}};
  for (const auto& first : stencils) {
    for (const auto& second : stencils) {
      for (const Pair size : {Pair{139, 9}, Pair{10, 134}}) {
        Subject(all, "pattern/halo", kCommon)
            .add_sparingly(format("{}/{}/on_{}", first.first, second.first, label(size)), [=](CaseBuilder& g) {
              const int x = conv(g, g.input({1, size.y, size.x, 2}), {3, first.second});
              pool(g, OpCode::max_pool_2d, depthwise(g, x, {.stencil = second.second}), {{2}});
            });
      }
    }
  }
}

}  // namespace

void add_placements(std::vector<Case>& all) {
  for (const auto add :
       {add_renumbered_axes, add_spare_lanes, add_views, add_unused_results, add_repeated_operands, add_halos}) {
    add(all);
  }
}

}  // namespace deputy::cases
