// Reductions of a window that slides along every axis.
#pragma once

#include "deputy/ops/definition.h"
#include "deputy/ops/reducer.h"

namespace deputy::ops {

// A window's way along one axis of an input that has been spread out and padded.
struct SpreadSlide {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t spread = 1;  // the distance between neighbours of the input
  int64_t before = 0;  // a negative padding crops
  int64_t after = 0;
};

using SpreadWindow = std::array<SpreadSlide, Shape::kMaxRank>;

// Inputs: a tensor, the value that each reduction starts from, and the window's sizes, strides and dilations.
struct ReduceWindow {
  static constexpr Identity id{OpCode::reduce_window, "ReduceWindowOptions"};
  static constexpr Arity arity{.inputs = 5};
  static constexpr Traits traits = kOnePass.reading(count::all_pairs);

  Reducer reducer = Reducer::none;

  static constexpr auto fields = std::tuple{Field{"reduce_function", &ReduceWindow::reducer}};

  static Result<SpreadWindow> window(const Operands& in);
  Result<Shapes> infer(const Operands& in) const;
};

// Inputs: a tensor, and the value that each reduction starts from, which also fills the gaps and the padding. An empty
// list stands for ones, or for no padding. The body is a subgraph of one operator.
struct StablehloReduceWindow {
  static constexpr Identity id{OpCode::stablehlo_reduce_window, "StablehloReduceWindowOptions"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass.reading(count::all_pairs);

  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::vector<int64_t> spreads;
  std::vector<int64_t> dilations;
  std::vector<int64_t> padding;  // before and after, for each axis
  int body = 0;

  static constexpr auto fields = std::tuple{
      Field{"window_dimensions", &StablehloReduceWindow::sizes},
      Field{"window_strides", &StablehloReduceWindow::strides},
      Field{"base_dilations", &StablehloReduceWindow::spreads},
      Field{"window_dilations", &StablehloReduceWindow::dilations},
      Field{"padding", &StablehloReduceWindow::padding},
      Field{"body_subgraph_index", &StablehloReduceWindow::body},
  };

  Result<SpreadWindow> window(const Operands& in) const;
  Result<Shapes> infer(const Operands& in) const;
};

Definitions reduce_window_definitions();

}  // namespace deputy::ops
