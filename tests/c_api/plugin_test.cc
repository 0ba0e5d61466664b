// Delegates from libraries, and our own backends as delegates.
#include <malloc.h>

#include "adder.h"
#include "deputy/ops/unary.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace deputy::test {
namespace {

constexpr const char* kClassic = TEST_PLUGINS "/libvendor_classic.so";
constexpr const char* kStable = TEST_PLUGINS "/libvendor_stable.so";
constexpr const char* kCpu = PRODUCT_PLUGINS "/libdeputy_cpu.so";

Model negation() {
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.input(ElementType::float32, {2})}));
  return std::move(b).finish();
}

using External = std::shared_ptr<TfLiteDelegate>;

External load(const char* path, const char* key = nullptr, const char* value = nullptr) {
  TfLiteExternalDelegateOptions options = TfLiteExternalDelegateOptionsDefault(path);
  if (key != nullptr) {
    EXPECT_EQ(TfLiteExternalDelegateOptionsInsert(&options, key, value), kTfLiteOk);
  }
  return {TfLiteExternalDelegateCreate(&options), [](TfLiteDelegate* made) { TfLiteExternalDelegateDelete(made); }};
}

using Plugin = App;

TEST_F(Plugin, AnExternalDelegateFromTfLite29Loads) {
  const External delegate = load(kClassic, "offset", "100");
  open(negation());
  EXPECT_EQ(apply(delegate.get()), kTfLiteOk);
  EXPECT_THAT(compute({1, 2}), ElementsAre(99, 98));
  close();

  ::testing::internal::CaptureStderr();
  EXPECT_EQ(load(kClassic, "colour", "red"), nullptr);
  EXPECT_EQ(load("libabsent.so"), nullptr);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::AllOf(HasSubstr("the only option is offset"), HasSubstr("libabsent.so")));
}

TEST_F(Plugin, EitherKindLoadsByPathInTheList) {
  setenv("DEPUTY_BACKENDS", format("'{}':offset=10:verify=0,cpu", kClassic).c_str(), 1);
  open(negation());
  EXPECT_THAT(compute({1, 2}), ElementsAre(9, 8));
  setenv("DEPUTY_BACKENDS", format("'{}':verify=0,cpu", kStable).c_str(), 1);
  open(negation());
  EXPECT_THAT(compute({1, 2}), ElementsAre(999, 998));
  EXPECT_EQ(reported(), "");
}

TEST_F(Plugin, AFunctionThatADelegateNeverCallsMayBeMissing) {
  const External delegate = load(TEST_PLUGINS "/libvendor_lazy_classic.so", "offset", "100");
  open(negation());
  EXPECT_EQ(apply(delegate.get()), kTfLiteOk);
  EXPECT_THAT(compute({1, 2}), ElementsAre(99, 98));

  setenv("DEPUTY_BACKENDS", "'" TEST_PLUGINS "/libvendor_lazy_stable.so':verify=0,cpu", 1);
  open(negation());
  EXPECT_THAT(compute({1, 2}), ElementsAre(999, 998));
  EXPECT_EQ(reported(), "");
}

TEST_F(Plugin, OneInTheListThatFailsIsPassedOver) {
  setenv("DEPUTY_BACKENDS", format("'{}':offset=-1,cpu", kClassic).c_str(), 1);
  open(negation());
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
  EXPECT_EQ(
      reported(),
      "backend 'libvendor_classic.so' failed to run node 0 (NEG): its invoke failed: the device is gone; now on cpu");
}

TEST_F(Plugin, NnapiIsWhicheverPluginHasThatName) {
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  open(negation());
  EXPECT_THAT(reported(), HasSubstr("there is no plugin libdeputy_nnapi.so"));
  open(negation());
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
  EXPECT_EQ(reported(), "");

  setenv("DEPUTY_PLUGIN_PATH", TEST_PLUGINS, 1);
  open(negation());
  unsetenv("DEPUTY_PLUGIN_PATH");
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));  // this one adds 1000, and is checked as any in the list is
  EXPECT_THAT(reported(), HasSubstr("it is 999, but should be -1"));
}

TEST_F(Plugin, XnnpackIsOurCpuBackend) {
  setenv("DEPUTY_BACKENDS", "reference", 1);
  TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
  settings.num_threads = 2;
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
  Adder later;
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreterOptionsAddDelegate(options, &later);
  open(additions(2));
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));
  EXPECT_THAT(later.calls(), ElementsAre("Prepare")) << "no node was left for it";
  close();
  TfLiteXNNPackDelegateDelete(delegate);
}

// So this goes through both adapters.
TEST_F(Plugin, OurPluginIsAnExternalDelegateToo) {
  setenv("DEPUTY_BACKENDS", "reference", 1);
  const External delegate = load(kCpu, "required", "all");
  open(additions(2));
  EXPECT_EQ(apply(delegate.get()), kTfLiteOk);
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));
  EXPECT_EQ(output()->delegate, delegate.get());
  EXPECT_EQ(resize({1}), kTfLiteOk);
  EXPECT_THAT(compute({7}), ElementsAre(10));

  open(custom_node("Mystery"));
  EXPECT_REFUSAL(apply(delegate.get()), kTfLiteDelegateError, "deputy.cpu: it declined node 0 (Mystery)");
  close();
  EXPECT_EQ(load(kCpu, "isa", "abacus"), nullptr);
}

// Under a sanitizer, which has its own allocator, the leak checker has the last word.
TEST_F(Plugin, AThousandLivesLeakNothing) {
  const auto live = [&] {
    const External vendor = load(kClassic, "offset", "1"), cpu = load(kCpu);
    Adder adder{Ints{0}};
    Model model = additions(3);
    model.graphs[0].nodes[1] = {.code = OpCode::neg, .inputs = {2}, .outputs = {4}};
    open(model);
    for (TfLiteDelegate* delegate : {static_cast<TfLiteDelegate*>(&adder), vendor.get(), cpu.get()})
      EXPECT_EQ(apply(delegate), kTfLiteOk);
    EXPECT_THAT(compute({1, 2}), ElementsAre(3, 2));
    close();
  };
  for (int i = 0; i < 100; ++i) live();
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 1000; ++i) live();
  EXPECT_LT(mallinfo2().uordblks, before + 16 * 1000) << "half of the smallest block for each life";
}

}  // namespace
}  // namespace deputy::test
