// Signatures, cancellation, variables, custom allocations and telemetry.
#include <future>

#include "adder.h"
#include "deputy/ops/rnn.h"
#include "tensorflow/lite/profiling/telemetry/c/profiler.h"

namespace deputy::test {
namespace {

using Interpreter = App;

// "add" is the main graph and adds 1; "more" adds 3, and has an open dimension.
Model two_signatures() {
  Model model = additions(1);
  const Model more = additions(2);
  model.graphs.push_back(more.graphs[0]);
  model.buffers.insert(model.buffers.end(), more.buffers.begin(), more.buffers.end());
  model.graphs[1].tensors[0].signature = {-1};
  model.signatures = {{"add", 0, {{"x", 0}}, {{"y", 2}}}, {"more", 1, {{"values", 0}}, {{"sums", 4}}}};
  return model;
}

// Its output is the sum of its inputs so far.
Model accumulator() {
  ops::Builder b;
  const auto one = [&](const Shape& shape, float value = 1) { return b.constant<float>(shape, {value}); };
  b.output(b.add(ops::Rnn{}, {b.input(ElementType::float32, {1, 1}), one({1, 1}), one({1, 1}), one({1}, 0),
                              b.variable(ElementType::float32, {1, 1})}));
  return std::move(b).finish();
}

using Runner = std::unique_ptr<TfLiteSignatureRunner, decltype(&TfLiteSignatureRunnerDelete)>;

Runner runner_of(TfLiteInterpreter* interpreter, const char* key) {
  return {TfLiteInterpreterGetSignatureRunner(interpreter, key), TfLiteSignatureRunnerDelete};
}

TEST_F(Interpreter, RunsASignatureByName) {
  open(two_signatures());
  EXPECT_EQ(TfLiteInterpreterGetSignatureCount(interpreter), 2);
  EXPECT_STREQ(TfLiteInterpreterGetSignatureKey(interpreter, 1), "more");
  const Runner more = runner_of(interpreter, "more");
  EXPECT_EQ(TfLiteSignatureRunnerGetInputCount(more.get()) + TfLiteSignatureRunnerGetOutputCount(more.get()), 2);
  EXPECT_STREQ(TfLiteSignatureRunnerGetInputName(more.get(), 0), "values");
  EXPECT_STREQ(TfLiteSignatureRunnerGetOutputName(more.get(), 0), "sums");

  const int three = 3;
  EXPECT_EQ(TfLiteSignatureRunnerResizeInputTensor(runner_of(interpreter, "add").get(), "x", &three, 1), kTfLiteError);
  ASSERT_EQ(TfLiteSignatureRunnerResizeInputTensor(more.get(), "values", &three, 1), kTfLiteOk);
  EXPECT_EQ(TfLiteSignatureRunnerInvoke(more.get()), kTfLiteError);
  ASSERT_EQ(TfLiteSignatureRunnerAllocateTensors(more.get()), kTfLiteOk);
  ASSERT_EQ(write(TfLiteSignatureRunnerGetInputTensor(more.get(), "values"), {1, 2, 3}), kTfLiteOk);
  ASSERT_EQ(TfLiteSignatureRunnerInvoke(more.get()), kTfLiteOk);
  EXPECT_THAT(read(TfLiteSignatureRunnerGetOutputTensor(more.get(), "sums")), ElementsAre(4, 5, 6));
  EXPECT_THAT(compute({1, 2}), ElementsAre(2, 3));
}

TEST_F(Interpreter, SaysWhatIsWrongWithANameOrIndex) {
  SKIP_ON_STOCK("does not check them all");
  open(two_signatures());
  EXPECT_REFUSAL(runner_of(interpreter, "less"), nullptr, "there is no signature 'less'; the model has 'add', 'more'");
  EXPECT_REFUSAL(TfLiteInterpreterGetSignatureKey(interpreter, 2), nullptr, "signature 2 does not exist");
  const Runner first = runner_of(interpreter, nullptr);
  EXPECT_REFUSAL(TfLiteSignatureRunnerGetInputTensor(first.get(), "y"), nullptr,
                 "there is no input 'y'; the model has 'x'");
  EXPECT_REFUSAL(TfLiteSignatureRunnerGetOutputTensor(first.get(), nullptr), nullptr, "is null");
  EXPECT_REFUSAL(TfLiteSignatureRunnerGetOutputName(first.get(), 1), nullptr, "output 1 does not exist");
  EXPECT_REFUSAL(TfLiteInterpreterGetTensor(interpreter, 3), nullptr, "tensor 3 does not exist");
  EXPECT_REFUSAL(TfLiteInterpreterGetVariableTensor(interpreter, 0), nullptr, "variable 0 does not exist");
  EXPECT_REFUSAL(TfLiteInterpreterGetOutputTensorIndex(interpreter, 1), -1, "output 1 does not exist");
  EXPECT_REFUSAL(TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, -1), kTfLiteError,
                 "tensor -1 does not exist");
  EXPECT_REFUSAL(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, 0, nullptr, 0), kTfLiteError, "is null");
  TfLiteTensor stranger{};
  TfLiteDelegate delegate{};
  EXPECT_REFUSAL(TfLiteInterpreterSetBufferHandle(interpreter, &stranger, 1, &delegate), kTfLiteError,
                 "is not this interpreter's");
}

