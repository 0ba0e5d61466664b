// Nodes with their weights, and with an output range that their results fill. Each function returns its result.
#pragma once

#include "deputy/cases/case_builder.h"
#include "deputy/ops/activation.h"
#include "deputy/ops/window.h"

namespace deputy::cases {

using ops::Activation;
using ops::encode;
using ops::Padding;

struct Pair {
  int y = 1;
  int x = y;
};

struct Stencil {
  Pair taps{3};
  Pair stride;
  Pair dilation;
  Padding padding = Padding::same;
};

enum class Operand { constant, run_time, absent };

// Weights in real numbers, for a layer that needs more than a random draw.
struct Parameters {
  std::vector<double> filter;  // in its tensor's order
  std::vector<double> bias;    // empty for none
  std::vector<double> scales;  // of the filter's channels, if the layer is not to choose them
};

struct Weights {
  Operand filter = Operand::constant;
  Operand bias = Operand::constant;
  bool per_channel = true;  // where the scheme allows it
  bool asymmetric = true;   // how a dynamic-range layer rounds its input
  Draw draw = Draw::uniform;
  bool with_lowest = false;  // -128 as well as -127
  double deviation = 0;      // of the sums; by default one at which they pass the activation's limits

  // Takes the place of a draw. The layer then needs a `result`.
  std::shared_ptr<const Parameters> given;
};

struct Layer {
  int channels = 6;  // of the output; a depthwise layer has `multiplier` instead
  Stencil stencil;
  Activation activation = Activation::none;
  int groups = 1;
  int multiplier = 1;
  bool keep_dims = false;
  Weights weights;
  std::optional<Values> result;
};

// An input for `layer`, with rows of `row` values. For a dynamic-range layer it lies on the levels to which each row
// will be rounded, so that the result does not hang on whether and how a backend rounds.
int layer_input(CaseBuilder& g, const Shape& shape, int row, const Layer& layer, const Values& values = {});

int conv(CaseBuilder& g, int x, const Layer& layer);
int pointwise(CaseBuilder& g, int x, int channels, Activation activation = Activation::none);
int depthwise(CaseBuilder& g, int x, const Layer& layer);
int transposed_conv(CaseBuilder& g, int x, const Layer& layer,
                    int trim = 0);                                    // `trim` shortens SAME and lengthens VALID
int dense(CaseBuilder& g, int x, const Layer& layer, int depth = 0);  // by default that of the last axis
int matmul(CaseBuilder& g, int a, int b, bool adj_x = false, bool adj_y = false);

int pool(CaseBuilder& g, OpCode code, int x, const Stencil& stencil, Activation activation = Activation::none);
int resize(CaseBuilder& g, OpCode code, int x, Pair size, bool align_corners = false, bool half_pixel_centers = false);
int reduce(CaseBuilder& g, OpCode code, int x, const List& axes, bool keep_dims);
int softmax(CaseBuilder& g, int x, float beta = 1);

int binary(CaseBuilder& g, OpCode code, int a, int b, Activation activation = Activation::none,
           const std::optional<Values>& result = {});
int unary(CaseBuilder& g, OpCode code, int x);
int unary(CaseBuilder& g, const Node& node, int x);

int pad(CaseBuilder& g, int x, const List& margins, std::optional<double> value = {});
int reshape(CaseBuilder& g, int x, const List& shape);
int transpose(CaseBuilder& g, int x, const List& order);
int concatenate(CaseBuilder& g, const List& parts, int axis);
int slice(CaseBuilder& g, int x, int axis, int begin, int size);
int stride_along(CaseBuilder& g, int x, int axis, int begin, int step);  // a STRIDED_SLICE to the end that it meets
int reverse(CaseBuilder& g, int x, const List& axes);
List split(CaseBuilder& g, int x, int axis, int count);
int convert(CaseBuilder& g, int x, const Values& to);  // QUANTIZE, or DEQUANTIZE to float32

double deviation_for(Activation activation);  // at which results pass its limits, but most do not

}  // namespace deputy::cases
