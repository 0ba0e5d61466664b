// The effect of each field. Those that concern FAKE_QUANT are in trained_test.cc.
#include "deputy/data/bytes.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/pooling.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

Made perceptron_with(const std::string& fields, bool calibrates = true) {
  return make(perceptron(), "{" + fields + "}", calibrates ? noise_feeds(32, 64) : Feeds());
}

TEST(Specs, EachModeHasItsFormAndItsAccuracy) {
  const std::string integer = "QUANTIZE FULLY_CONNECTED TANH FULLY_CONNECTED DEQUANTIZE";
  const std::string plain = "FULLY_CONNECTED TANH FULLY_CONNECTED";
  const std::string widened = "DEQUANTIZE FULLY_CONNECTED TANH DEQUANTIZE FULLY_CONNECTED";
  const Floats input = noise_feeds(1, 64)[0][0];
  for (const auto& [mode, nodes, weights, bound] :
       std::vector<std::tuple<std::string, std::string, ElementType, float>>{
           {"int8", integer, int8, 0.03F},
           {"uint8", integer, uint8, 0.03F},
           {"int16x8", integer, int8, 0.008F},
           {"dynamic", plain, int8, 0.015F},
           {"weight-only", widened, float32, 0.008F},
           {"int4", plain, int4, 0.12F},
           {"fp16", "DEQUANTIZE DEQUANTIZE FULLY_CONNECTED TANH DEQUANTIZE DEQUANTIZE FULLY_CONNECTED", float32,
            0.001F}}) {
    SCOPED_TRACE(mode);
    const Made made = perceptron_with(format(R"("mode": "{}", "minimum_elements_for_weights": 0)", mode));
    EXPECT_EQ(made.report.mode, mode);
    EXPECT_EQ(made.ops(), nodes);
    EXPECT_EQ(made.operand(OpCode::fully_connected, 1).type, weights);
    EXPECT_LT(made.report.constant_bytes.after, made.report.constant_bytes.before * 0.51);
    EXPECT_THAT(made.run({input}), Pointwise(FloatNear(bound), run_floats(perceptron(), {input})));
    EXPECT_EQ(made.graph().tensors[made.graph().inputs[0]].name, "t0");
    EXPECT_EQ(made.graph().tensors[made.graph().outputs[0]].name, "t7");
  }
}

TEST(Specs, SizesOfWeights) {
  EXPECT_EQ(perceptron_with(R"("mode": "dynamic")", false).forms(), "dynamic float32");
  EXPECT_EQ(perceptron_with(R"("mode": "dynamic", "minimum_elements_for_weights": 1.28e2)", false).forms(),
            "dynamic dynamic");
  EXPECT_EQ(perceptron_with(R"("mode": "dynamic", "minimum_elements_for_weights": 2049)", false).forms(),
            "float32 float32");
  const Made blocks = perceptron_with(R"("mode": "int4", "block_size": 64, "minimum_elements_for_weights": 0)", false);
  EXPECT_EQ(blocks.forms(), "int4 dynamic");
  EXPECT_EQ(blocks.operand(OpCode::fully_connected, 1).quantization.blocks->block_size, 64);
}

TEST(Specs, BlocksHaveTheirActivationApart) {
  Builder b;
  b.output(b.add(ops::FullyConnected{ops::Activation::relu},
                 {b.input(float32, {1, 64}), b.constant({16, 64}, noise(1024, 1))}));
  Request request{.measures_layers = true};
  ASSERT_OK(request.specs.set_mode("int4"));
  Quantized result = must(calibrated(std::move(b).finish(), noise_feeds(4, 64))->quantize(request));
  EXPECT_GT(result.report.layers[0].own->snr_db(), 18);
  EXPECT_EQ(Made::of(std::move(result.file)).ops(), "FULLY_CONNECTED RELU");
}

