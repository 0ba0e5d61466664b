// The check that a listed backend gets with no option given. test_default_check.py has the verdicts that are cached.
#include "../core/graphs.h"
#include "deputy/ops/unary.h"
#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// It runs the reference's kernels, and then does to its first output what the test says.
class DefaultCheck : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_GT(runs_, 0) << "the backend ran nothing, so the right answers show nothing";
    interpreter_.reset();  // before the table
  }

  using Spoil = std::function<void(std::span<float> output, std::vector<float>& kept)>;

  Interpreter& start(const std::string& backends, std::shared_ptr<const Model> model = chain_of(3)) {
    must(registry_.add_backend(&table_));
    interpreter_ =
        must(create_interpreter(std::move(model), {.backends = backends, .on_event = [](const Event&) {}}, registry_));
    return *interpreter_;
  }

  std::vector<float> answers_to(const std::vector<float>& inputs) {
    std::vector<float> answers;
    for (const float input : inputs)
      answers.push_back(must(run(*interpreter_, {Array::of<float>({input})}))[0].as<float>()[0]);
    return answers;
  }

  std::vector<EventKind> kinds() const {
    std::vector<EventKind> all;
    for (const Event& event : interpreter_->events()) all.push_back(event.kind);
    return all;
  }

  Spoil spoil_ = [](std::span<float>, std::vector<float>&) {};
  int instances_ = 0, compiles_ = 0, runs_ = 0;
  Registry registry_;
  std::unique_ptr<Interpreter> interpreter_;

 private:
  struct Program final : sdk::Program {
    Program(DefaultCheck& owner, std::unique_ptr<sdk::Program> inner, int tensor)
        : test(owner), right(std::move(inner)), output(tensor) {}
    size_t scratch_size() const override { return right->scratch_size(); }
    Status run(const sdk::Run& run) override {
      ++test.runs_;
      DEPUTY_TRY(right->run(run));
      test.spoil_({static_cast<float*>(run.buffer(output).data), run.buffer(output).size / sizeof(float)}, kept);
      return {};
    }

    DefaultCheck& test;
    std::unique_ptr<sdk::Program> right;
    int output;
    std::vector<float> kept;
  };

  struct Instance final : sdk::Backend {
    explicit Instance(DefaultCheck& owner) : test(owner) { ++test.instances_; }
    Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }
    sdk::Compiled compile(const sdk::Partition& partition) override {
      ++test.compiles_;
      auto right = DEPUTY_TRY(
          sdk::compile_sequence(partition, [](const sdk::NodeView& node) { return reference::lower(node); }));
      return std::make_unique<Program>(test, std::move(right), partition.outputs().back());
    }

    DefaultCheck& test;
  };

  sdk::BackendTable table_{
      {.name = "npu", .create = [this](const sdk::Config&) { return std::make_unique<Instance>(*this); }}};
};

void give_zeros(std::span<float> output, std::vector<float>&) { std::ranges::fill(output, 0); }

TEST_F(DefaultCheck, AnHonestBackendIsNeitherCompiledNorRunAgain) {
  Interpreter& it = start("npu");
  EXPECT_THAT(answers_to({1, 2, 3}), ElementsAre(8, 9, 10));
  EXPECT_THAT(placement(it), testing::Each("npu"));
  EXPECT_THAT((std::vector{instances_, compiles_, runs_}), ElementsAre(1, 1, 3));
  EXPECT_THAT(kinds(), IsEmpty());
}

TEST_F(DefaultCheck, SixteenBitsNeedNoOptionAndNoOracle) {
  spoil_ = [](std::span<float> output, std::vector<float>&) { output[0] = to_float(to_float16(output[0])); };
  start("npu");
  EXPECT_NE(answers_to({0.123456f})[0], 7.123456f);
  EXPECT_EQ(instances_, 1);
  EXPECT_THAT(kinds(), IsEmpty());
}

TEST_F(DefaultCheck, TheApplicationGetsTheRightAnswerFromTheFirstInvokeOn) {
  spoil_ = give_zeros;
  Interpreter& it = start("npu,cpu");
  EXPECT_THAT(answers_to({1, 2}), ElementsAre(8, 9));
  EXPECT_THAT(placement(it), testing::Each("cpu"));
  EXPECT_THAT(kinds(), testing::Contains(EventKind::wrong_result));
}

TEST_F(DefaultCheck, CatchesAnAnswerThatComesOneInvokeLate) {
  spoil_ = [](std::span<float> output, std::vector<float>& kept) {
    if (kept.empty()) kept = {output[0]};
    std::swap(output[0], kept[0]);
  };
  start("npu");
  EXPECT_THAT(answers_to({1, 1, 2, 3}), ElementsAre(8, 8, 9, 10));
}

