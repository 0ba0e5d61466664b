// An application's own kernels.
#include "adder.h"

namespace deputy::test {
namespace {

TfLiteTensor& in(TfLiteContext* context, TfLiteNode* node) { return context->tensors[node->inputs->data[0]]; }
TfLiteTensor& out(TfLiteContext* context, TfLiteNode* node) { return context->tensors[node->outputs->data[0]]; }

TfLiteStatus like_input(TfLiteContext* context, TfLiteNode* node) {
  return context->ResizeTensor(context, &out(context, node), TfLiteIntArrayCopy(in(context, node).dims));
}

template <int kFactor>
TfLiteStatus multiply(TfLiteContext* context, TfLiteNode* node) {
  Floats values = read(&in(context, node));
  for (float& value : values) value *= kFactor;
  return write(&out(context, node), values);
}

template <int kFactor, class Registration = TfLiteRegistration>
constexpr Registration kTimes{.prepare = like_input, .invoke = multiply<kFactor>, .version = 1};

const TfLiteOperator* times_seven() {
  static const auto op = [] {
    std::unique_ptr<TfLiteOperator, decltype(&TfLiteOperatorDelete)> made(
        TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Times", 1, nullptr), TfLiteOperatorDelete);
    TfLiteOperatorSetInvoke(made.get(), [](TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
      return multiply<7>(reinterpret_cast<TfLiteContext*>(context), reinterpret_cast<TfLiteNode*>(node));
    });
    return made;
  }();
  return op.get();
}

using Kernel = App;

TEST_F(Kernel, ForABuiltinWinsWithinItsVersions) {
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kTimes<5>, 1, 3);
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kTimes<10>, 2, 2);
  Model model = additions(3);
  model.graphs[0].nodes[1].version = 2;
  model.graphs[0].nodes[2].version = 4;
  open(model);
  EXPECT_THAT(compute({1, 2}), ElementsAre(54, 104));

  Adder delegate;
  EXPECT_EQ(apply(&delegate), kTfLiteOk);
  EXPECT_EQ(compute({1, 2}), ours_or_stock<Floats>({54, 104}, {8, 9}));
  close();
}

TEST_F(Kernel, IsInitializedOnceWithItsOptionsAndFreedUnlessNull) {
  static std::vector<std::string> calls;
  calls.clear();
  TfLiteRegistration registration = kTimes<2>;
  registration.init = [](TfLiteContext*, const char* buffer, size_t length) -> void* {
    calls.emplace_back(buffer, length);
    return calls.size() == 1 ? &calls : nullptr;
  };
  registration.free = [](TfLiteContext*, void*) { calls.emplace_back("free"); };
  TfLiteInterpreterOptionsAddCustomOp(options, "Times", &registration, 1, 1);
  open(custom_node("Times"));
  for (const int size : {2, 3, 2}) {
    ASSERT_EQ(resize({size}), kTfLiteOk);
    EXPECT_EQ(compute(Floats(size, 4)), Floats(size, 8));
  }
  open(custom_node("Times"));
  close();
  EXPECT_THAT(calls, ElementsAre("\1\2\3", "free", "\1\2\3"));
}

TEST_F(Kernel, WhoseInitFailsMakesNoInterpreter) {
  SKIP_ON_STOCK("2.17 lacks the signal");
  TfLiteRegistration registration = kTimes<2>;
  registration.init = [](TfLiteContext*, const char*, size_t) { return TfLiteKernelInitFailed(); };
  TfLiteInterpreterOptionsAddCustomOp(options, "Times", &registration, 1, 1);
  open(custom_node("Times"));
  EXPECT_REFUSAL(interpreter, nullptr, "node 0 (Times): its init gave status 1");
}

TEST_F(Kernel, WithoutInvokeIsLegalUntilItRuns) {
  const TfLiteRegistration registration{.prepare = like_input, .version = 1};
  TfLiteInterpreterOptionsAddCustomOp(options, "Times", &registration, 1, 1);
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &registration, 1, 1);
  for (const Model& model : {custom_node("Times"), additions(1)}) {
    open(model);
    ASSERT_EQ(allocate(), kTfLiteOk) << reported();
    if (is_stock() && model.graphs[0].nodes[0].code == OpCode::add) break;  // its XNNPACK may take the node
    EXPECT_REFUSAL(invoke(), kTfLiteError, ours_or_stock("its kernel has no invoke", "failed to invoke"));
  }
}

