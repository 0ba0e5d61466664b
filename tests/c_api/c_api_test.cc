// Models, tensors and inference through the C API, and its errors.
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "app.h"
#include "client.h"
#include "deputy/format/writer.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/indexing.h"
#include "deputy/testing/counting_new.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

// y = x + 10
Model add_ten() {
  ops::Builder b;
  b.output(b.add(ops::Add{}, {b.input(ElementType::float32, {1, 3}), b.constant<float>({1}, {10})}));
  Model model = std::move(b).finish();
  model.graphs[0].tensors[model.graphs[0].inputs[0]].name = "x%s";
  return model;
}

// Its inputs are its outputs.
Model pass_through(std::vector<Tensor> tensors) {
  Graph graph{.tensors = std::move(tensors)};
  for (int t = 0; t < std::ssize(graph.tensors); ++t) graph.inputs.push_back(t);
  graph.outputs = graph.inputs;
  return {.graphs = {graph}};
}

using CApi = App;

TEST_F(CApi, ServesAnApplicationInC) {
  const std::string path = format("{}deputy-client-{}.tflite", ::testing::TempDir(), getpid());
  ASSERT_OK(save_model(add_ten(), path));
  std::array<float, 3> x = {1, 2, 3}, y{};
  EXPECT_EQ(run_client(path.c_str(), x.data(), y.data(), x.size()), 0);
  EXPECT_THAT(y, ElementsAre(11, 12, 13));
  std::filesystem::remove(path);
}

TEST_F(CApi, HasAVersion) {
  EXPECT_STREQ(TfLiteExtensionApisVersion(), TfLiteVersion());
  EXPECT_THAT(TfLiteVersion(), ::testing::MatchesRegex(R"(2\.[0-9]+\.[0-9]+\+deputy\..*)"));
  EXPECT_EQ(TfLiteSchemaVersion(), 3);
}

TEST_F(CApi, TranslatesEveryElementType) {
  std::vector<Tensor> tensors;
  for (int type = 0; is_known(ElementType{type}); ++type) tensors.push_back({.type = ElementType{type}});
  open(pass_through(tensors));
  ASSERT_EQ(TfLiteInterpreterGetInputTensorCount(interpreter), 23);
  for (int t = 0; t < std::ssize(tensors); ++t) {
    EXPECT_STRCASEEQ(TfLiteTypeGetName(TfLiteTensorType(input(t))), to_string(tensors[t].type).data());
  }
  EXPECT_EQ(TfLiteTensorType(input(static_cast<int>(ElementType::float16))), kTfLiteFloat16);
  EXPECT_EQ(TfLiteTensorType(input(static_cast<int>(ElementType::uint64))), kTfLiteUInt64);
}

TEST_F(CApi, DescribesTensorsBeforeTheyAreAllocated) {
  open(pass_through({{"a", ElementType::int16, {2, 3}, Quantization::per_tensor(0.5f, -3), {}, false, {-1, 3}},
                     {"b", ElementType::int8, {1, 2}, {{1, 2}, {3, 4}, 1}}}));
  EXPECT_STREQ(TfLiteTensorName(input()), "a");
  EXPECT_EQ(TfLiteTensorNumDims(input()), 2);
  EXPECT_EQ(TfLiteTensorDim(input(), 1), 3);
  EXPECT_EQ(TfLiteTensorByteSize(input()), 12);
  EXPECT_EQ(TfLiteTensorData(input()), nullptr);
  EXPECT_EQ(TfLiteTensorQuantizationParams(input()).scale, 0.5f);
  EXPECT_EQ(TfLiteTensorQuantizationParams(input()).zero_point, -3);
  EXPECT_THAT(items(input()->dims_signature), ElementsAre(-1, 3));

  ASSERT_EQ(input(1)->quantization.type, kTfLiteAffineQuantization);
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(input(1)->quantization.params);
  EXPECT_EQ(affine->scale->data[1], 2);
  EXPECT_THAT(items(affine->zero_point), ElementsAre(3, 4));
  EXPECT_EQ(affine->quantized_dimension, 1);
  EXPECT_EQ(TfLiteTensorQuantizationParams(input(1)).scale, 0);

  EXPECT_EQ(TfLiteInterpreterGetOutputTensorCount(interpreter), 2);
  EXPECT_EQ(TfLiteInterpreterInputTensorIndices(interpreter)[1], 1);
  EXPECT_EQ(TfLiteInterpreterOutputTensorIndices(interpreter)[1], 1);
  EXPECT_EQ(output(1), input(1));
}

