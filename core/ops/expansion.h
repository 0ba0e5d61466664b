// Operators that repeat, mirror or spread out a tensor's elements. Their resolving methods allocate nothing.
#pragma once

#include "deputy/ops/layout.h"

namespace deputy::ops {

using Factors = std::array<int, Shape::kMaxRank>;  // for each axis

// Inputs: a tensor, and how often to repeat it along each axis.
struct Tile {
  static constexpr Identity id{OpCode::tile};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Factors> multiples(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and the output's shape.
struct BroadcastTo {
  static constexpr Identity id{OpCode::broadcast_to};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor and its margins [axis, 2], which one reflection must be able to fill.
struct MirrorPad {
  static constexpr Identity id{OpCode::mirror_pad, "MirrorPadOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  // In front of "a b c", these put "c b" and "b a".
  enum class Mode { reflect, symmetric };
  Mode mode = Mode::reflect;

  static constexpr auto fields = std::tuple{Field{"mode", &MirrorPad::mode}};

  // The position that `position` shows, where both count from the start of an input axis of `size` elements.
  int mirrored(int position, int size) const {
    const int repeat = mode == Mode::symmetric ? 1 : 0;
    if (position < 0) return -position - repeat;
    return position < size ? position : size - 1 - (position - size + 1 - repeat);
  }

  Result<Margins> margins(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Position i of an input axis goes to first + i * step, unless that lies outside the output.
struct AxisSpread {
  int first = 0;
  int step = 1;
};
using Spread = std::array<AxisSpread, Shape::kMaxRank>;

// Inputs: a tensor, the step between its elements along each axis, and the value for the gaps.
struct Dilate {
  static constexpr Identity id{OpCode::dilate};
  static constexpr Arity arity{.inputs = 3};
  static constexpr Traits traits = kOnePass;
  static constexpr int kValue = 2;

  Result<Spread> spread(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and the value to put around and between its elements. Negative padding at an edge crops.
struct StablehloPad {
  static constexpr Identity id{OpCode::stablehlo_pad, "StablehloPadOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;
  static constexpr int kValue = 1;

  std::vector<int64_t> low;
  std::vector<int64_t> high;
  std::vector<int64_t> interior;

  static constexpr auto fields = std::tuple{
      Field{"edge_padding_low", &StablehloPad::low},
      Field{"edge_padding_high", &StablehloPad::high},
      Field{"interior_padding", &StablehloPad::interior},
  };

  Result<Spread> spread(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

Definitions expansion_definitions();

}  // namespace deputy::ops
