// Every fault of the faulty plugin, against `conform` and `diff`.
#include <malloc.h>

#include <random>
#include <set>

#include "deputy/conformance/conformance.h"
#include "deputy/conformance/diff/diff.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/unary.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/testing/support.h"
#include "provocations.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using conformance::Outcome;

struct Expectation {
  const char* fault;
  const char* cases;    // that must show it
  const char* culprit;  // the node of the zoo that `diff` must name; null for a fault that gives no wrong result
  size_t nodes = 1;     // that it takes
  Outcome outcome = Outcome::failed;
};

constexpr Expectation kExpectations[] = {
    {"dropped_activation", "CONV_2D/float32", "conv"},
    {"relu6_as_relu", "ADD/float32", "add"},
    {"ignored_beta", "SOFTMAX", "softmax"},
    {"ignored_alpha", "LEAKY_RELU", "leaky"},
    {"ignored_half_pixel_centers", "RESIZE_BILINEAR", "bilinear"},
    {"ignored_align_corners", "RESIZE_NEAREST_NEIGHBOR", "nearest"},
    {"ignored_dilation", "DEPTHWISE_CONV_2D/float32", "depthwise"},
    {"always_approximate_gelu", "GELU", "gelu"},
    {"ignored_bias", "DEPTHWISE_CONV_2D/int8", "depthwise"},
    {"swapped_operands", "SUB", "sub"},
    {"ignored_input_zero_point", "CONV_2D/int8", "conv8"},
    {"ignored_output_zero_point", "ADD/int8", "add8"},
    {"per_channel_as_per_tensor", "CONV_2D/int8", "conv8"},
    {"wrong_when_fused", "pattern", "add", 2},
    {"padding_off_by_one", "DEPTHWISE_CONV_2D/float32", "depthwise"},
    {"wrong_rank3_layout", "MUL/float32", "mul"},
    {"broadcast_on_one_side", "MAXIMUM", "maximum"},
    {"saturating_accumulator", "FULLY_CONNECTED/int8", "dense8"},
    {"fp16_overflow", "FULLY_CONNECTED/float32", "dense"},
    {"silent_fp16", "CONV_2D/float32", "conv"},
    {"max_pool_starts_at_zero", "MAX_POOL_2D", "max_pool"},
    {"only_first_batch", "AVERAGE_POOL_2D", "average"},
    {"unwritten_tail", "LOGISTIC", "logistic"},
    {"overrun", "TANH", "tanh"},
    {"underrun", "TANH", "tanh"},
    {"overwritten_input", "RELU", "relu"},
    {"consumed_output", "pattern", "relu", 2},
    {"stale_shape", "life/resize", "conv"},
    {"wrong_on_second_invoke", "MEAN", "mean"},
    {"forgotten_state", "SVDF", "svdf"},
    {"wrong_with_threads", "life/threads", "conv"},
    {"leak", "life", nullptr},
    {"compile_throws", "TANH", "tanh"},
    {"crash", "TANH/float32", "tanh", 1, Outcome::crashed},
    {"exit", "TANH/float32", "tanh", 1, Outcome::crashed},
    {"hang", "TANH/float32", "tanh", 1, Outcome::crashed},
};

