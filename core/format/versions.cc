#include "deputy/format/versions.h"

#include <algorithm>

#include "deputy/base/immortal.h"

namespace deputy {
namespace {

using enum OpCode;

// The versions that brought a type of data, or more than four dimensions. 0 stands for the operator's first.
struct History {
  std::vector<OpCode> codes;
  int int8 = 0;
  int int16 = 0;
  int int32 = 0;
  int int64 = 0;
  int boolean = 0;
  int high_rank = 0;
};

const std::vector<History>& histories() {
  return immortal([] {
    return std::vector<History>{
        {{arg_max, arg_min, depth_to_space, gelu, greater, l2_normalization, less_equal, log_softmax, space_to_depth,
          split_v, squared_difference, sum},
         2},
        {{average_pool_2d, batch_matmul, concatenation, dequantize, greater_equal, less, logistic, max_pool_2d, mean,
          mirror_pad, pack, reduce_max, reduce_min, relu, relu6, rsqrt, softmax, tanh, topk_v2},
         2,
         3},
        {{batch_to_space_nd, not_equal, resize_bilinear, resize_nearest_neighbor, space_to_batch_nd}, 2, 4},
        {{exp, floor_mod, log, reduce_prod, sqrt}, 2, 2},
        {{broadcast_to, floor_div}, 3, 3},
        {{svdf, tile}, 3},
        {.codes = {abs}, .int8 = 2, .int16 = 3, .int32 = 5},
        {.codes = {add}, .int8 = 2, .int16 = 3, .int64 = 4},
        {.codes = {cast}, .int8 = 3},
        {.codes = {conv_2d}, .int8 = 3, .int16 = 4},
        {.codes = {depthwise_conv_2d}, .int8 = 3, .int16 = 5},
        {.codes = {div}, .high_rank = 2},
        {.codes = {dynamic_update_slice}, .int16 = 4},
        {.codes = {equal}, .int8 = 2, .int16 = 5},
        {.codes = {fully_connected}, .int8 = 4, .int16 = 7},
        {.codes = {gather}, .int8 = 2, .int16 = 4, .boolean = 3},
        {.codes = {gather_nd}, .int16 = 3, .boolean = 5},
        {.codes = {leaky_relu}, .int16 = 2},
        {.codes = {maximum, minimum}, .int8 = 2, .int16 = 4, .high_rank = 3},
        {.codes = {mul}, .int8 = 2, .int16 = 4, .int64 = 5},
        {.codes = {pad, padv2}, .int8 = 2, .int16 = 3, .boolean = 5, .high_rank = 4},
        {.codes = {reverse_v2}, .int8 = 3, .boolean = 2},
        {.codes = {select}, .high_rank = 3},
        {.codes = {sign}, .int32 = 2},
        {.codes = {slice}, .int8 = 2, .int16 = 4, .high_rank = 5},
        {.codes = {split}, .int8 = 2, .int16 = 4, .int32 = 3},
        {.codes = {strided_slice}, .int8 = 2, .boolean = 3, .high_rank = 4},
        {.codes = {sub}, .int8 = 2, .int16 = 5, .int64 = 4, .high_rank = 3},
        {.codes = {transpose}, .int8 = 2, .int16 = 5, .boolean = 3, .high_rank = 4},
        {.codes = {transpose_conv}, .int8 = 2, .int16 = 2},
        {.codes = {unpack}, .int8 = 2, .int16 = 4, .boolean = 3},
    };
  });
}

int version_for_data(OpCode code, ElementType type, int rank) {
  for (const History& history : histories()) {
    if (std::ranges::find(history.codes, code) == history.codes.end()) continue;
    const int for_type = type == ElementType::int8      ? history.int8
                         : type == ElementType::int16   ? history.int16
                         : type == ElementType::int32   ? history.int32
                         : type == ElementType::int64   ? history.int64
                         : type == ElementType::boolean ? history.boolean
                                                        : 0;
    return std::max(for_type, rank > 4 ? history.high_rank : 0);
  }
  return 0;
}

int version_for_features(const Graph& graph, const Node& node, const Tensor& data) {
  using enum ElementType;
  const auto attribute = [&](std::string_view name) {
    const AttributeValue* value = node.attributes.find(name);
    return value != nullptr ? std::get<int64_t>(*value) : 0;
  };
  const Tensor& second = node.inputs.size() > 1 && node.inputs[1] != kAbsent ? graph.tensors[node.inputs[1]] : data;
  const Tensor& output = graph.tensors[node.outputs[0]];
  const bool is_dynamic = data.type == float32 && second.type != float32;
  const bool per_channel = second.quantization.per_channel();
  const bool is_asymmetric = attribute("asymmetric_quantize_inputs") != 0;
  const bool names_bias_type = attribute("quantized_bias_type") != 0;
  switch (node.code) {
    case conv_2d:
      if (names_bias_type) return 8;
      if (second.type == int4) return 7;
      if (second.shape[3] != data.shape[3]) return 6;
      return !is_dynamic ? 1 : per_channel ? 5 : 2;
    case depthwise_conv_2d:
      if (second.type == int4) return 7;
      if (is_dynamic) return per_channel ? 6 : 4;
      return attribute("dilation_h_factor") * attribute("dilation_w_factor") > 1 ? 2 : 1;
    case transpose_conv:
      if (names_bias_type) return 5;
      return attribute("fused_activation_function") != 0 ? 4 : node.inputs.size() == 4 ? 3 : 1;
    case fully_connected:
      if (is_dynamic && per_channel) return 12;
      if (names_bias_type) return 11;
      if (second.type == int4) return 10;
      if (is_dynamic && is_asymmetric) return 9;
      return attribute("keep_num_dims") != 0 ? 5 : is_dynamic ? 3 : 1;
    case batch_matmul: return is_dynamic && is_asymmetric ? 4 : 1;
    case embedding_lookup: return per_channel || second.type == int4 ? 4 : 1;
    case lstm:
    case svdf: return !is_dynamic ? 1 : is_asymmetric ? 4 : node.code == lstm ? 3 : 2;
    case rnn:
    case unidirectional_sequence_lstm:
    case unidirectional_sequence_rnn: return !is_dynamic ? 1 : is_asymmetric ? 3 : 2;
    case mul:
      if (output.quantization.empty() || data.quantization.empty() || second.quantization.empty()) return 1;
      return data.quantization.scale() * second.quantization.scale() >= output.quantization.scale() ? 3 : 1;
    case dequantize: return data.type == float16 ? 3 : data.quantization.per_channel() ? 5 : 1;
    case quantize: return output.quantization.per_channel() ? 3 : output.type == int16 ? 2 : 1;
    case cast: return output.type == int8 ? 3 : 1;
    case resize_bilinear: return attribute("half_pixel_centers") != 0 ? 3 : 1;
    case resize_nearest_neighbor: return attribute("half_pixel_centers") + attribute("align_corners") != 0 ? 3 : 1;
    case strided_slice:
      return attribute("offset") != 0 ? 8 : attribute("ellipsis_mask") + attribute("new_axis_mask") != 0 ? 6 : 1;
    case gather: return attribute("batch_dims") != 0 ? 5 : 1;
    case transpose: return data.shape.rank() > 5 ? 6 : 1;
    case batch_to_space_nd:
    case space_to_batch_nd: return data.shape.rank() != 4 ? 3 : 1;
    case abs:
    case gelu:
    case relu:
    case unpack: return data.type == uint8 ? 2 : 1;
    case floor_div: return data.type == float32 ? 2 : 1;
    case broadcast_to: return 2;
    default: return 1;
  }
}

}  // namespace

int version_of(const Graph& graph, const Node& node) {
  const Tensor& data = graph.tensors[node.inputs[node.code == transpose_conv ? 2 : node.code == split ? 1 : 0]];
  const int rank = std::max(data.shape.rank(), graph.tensors[node.outputs[0]].shape.rank());
  return std::max(version_for_data(node.code, data.type, rank), version_for_features(graph, node, data));
}

}  // namespace deputy