TEST(Specs, LegacyScalesAreWorkedOutInFloats) {
  const Quantization exact = perceptron_with(R"("mode": "int8")").operand(OpCode::fully_connected, 1).quantization;
  const Quantization legacy =
      perceptron_with(R"("mode": "int8", "legacy_float_scale": true)").operand(OpCode::fully_connected, 1).quantization;
  const Floats weights = noise(size_t{32} * 64, 1, -0.25F, 0.25F);
  for (size_t c = 0; c < 32; ++c) {
    const auto [least, most] = std::ranges::minmax(std::span(weights).subspan(c * 64, 64));
    EXPECT_EQ(exact.scales[c], static_cast<float>(std::max(-least, most) / 127.0));
    EXPECT_EQ(legacy.scales[c], 1 / (127 / std::max(-least, most)));
  }
  EXPECT_NE(exact.scales, legacy.scales);
}

TEST(Specs, InputTypeIsAlsoTheOutputsUnlessThatIsGiven) {
  EXPECT_EQ(perceptron_with(R"("mode": "int8", "inference_input_type": "DT_QINT8")").ops(),
            "FULLY_CONNECTED TANH FULLY_CONNECTED");
  EXPECT_EQ(perceptron_with(R"("mode": "int16x8", "inference_input_type": "int16", "inference_output_type": "float32")")
                .ops(),
            "FULLY_CONNECTED TANH FULLY_CONNECTED DEQUANTIZE");
}

TEST(Specs, GivenRanges) {
  const auto input_scale = [](const std::string& fields) {
    return perceptron_with(R"("mode": "int8", "input_ranges": [[0, 255]])" + fields)
        .operand(OpCode::fully_connected, 0)
        .quantization.scale();
  };
  EXPECT_EQ(input_scale(""), 1);
  EXPECT_NEAR(input_scale(R"(, "disable_set_input_nodes_quantization_params": true)"), 2.0 / 255, 1e-4);

  const Made defaults = perceptron_with(R"("inference_type": "int8", "default_ranges": [-51, 0])", false);
  EXPECT_EQ(defaults.forms(), "int8 int8 int8");
  EXPECT_EQ(defaults.operand(OpCode::tanh, 0).quantization, Quantization::per_tensor(0.2F, 127));

  const Made named = perceptron_with(R"("inference_type": "int8", "serialized_quant_stats":
      "entries { name: 't0' params { min_max { max: 255 } } } # a comment\n entries{name_regex:\"t[37]\", params{min_max{min:-51,max:0}}}")");
  EXPECT_EQ(named.operand(OpCode::fully_connected, 0).quantization, Quantization::per_tensor(1, -128));
  EXPECT_EQ(named.operand(OpCode::tanh, 0).quantization, Quantization::per_tensor(0.2F, 127));
  EXPECT_EQ(named.forms(), "int8 int8 int8");
}

TEST(Specs, SerializedStatisticsStandForTheData) {
  const auto measured = calibrated(perceptron(), noise_feeds(8, 64));
  Request request;
  ASSERT_OK(request.specs.set_mode("int8"));
  const Quantized direct = must(measured->quantize(request));
  request.specs.serialized_quant_stats = to_json(measured->statistics());
  EXPECT_EQ(data::as_text(must(calibrated(perceptron(), {})->quantize(request)).file.bytes()),
            data::as_text(direct.file.bytes()));
}

TEST(Specs, RangeMethodClipsAnOutlier) {
  Feeds feeds = noise_feeds(32, 64);
  feeds[0][0][0] = 50;
  const auto input_scale = [&](const std::string& fields) {
    return make(perceptron(), R"({"mode": "int8")" + fields + "}", feeds)
        .operand(OpCode::fully_connected, 0)
        .quantization.scale();
  };
  EXPECT_NEAR(input_scale(""), 0.2, 0.001);
  EXPECT_NEAR(input_scale(R"(, "range_method": "percentile", "percentile": 99.9)"), 2.0 / 255, 0.001);
}

