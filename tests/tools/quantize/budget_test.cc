#include "networks.h"

namespace deputy::quantize {
namespace {

// Nodes 1 and 2 add an offset and take it away again, which costs 8 bits most of their steps.
Model with_a_detour() {
  Builder b;
  const int x = dense(b, b.input(float32, {1, 64}), 32);
  const int offset = b.constant({32}, noise(32, 3, -40, 40));
  b.output(dense(b, b.add(ops::Sub{}, {b.add(ops::Add{}, {x, offset}), offset}), 8, 2));
  return std::move(b).finish();
}

Made within(std::string_view fields) {
  return make(with_a_detour(), format(R"({{"mode": "int8", {}}})", fields), noise_feeds(16, 64));
}

TEST(Budget, RaisesOnlyWhatItMust) {
  const Made easy = within(R"("max_error": 0.5)");
  EXPECT_EQ(easy.forms(), "int8 int8 int8 int8");
  EXPECT_EQ(easy.report.budget->evaluations, 1);
  EXPECT_GT(easy.report.budget->after, 0.03);

  for (const Made& made : {within(R"("max_error": 0.03)"), within(R"("max_error": 0.03, "allow_float": false)")}) {
    EXPECT_EQ(made.forms(), "int8 int16x8 int16x8 int8");
    EXPECT_TRUE(made.report.budget->met);
    EXPECT_EQ(made.report.budget->after, made.report.outputs[0].deviation.relative_error());
    EXPECT_LE(made.report.budget->after, 0.03);
  }
  EXPECT_EQ(within(R"("max_error": 1e-6)").ops(), "FULLY_CONNECTED ADD SUB FULLY_CONNECTED");
}

TEST(Budget, SaysWhenItCannotBeMet) {
  const Made made = within(R"("max_error": 1e-6, "allow_float": false)");
  EXPECT_FALSE(made.report.budget->met);
  EXPECT_EQ(made.forms(), "int16x8 int16x8 int16x8 int16x8");
  EXPECT_ERROR(try_quantize(with_a_detour(), R"({"mode": "dynamic", "max_error": 0.1})"), "no samples");
}

TEST(Budget, FollowsAMetricEvenWithoutSamples) {
  const auto last_is_float = [](Bytes file) -> Result<double> {
    const Graph graph = DEPUTY_TRY(read_model(file))->graphs[0];
    return graph.tensors[graph.nodes.back().inputs[1]].type == float32 ? 1.0 : 0.0;
  };
  Request request{.metric = Metric{last_is_float, 1}};
  ASSERT_OK(apply_json(R"({"mode": "dynamic", "minimum_elements_for_weights": 0})", request.specs));
  Quantized result = must(calibrated(with_a_detour(), {})->quantize(request));
  EXPECT_EQ(Made::of(std::move(result.file), result.report).forms(), "dynamic float32");
  request.metric->score = [](Bytes) -> Result<double> { return Error("no labels"); };
  EXPECT_ERROR(calibrated(with_a_detour(), {})->quantize(request), "no labels");
}

}  // namespace
}  // namespace deputy::quantize