// A float network with one node for each fault, and a quantized one beside it.
class Zoo : public Builder {
 public:
  Zoo() {
    int x = input(float32, {2, 4, 4, 3});
    const int conv = named("conv", Conv2D{.activation = Activation::relu}, {x, floats({3, 3, 3, 3}), floats({3}, 3)});
    x = named("add", Add{Activation::relu6}, {conv, floats({3}, 9)});
    x = named("depthwise", DepthwiseConv2D{.dilation_w = 2}, {x, floats({1, 3, 3, 3}, 0.2f), floats({3})});
    x = named("sub", Sub{}, {x, floats({3})});
    x = named("leaky", LeakyRelu{.alpha = 0.7f}, {named("max_pool", MaxPool2D{.filter_w = 2}, {x})});
    x = named("bilinear", ResizeBilinear{.half_pixel_centers = true}, {x, integers({5, 7})});
    x = named("nearest", ResizeNearestNeighbor{.align_corners = true}, {x, integers({9, 4})});
    x = named("average", AveragePool2D{.filter_h = 2}, {x});
    x = named("mean", Mean{}, {x, integers({2})});
    x = named("maximum", Maximum{}, {floats({3}), named("mul", Mul{}, {x, floats({3})})});
    x = named("neg", Neg{}, {named("gelu", Gelu{}, {x})});
    output(x);
    output(named("relu", Relu{}, {x}));
    x = named("tanh", Tanh{},
              {named("logistic", Logistic{}, {named("softmax", Softmax{.beta = 2}, {input(float32, {2, 5})})})});
    output(
        named("svdf", Svdf{.rank = 1}, {x, floats({3, 5}), floats({3, 4}), floats({3}), variable(float32, {2, 12})}));
    output(named("dense", FullyConnected{}, {input(float32, {1, 5}), floats({4, 5}, 1e6f)}));

    const auto scaled = [](float scale, int zero_point) {
      return OutputType{int8, Quantization::per_tensor(scale, zero_point)};
    };
    x = input(int8, {1, 3, 3, 4}, scaled(0.01f, 30).quantization);
    x = named("conv8", Conv2D{}, {x, bytes({2, 2, 2, 4}, {{0.002f, 0.004f}, {0, 0}})}, scaled(0.02f, 0));
    output(named("add8", Add{}, {x, x}, scaled(0.04f, -20)));
    const int strong = constant<int8_t>({2, 16}, std::vector<int8_t>(32, 127), Quantization::per_tensor(0.001f, 0));
    output(named("dense8", FullyConnected{}, {input(int8, {4, 16}, scaled(0.01f, 0).quantization), strong},
                 scaled(0.01f, 0)));
  }

  std::map<std::string, int> nodes;

 private:
  template <class Op>
  int named(const char* name, const Op& op, std::vector<int32_t> inputs, std::optional<OutputType> type = {}) {
    nodes.emplace(name, nodes.size());
    return add(op, std::move(inputs), std::move(type));
  }

  int floats(const Shape& shape, float range = 1) {
    std::vector<float> values(shape.elements());
    for (float& value : values) value = range * (static_cast<float>(random_() % 2001) / 1000 - 1);
    return constant(shape, values);
  }

  int bytes(const Shape& shape, Quantization quantization) {
    std::vector<int8_t> values(shape.elements());
    for (int8_t& value : values) value = static_cast<int8_t>(random_() % 255 - 127);
    return constant(shape, values, std::move(quantization));
  }

  std::minstd_rand random_;
};

conformance::CheckSettings trial_for(const std::string& fault) {
  return {.backends = format("'{}':fault={}", FAULTY_PLUGIN, fault),
          .threads = 2,
          .timeout_seconds = fault == "hang" ? 2.0 : 120.0};
}

// Its first input has a larger batch than the model's.
conformance::Findings diff_of_zoo(const conformance::CheckSettings& settings) {
  const auto model = share(Zoo());
  Model larger = *model;
  larger.graphs[0].tensors[0].shape[0] = 3;
  conformance::Arrays inputs;
  for (const Array& array : random_inputs(larger, 1)) inputs.push_back({array.type, array.shape, array.bytes});
  return must(conformance::diff(settings, model, inputs));
}

class EachFault : public testing::TestWithParam<Expectation> {
 protected:
  void SetUp() override {
    if (fault_ == "wrong_with_threads" && ThreadPool::available_processors() < 2) GTEST_SKIP() << "one processor";
  }

  std::string fault_ = GetParam().fault;
};

