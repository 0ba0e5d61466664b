// Every pairing of ranks and unit dimensions. A device maps each rank to its own layout, so each pairing can go wrong.
#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

// All that broadcast to 2x3x4x5.
std::vector<Shape> broadcastable_shapes() {
  std::vector<Shape> shapes;
  for (int rank = 0; rank <= 4; ++rank) {
    for (int units = 0; units < 1 << rank; ++units) {
      Shape& shape = shapes.emplace_back();
      for (int axis = 0; axis < rank; ++axis) shape.push_back((units >> axis & 1) != 0 ? 1 : 6 - rank + axis);
    }
  }
  return shapes;
}

struct Broadcaster {
  OpCode code;
  Schemes schemes;  // a pairing gets one of them
  int one_in;       // of the pairings
  Values left;
  Values right;
};

void add_pairing(std::vector<Case>& all, const Broadcaster& b, const Shape& left, const Shape& right) {
  const std::string shapes = format("ranks/{}_and_{}/{}_with_{}", left.rank(), right.rank(), label(left), label(right));
  const auto choose = [&](const char* what, size_t count) {
    return choice_for(format("{}/{}/{}", b.code, shapes, what), static_cast<int>(count));
  };
  if (choose("taken", b.one_in) != 0) return;
  const int constant = choose("constant", 6);
  const std::string variant = shapes + (constant == 0 ? "/constant_left" : constant == 1 ? "/constant_right" : "");
  Subject(all, to_string(b.code), {b.schemes[choose("scheme", b.schemes.size())]})
      .add(variant, [=, code = b.code, first = b.left, second = b.right](CaseBuilder& g) {
        const int x = constant == 0 ? g.constant(left, first) : g.input(left, first);
        const Values values = code == OpCode::maximum || code == OpCode::minimum ? g.like(x) : second;
        binary(g, code, x, constant == 1 ? g.constant(right, values) : g.input(right, values));
      });
}

}  // namespace

void add_broadcast_pairings(std::vector<Case>& all) {
  const Schemes mixed{kFloat32, kFloat32, kFloat32, kInt8, kInt8, kInt8, kUint8, kInt16x8};
  const Broadcaster broadcasters[] = {{OpCode::add, mixed, 1},
                                      {OpCode::mul, mixed, 1},
                                      {OpCode::sub, mixed, 3},
                                      {OpCode::div, kFloatOnly, 8, Values::within(8), {0.5, 2}},
                                      {OpCode::maximum, mixed, 12},
                                      {OpCode::minimum, mixed, 12},
                                      {OpCode::squared_difference, kFloatAndInt8, 12},
                                      {OpCode::pow, kFloatOnly, 24, {0.25, 3}, {-2, 2}}};
  const std::vector<Shape> shapes = broadcastable_shapes();
  for (const Broadcaster& broadcaster : broadcasters) {
    for (const Shape& left : shapes) {
      for (const Shape& right : shapes) add_pairing(all, broadcaster, left, right);
    }
  }
}

}  // namespace deputy::cases
