// The rules of ModifyGraphWithDelegate.
#include "adder.h"
#include "deputy/ops/expansion.h"

namespace deputy::test {
namespace {

constexpr int64_t kDynamic = kTfLiteDelegateFlagsAllowDynamicTensors;
using Calls = std::vector<std::string>;

TfLiteStatus fail(TfLiteContext* context, TfLiteNode* = nullptr) {
  TF_LITE_KERNEL_LOG(context, "no firmware");
  return kTfLiteError;
}

// Node 0 adds 1, node 1 repeats that as often as the second input says, and node 2 adds 2.
Model with_dynamic_tail() {
  ops::Builder b;
  const int sum = b.add(ops::Add{}, {b.input(ElementType::float32, {2}), b.constant<float>({1}, {1})});
  const int repeated = b.add(ops::Tile{}, {sum, b.input(ElementType::int32, {1})}, {{.shape = {2}}});
  b.output(b.add(ops::Add{}, {repeated, b.constant<float>({1}, {2})}));
  return std::move(b).finish();
}

class Rules : public App {
 protected:
  Floats compute_repeated(int times) {
    EXPECT_EQ(allocate(), kTfLiteOk);
    input(1)->data.i32[0] = times;
    return compute({1, 2});
  }

  Adder first_{Ints{0}}, second_{Ints{2}}, all_, flexible_{{}, kDynamic};
};

TEST_F(Rules, ANullDelegateIsADelegateError) {
  open(additions(1));
  EXPECT_EQ(apply(nullptr), kTfLiteDelegateError);
  EXPECT_THAT(compute({1, 2}), ElementsAre(2, 3));
}

TEST_F(Rules, AStaticDelegateIsPreparedAndAllocatedAtOnce) {
  open(additions(2));
  ASSERT_EQ(apply(&all_), kTfLiteOk);
  EXPECT_THAT(all_.calls(), ElementsAre("Prepare", "init 0 1", "prepare 0 1"));
  ASSERT_EQ(write(input(), {1, 2}), kTfLiteOk);
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(read(output()), ElementsAre(4, 5));
  close();
  EXPECT_THAT(all_.calls(), ElementsAre("invoke 0 1", "free 0 1"));
}

TEST_F(Rules, AStaticDelegateAndADynamicTensor) {
  open(with_dynamic_tail());
  EXPECT_EQ(apply(&all_), ours_or_stock(kTfLiteOk, kTfLiteApplicationError));
  EXPECT_THAT(compute_repeated(2), ElementsAre(4, 5, 4, 5));
  EXPECT_EQ(all_.calls(), ours_or_stock<Calls>({"Prepare", "init 0", "prepare 0", "invoke 0"}, {}));
}

TEST_F(Rules, ADynamicDelegateFollowsShapesThatDependOnTheData) {
  open(with_dynamic_tail());
  ASSERT_EQ(apply(&flexible_), kTfLiteOk);
  EXPECT_THAT(compute_repeated(2), ElementsAre(4, 5, 4, 5));
  EXPECT_THAT(compute_repeated(1), ElementsAre(4, 5));
  EXPECT_EQ(flexible_.count("Prepare"), 1);
  EXPECT_EQ(flexible_.count("invoke 2"), 2);
}

TEST_F(Rules, InitIsCalledInsideReplaceAndTheNodeIsAppended) {
  open(additions(3));
  first_.on_delegate_prepare = [&](TfLiteContext* context) {
    EXPECT_EQ(first_.replace(context, {1}), kTfLiteOk);
    EXPECT_THAT(first_.calls(), ElementsAre("Prepare", "init 1"));
    EXPECT_THAT(plan_of(context), ElementsAre(0, 3, 2));
    return kTfLiteOk;
  };
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  EXPECT_THAT(compute({0, 0}), ElementsAre(7, 7));
  EXPECT_EQ(first_.count("invoke 0") + first_.count("invoke 1"), 2);
}

TEST_F(Rules, AFailedPrepareRemovesEveryDelegate) {
  open(additions(3));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  second_.on_delegate_prepare = [](TfLiteContext* context) { return fail(context); };
  EXPECT_REFUSAL(apply(&second_), kTfLiteDelegateError, "no firmware");
  EXPECT_EQ(first_.calls().back(), "free 0");
  ASSERT_EQ(write(input(), {0, 1}), kTfLiteOk);
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(read(output()), ElementsAre(7, 8));
  EXPECT_THAT(first_.calls(), IsEmpty());
}

TEST_F(Rules, SoDoesAStaticKernelThatFailsToPrepare) {
  open(additions(3));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  second_.on_prepare = fail;
  EXPECT_REFUSAL(apply(&second_), kTfLiteDelegateError,
                 ours_or_stock("failed to compile node 2 (ADD): its prepare failed: no firmware", "no firmware"));
  EXPECT_THAT(compute({0, 1}), ElementsAre(7, 8));
  EXPECT_EQ(first_.calls().back(), "free 0");
  EXPECT_EQ(second_.calls().back(), "free 2");
}

TEST_F(Rules, ADynamicDelegateAfterAStaticOneIsPreparedAtOnce) {
  open(additions(2));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  ASSERT_EQ(apply(&flexible_), kTfLiteOk);
  EXPECT_GE(flexible_.count("prepare 1"), 1);
}

TEST_F(Rules, SoIsOneOnAnAllocatedGraph) {
  open(additions(1));
  ASSERT_EQ(allocate(), kTfLiteOk);
  ASSERT_EQ(apply(&flexible_), kTfLiteOk);
  EXPECT_EQ(flexible_.count("prepare 0"), 1);
}

TEST_F(Rules, ADynamicKernelThatFailsToPrepareBeforeAllocation) {
  open(additions(1));
  flexible_.on_prepare = fail;
  EXPECT_EQ(apply(&flexible_), ours_or_stock(kTfLiteDelegateError, kTfLiteOk));
  EXPECT_EQ(allocate() == kTfLiteOk, ours_or_stock(true, false));
}

TEST_F(Rules, ADelegateThatPromisesToTakeAllMust) {
  SKIP_ON_STOCK("2.17 lacks the flag");
  first_.flags = all_.flags = kTfLiteDelegateFlagsHintFullyDelegatedToSingleDelegate;
  open(additions(2));
  EXPECT_REFUSAL(apply(&first_), kTfLiteApplicationError, "but it left node 1 (ADD)");
  EXPECT_EQ(first_.calls().back(), "free 0");
  EXPECT_EQ(apply(&all_), kTfLiteOk);
  EXPECT_THAT(compute({0, 0}), ElementsAre(3, 3));
}

TEST_F(Rules, ASecondDelegateSeesTheFirstOnesKernelWhichIsPreparedAgain) {
  open(additions(3));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  first_.calls();
  second_.on_delegate_prepare = [&](TfLiteContext* context) {
    EXPECT_THAT(plan_of(context), ElementsAre(3, 1, 2));
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, 3, &node, &registration));
    EXPECT_EQ(registration->builtin_code, kTfLiteBuiltinDelegate);
    EXPECT_STREQ(registration->custom_name, "Adder");
    EXPECT_EQ(node->delegate, &first_);
    EXPECT_EQ(context->tensors[2].delegate, &first_);
    return kTfLiteOk;
  };
  ASSERT_EQ(apply(&second_), kTfLiteOk);
  EXPECT_THAT(first_.calls(), ::testing::AllOf(::testing::Each("prepare 0"), ::testing::Not(IsEmpty())));
  EXPECT_THAT(compute({0, 0}), ElementsAre(7, 7));
}

