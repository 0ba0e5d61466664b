#include "deputy/ops/binary.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/detection.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/unary.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using Samples = std::vector<OneNode>;

template <class... Ops>
void add_unary(Samples& all) {
  for (const Operand& x : {f32({2, 3}), i8({2, 3})}) all.insert(all.end(), {OneNode(Ops{}, {x})...});
}

template <class... Ops>
void add_binary(Samples& all, const std::vector<Operand>& types, const std::vector<Operand>& outputs = {}) {
  for (const Operand& x : types) {
    all.insert(all.end(), {OneNode(Ops{}, {{x.type, {2, 1, 3}, x.quantization}, x}, outputs)...});
  }
}

template <class... Ops>
void add_reductions(Samples& all) {
  for (const Operand& x : {f32({2, 3, 4}), i32({2, 3, 4}), i8({2, 3, 4})}) {
    all.insert(all.end(), {OneNode(Ops{}, {x, integers({0, -1})})..., OneNode(Ops{}, {x, integers({1})})...});
  }
}

void add_products(Samples& all) {
  const Operand per_channel{int8, {}, {{0.5f, 0.25f}, {0, 0}}};
  const std::vector<Operand> arithmetics[] = {{f32({}), f32({}), f32({2})},
                                              {f32({}), per_channel, f32({2})},
                                              {i8({}), per_channel, i32({2})},
                                              {u8({}), u8({}), i32({2})}};
  for (const std::vector<Operand>& types : arithmetics) {
    const auto input = [&](const Shape& shape) { return Operand{types[0].type, shape, types[0].quantization}; };
    const auto weights = [&](const Shape& shape, int channel_axis) {
      Operand operand{types[1].type, shape, types[1].quantization};
      operand.quantization.axis = channel_axis;
      return operand;
    };
    const Operand& bias = types[2];
    all.push_back({Conv2D{.stride_w = 2}, {input({1, 4, 5, 4}), weights({2, 3, 2, 2}, 0), bias}});
    all.push_back({DepthwiseConv2D{.dilation_h = 2}, {input({2, 4, 5, 1}), weights({1, 2, 3, 2}, 3), bias}});
    all.push_back({TransposeConv{.stride_h = 2},
                   {integers({1, 4, 3, 2}), weights({2, 3, 3, 3}, 0), input({1, 2, 3, 3}), bias},
                   {input({})}});
    all.push_back({FullyConnected{}, {input({2, 2, 3}), weights({2, 3}, 0), bias}});
    all.push_back({BatchMatMul{}, {input({2, 4, 3}), weights({3, 2}, 1)}});
    all.push_back({BatchMatMul{.adj_x = true}, {input({2, 1, 3, 4}), weights({3, 3, 2}, 2)}});
  }
  all.push_back({TransposeConvBias{.stride_h = 2}, {f32({1, 2, 3, 3}), f32({2, 2, 2, 3}), f32({2})}});
}

void add_images(Samples& all) {
  for (const Operand& x : {f32({1, 4, 5, 2}), i8({1, 4, 5, 2}), u8({1, 4, 5, 2})}) {
    all.push_back({AveragePool2D{.filter_h = 2, .filter_w = 3}, {x}});
    all.push_back({MaxPool2D{.padding = Padding::valid, .filter_h = 2}, {x}});
    all.push_back({ResizeBilinear{.half_pixel_centers = true}, {x, integers({7, 3})}});
    all.push_back({ResizeNearestNeighbor{.align_corners = true}, {x, integers({7, 3})}});
  }
  for (const bool regular : {false, true}) {
    const DetectionPostProcess op{.max_detections = 3,
                                  .num_classes = 2,
                                  .use_regular_nms = regular,
                                  .nms_iou_threshold = 0.5f,
                                  .y_scale = 9,
                                  .x_scale = 9,
                                  .h_scale = 5,
                                  .w_scale = 5};
    all.push_back({op, {f32({1, 5, 4}), u8({1, 5, 3}), f32({5, 4})}, std::vector<Operand>(4)});
  }
}

