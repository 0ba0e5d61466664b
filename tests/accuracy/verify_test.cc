#include "../core/graphs.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/random.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/puppet.h"

namespace deputy::test {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

class Verify : public testing::Test {
 protected:
  Interpreter& start(std::shared_ptr<const Model> model, const std::string& backends) {
    Registry registry;
    for (const Puppet* each : {&liar_, &other_}) must(registry.add_backend(&each->table));
    interpreter_ =
        must(create_interpreter(std::move(model), {.backends = backends, .on_event = [](const Event&) {}}, registry));
    return *interpreter_;
  }

  Puppet liar_{"liar", DEPUTY_BACKEND_QUICK_COMPILE}, other_{"other"};
  std::unique_ptr<Interpreter> interpreter_;
};

TEST_F(Verify, DemotesOnlyTheWrongNodes) {
  liar_.wrong = {1, 3};
  Interpreter& it = start(chain_of(5), "liar:verify=1,other");
  ASSERT_OK(it.allocate_tensors());
  const float* output = it.output(0).as<float>().data();
  EXPECT_EQ(run_chain(it), 31);
  EXPECT_THAT(placement(it), ElementsAre("liar", "other", "liar", "other", "liar"));
  EXPECT_THAT(it.plan().nodes[3].declined.at(0).reason, HasSubstr("it is 1015, but should be 15"));
  ASSERT_EQ(it.events().size(), 2);
  EXPECT_EQ(it.events()[0].kind, EventKind::wrong_result);
  EXPECT_THAT(it.events()[0].nodes, ElementsAre(1));
  EXPECT_THAT(it.events()[0].successors, ElementsAre("other"));
  EXPECT_EQ(run_chain(it), 31);
  EXPECT_EQ(it.output(0).as<float>().data(), output);
}

TEST_F(Verify, ChecksTheFirstInvokeAndEveryNth) {
  Interpreter& it = start(chain_of(2), "liar:verify=3");
  std::vector<float> results{run_chain(it)};
  liar_.wrong = {0};
  for (int i = 0; i < 4; ++i) results.push_back(run_chain(it));
  EXPECT_THAT(results, ElementsAre(3, 1003, 1003, 3, 3));
}

TEST_F(Verify, ADemotionReachesThePlansOfOtherShapes) {
  Interpreter& it = start(chain_of(2), "liar:verify=100");
  EXPECT_EQ(run_chain(it), 3);
  liar_.wrong = {1};
  for (const int size : {2, 1, 3}) {
    ASSERT_OK(it.resize_input(0, {size}));
    EXPECT_EQ(must(run(it, {Array::of(std::vector<float>(size))}))[0].as<float>(), std::vector<float>(size, 3));
    EXPECT_THAT(placement(it), ElementsAre("liar", "reference"));
  }
}

TEST_F(Verify, StateAdvancesOnceAndRightly) {
  ops::Builder b;
  const int one = b.constant<float>({1, 1}, {1});
  const ops::Rnn sum{.activation = ops::Activation::none};
  b.output(b.add(ops::Neg{}, {b.add(sum, {b.input(float32, {1, 1}), one, one, b.constant<float>({1}, {0}),
                                          b.variable(float32, {1, 1})})}));
  liar_.wrong = {1};
  Interpreter& it = start(share(b), "liar:verify=1");
  for (const float expected : {-2.f, -4.f, -6.f})
    EXPECT_THAT(must(run(it, {Array::of<float>({2})}))[0].as<float>(), ElementsAre(expected));
  EXPECT_THAT(placement(it), ElementsAre("liar", "reference"));
}

TEST_F(Verify, ChecksANodeThatIsCompiledAtRunTime) {
  ops::Builder b;
  const int repeated = b.add(ops::Tile{}, {b.constant<float>({1}, {3}), b.input(int32, {1})});
  b.output(b.add(ops::Add{}, {repeated, repeated}));
  liar_.declined = {0};
  liar_.wrong = {1};
  Interpreter& it = start(share(b), "liar:verify=1");
  for (const int count : {2000, 3000})
    EXPECT_EQ(must(run(it, {Array::of<int32_t>({count})}))[0].as<float>(), std::vector<float>(count, 6));
  EXPECT_EQ(it.events().at(0).kind, EventKind::wrong_result);
}

TEST_F(Verify, AWrongResultOfARequiredBackendIsAnError) {
  liar_.wrong = {1};
  EXPECT_ERROR(run(start(chain_of(3), "liar:verify=1:required=true"), {Array::of<float>({0})}),
               "nodes 0-2 on liar: it gave a wrong result for node 1 (ADD)");
}

TEST_F(Verify, SaysWhatItCannotCheck) {
  ops::Builder b;
  b.output(b.add(ops::RandomUniform{}, {b.integers({4})}, ops::OutputType{float32}));
  Interpreter& it = start(share(b), "liar:verify=1");
  for (int i = 0; i < 2; ++i) ASSERT_OK(run(it, {}));
  ASSERT_EQ(it.events().size(), 1);
  EXPECT_THAT(to_string(it.events()[0]),
              testing::EndsWith("is not verified on node 0 (RANDOM_UNIFORM): node 0 (RANDOM_UNIFORM) is random"));
}

// In the quantized ones, rounding grows far past the bounds of one node.
TEST_F(Verify, RaisesNoAlarmOnCpu) {
  SKIP_WITHOUT_SHARED_FOLDER();
  for (const char* name :
       {"mlperf_kws_dscnn_int8", "mlperf_ic_resnet8_int8", "mlperf_ic_resnet8_f32", "rnnoise_int8"}) {
    const auto model = must(load_model(shared_folder() / "models/real" / (std::string(name) + ".tflite")));
    Interpreter& it = start(model, "cpu:verify=1");
    const auto plain = must(create_interpreter(model));
    for (const unsigned seed : {1, 2})
      EXPECT_EQ(must(run(it, random_inputs(*model, seed))), must(run(*plain, random_inputs(*model, seed))));
    EXPECT_TRUE(it.events().empty()) << to_string(it.events()[0]);
  }
}

}  // namespace
}  // namespace deputy::test