TEST_F(Rules, AClaimOnAnotherDelegatesKernel) {
  open(additions(1));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  second_.on_delegate_prepare = [&](TfLiteContext* context) {
    second_.replace(context, {1});
    return kTfLiteError;
  };
  EXPECT_EQ(apply(&second_), kTfLiteDelegateError);
  EXPECT_EQ(second_.count("init 1"), ours_or_stock(0, 1));
}

TEST_F(Rules, PrepareIsCalledOnceForEachSubgraph) {
  Ints plan_sizes;
  all_.on_delegate_prepare = [&](TfLiteContext* context) {
    plan_sizes.push_back(static_cast<int>(plan_of(context).size()));
    return kTfLiteOk;
  };
  open(counting_loop());
  ASSERT_EQ(apply(&all_), kTfLiteOk) << reported();
  ASSERT_EQ(write(input(1), {0}), kTfLiteOk);
  EXPECT_THAT(compute({3}), ElementsAre(6));
  EXPECT_EQ(plan_sizes, ours_or_stock<Ints>({1, 1, 2}, {2, 1, 1}));
  EXPECT_EQ(all_.count("invoke 0"), 3);
}

TEST_F(Rules, AResizeReplaysEveryPrepareInOrder) {
  open(additions(3));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  ASSERT_EQ(apply(&second_), kTfLiteOk);
  first_.calls();
  ASSERT_EQ(resize({2}), kTfLiteOk);
  ASSERT_EQ(allocate(), kTfLiteOk);
  EXPECT_THAT(first_.calls(), IsEmpty());

  ASSERT_EQ(resize({3}), kTfLiteOk);
  EXPECT_EQ(first_.count("free 0"), ours_or_stock(0, 1));
  second_.on_delegate_prepare = [&](TfLiteContext*) {
    EXPECT_THAT(first_.calls(), ::testing::IsSupersetOf({"free 0", "Prepare", "init 0"}));
    return kTfLiteOk;
  };
  EXPECT_THAT(compute({0, 1, 2}), ElementsAre(7, 8, 9));
  EXPECT_EQ(second_.count("Prepare"), 2);
}