TEST_F(Kernel, WithoutInvokeLeavesItsNodesToADelegate) {
  const TfLiteRegistration registration{.prepare = like_input, .version = 1};
  TfLiteInterpreterOptionsAddCustomOp(options, "Plus", &registration, 1, 1);
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &registration, 1, 1);
  Model model = additions(2);
  model.graphs[0].nodes[0] = {.custom_name = "Plus", .inputs = {0, 1}, .outputs = {2}};
  Adder delegate;
  open(model);
  ASSERT_EQ(apply(&delegate), kTfLiteOk) << reported();
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));
  ASSERT_EQ(resize({1}), kTfLiteOk);
  EXPECT_THAT(compute({7}), ElementsAre(10));
  close();
}

// As TFLite's own kernels do: it aborts on null, and otherwise keeps an object of its own after the header.
TfLiteStatus use_cpu_context(TfLiteContext* context, TfLiteNode*) {
  TfLiteExternalContext* external = context->GetExternalContext(context, kTfLiteCpuBackendContext);
  if (external == nullptr) std::abort();
  void*& internal = *reinterpret_cast<void**>(external + 1);
  EXPECT_EQ(internal, nullptr);
  internal = context;
  return kTfLiteOk;
}

TEST_F(Kernel, ThatAsksForTfLitesCpuContextFailsWithAMessage) {
  SKIP_ON_STOCK("has one");
  const TfLiteRegistration early{.prepare = use_cpu_context, .invoke = multiply<2>};
  const TfLiteRegistration late{.prepare = like_input, .invoke = use_cpu_context};
  TfLiteInterpreterOptionsAddCustomOp(options, "Early", &early, 1, 1);
  TfLiteInterpreterOptionsAddCustomOp(options, "Late", &late, 1, 1);
  open(custom_node("Early"));
  EXPECT_REFUSAL(allocate(), kTfLiteError, "its prepare failed: it asked for kTfLiteCpuBackendContext");
  open(custom_node("Late"));
  ASSERT_EQ(allocate(), kTfLiteOk);
  EXPECT_REFUSAL(invoke(), kTfLiteError, "its invoke failed: it asked for kTfLiteCpuBackendContext");

  Adder delegate;
  delegate.on_prepare = use_cpu_context;
  open(additions(1));
  EXPECT_REFUSAL(apply(&delegate), kTfLiteDelegateError, "it asked for kTfLiteCpuBackendContext");
  EXPECT_THAT(compute({1, 2}), ElementsAre(2, 3));
  close();
}

TEST_F(Kernel, IsNotBlamedWhenItsDelegateAsksForTfLitesCpuContext) {
  SKIP_ON_STOCK("has one");
  Adder delegate;
  delegate.on_delegate_prepare = [](TfLiteContext* context) { return use_cpu_context(context, nullptr); };
  open(additions(1));
  EXPECT_REFUSAL(apply(&delegate), kTfLiteDelegateError, "its Prepare failed: it asked for kTfLiteCpuBackendContext");
  EXPECT_THAT(compute({1, 2}), ElementsAre(2, 3));
  close();
}