TEST(Specs, AutoDoesNotClipWhatAPoolRanks) {
  Builder b;
  const int image = b.add(ops::Abs{}, {b.input(float32, {1, 64, 64, 8})});
  ops::MaxPoolWithArgmax op;
  op.pool.filter_h = op.pool.filter_w = op.pool.stride_h = op.pool.stride_w = 2;
  b.output(b.add_node(ops::encode(op), {image}, {{float32}, {float32}})[0]);
  const Model model = std::move(b).finish();
  Feeds feeds = noise_feeds(32, 32768);
  feeds[0][0][0] = 3;
  const auto scale = [&](const char* specs) {
    return make(model, specs, feeds).operand(OpCode::abs, -1).quantization.scale();
  };
  EXPECT_NEAR(scale(R"({"mode": "int8"})"), 3.0 / 255, 1e-4);
  EXPECT_LT(scale(R"({"mode": "int8", "range_method": "mse"})"), 2.0 / 255);
}

TEST(Specs, Blocklists) {
  EXPECT_EQ(perceptron_with(R"("mode": "int8", "ops_blocklist": ["tfl.tanh"])").forms(), "int8 float32 int8");
  EXPECT_EQ(perceptron_with(R"("mode": "int8", "nodes_blocklist": ["t3", 2])").forms(), "float32 int8 float32");
  EXPECT_EQ(perceptron_with(R"("mode": "dynamic", "ops_blocklist": ["FULLY_CONNECTED"])").forms(),
            "weight-only float32");
  EXPECT_EQ(perceptron_with(R"("mode": "dynamic", "nodes_blocklist": ["0:0"])").forms(), "float32 float32");
}

TEST(Specs, MediaPipesTransposedConvolutionGetsIntegersUnlessBlocked) {
  Builder b;
  b.output(
      b.add(ops::TransposeConvBias{ops::Padding::same, 2, 2},
            {b.input(float32, {1, 3, 4, 2}), b.constant({3, 3, 3, 2}, noise(54, 1)), b.constant({3}, noise(3, 2))}));
  const Model model = std::move(b).finish();
  const Feeds feeds = noise_feeds(4, 24);
  const Made made = make(model, R"({"mode": "int8", "range_method": "min-max"})", feeds);
  EXPECT_EQ(made.ops(), "QUANTIZE TRANSPOSE_CONV DEQUANTIZE");
  EXPECT_THAT(made.run(feeds[0]), testing::Pointwise(testing::FloatNear(0.04F), run_floats(model, feeds[0])));
  EXPECT_EQ(make(model, R"({"mode": "int8", "ops_blocklist": ["Convolution2DTransposeBias"]})", feeds).ops(),
            "Convolution2DTransposeBias");
}

TEST(Specs, AProductWithSeveralBatchAxesIsWeightOnly) {
  const auto ops_for = [](const Shape& left) {
    Builder b;
    b.output(b.add(ops::BatchMatMul{}, {b.input(float32, left), b.constant({32, 32}, noise(1024, 1))}));
    return make(std::move(b).finish(), R"({"mode": "dynamic"})").ops();
  };
  EXPECT_EQ(ops_for({1, 3, 4, 32}), "BATCH_MATMUL");
  EXPECT_EQ(ops_for({2, 3, 4, 32}), "DEQUANTIZE BATCH_MATMUL");
}

TEST(Specs, CustomMap) {
  Builder b;
  const int x = b.input(float32, {1, 4});
  const int weights = b.constant({1024}, noise(1024, 1));
  b.add_node({.custom_name = "Idle"}, {x}, {b.like(x)});
  b.output(b.add_node({.custom_name = "Mine"}, {x, weights}, {b.like(x)})[0]);
  const Model model = std::move(b).finish();
  const auto with = [&](std::string_view map) {
    return make(model, format(R"({{"mode": "dynamic", "custom_map": {{{}}}}})", map));
  };
  EXPECT_EQ(with("").report.constant_bytes.after, 4096U);
  const Made direct = with(R"("Mine": {"quantizable_input_indices": [1]}, "Idle": {})");
  EXPECT_EQ(direct.ops(), "Mine");
  EXPECT_EQ(direct.operand(OpCode::custom, 1).type, int8);
  EXPECT_EQ(
      with(R"("Mine": {"quantizable_input_indices": [1], "is_weight_only": true}, "Idle": {"no_side_effect": false})")
          .ops(),
      "Idle DEQUANTIZE Mine");
  EXPECT_ERROR(
      try_quantize(model, R"({"mode": "dynamic", "custom_map": {"Mine": {"quantizable_input_indices": [2]}}})"),
      "node 1 (Mine) has no input 2");
}

