#include <cmath>

#include "deputy/format/writer.h"
#include "deputy/ops/control.h"
#include "deputy/ops/lstm.h"
#include "deputy/sdk/operator.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

Range written_range(const Tensor& tensor) { return {tensor.quantization.min.at(0), tensor.quantization.max.at(0)}; }

Model squares() {
  Builder b;
  const int x = b.input(float32, {1, 2});
  b.output(b.add(ops::Mul{}, {x, x}));
  return std::move(b).finish();
}

TEST(Calibrator, WritesRangesThatServeLater) {
  const Made marked = Made::of(must(calibrated(squares(), {{{-3, 1}}, {{2, 0.5F}}})->calibrate()));
  EXPECT_EQ(marked.ops(), "MUL");
  EXPECT_EQ(written_range(marked.graph().tensors[0]), (Range{-3, 2}));
  EXPECT_EQ(written_range(marked.graph().tensors[1]), (Range{0.25, 9}));
  EXPECT_EQ(make(*marked.model, R"({"mode": "int8"})").operand(OpCode::mul, 0).quantization,
            Quantization::per_tensor(5.0F / 255, 25));
}

TEST(Calibrator, TakesOtherShapesAndSignatures) {
  std::vector<Builder> graphs(2);
  for (Builder& b : graphs) b.output(b.add(ops::Abs{}, {b.input(float32, {1, 2})}));
  Model model = joined(std::move(graphs));
  model.signatures = {{"first", 0, {{"x", 0}}, {{"y", 1}}}, {"second", 1, {{"x", 0}}, {{"y", 1}}}};
  const auto calibrator = calibrated(model, {});
  const data::Array longer = array_of({1, -7, 2}, {1, 3});
  EXPECT_ERROR(calibrator->feed({longer}, "second"),
               "sample 0: the value is float32[1, 3], but input 0 ('t0') takes float32[1, 2]");
  ASSERT_OK(calibrator->prepare("second", {{{1, 3}}}));
  ASSERT_OK(calibrator->feed({longer}, "second"));
  EXPECT_ERROR(calibrator->prepare("third"), "no signature 'third'; it has 'first', 'second'");
  EXPECT_ERROR(calibrator->prepare("", {{{1}, {2}}}), "the model has 1 input, not 2");

  Request request;
  ASSERT_OK(apply_json(R"({"mode": "int8", "target_func": "second", "inference_input_type": "int8"})", request.specs));
  Quantized result = must(calibrator->quantize(request));
  const Made made = Made::of(std::move(result.file), result.report);
  EXPECT_EQ(made.forms(), "float32 int8");
  EXPECT_THAT(made.report.layers[0].reason, HasSubstr("never reached"));
  const Signature& second = made.model->signatures[1];
  EXPECT_FLOAT_EQ(made.model->graphs[1].tensors[second.outputs[0].tensor].quantization.scale(), 7.0F / 255);
  EXPECT_EQ(made.graph().tensors[0].type, float32);
}

TEST(Calibrator, RefusesBadSamplesAndKeepsNothingOfThem) {
  const auto calibrator = calibrated(squares(), {{{1, 2}}});
  const Statistics before = calibrator->statistics();
  EXPECT_ERROR(calibrator->feed({array_of({5, NAN}, {1, 2})}), "sample 1: input 0 ('t0'): element 1 is NaN");
  EXPECT_ERROR(calibrator->feed({array_of({-INFINITY, 5}, {2})}), "sample 2: input 0 ('t0'): element 0 is infinite");
  EXPECT_ERROR(calibrator->feed({}), "sample 3 has 0 values");
  EXPECT_ERROR(calibrator->feed({array_of({5}, {1, 2})}), "do not fill");
  EXPECT_TRUE(calibrator->statistics() == before);

  EXPECT_ERROR(calibrated(squares(), {})->calibrate(), "no samples");
  EXPECT_ERROR(try_quantize(squares(), R"({"mode": "int8"})"), "no samples");
  Builder b;
  b.output(b.add(ops::Abs{}, {b.add(ops::Log{}, {b.input(float32, {1})})}));
  EXPECT_ERROR(calibrated(std::move(b).finish(), {})->feed({array_of({-1}, {1})}),
               "sample 0: the model's output has NaN, which first appears in tensor 1");
}