TEST_F(Kernel, SizesADynamicOutputAsItRunsAndHasTemporaries) {
  static int prepares;
  prepares = 0;
  TfLiteRegistration registration{};
  registration.prepare = [](TfLiteContext* context, TfLiteNode* node) {
    ++prepares;
    int scratch = 0;
    TF_LITE_ENSURE_STATUS(context->AddTensors(context, 1, &scratch));
    TfLiteIntArrayFree(std::exchange(node->temporaries, array_of({scratch})));
    context->tensors[scratch].type = kTfLiteFloat32;
    context->tensors[scratch].allocation_type = kTfLiteArenaRw;
    TfLiteOpaqueTensorSetAllocationTypeToDynamic(reinterpret_cast<TfLiteOpaqueTensor*>(&out(context, node)));
    return context->ResizeTensor(context, &context->tensors[scratch], array_of({2}));
  };
  registration.invoke = [](TfLiteContext* context, TfLiteNode* node) {
    TfLiteTensor& scratch = context->tensors[node->temporaries->data[0]];
    TF_LITE_ENSURE_STATUS(write(&scratch, read(&in(context, node))));
    const int count = static_cast<int>(scratch.data.f[0]);
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, &out(context, node), array_of({count})));
    return write(&out(context, node), Floats(count, scratch.data.f[1]));
  };
  TfLiteInterpreterOptionsAddCustomOp(options, "Repeat", &registration, 1, 1);
  Model model = additions(2);
  model.graphs[0].nodes[0] = {.custom_name = "Repeat", .inputs = {0}, .outputs = {2}};
  open(model);
  ASSERT_EQ(allocate(), kTfLiteOk);
  const int before = prepares;
  for (const int count : {3, 500, 1}) {
    ASSERT_EQ(write(input(), {static_cast<float>(count), 5}), kTfLiteOk);
    ASSERT_EQ(invoke(), kTfLiteOk) << reported();
    EXPECT_EQ(read(output()), Floats(count, 7));
  }
  EXPECT_EQ(prepares, before);
}

template <class Registration>
const Registration* find_custom(void* user_data, const char* name, int version) {
  *static_cast<std::string*>(user_data) = format("{} {}", name, version);
  return &kTimes<3, Registration>;
}

template <class Registration>
const Registration* find_builtin(void*, TfLiteBuiltinOperator code, int) {
  return code == kTfLiteBuiltinAdd ? &kTimes<4, Registration> : nullptr;
}

TEST_F(Kernel, ComesFromAResolverOfAnyAge) {
  std::string asked;
  const auto check = [&] {
    open(custom_node("Times"));
    EXPECT_THAT(compute({1, 2}), ElementsAre(3, 6));
    EXPECT_EQ(std::exchange(asked, ""), "Times 1");
    open(additions(1));
    EXPECT_THAT(compute({1, 2}), ElementsAre(4, 8));
  };
  TfLiteInterpreterOptionsSetOpResolver(options, find_builtin, find_custom, &asked);
  check();
  TfLiteInterpreterOptionsSetOpResolverV3(options, find_builtin, find_custom, &asked);
  check();
  TfLiteInterpreterOptionsSetOpResolverV2(options, find_builtin, find_custom, &asked);
  check();
  TfLiteInterpreterOptionsSetOpResolverV1(options, find_builtin, find_custom, &asked);
  check();
}

TEST_F(Kernel, ComesFromAnOpaqueResolverOrItsFallback) {
  const auto opaque = [](void*, const char* name, int) {
    return std::string_view(name) == "Times" ? times_seven() : nullptr;
  };
  TfLiteInterpreterOptionsSetOpResolverExternal(options, nullptr, opaque, nullptr);
  open(custom_node("Times"));
  EXPECT_THAT(compute({1, 2}), ElementsAre(7, 14));
  open(additions(1));
  EXPECT_EQ(interpreter != nullptr, ours_or_stock(true, false)) << "stock has no kernel but the resolver's";

  std::string asked;
  TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(options, nullptr, opaque, find_builtin, find_custom,
                                                            &asked);
  open(custom_node("Times"));
  EXPECT_THAT(compute({1, 2}), ElementsAre(7, 14));
  open(custom_node("Other"));
  EXPECT_THAT(compute({1, 2}), ElementsAre(3, 6));
}

TEST_F(Kernel, OnlyTheSelectedOnesRun) {
  open(additions(1), TfLiteInterpreterCreateWithSelectedOps);
  EXPECT_REFUSAL(interpreter, nullptr, "ADD");
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kTimes<5>, 1, 1);
  open(additions(1), TfLiteInterpreterCreateWithSelectedOps);
  EXPECT_THAT(compute({1, 2}), ElementsAre(5, 10));
}

TEST_F(Kernel, ThatIsWronglyAddedMakesNoInterpreter) {
  SKIP_ON_STOCK("does not check");
  TfLiteInterpreterOptionsAddCustomOp(options, nullptr, &kTimes<5>, 1, 1);
  open(additions(1));
  EXPECT_REFUSAL(interpreter, nullptr, "TfLiteInterpreterOptionsAddCustomOp: the custom operator's name is null");
}

}  // namespace
}  // namespace deputy::test