TEST_F(CApi, KeepsItsTensorsUpToDateThroughAResize) {
  open(add_ten());
  ASSERT_EQ(allocate(), kTfLiteOk);
  TfLiteTensor* x = input();
  const TfLiteTensor* y = output();

  ASSERT_EQ(resize({2, 1, 2}), kTfLiteOk);
  EXPECT_THAT(items(x->dims), ElementsAre(2, 1, 2));
  EXPECT_EQ(y->data.raw, nullptr);
  EXPECT_REFUSAL(invoke(), kTfLiteError, "must be allocated");

  ASSERT_EQ(allocate(), kTfLiteOk);
  ASSERT_EQ(write(x, {1, 2, 3, 4}), kTfLiteOk);
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(items(y->dims), ElementsAre(2, 1, 2));
  EXPECT_THAT(read<float>(y), ElementsAre(11, 12, 13, 14));
  EXPECT_EQ(y->data.f[3], 14);
  EXPECT_EQ(y->allocation_type, kTfLiteArenaRw);
}

TEST_F(CApi, FollowsAnOutputWhoseShapeDependsOnTheData) {
  ops::Builder b;
  b.output(b.add(ops::Where{}, {b.input(ElementType::float32, {3})}, {{ElementType::int64, {}, {1, 1}}}));
  open(std::move(b).finish());
  ASSERT_EQ(allocate(), kTfLiteOk) << reported();
  const TfLiteTensor* y = output();
  EXPECT_EQ(y->allocation_type, kTfLiteDynamic);

  using Case = std::pair<std::vector<float>, std::vector<int64_t>>;
  for (const auto& [x, expected] : {Case{{0, 5, 5}, {1, 2}}, Case{{0, 0, 0}, {}}, Case{{5, 5, 5}, {0, 1, 2}}}) {
    ASSERT_EQ(write(input(), x), kTfLiteOk);
    ASSERT_EQ(invoke(), kTfLiteOk) << reported();
    EXPECT_THAT(items(y->dims), ElementsAre(expected.size(), 1));
    EXPECT_EQ(read<int64_t>(y), expected);
  }
}

TEST_F(CApi, AnInferenceAllocatesNothing) {
  open(add_ten());
  const long at_start = allocations;
  ASSERT_EQ(allocate(), kTfLiteOk);
  ASSERT_GT(allocations, at_start) << "the library's allocations are not counted";

  std::array<float, 3> values{};
  const long before = allocations;
  const std::array statuses = {TfLiteTensorCopyFromBuffer(input(), values.data(), sizeof values), invoke(),
                               TfLiteTensorCopyToBuffer(output(), values.data(), sizeof values)};
  EXPECT_EQ(allocations - before, 0);
  EXPECT_THAT(statuses, ::testing::Each(kTfLiteOk));
}