TEST(Specs, SupportMaskBecomesMetadataBesideTheOld) {
  Model model = perceptron();
  model.metadata = {{"mine", data::as_bytes("kept")}, {"OfflineMemoryAllocation", data::as_bytes("stale")}};
  const auto metadata = [&](const std::string& specs) {
    std::vector<std::string> entries;
    const Made made = make(model, specs);
    for (const Metadata& entry : made.model->metadata)
      entries.push_back(format("{}={}", entry.name, data::as_text(entry.data)));
    return join(entries);
  };
  EXPECT_EQ(
      metadata(
          R"({"mode": "fp16", "support_mask": ["float16_inference", "bfloat16_inference", "float32_accumulation"]})"),
      "mine=kept, reduced_precision_support=fp16bf16accfp32");
  EXPECT_EQ(metadata(R"({"support_mask": ["float16_inference", "float16_accumulation"]})"),
            "mine=kept, OfflineMemoryAllocation=stale, reduced_precision_support=fp16accfp16");
}

TEST(Specs, VerificationByLayerAndOfTheWhole) {
  const Floats input = noise(64, 5);
  const Floats right = run_floats(perceptron(), {input});
  const auto last_check = [&](const Made& made) {
    Model shown = *made.model;
    Graph& graph = shown.graphs[0];
    EXPECT_EQ(std::ranges::count(graph.nodes, "NumericVerify", &Node::custom_name), 3);
    graph.outputs = graph.nodes.back().outputs;
    EXPECT_EQ(graph.tensors[graph.outputs[0]].name, "NumericVerify/t7:7");
    return run_floats(shown, {input});
  };
  const Made whole = perceptron_with(R"("mode": "int8", "verify_numeric": true, "whole_model_verify": true)");
  const Floats got = whole.run({input});
  EXPECT_EQ(got, perceptron_with(R"("mode": "int8")").run({input}));
  Floats difference;
  std::ranges::transform(got, right, std::back_inserter(difference), std::minus());
  EXPECT_THAT(last_check(whole), Pointwise(FloatNear(1e-5F), difference));
  const Floats own = last_check(perceptron_with(R"("mode": "int8", "verify_numeric": true)"));
  EXPECT_THAT(own, testing::Each(FloatNear(0, 0.012F)));
  EXPECT_THAT(own, testing::Not(Pointwise(FloatNear(1e-4F), difference)));
}

// One large weight makes the steps coarse, and the others all round the same way.
TEST(Specs, BiasesTakeUpTheMeanError) {
  for (const bool is_depthwise : {false, true}) {
    Builder b;
    const int x = b.input(float32, {1, 4, 4, 2});
    Floats weights(is_depthwise ? 18 : 36, 0.003F);
    weights[8] = weights[is_depthwise ? 9 : 26] = 1;
    b.output(is_depthwise ? b.add(ops::DepthwiseConv2D{}, {x, b.constant({1, 3, 3, 2}, weights)})
                          : b.add(ops::Conv2D{}, {x, b.constant({2, 3, 3, 2}, weights)}));
    const Model model = std::move(b).finish();
    Floats image;
    for (int i = 0; i < 16; ++i) image.insert(image.end(), {1, 3});
    const auto mean_error = [&](std::string_view specs) {
      return make(model, format(R"({{"minimum_elements_for_weights": 0, {}}})", specs), {{image}})
          .report.outputs[0]
          .deviation.mean_error();
    };
    EXPECT_LT(mean_error(R"("mode": "int16x8", "correct_biases": false)"), -0.03);
    EXPECT_NEAR(mean_error(R"("mode": "int16x8")"), 0, 3e-4);
    EXPECT_NEAR(mean_error(R"("mode": "weight-only")"), 0, 1e-6);
  }
}

