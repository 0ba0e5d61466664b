#include "deputy/tflite/layouts.h"

#include <algorithm>

#include "tensorflow/lite/c/builtin_op_data.h"

namespace deputy::tflite {
namespace {

template <class Member>
constexpr Field field(const char* name, size_t offset) {
  using T = std::remove_extent_t<Member>;
  constexpr bool kStartsWithUnknown = std::is_same_v<T, TfLitePadding> || std::is_same_v<T, TfLiteMirrorPaddingMode> ||
                                      std::is_same_v<T, TfLiteRngAlgorithm>;
  constexpr Storage kStorage = kStartsWithUnknown                  ? Storage::one_higher
                               : std::is_same_v<T, TfLiteType>     ? Storage::element_type
                               : std::is_same_v<T, float>          ? Storage::real
                               : std::is_same_v<T, const char*>    ? Storage::text
                               : std::is_same_v<T, const float*>   ? Storage::reals
                               : std::is_same_v<T, const uint8_t*> ? Storage::bytes
                                                                   : Storage::integer;
  return {name, kStorage, {offset, sizeof(T)}, std::extent_v<Member>};
}

template <class Value>
constexpr Field with(Field result, Value Field::*member, std::type_identity_t<Value> value) {
  result.*member = value;
  return result;
}

}  // namespace

#define FIELD(name, member) field<decltype(P::member)>(name, offsetof(P, member))
#define SAME(member) FIELD(#member, member)
#define ACTIVATION FIELD("fused_activation_function", activation)
#define LIST(name, member, count) with(FIELD(name, member), &Field::length, {offsetof(P, count), sizeof(P::count)})
#define BY_AXIS(member, absent) with(SAME(member), &Field::filler, absent)
#define SINCE(version, ...) with(__VA_ARGS__, &Field::first_version, version)
#define UNWRAP(...) __VA_ARGS__
#define LAYOUT(Params, table, codes, ...)              \
  [] {                                                 \
    using P = Params;                                  \
    static constexpr OpCode kCodes[] = {UNWRAP codes}; \
    static constexpr Field kFields[] = {__VA_ARGS__};  \
    return Layout{table, sizeof(P), kCodes, kFields};  \
  }()

const Layout* find_layout(OpCode code) {
  static const Layout kLayouts[] = {
      LAYOUT(TfLiteConvParams, "Conv2DOptions", (OpCode::conv_2d), SAME(padding), FIELD("stride_w", stride_width),
             FIELD("stride_h", stride_height), ACTIVATION, FIELD("dilation_w_factor", dilation_width_factor),
             FIELD("dilation_h_factor", dilation_height_factor), SINCE(8, SAME(quantized_bias_type))),
      LAYOUT(TfLiteDepthwiseConvParams, "DepthwiseConv2DOptions", (OpCode::depthwise_conv_2d), SAME(padding),
             FIELD("stride_w", stride_width), FIELD("stride_h", stride_height), SAME(depth_multiplier), ACTIVATION,
             FIELD("dilation_w_factor", dilation_width_factor), FIELD("dilation_h_factor", dilation_height_factor)),
      LAYOUT(TfLiteConv3DParams, "Conv3DOptions", (OpCode::conv_3d, OpCode::conv_3d_transpose), SAME(padding),
             FIELD("stride_d", stride_depth), FIELD("stride_w", stride_width), FIELD("stride_h", stride_height),
             ACTIVATION, FIELD("dilation_d_factor", dilation_depth_factor),
             FIELD("dilation_w_factor", dilation_width_factor), FIELD("dilation_h_factor", dilation_height_factor)),
      LAYOUT(TfLiteTransposeConvParams, "TransposeConvOptions", (OpCode::transpose_conv), SAME(padding),
             FIELD("stride_w", stride_width), FIELD("stride_h", stride_height), SINCE(4, ACTIVATION),
             SINCE(5, SAME(quantized_bias_type))),
      LAYOUT(TfLitePoolParams, "Pool2DOptions", (OpCode::average_pool_2d, OpCode::max_pool_2d, OpCode::l2_pool_2d),
             SAME(padding), FIELD("stride_w", stride_width), FIELD("stride_h", stride_height), SAME(filter_width),
             SAME(filter_height), ACTIVATION),
      LAYOUT(TfLiteFullyConnectedParams, "FullyConnectedOptions", (OpCode::fully_connected), ACTIVATION,
             SAME(weights_format), SAME(keep_num_dims), SAME(asymmetric_quantize_inputs),
             SINCE(11, SAME(quantized_bias_type)), SINCE(kNoVersion, LIST("quant_spec", quant_spec, quant_spec_size))),
      LAYOUT(TfLiteBatchMatMulParams, "BatchMatMulOptions", (OpCode::batch_matmul), SAME(adj_x), SAME(adj_y),
             SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteSVDFParams, "SVDFOptions", (OpCode::svdf), SAME(rank), ACTIVATION, SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteRNNParams, "RNNOptions", (OpCode::rnn), ACTIVATION, SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteSequenceRNNParams, "SequenceRNNOptions", (OpCode::unidirectional_sequence_rnn), SAME(time_major),
             ACTIVATION, SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteBidirectionalSequenceRNNParams, "BidirectionalSequenceRNNOptions",
             (OpCode::bidirectional_sequence_rnn), SAME(time_major), ACTIVATION, SAME(merge_outputs),
             SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteLSTMParams, "LSTMOptions", (OpCode::lstm), ACTIVATION, SAME(cell_clip), SAME(proj_clip),
             SAME(kernel_type), SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteUnidirectionalSequenceLSTMParams, "UnidirectionalSequenceLSTMOptions",
             (OpCode::unidirectional_sequence_lstm), ACTIVATION, SAME(cell_clip), SAME(proj_clip), SAME(time_major),
             SAME(asymmetric_quantize_inputs), SINCE(4, SAME(diagonal_recurrent_tensors))),
      LAYOUT(TfLiteBidirectionalSequenceLSTMParams, "BidirectionalSequenceLSTMOptions",
             (OpCode::bidirectional_sequence_lstm), ACTIVATION, SAME(cell_clip), SAME(proj_clip), SAME(merge_outputs),
             SAME(time_major), SAME(asymmetric_quantize_inputs)),
      LAYOUT(TfLiteAddParams, "AddOptions", (OpCode::add), ACTIVATION, SAME(pot_scale_int16)),
      LAYOUT(TfLiteSubParams, "SubOptions", (OpCode::sub), ACTIVATION, SAME(pot_scale_int16)),
      LAYOUT(TfLiteMulParams, "MulOptions", (OpCode::mul), ACTIVATION),
      LAYOUT(TfLiteDivParams, "DivOptions", (OpCode::div), ACTIVATION),
      LAYOUT(TfLiteL2NormParams, "L2NormOptions", (OpCode::l2_normalization), ACTIVATION),
      LAYOUT(TfLiteLocalResponseNormParams, "LocalResponseNormalizationOptions", (OpCode::local_response_normalization),
             SAME(radius), SAME(bias), SAME(alpha), SAME(beta)),
      LAYOUT(TfLiteSoftmaxParams, "SoftmaxOptions", (OpCode::softmax), SAME(beta)),
      LAYOUT(TfLiteLeakyReluParams, "LeakyReluOptions", (OpCode::leaky_relu), SAME(alpha)),
      LAYOUT(TfLiteGeluParams, "GeluOptions", (OpCode::gelu), SAME(approximate)),
      LAYOUT(TfLiteConcatenationParams, "ConcatenationOptions", (OpCode::concatenation), SAME(axis), ACTIVATION),
      LAYOUT(TfLiteResizeBilinearParams, "ResizeBilinearOptions", (OpCode::resize_bilinear), SAME(align_corners),
             SAME(half_pixel_centers)),
      LAYOUT(TfLiteResizeNearestNeighborParams, "ResizeNearestNeighborOptions", (OpCode::resize_nearest_neighbor),
             SAME(align_corners), SAME(half_pixel_centers)),
      LAYOUT(TfLiteReshapeParams, "ReshapeOptions", (OpCode::reshape), LIST("new_shape", shape, num_dimensions)),
      LAYOUT(TfLiteSqueezeParams, "SqueezeOptions", (OpCode::squeeze),
             LIST("squeeze_dims", squeeze_dims, num_squeeze_dims)),
      LAYOUT(TfLiteSpaceToDepthParams, "SpaceToDepthOptions", (OpCode::space_to_depth), SAME(block_size)),
      LAYOUT(TfLiteDepthToSpaceParams, "DepthToSpaceOptions", (OpCode::depth_to_space), SAME(block_size)),
      LAYOUT(TfLiteMirrorPaddingParams, "MirrorPadOptions", (OpCode::mirror_pad), SAME(mode)),
      LAYOUT(TfLiteStridedSliceParams, "StridedSliceOptions", (OpCode::strided_slice), SAME(begin_mask), SAME(end_mask),
             SAME(ellipsis_mask), SAME(new_axis_mask), SAME(shrink_axis_mask), SINCE(8, SAME(offset))),
      LAYOUT(TfLiteSplitParams, "SplitOptions", (OpCode::split), SAME(num_splits)),
      LAYOUT(TfLiteSplitVParams, "SplitVOptions", (OpCode::split_v), SAME(num_splits)),
      LAYOUT(TfLitePackParams, "PackOptions", (OpCode::pack), SAME(values_count), SAME(axis)),
      LAYOUT(TfLiteUnpackParams, "UnpackOptions", (OpCode::unpack), SAME(num), SAME(axis)),
      LAYOUT(TfLiteGatherParams, "GatherOptions", (OpCode::gather), SAME(axis), SAME(batch_dims)),
      LAYOUT(TfLiteOneHotParams, "OneHotOptions", (OpCode::one_hot), SAME(axis)),
      LAYOUT(TfLiteReverseSequenceParams, "ReverseSequenceOptions", (OpCode::reverse_sequence), SAME(seq_dim),
             SAME(batch_dim)),
      LAYOUT(TfLiteSparseToDenseParams, "SparseToDenseOptions", (OpCode::sparse_to_dense), SAME(validate_indices)),
      LAYOUT(TfLiteReducerParams, "ReducerOptions",
             (OpCode::mean, OpCode::sum, OpCode::reduce_prod, OpCode::reduce_max, OpCode::reduce_min,
              OpCode::reduce_any, OpCode::reduce_all),
             SAME(keep_dims)),
      LAYOUT(TfLiteCumsumParams, "CumsumOptions", (OpCode::cumsum), SAME(exclusive), SAME(reverse)),
      LAYOUT(TfLiteArgMaxParams, "ArgMaxOptions", (OpCode::arg_max), SAME(output_type)),
      LAYOUT(TfLiteArgMinParams, "ArgMinOptions", (OpCode::arg_min), SAME(output_type)),
      LAYOUT(TfLiteUniqueParams, "UniqueOptions", (OpCode::unique), FIELD("idx_out_type", index_out_type)),
      LAYOUT(TfLiteShapeParams, "ShapeOptions", (OpCode::shape), SAME(out_type)),
      LAYOUT(TfLiteCastParams, "CastOptions", (OpCode::cast), SAME(in_data_type), SAME(out_data_type)),
      LAYOUT(TfLiteFakeQuantParams, "FakeQuantOptions", (OpCode::fake_quant), SAME(min), SAME(max), SAME(num_bits),
             SAME(narrow_range)),
      LAYOUT(TfLiteLSHProjectionParams, "LSHProjectionOptions", (OpCode::lsh_projection), SAME(type)),
      LAYOUT(TfLiteSkipGramParams, "SkipGramOptions", (OpCode::skip_gram), SAME(ngram_size), SAME(max_skip_size),
             SAME(include_all_ngrams)),
      LAYOUT(TfLiteEmbeddingLookupSparseParams, "EmbeddingLookupSparseOptions", (OpCode::embedding_lookup_sparse),
             SAME(combiner)),
      LAYOUT(TfLiteBucketizeParams, "BucketizeOptions", (OpCode::bucketize),
             LIST("boundaries", boundaries, num_boundaries)),
      LAYOUT(TfLiteRandomParams, "RandomOptions",
             (OpCode::random_standard_normal, OpCode::random_uniform, OpCode::multinomial), SAME(seed), SAME(seed2)),
      LAYOUT(TfLiteIfParams, "IfOptions", (OpCode::if_), SAME(then_subgraph_index), SAME(else_subgraph_index)),
      LAYOUT(TfLiteWhileParams, "WhileOptions", (OpCode::while_), SAME(cond_subgraph_index), SAME(body_subgraph_index)),
      LAYOUT(TfLiteCallOnceParams, "CallOnceOptions", (OpCode::call_once), SAME(init_subgraph_index)),
      LAYOUT(TfLiteHashtableParams, "HashtableOptions", (OpCode::hashtable), SAME(table_id), SAME(key_dtype),
             SAME(value_dtype)),
      LAYOUT(TfLiteVarHandleParams, "VarHandleOptions", (OpCode::var_handle), SAME(container), SAME(shared_name)),
      LAYOUT(TfLiteReduceWindowParams, "ReduceWindowOptions", (OpCode::reduce_window), SAME(reduce_function)),
      LAYOUT(TfLiteStablehloConcatenateParams, "StablehloConcatenateOptions", (OpCode::stablehlo_concatenate),
             SAME(dimension)),
      LAYOUT(TfLiteStablehloScatterParams, "StablehloScatterOptions", (OpCode::stablehlo_scatter),
             SAME(indices_are_sorted), LIST("update_window_dims", update_window_dims, num_update_window_dims),
             LIST("inserted_window_dims", inserted_window_dims, num_inserted_window_dims),
             LIST("scatter_dims_to_operand_dims", scatter_dims_to_operand_dims, num_scatter_dims_to_operand_dims),
             SAME(index_vector_dim), SAME(unique_indices), SAME(update_computation_subgraph_index)),
      LAYOUT(TfLiteStablehloGatherParams, "StablehloGatherOptions", (OpCode::stablehlo_gather),
             LIST("offset_dims", offset_dims, num_offset_dims),
             LIST("collapsed_slice_dims", collapsed_slice_dims, num_collapsed_slice_dims),
             LIST("start_index_map", start_index_map, num_start_index_map), SAME(index_vector_dim),
             LIST("slice_sizes", slice_sizes, num_slice_sizes), SAME(indices_are_sorted)),
      LAYOUT(TfLiteStablehloRngBitGeneratorParams, "StablehloRngBitGeneratorOptions",
             (OpCode::stablehlo_rng_bit_generator), SAME(algorithm)),
      LAYOUT(TfLiteStablehloReduceWindowParams, "StablehloReduceWindowOptions", (OpCode::stablehlo_reduce_window),
             BY_AXIS(window_dimensions, 0), BY_AXIS(window_strides, 1), BY_AXIS(base_dilations, 1),
             BY_AXIS(window_dilations, 1), BY_AXIS(padding, 0), SAME(body_subgraph_index)),
      LAYOUT(TfLiteStablehloPadParams, "StablehloPadOptions", (OpCode::stablehlo_pad), BY_AXIS(edge_padding_low, 0),
             BY_AXIS(edge_padding_high, 0), BY_AXIS(interior_padding, 0)),
      LAYOUT(TfLiteStablehloCompositeParams, "StableHLOCompositeOptions", (OpCode::stablehlo_composite), SAME(name),
             FIELD("decomposition_subgraph_index", subgraph_index), SAME(version),
             LIST("composite_attributes", attributes, attributes_size)),
      LAYOUT(TfLiteStablehloCaseParams, "StablehloCaseOptions", (OpCode::stablehlo_case),
             LIST("branch_subgraph_indices", branch_subgraph_indices, num_branches)),
  };
  const auto* found =
      std::ranges::find_if(kLayouts, [&](const Layout& layout) { return std::ranges::count(layout.codes, code) > 0; });
  return found != std::end(kLayouts) ? found : nullptr;
}

}  // namespace deputy::tflite