void add_layouts(Samples& all, const Operand& x) {
  const Operand output{x.type, {}, x.quantization};
  const Operand margins = integers({0, 1, 2, 0, 1, 1}, Shape{3, 2});
  all.push_back({Reshape{}, {x, integers({-1, 4})}});
  all.push_back({Squeeze{{1}}, {x}});
  all.push_back({ExpandDims{}, {x, integers({-1})}});
  all.push_back({ShapeOf{}, {x}, {i32({})}});
  all.push_back({Concatenation{.axis = 1}, {x, x}});
  all.push_back({Pack{.values_count = 2, .axis = 1}, {x, x}});
  all.push_back({Unpack{.num = 2}, {x}, {output, output}});
  all.push_back({Split{2}, {integers({2}), x}, {output, output}});
  all.push_back({SplitV{2}, {x, integers({1, -1}), integers({2})}, {output, output}});
  all.push_back({Slice{}, {x, integers({1, 0, 1}), integers({1, -1, 2})}});
  all.push_back({StridedSlice{}, {x, integers({0, 0, 3}), integers({2, 1, 0}), integers({1, 1, -2})}});
  all.push_back({Pad{}, {x, margins}});
  all.push_back({PadV2{}, {x, margins, output}});
  Operand zero = output;
  zero.value = Array{x.type, {}, std::vector<std::byte>(bit_width(x.type) / 8)};
  all.push_back({PadV2{}, {x, margins, zero}});
  all.push_back({Transpose{}, {x, integers({2, 0, 1})}});
  all.push_back({Gather{.axis = 2, .batch_dims = 1}, {x, integers({3, 0, 1, 1}, Shape{2, 2})}});
  all.push_back({GatherNd{}, {x, integers({1, 0, 0, 0}, Shape{2, 2})}});
  all.push_back({Where{}, {x}, {{int64}}});
  all.push_back({ArgMax{}, {x, integers({2})}, {i32({})}});
  all.push_back({ArgMin{}, {x, integers({0})}, {{int64}}});
  all.push_back({ArgMin{}, {x, integers({-1})}, {i32({})}});
  all.push_back({Cast{}, {x}, {i32({})}});
}

}  // namespace

std::vector<OneNode> samples() {
  Samples all;
  add_unary<Abs, Ceil, Cos, Elu, Exp, Floor, Gelu, HardSwish, LeakyRelu, Log, Logistic, Neg, Relu, Relu0To1, Relu6,
            ReluN1To1, Round, Rsqrt, Sin, Sqrt, Square, Tanh>(all);
  const Operand nonzero_bytes{int8, {2, 1}, Quantization::per_tensor(0.5f, 1), Array::of<int8_t>({-7, 90})};
  const Operand nonzero_integers = integers({3, 1}, Shape{2, 1});
  all.push_back({Prelu{}, {f32({2, 2, 3}), f32({3})}});
  add_binary<Add, Sub, Mul, Div, Prelu, SquaredDifference, Maximum, Minimum>(
      all, {f32({2, 1}), nonzero_integers, nonzero_bytes});
  add_binary<FloorDiv, FloorMod, Pow>(all, {f32({2, 1}), nonzero_integers});
  all.push_back({Pow{}, {f32({2, 3}), {float32, {}, {}, Array::of<float>({3})}}});
  add_binary<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual>(all, {f32({3}), u8({3})}, {{boolean}});
  add_reductions<Mean, Sum, ReduceMax, ReduceMin, ReduceProd>(all);
  add_math_samples(all);
  add_products(all);
  add_images(all);
  add_layer_samples(all);
  add_movement_samples(all);
  add_recurrent_samples(all);
  add_feature_samples(all);
  add_layouts(all, f32({2, 1, 4}));
  add_layouts(all, u8({2, 1, 4}));
  const Operand per_channel{int8, {3, 2}, {{0.5f, 0.25f}, {0, 1}, 1}};
  all.push_back({Quantize{}, {f32({3, 2})}, {per_channel}});
  all.push_back({Quantize{}, {u8({3})}, {i8({})}});
  all.push_back({Dequantize{}, {per_channel}, {f32({})}});
  all.push_back({Pad{}, {f32({3}), {int16, {1, 2}, {}, Array::of<int16_t>({1, 2})}}});
  all.push_back({Dequantize{}, {i8({3})}, {f32({})}});
  all.push_back({Softmax{}, {u8({2, 5})}, {u8({}, 1.0f / 256)}});
  all.push_back({Softmax{}, {f32({2, 5})}});
  all.push_back({Softmax{}, {i8({2, 5})}, {i8({}, 1.0f / 256, -128)}});
  return all;
}

}  // namespace deputy::test