TEST_F(Interpreter, IsCancelledOnlyIfThatWasEnabledAndOnlyOnce) {
  Model model = counting_loop();
  model.signatures = {{"count", 0, {{"limit", 0}, {"start", 1}}, {{"sum", 4}}}};
  open(model);
  EXPECT_EQ(TfLiteInterpreterCancel(interpreter), kTfLiteError);

  ASSERT_EQ(TfLiteInterpreterOptionsEnableCancellation(options, true), kTfLiteOk);
  open(model);
  const Runner runner = runner_of(interpreter, "count");
  for (const bool through_runner : {false, true}) {
    ASSERT_EQ(allocate(), kTfLiteOk);
    input(0)->data.f[0] = 1e30f;  // which adding 1 never reaches
    input(1)->data.f[0] = 0;
    auto endless = std::async(std::launch::async, [&] { return invoke(); });
    do {
      EXPECT_EQ(through_runner ? TfLiteSignatureRunnerCancel(runner.get()) : TfLiteInterpreterCancel(interpreter),
                kTfLiteOk);
    } while (endless.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready);
    EXPECT_EQ(endless.get(), kTfLiteCancelled);
  }
  input(1)->data.f[0] = 0;
  EXPECT_THAT(compute({2}), ElementsAre(4));
}

TEST_F(Interpreter, ShowsAndResetsItsVariables) {
  open(accumulator());
  ASSERT_EQ(allocate(), kTfLiteOk);
  EXPECT_EQ(std::pair(TfLiteInterpreterGetInputTensorIndex(interpreter, 0),
                      TfLiteInterpreterGetOutputTensorIndex(interpreter, 0)),
            std::pair(0, 5));
  ASSERT_EQ(TfLiteInterpreterGetVariableTensorCount(interpreter), 1);
  const TfLiteTensor* state = TfLiteInterpreterGetVariableTensor(interpreter, 0);
  EXPECT_THAT(compute({2}), ElementsAre(2));
  EXPECT_THAT(compute({3}), ElementsAre(5));
  EXPECT_THAT(read(state), ElementsAre(5));
  ASSERT_EQ(TfLiteInterpreterResetVariableTensors(interpreter), kTfLiteOk);
  EXPECT_THAT(compute({1}), ElementsAre(1));
}

TEST_F(Interpreter, FallsBackWithoutAdvancingItsStateTwice) {
  Model model = accumulator();
  Graph& graph = model.graphs[0];
  graph.tensors.push_back({.shape = {1, 1}});
  graph.nodes.push_back(encode(ops::Add{}));
  graph.nodes[1].inputs = {5, 5};
  graph.outputs = graph.nodes[1].outputs = {6};
  Adder failing;
  failing.on_invoke = [](auto...) { return kTfLiteError; };
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options, true);
  open(model);
  EXPECT_EQ(apply(&failing), kTfLiteOk);
  EXPECT_EQ(write(input(), {1}), kTfLiteOk);
  EXPECT_EQ(invoke(), kTfLiteDelegateError);
  EXPECT_THAT(read(output()), ElementsAre(2));
  EXPECT_THAT(compute({1}), ElementsAre(4));
  close();
}

TEST_F(Interpreter, UsesTheApplicationsMemory) {
  alignas(64) std::array<float, 32> memory{};
  const auto give = [&](int tensor, size_t first, size_t bytes, int64_t flags = 0) {
    const TfLiteCustomAllocation allocation{&memory[first], bytes};
    return TfLiteInterpreterSetCustomAllocationForTensor(interpreter, tensor, &allocation, flags);
  };
  open(additions(1));
  EXPECT_EQ(give(0, 1, 8), kTfLiteError);
  ASSERT_EQ(give(0, 1, 8, kTfLiteCustomAllocationFlagsSkipAlignCheck), kTfLiteOk);
  ASSERT_EQ(give(2, 16, 8), kTfLiteOk);
  ASSERT_EQ(allocate(), kTfLiteOk);
  EXPECT_EQ(input()->data.f, &memory[1]);
  memory[2] = 6;
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_EQ(std::pair(memory[16], memory[17]), std::pair(1.f, 7.f));

  ASSERT_EQ(resize({3}), kTfLiteOk);
  EXPECT_EQ(allocate(), kTfLiteError);
  EXPECT_EQ(invoke(), kTfLiteError);
}