TEST(Calibrator, HasTheThreeFormsOfQuantizeModel) {
  const auto calibrator = calibrated(perceptron(), noise_feeds(8, 64));
  const Made bytes = Made::of(must(calibrator->quantize_model(uint8, int8, false, int8, int32)));
  EXPECT_EQ(bytes.ops(), "QUANTIZE FULLY_CONNECTED TANH FULLY_CONNECTED");
  EXPECT_EQ(bytes.operand(OpCode::quantize, 0).type, uint8);
  EXPECT_EQ(bytes.operand(OpCode::fully_connected, 1).quantization.scales.size(), 32U);

  for (const ElementType bias : {int32, int64}) {
    const Made wide = Made::of(must(calibrator->quantize_model(float32, float32, false, int16, bias, true)));
    EXPECT_EQ(wide.operand(OpCode::fully_connected, 2).type, bias);
    EXPECT_EQ(wide.operand(OpCode::fully_connected, 1).quantization.scales.size(), 1U);
    EXPECT_THAT(wide.run({noise(64, 7)}), Pointwise(FloatNear(0.01F), run_floats(perceptron(), {noise(64, 7)})));
  }

  EXPECT_EQ(Made::of(must(calibrator->quantize_model(float32, float32, false, "t4"))).ops(),
            "FULLY_CONNECTED QUANTIZE TANH DEQUANTIZE FULLY_CONNECTED");
  EXPECT_ERROR(calibrator->quantize_model(float32, float32, true, "t99"), "no node has the index or the output 't99'");
  EXPECT_ERROR(calibrator->quantize_model(int16, float32, true, int8, int32), "must be float32 or int8");
}

void register_ten_times(DeputyRegistry* registry) {
  const auto lower = [](const sdk::NodeView&) -> Result<sdk::Kernel> {
    return sdk::Kernel{[](const sdk::Call& call) {
      std::ranges::transform(call.read<float>(0), call.write<float>().begin(), [](float x) { return 10 * x; });
      return Status();
    }};
  };
  const auto infer = [](const sdk::NodeView& node) -> Result<ops::Shapes> { return ops::Shapes{node[0].shape}; };
  static const sdk::OperatorTable table({.name = "TenTimes", .infer = infer, .lower = lower});
  registry->add_operator(registry, &table);
}

TEST(Calibrator, RunsRegisteredOperatorsWhichStayFloat) {
  Builder b;
  const int x = b.input(float32, {2});
  b.output(b.add(ops::Abs{}, {b.add_node({.custom_name = "TenTimes"}, {x}, {b.like(x)})[0]}));
  const AlignedBuffer file = must(write_model(std::move(b).finish()));
  EXPECT_ERROR(must(Calibrator::create(file.bytes()))->prepare(), "TenTimes");
  EXPECT_ERROR(Calibrator::create(file.bytes(), {"no_such_registerer"}, {}), "no_such_registerer");
  const auto calibrator = must(Calibrator::create(file.bytes(), {}, {register_ten_times}));
  ASSERT_OK(calibrator->feed({array_of({-2, 1}, {2})}));
  EXPECT_EQ(calibrator->statistics().tensors.at({0, 1}).values.range, (Range{-20, 10}));
  EXPECT_EQ(Made::of(must(calibrator->quantize_model(float32, float32, true, int8, int32))).ops(),
            "TenTimes QUANTIZE ABS DEQUANTIZE");
  EXPECT_ERROR(calibrator->quantize_model(float32, float32, false, int8, int32), "node 0 (TenTimes) would stay float");
}

TEST(Calibrator, LeavesABranchThatItNeverReachedFloat) {
  std::vector<Builder> graphs(3);
  Builder& b = graphs[0];
  const int x = b.input(float32, {1, 64});
  const int choice =
      b.add(ops::Greater{}, {b.input(float32, {1}), b.constant<float>({1}, {0})}, ops::OutputType{boolean});
  b.output(b.add(ops::If{1, 2}, {choice, x}, ops::OutputType{float32, {}, {1, 4}}));
  for (const unsigned g : {1, 2}) graphs[g].output(dense(graphs[g], graphs[g].input(float32, {1, 64}), 4, g));
  const Model model = joined(std::move(graphs));
  Feeds feeds = noise_feeds(32, 64);
  for (auto& feed : feeds) feed.push_back({1});

  const Made made = make(model, R"({"mode": "int8"})", feeds);
  EXPECT_EQ(made.ops(1), "QUANTIZE FULLY_CONNECTED DEQUANTIZE");
  EXPECT_EQ(made.ops(2), "FULLY_CONNECTED");
  EXPECT_THAT(made.report.layers.back().reason, HasSubstr("was never reached in calibration"));
  EXPECT_THAT(made.run(feeds[0]), Pointwise(FloatNear(0.04F), run_floats(model, feeds[0])));
  EXPECT_EQ(made.run({feeds[0][0], {-1}}), run_floats(model, {feeds[0][0], {-1}}));
}

