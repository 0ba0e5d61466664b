// Operators that combine the elements along some axes.
#pragma once

#include <bitset>

#include "deputy/ops/definition.h"

namespace deputy::ops {

using AxisSet = std::bitset<Shape::kMaxRank>;

// Inputs: a tensor, and a list of axes that may repeat itself. REDUCE_MAX and REDUCE_MIN pick stored values, so they
// alone need no quantization.
template <OpCode Code>
struct Reduction {
  static constexpr Identity id{Code, "ReducerOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits =
      Code == OpCode::mean || Code == OpCode::sum || Code == OpCode::reduce_prod ? sum_of(count::reduced) : kOnePass;

  bool keep_dims = false;

  static constexpr auto fields = std::tuple{Field{"keep_dims", &Reduction::keep_dims}};

  Result<AxisSet> axes(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using Mean = Reduction<OpCode::mean>;
using Sum = Reduction<OpCode::sum>;
using ReduceAll = Reduction<OpCode::reduce_all>;
using ReduceAny = Reduction<OpCode::reduce_any>;
using ReduceMax = Reduction<OpCode::reduce_max>;
using ReduceMin = Reduction<OpCode::reduce_min>;
using ReduceProd = Reduction<OpCode::reduce_prod>;

// Inputs: a tensor and an axis. Of equal elements the first wins.
template <OpCode Code>
struct ArgExtreme {
  static constexpr Identity id{Code, Code == OpCode::arg_max ? "ArgMaxOptions" : "ArgMinOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  ElementType output_type = ElementType::int32;  // restates the output tensor's, which is the one that counts

  static constexpr auto fields = std::tuple{Field{"output_type", &ArgExtreme::output_type}};

  Result<int> resolved_axis(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

using ArgMax = ArgExtreme<OpCode::arg_max>;
using ArgMin = ArgExtreme<OpCode::arg_min>;

// Inputs: a tensor, and the axis along which to keep a running sum.
struct Cumsum {
  static constexpr Identity id{OpCode::cumsum, "CumsumOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = sum_of(count::first_input);

  bool exclusive = false;  // each sum leaves out the element in its own place
  bool reverse = false;

  static constexpr auto fields = std::tuple{Field{"exclusive", &Cumsum::exclusive}, Field{"reverse", &Cumsum::reverse}};

  Result<int> resolved_axis(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

// For a function of whole rows, which lie along the last axis. The output has the input's type and shape.
Result<Shapes> infer_rows(const Operands& in);

// For an output whose range is known in advance.
Status expect_fixed_quantization(const Tensor& output, int steps_per_unit, int zero_point);

// Along the last axis. An 8-bit output counts in steps of 1/256 from its lowest value, and that of an int16 input in
// steps of 1/32768 from 0. An 8-bit input may also have an int16 output.
struct Softmax {
  static constexpr Identity id{OpCode::softmax, "SoftmaxOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = sum_of(count::last_axis);

  float beta = 1;

  static constexpr auto fields = std::tuple{Field{"beta", &Softmax::beta}};

  Result<Shapes> infer(const Operands& in) const;
};

// Along the last axis. An 8-bit output counts in steps of 1/16 down from its highest value.
struct LogSoftmax {
  static constexpr Identity id{OpCode::log_softmax};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = sum_of(count::last_axis);

  Result<Shapes> infer(const Operands& in) const;
};

Definitions reduction_definitions();

}  // namespace deputy::ops