TEST_F(Rules, AFailedReplayLeavesAnInterpreterThatRunsOnTheProcessor) {
  open(additions(1));
  ASSERT_EQ(apply(&all_), kTfLiteOk);
  all_.on_delegate_prepare = [](TfLiteContext* context) { return fail(context); };
  ASSERT_EQ(resize({1}), kTfLiteOk);
  EXPECT_NE(allocate(), kTfLiteOk);
  EXPECT_THAT(compute({5}), ElementsAre(6));
  EXPECT_EQ(all_.count("invoke 0"), 0);
}

TEST_F(Rules, WithOnlyDynamicDelegatesAResizeRepeatsOnlyTheKernelsPrepare) {
  for (const int64_t flags : {kDynamic, kDynamic | kTfLiteDelegateFlagsRequirePropagatedShapes}) {
    flexible_.flags = flags;
    open(additions(2));
    ASSERT_EQ(apply(&flexible_), kTfLiteOk);
    EXPECT_THAT(compute({0, 0}), ElementsAre(3, 3));
    flexible_.calls();
    ASSERT_EQ(resize({3}), kTfLiteOk);
    EXPECT_THAT(compute({0, 1, 2}), ElementsAre(3, 4, 5));
    EXPECT_THAT(flexible_.calls(), ElementsAre("prepare 0 1", "invoke 0 1"));
  }
}

TEST_F(Rules, CreationFailsIfADelegateOfTheOptionsDoes) {
  TfLiteInterpreterOptionsAddDelegate(options, &first_);
  open(additions(3));
  EXPECT_THAT(compute({0, 0}), ElementsAre(7, 7));
  EXPECT_EQ(first_.count("invoke 0"), 1);

  second_.on_delegate_prepare = [](TfLiteContext* context) { return fail(context); };
  TfLiteInterpreterOptionsAddDelegate(options, &second_);
  open(additions(3));
  EXPECT_REFUSAL(interpreter, nullptr, "no firmware");
}

TEST_F(Rules, AFailedInvokeIsAnError) {
  open(additions(3));
  ASSERT_EQ(apply(&all_), kTfLiteOk);
  all_.on_invoke = fail;
  EXPECT_REFUSAL(invoke(), kTfLiteError,
                 ours_or_stock("nodes 0-2 on c_api_test: its invoke failed: no firmware", "no firmware"));
}

TEST_F(Rules, WithFallbackItIsADelegateErrorWithValidOutputsAndThenAllAreDropped) {
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options, true);
  open(additions(3));
  ASSERT_EQ(apply(&first_), kTfLiteOk);
  ASSERT_EQ(apply(&second_), kTfLiteOk);
  second_.on_invoke = fail;
  ASSERT_EQ(write(input(), {10, 20}), kTfLiteOk);
  EXPECT_REFUSAL(invoke(), kTfLiteDelegateError, "no firmware");
  EXPECT_THAT(read(output()), ElementsAre(17, 27));
  EXPECT_EQ(first_.count("free 0"), ours_or_stock(0, 1));

  ASSERT_EQ(write(input(), {0, 1}), kTfLiteOk);
  EXPECT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(read(output()), ElementsAre(7, 8));
  EXPECT_EQ(first_.calls().back(), "free 0");
}

TEST_F(Rules, AnUnknownOperatorSurvivesUntilAllocation) {
  Model model = additions(2);
  model.graphs[0].nodes[1] = {.custom_name = "Mystery", .inputs = {2}, .outputs = {4}, .custom_options = {7, 8}};
  flexible_.on_delegate_prepare = [](TfLiteContext* context) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, 1, &node, &registration));
    EXPECT_STREQ(registration->custom_name, "Mystery");
    EXPECT_EQ(std::string(static_cast<const char*>(node->custom_initial_data), node->custom_initial_data_size),
              "\7\10");
    return kTfLiteOk;
  };
  open(model);
  EXPECT_EQ(apply(&flexible_), kTfLiteOk);
  EXPECT_EQ(flexible_.count("Prepare"), 1);
  EXPECT_REFUSAL(allocate(), kTfLiteUnresolvedOps, "Mystery");
}

TEST_F(Rules, TheDefaultBackendTakesWhatIsLeftAndClaimingNothingSucceeds) {
  open(additions(2));
  EXPECT_EQ(apply(&second_), kTfLiteOk);
  EXPECT_THAT(compute({0, 0}), ElementsAre(3, 3));
  EXPECT_THAT(second_.calls(), ElementsAre("Prepare"));
}

}  // namespace
}  // namespace deputy::test