// Multiplies by 1.5, as often as the second input says.
Model growth() {
  std::vector<Builder> graphs(3);
  for (Builder& b : graphs) {
    b.input(float32, {1});
    b.input(float32, {1});
  }
  Builder &main = graphs[0], &condition = graphs[1], &body = graphs[2];
  main.output(main.add_node(ops::encode(ops::While{1, 2}), {0, 1}, {main.like(0), main.like(1)})[0]);
  condition.output(condition.add(ops::Greater{}, {1, condition.constant<float>({1}, {0})}, ops::OutputType{boolean}));
  body.output(body.add(ops::Mul{}, {0, body.constant<float>({1}, {1.5F})}));
  body.output(body.add(ops::Sub{}, {1, body.constant<float>({1}, {1})}));
  return joined(std::move(graphs));
}

TEST(Calibrator, SeesEveryRoundOfALoopAndKeepsItsCounterExact) {
  const Feeds feeds{{{1}, {4}}};
  EXPECT_EQ(calibrated(growth(), feeds)->statistics().tensors.at({2, 0}).values.range, (Range{1, 3.375}));
  const Made made = make(growth(), R"({"mode": "int8"})", feeds);
  EXPECT_EQ(made.ops(2), "QUANTIZE MUL SUB DEQUANTIZE");
  EXPECT_EQ(made.operand(OpCode::while_, 0).type, float32);
  EXPECT_NEAR(made.run(feeds[0])[0], 5.0625, 0.1);
  EXPECT_NEAR(made.run({{0.1F}, {7}})[0], 1.71, 0.25);  // a counter that saturated would stop after 4, at 0.51
}

// With layer norms and a projection, whose scales only the intermediates can give.
Model normalized_lstm() {
  constexpr int kWidth = 6, kCells = 16, kOutputs = 5;
  Builder b;
  unsigned seed = 0;
  std::vector<int32_t> inputs{b.input(float32, {1, 7, kWidth})};
  const auto add = [&](int count, const Shape& shape, float low = -0.5F, float high = 0.5F) {
    while (count-- > 0) inputs.push_back(b.constant(shape, noise(shape.elements(), ++seed, low, high)));
  };
  add(4, {kCells, kWidth});
  add(4, {kCells, kOutputs});
  inputs.insert(inputs.end(), 3, kAbsent);
  add(4, {kCells});
  add(1, {kOutputs, kCells});
  add(1, {kOutputs});
  inputs.push_back(b.variable(float32, {1, kOutputs}));
  inputs.push_back(b.variable(float32, {1, kCells}));
  add(4, {kCells}, 0.5F, 1);
  b.output(b.add(ops::UnidirectionalSequenceLstm{.activation = ops::Activation::tanh}, inputs));
  return std::move(b).finish();
}

TEST(Calibrator, IntermediateTensorsMakeAnLstmInteger) {
  const Feeds feeds = noise_feeds(16, 42);
  const Made plain = Made::of(must(calibrated(normalized_lstm(), feeds)->calibrate()));
  EXPECT_THAT(make(*plain.model, R"({"mode": "int8"})").report.layers[0].reason,
              HasSubstr("t21_input_gate') has no range"));

  const Made added = Made::of(must(add_intermediate_tensors(must(write_model(normalized_lstm())).bytes())));
  ASSERT_EQ(added.graph().nodes[0].intermediates.size(), 5U);
  EXPECT_EQ(must(add_intermediate_tensors(added.file->bytes())).size(), added.file->size());
  const Made marked = Made::of(must(calibrated(*added.model, feeds)->calibrate()));
  for (const Made& made : {make(*marked.model, R"({"mode": "int8", "allow_float": false})"),
                           make(normalized_lstm(), R"({"mode": "int8"})", feeds)}) {
    EXPECT_EQ(made.operand(OpCode::unidirectional_sequence_lstm, 19).type, int16);
    EXPECT_THAT(made.run(feeds[0]), Pointwise(FloatNear(0.04F), run_floats(normalized_lstm(), feeds[0])));
  }
}

TEST(Calibrator, CarriesStateUnlessToldToResetIt) {
  const auto after = [](bool resets, bool prepares, int samples) {
    const auto calibrator = calibrated(normalized_lstm(), {});
    calibrator->reset_state_for_each_sample(resets);
    while (samples-- > 0) {
      if (prepares) must(calibrator->prepare());
      must(calibrator->feed({array_of(Floats(42, 1), {1, 7, 6})}));
    }
    return calibrator->statistics().tensors.at({0, 16}).values.range;  // of the cell state
  };
  EXPECT_GT(after(false, false, 3).width(), after(false, false, 1).width());
  EXPECT_EQ(after(true, false, 3), after(false, false, 1));
  EXPECT_EQ(after(false, true, 3), after(false, false, 1));
}

}  // namespace
}  // namespace deputy::quantize