TEST_F(DefaultCheck, AWarmUpOnZerosIsNotTheOneCheck) {
  spoil_ = [](std::span<float> output, std::vector<float>&) { std::ranges::reverse(output); };
  ops::Builder b;
  b.output(b.add(ops::Exp{}, {b.input(ElementType::float32, {2})}));
  Interpreter& it = start("npu", share(b));
  EXPECT_THAT(must(run(it, {Array::of<float>({0, 0})}))[0].as<float>(), ElementsAre(1, 1));
  EXPECT_THAT(kinds(), IsEmpty());
  EXPECT_EQ(must(run(it, {Array::of<float>({0, 5})}))[0].as<float>()[0], 1);
}

TEST_F(DefaultCheck, SmallResultsDoNotHideBelowTheBoundOfSixteenBits) {
  spoil_ = give_zeros;
  ops::Builder b;
  const int large = b.add(ops::Neg{}, {b.input(ElementType::float32, {2})});
  b.output(b.add(ops::Mul{}, {large, b.constant<float>({}, {1e-3f})}));
  EXPECT_THAT(must(run(start("npu", share(b)), {Array::of<float>({0.5, 1})}))[0].as<float>(),
              ElementsAre(-5e-4f, -1e-3f));
}

TEST_F(DefaultCheck, SmallResultsThatOnlyThePartitionLosesAreCaughtToo) {
  spoil_ = [&](std::span<float> output, std::vector<float>& kept) {
    if (instances_ == 1) give_zeros(output, kept);
  };
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.add(ops::Abs{}, {b.input(ElementType::float32, {2})})}));
  EXPECT_THAT(must(run(start("npu", share(b)), {Array::of<float>({5e-4, 1e-3})}))[0].as<float>(),
              ElementsAre(-5e-4f, -1e-3f));
}

TEST_F(DefaultCheck, TakesAnOutputThatNothingReads) {
  spoil_ = give_zeros;
  ops::Builder b;
  const ops::OutputType real{ElementType::float32}, index{ElementType::int32};
  const auto top = b.add_node({.code = OpCode::topk_v2},
                              {b.input(ElementType::float32, {3}), b.constant<int32_t>({}, {1})}, {real, index});
  b.output(b.add(ops::Neg{}, {top[0]}));
  EXPECT_THAT(must(run(start("npu", share(b)), {Array::of<float>({1, 3, 2})}))[0].as<float>(), ElementsAre(-3));
}

TEST_F(DefaultCheck, IsStillDueAfterACancelledInvoke) {
  spoil_ = [&](std::span<float> output, std::vector<float>& kept) {
    if (runs_ == 1) interpreter_->cancel();
    give_zeros(output, kept);
  };
  EXPECT_ERROR(run(start("npu:verify=100"), {Array::of<float>({1})}), "cancelled");
  EXPECT_THAT(answers_to({1}), ElementsAre(8));
}

TEST_F(DefaultCheck, IsMadeAgainWhenTheTensorsHaveDoubled) {
  spoil_ = [](std::span<float> output, std::vector<float>&) {
    if (output.size() > 512) output[512] = 0;
  };
  Interpreter& it = start("npu");
  for (const int size : {100, 1000}) {
    std::vector<float> input(size, 1), expected(size, 8);
    input[0] = 2;
    expected[0] = 9;
    ASSERT_OK(it.resize_input(0, {size}));
    EXPECT_EQ(must(run(it, {Array::of(input)}))[0].as<float>(), expected);
  }
}

TEST_F(DefaultCheck, IsOffWithVerifyZeroAndForAnExplicitDelegate) {
  spoil_ = give_zeros;
  start("npu:verify=0");
  EXPECT_THAT(answers_to({1}), ElementsAre(0));

  const auto model = chain_of(3);
  ASSERT_OK(start("cpu", model).modify_graph_with_delegate(must(create_delegate(model, {"npu"}, 1, registry_))));
  EXPECT_THAT(answers_to({1}), ElementsAre(0));
}

TEST_F(DefaultCheck, IsAnErrorForARequiredBackend) {
  spoil_ = give_zeros;
  EXPECT_ERROR(run(start("npu:required=true"), {Array::of<float>({1})}), "it gave a wrong result for node 2 (ADD)");
  for (const float input : {1.f, 2.f}) EXPECT_ERROR(run(*interpreter_, {Array::of<float>({input})}), "a wrong result");
}

}  // namespace
}  // namespace deputy::test