TEST_F(CApi, ExplainsMisuseAndStillRuns) {
  open(add_ten());
  EXPECT_REFUSAL(invoke(), kTfLiteError, "must be allocated");
  EXPECT_REFUSAL(write(input(), {1, 2, 3}), kTfLiteError, "has no memory until tensors are allocated");
  ASSERT_EQ(allocate(), kTfLiteOk);
  EXPECT_REFUSAL(write(input(), {1, 2}), kTfLiteError,
                 "tensor 'x%s' (float32[1, 3]) has 12 bytes, but the buffer has 8");
  EXPECT_REFUSAL(TfLiteTensorCopyToBuffer(output(), nullptr, 12), kTfLiteError, "is null");
  EXPECT_REFUSAL(TfLiteTensorDim(input(), 2), -1, "has no axis 2");
  EXPECT_REFUSAL(input(1), nullptr, "input 1 does not exist: the model has 1 input");
  EXPECT_REFUSAL(output(-1), nullptr, "output -1 does not exist");
  EXPECT_REFUSAL(resize({1}, 7), kTfLiteError, "input 7 does not exist");
  EXPECT_REFUSAL(resize({-1, 3}), kTfLiteError, "negative dimension");
  EXPECT_REFUSAL(resize(std::vector(9, 1)), kTfLiteError, "rank 9");
  EXPECT_REFUSAL(TfLiteInterpreterResizeInputTensor(interpreter, 0, nullptr, 2), kTfLiteError, "are null");

  ASSERT_EQ(write(input(), {1, 2, 3}), kTfLiteOk);
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(read<float>(output()), ElementsAre(11, 12, 13));
  EXPECT_EQ(reported(), "");
}

TEST_F(CApi, SurvivesNullHandles) {
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(TfLiteModelCreate(nullptr, 8), nullptr);
  EXPECT_EQ(TfLiteModelCreateFromFile(nullptr), nullptr);
  EXPECT_EQ(TfLiteInterpreterOptionsCopy(nullptr), nullptr);
  TfLiteInterpreterOptionsSetNumThreads(nullptr, 1);
  EXPECT_EQ(TfLiteInterpreterCreate(nullptr, nullptr), nullptr);
  EXPECT_EQ(TfLiteInterpreterGetInputTensorCount(nullptr), -1);
  EXPECT_EQ(input(), nullptr);
  EXPECT_EQ(resize({1}), kTfLiteError);
  EXPECT_EQ(allocate(), kTfLiteError);
  EXPECT_EQ(invoke(), kTfLiteError);
  EXPECT_EQ(TfLiteTensorType(nullptr), kTfLiteNoType);
  EXPECT_EQ(TfLiteTensorDim(nullptr, 0), -1);
  EXPECT_EQ(write(nullptr, {1}), kTfLiteError);
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(log, '\n'), 13);
  EXPECT_THAT(log, HasSubstr("deputy: TfLiteInterpreterInvoke: the interpreter is null\n"));
}

TEST_F(CApi, SaysWhyAModelDoesNotLoad) {
  EXPECT_REFUSAL(TfLiteModelCreateWithErrorReporter("<html></html>", 13, record, this), nullptr, "a web page");
  EXPECT_REFUSAL(TfLiteModelCreateFromFileWithErrorReporter("absent.tflite", record, this), nullptr, "absent.tflite");
}

TEST_F(CApi, SaysWhyAnInterpreterIsNotCreated) {
  TfLiteInterpreterOptionsSetNumThreads(options, -2);
  open(add_ten());
  EXPECT_REFUSAL(interpreter, nullptr, "the number of threads is -2");
  TfLiteInterpreterOptionsSetNumThreads(options, -1);
  setenv("DEPUTY_BACKENDS", "abacus", 1);
  open(add_ten());
  EXPECT_REFUSAL(interpreter, nullptr, "abacus");
}

TEST_F(CApi, HasAStatusForAnUnknownOperator) {
  Model model = add_ten();
  model.graphs[0].nodes[0].code = OpCode::custom;
  model.graphs[0].nodes[0].custom_name = "Mystery";
  open(model);
  EXPECT_REFUSAL(allocate(), kTfLiteUnresolvedOps, "Mystery");
}

TEST_F(CApi, ReportsABackendThatIsPassedOver) {
  setenv("DEPUTY_BACKENDS", "./CMakeLists.txt", 1);
  open(add_ten());
  EXPECT_EQ(allocate(), kTfLiteOk);
  EXPECT_THAT(reported(), HasSubstr("CMakeLists.txt"));
}

}  // namespace
}  // namespace deputy::test