// Only the runtime's own use of the memory can put the sum of the first two nodes there.
TEST_F(Interpreter, UsesTheApplicationsMemoryForAnIntermediateTensorAndAsInputAndOutputAtOnce) {
  alignas(64) std::array<float, 64> memory{};
  const Model model = additions(3);
  const Graph& graph = model.graphs[0];
  open(model);
  for (const auto& [tensor, first] :
       {std::pair(graph.inputs[0], 0), {graph.outputs[0], 0}, {graph.nodes[1].outputs[0], 32}}) {
    const TfLiteCustomAllocation allocation{&memory[first], 32 * sizeof(float)};
    ASSERT_EQ(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, tensor, &allocation, 0), kTfLiteOk);
  }
  ASSERT_EQ(allocate(), kTfLiteOk);
  ASSERT_EQ(invoke(), kTfLiteOk);
  const std::pair once(memory[0], memory[32]);
  EXPECT_GT(once.first, once.second);
  EXPECT_GT(once.second, 0);
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_EQ(std::pair(memory[0], memory[32]), std::pair(2 * once.first, once.first + once.second));
  EXPECT_EQ(output()->data.f, memory.data());
}

struct Listener : TfLiteTelemetryProfilerStruct {
  Listener() : TfLiteTelemetryProfilerStruct{} {
    ReportTelemetryEvent = [](auto* self, const char* name, uint64_t status) {
      of(self).events.push_back(format("{} {:x}", name, status));
    };
    ReportTelemetryOpEvent = [](auto* self, const char* name, int64_t node, int64_t, uint64_t status) {
      of(self).events.push_back(format("{} {} {:x}", name, node, status));
    };
    ReportBeginOpInvokeEvent = [](auto* self, const char* name, int64_t node, int64_t graph) {
      of(self).operators.push_back(format("{} {}.{}", name, graph, node));
      return static_cast<uint32_t>(of(self).operators.size());
    };
    ReportEndOpInvokeEvent = [](auto* self, uint32_t handle) { of(self).operators.at(handle - 1) += " ended"; };
    ReportOpInvokeEvent = [](auto* self, const char* name, uint64_t, int64_t node, int64_t) {
      of(self).operators.push_back(format("within: {} {}", name, node));
    };
    ReportSettings = [](auto* self, const char* name, const TfLiteTelemetrySettings* settings) {
      const auto* about = static_cast<const TfLiteTelemetryInterpreterSettings*>(settings->data);
      auto* graph = const_cast<TfLiteTelemetrySubgraphInfo*>(TfLiteTelemetryInterpreterSettingsGetSubgraphInfo(about));
      of(self).events.push_back(format("{} from {}: {} subgraph, {} tensors, quantization {}", name, settings->source,
                                       TfLiteTelemetryInterpreterSettingsGetNumSubgraphInfo(about),
                                       TfLiteTelemetrySubgraphInfoGetNumQuantizations(graph),
                                       static_cast<int>(TfLiteTelemetrySubgraphInfoGetQuantizations(graph)[0].type)));
      const auto* conversion = TfLiteTelemetryInterpreterSettingsGetConversionMetadata(about);
      const int32_t* first = TfLiteTelemetryConversionMetadataGetModelOptimizationModes(conversion);
      of(self).modes.assign(first, first + TfLiteTelemetryConversionMetadataGetNumModelOptimizationModes(conversion));
    };
  }

  static Listener& of(TfLiteTelemetryProfilerStruct* self) { return static_cast<Listener&>(*self); }

  std::vector<std::string> events, operators;
  Ints modes;
};

class Telemetry : public App {
 protected:
  Telemetry() { TfLiteInterpreterOptionsSetTelemetryProfiler(options, &listener_); }

  Listener listener_;
  Adder adder_;
};

TEST_F(Telemetry, HearsOfSettingsEventsAndOperators) {
  // A FlatBuffer of {options: {modes: [1002]}}.
  static constexpr std::array<int32_t, 11> kRecord = {12, 0x00080008, 0x00040000, 8, 12, 0x00080006, 4, 8, 4, 1, 1002};
  Model model = accumulator();
  model.graphs[0].tensors[0].quantization = Quantization::per_tensor(1, 0);
  model.metadata = {{"CONVERSION_METADATA", std::as_bytes(std::span(kRecord))}};
  open(model);
  ASSERT_EQ(apply(&adder_), kTfLiteOk);
  compute({1});
  EXPECT_THAT(listener_.events,
              ::testing::IsSupersetOf({"InterpreterBuilder::operator() from 1: 1 subgraph, 6 tensors, quantization 1",
                                       "ModifyGraphWithDelegate 100000000", "Invoke 100000000"}));
  EXPECT_THAT(listener_.operators, ElementsAre("RNN 0.0 ended"));
  EXPECT_THAT(listener_.modes, ElementsAre(1002));
}

TEST_F(Telemetry, HearsOfTheOriginalNodesInsideAPartitionAndOfAFailure) {
  SKIP_ON_STOCK("names only the delegate's node");
  open(additions(2));
  compute({1, 2});
  EXPECT_THAT(listener_.operators, ElementsAre("cpu 0.0 ended", "within: ADD 0", "within: ADD 1"));

  open(additions(1));
  adder_.on_invoke = [](auto...) { return kTfLiteError; };
  ASSERT_EQ(apply(&adder_), kTfLiteOk);
  listener_.events.clear();
  EXPECT_EQ(invoke(), kTfLiteError);
  EXPECT_THAT(listener_.events, ElementsAre("ADD 0 100000001", "Invoke 100000001"));
}

}  // namespace
}  // namespace deputy::test