TEST(Specs, WhatIsWrongIsNamed) {
  for (const auto& [fields, message] : std::vector<std::pair<std::string, std::string>>{
           {R"("mode": "int7")", "'int7' is not a mode"},
           {R"("mode": "int8", "per_chanel": true)", "'per_chanel' is not a key"},
           {R"("mode": "int8", "block_size": 1.5)", "block_size: 1.5 is not a whole number"},
           {R"("mode": "int8", "block_size": 4294967328)", "is not a whole number"},
           {R"("mode": "int8", "custom_map": {"A": {"weight_only": true}})", "custom_map: 'weight_only' is not a key"},
           {R"("mode": "int8", "version": 2)", "have version 2"},
           {"", "give a mode"},
           {R"("inference_type": "float16")", "cannot be float16 while weight_quantization is false"},
           {R"("inference_type": "uint8", "weight_quantization": true)", "cannot be uint8"},
           {R"("mode": "dynamic", "inference_input_type": "int8")", "computes in float32"},
           {R"("mode": "int8", "bias_type": "int64")", "must be int32"},
           {R"("mode": "int8", "ops_blocklist": ["CONV_4D"])", "ops_blocklist: 'CONV_4D' is not an operator"},
           {R"("mode": "int8", "nodes_blocklist": ["3"])", "nodes_blocklist: no node has the index or the output '3'"},
           {R"("mode": "int8", "target_func": "other")", "target_func: the model has no signature 'other'"},
           {R"("mode": "int8", "input_ranges": [[0, 1], [0, 1]])", "has 2 ranges, but the model has 1 input"},
           {R"("mode": "int8", "default_ranges": [1, null])", "only one end"},
           {R"("mode": "int8", "input_ranges": [[1, 0]])", "must be finite and rise"},
           {R"("mode": "int8", "support_mask": ["float16_inference"])", "one for accumulation"},
           {R"("mode": "int8", "whole_model_verify": true)", "needs verify_numeric"},
           {R"("mode": "int8", "disable_infer_tensor_range": true)", "needs post_training_quantization"},
           {R"("mode": "int8", "serialized_quant_stats": "entries { name: 'x' params { min_max { max: 1 } } }")",
            "no tensor is named 'x'"},
           {R"("mode": "int8", "serialized_quant_stats": "entries { params { num_bits: 4")",
            "entries/params/num_bits is not a field"},
           {R"("mode": "int8", "serialized_quant_stats": "entries { name: 't0")", "line 1: a quote is never closed"},
           {R"("mode": "int8", "serialized_quant_stats": "\nentries { name: 't0'")",
            "line 2: this block is never closed"},
           {R"("inference_type": "int8")", "the input tensor 0 ('t0') has no range"}}) {
    EXPECT_THAT(test::message_of(try_quantize(perceptron(), "{" + fields + "}", noise_feeds(1, 64))),
                HasSubstr(message));
  }
}

TEST(Specs, SurviveBeingSaved) {
  Specs specs{.target_func = "f",
              .input_ranges = {{0.1, 2}, {}},
              .default_ranges = {-1, 1},
              .support_mask = kBfloat16Inference | kFloat32Accumulation,
              .nodes_blocklist = {"a"},
              .custom_map = {{"Mine", {{1, 2}, true, false}}},
              .bias_type = int32,
              .ranges = {RangeMethod::kl_divergence, 99},
              .max_error = 0.25};
  ASSERT_OK(specs.set_mode("weight-only"));
  Specs read;
  ASSERT_OK(apply_json(to_json(specs), read));
  EXPECT_TRUE(read == specs);
  ASSERT_OK(apply_setting("target_func=a=b", read));
  ASSERT_OK(apply_setting(" allow_float = false", read));
  EXPECT_EQ(read.target_func, "a=b");
  EXPECT_FALSE(read.allow_float);
}

}  // namespace
}  // namespace deputy::quantize