TEST_P(EachFault, FailsConformance) {
  if (fault_ == "leak" && mallinfo2().uordblks == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  std::vector<cases::Case> chosen = must(conformance::select_cases({{GetParam().cases}}));
  if (GetParam().outcome == Outcome::crashed) chosen.resize(2);  // the second shows that the run goes on
  conformance::CheckSettings settings = trial_for(fault_);
  settings.threads = 1;

  int faults = 0;
  for (size_t first = 0; first < chosen.size() && faults == 0; first += 50) {
    const std::vector batch(chosen.begin() + first, chosen.begin() + std::min(first + 50, chosen.size()));
    faults = static_cast<int>(std::ranges::count(must(conformance::run_cases(settings, batch)), GetParam().outcome,
                                                 &conformance::CaseResult::outcome));
  }
  EXPECT_GE(faults, GetParam().outcome == Outcome::crashed ? 2 : 1);
}

TEST_P(EachFault, IsTracedToItsNodeAndShrunk) {
  const conformance::CheckSettings settings = trial_for(fault_);
  const std::vector<conformance::Culprit> culprits = diff_of_zoo(settings).culprits;
  ASSERT_EQ(culprits.empty(), GetParam().culprit == nullptr);
  if (culprits.empty()) return;
  const auto named = std::ranges::find(culprits, Zoo().nodes.at(GetParam().culprit), &conformance::Culprit::node);
  ASSERT_NE(named, culprits.end()) << "node " << culprits[0].node() << ": " << culprits[0].verdict.message;
  EXPECT_EQ(named->verdict.outcome, GetParam().outcome);
  EXPECT_EQ(named->submodel.model->graphs[0].nodes.size(), GetParam().nodes);
  EXPECT_EQ(must(conformance::diff(settings, named->submodel.model, named->submodel.inputs)).culprits.size(), 1);

  // A fault is in one kind of operator, and the errors that it passes on are nobody's.
  const Graph graph = Zoo().finish().graphs[0];
  for (const conformance::Culprit& culprit : culprits) {
    if (fault_ == "consumed_output") continue;
    EXPECT_EQ(graph.nodes[culprit.node()].op_name(), graph.nodes[named->node()].op_name());
  }
}

TEST_P(EachFault, DoesNotReachAnApplicationThatIsolatesAndVerifies) {
  const auto model = share(Zoo());
  const std::string backends = format("'{}':fault={}:isolate=true:verify=1:timeout_ms={}", FAULTY_PLUGIN, fault_,
                                      fault_ == "hang" ? 2000 : 120000);
  const auto guarded =
      must(create_interpreter(model, {.backends = backends, .threads = 2, .on_event = [](const Event&) {}}));
  const auto oracle = must(create_interpreter(model, {.backends = "reference"}));
  for (int invoke = 0; invoke < 6; ++invoke) {
    Model sized = *model;
    const Shape& shape = sized.graphs[0].tensors[0].shape = {invoke < 3 ? 2 : 3, 4, 4, 3};
    const Arrays inputs = random_inputs(sized, invoke);
    for (Interpreter* each : {guarded.get(), oracle.get()}) ASSERT_OK(each->resize_input(0, shape));
    const Arrays actual = must(run(*guarded, inputs)), expected = must(run(*oracle, inputs));
    for (size_t i = 0; i < expected.size(); ++i) {
      if (expected[i].type == float32) {
        EXPECT_THAT(actual[i].as<float>(), testing::Pointwise(testing::FloatNear(1e-5), expected[i].as<float>()));
      } else {
        EXPECT_EQ(actual[i], expected[i]);
      }
    }
  }

  // A fresh instance has no stale shape, so no node can be cleared of that.
  std::set<int> demoted;
  for (const Event& event : guarded->events()) {
    if (event.kind == EventKind::wrong_result && fault_ != "stale_shape")
      demoted.insert(event.nodes.begin(), event.nodes.end());
  }
  if (demoted.empty()) return;
  EXPECT_THAT(demoted, testing::Contains(Zoo().nodes.at(GetParam().culprit)));
  EXPECT_LE(demoted.size(), 2 * GetParam().nodes);
  EXPECT_EQ(std::ranges::count(placement(*guarded), "faulty"), Zoo().nodes.size() - demoted.size());
}

INSTANTIATE_TEST_SUITE_P(Faulty, EachFault, testing::ValuesIn(kExpectations),
                         [](const auto& each) { return std::string(each.param.fault); });

TEST(Faulty, HasNoFaultThatIsNotExpected) {
  std::vector<std::string> names{"none"};
  for (const Expectation& expectation : kExpectations) names.emplace_back(expectation.fault);
  for (const Provocation& provocation : provocations()) names.emplace_back(provocation.fault);
  EXPECT_EQ(Registry().describe(FAULTY_PLUGIN).options.at(0).choices, names);
}

TEST(Diff, RaisesNoAlarmWithoutAFault) {
  for (const conformance::CheckSettings& settings :
       {trial_for("none"), conformance::CheckSettings{.backends = "cpu"}}) {
    const conformance::Findings findings = diff_of_zoo(settings);
    EXPECT_EQ(findings.layers.size(), Zoo().nodes.size());
    EXPECT_TRUE(findings.culprits.empty());
  }
}

}  // namespace
}  // namespace deputy::test
