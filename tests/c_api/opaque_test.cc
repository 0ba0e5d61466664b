// Kernels and delegates that use the opaque API.
#include <unistd.h>

#include "app.h"
#include "tensorflow/lite/c/builtin_op_data.h"

namespace deputy::test {
namespace {

using Context = TfLiteOpaqueContext;
using OpaqueNode = TfLiteOpaqueNode;

template <class Handle>
Ints list_from(TfLiteStatus (*get)(const Handle*, const int**, int*), const Handle* handle) {
  const int* values = nullptr;
  int count = 0;
  EXPECT_EQ(get(handle, &values, &count), kTfLiteOk);
  return {values, values + count};
}

TfLiteStatus negate(Context* context, OpaqueNode* node) {
  const TfLiteOpaqueTensor* x = TfLiteOpaqueNodeGetInput(context, node, 0);
  Floats values(TfLiteOpaqueTensorDim(x, 0));
  TF_LITE_ENSURE_STATUS(TfLiteOpaqueTensorCopyToBuffer(x, values.data(), TfLiteOpaqueTensorByteSize(x)));
  for (float& value : values) value = -value;
  return TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueNodeGetOutput(context, node, 0), values.data(),
                                          4 * values.size());
}

// Its kernel and its delegate call the test's functions.
class Opaque : public App {
 public:
  Opaque() {
    TfLiteOperatorSetInitWithData(op_, [](void* self, Context*, const char*, size_t) { return self; });
    TfLiteOperatorSetFreeWithData(op_, [](void* self, Context*, void*) { ++of(self).frees_; });
    TfLiteOperatorSetPrepareWithData(op_,
                                     [](void* self, Context* c, OpaqueNode* n) { return of(self).prepare_(c, n); });
    TfLiteOperatorSetInvokeWithData(op_, [](void* self, Context* c, OpaqueNode* n) { return of(self).invoke_(c, n); });
    TfLiteInterpreterOptionsAddOperator(options, op_);

    TfLiteOpaqueDelegateBuilder builder{.data = this};
    builder.Prepare = [](Context* context, TfLiteOpaqueDelegate*, void* self) {
      return of(self).delegate_prepare_(context);
    };
    builder.CopyFromBufferHandle = [](Context*, TfLiteOpaqueDelegate*, void*, TfLiteBufferHandle handle,
                                      TfLiteOpaqueTensor* tensor) {
      std::fill_n(static_cast<float*>(TfLiteOpaqueTensorData(tensor)), 2, handle);
      return kTfLiteOk;
    };
    builder.FreeBufferHandle = [](Context*, TfLiteOpaqueDelegate*, void* self, TfLiteBufferHandle*) {
      ++of(self).frees_;
    };
    delegate_ = TfLiteOpaqueDelegateCreate(&builder);
  }

  ~Opaque() override {
    TfLiteOperatorDelete(op_);
    TfLiteOpaqueDelegateDelete(delegate_);
  }

  static Opaque& of(void* self) { return *static_cast<Opaque*>(self); }

  std::function<TfLiteStatus(Context*, OpaqueNode*)> prepare_ = [](auto...) { return kTfLiteOk; }, invoke_ = negate;
  std::function<TfLiteStatus(Context*)> delegate_prepare_;
  int frees_ = 0;
  TfLiteOperator* op_ = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Mine", 1, this);
  TfLiteOpaqueDelegate* delegate_;
};

TEST_F(Opaque, AKernelReadsItsNodeAndTensors) {
  EXPECT_EQ(TfLiteOperatorGetUserData(op_), this);
  Model model = custom_node("Mine");
  model.graphs[0].name = "main";
  model.graphs[0].tensors[0] = {"x", ElementType::float32, {2}, Quantization::per_tensor(0.5f, 0), {}, false, {-1}};
  invoke_ = [&](Context* context, OpaqueNode* node) {
    EXPECT_EQ(TfLiteOpaqueNodeGetUserData(node), this);
    EXPECT_EQ(std::pair(TfLiteOpaqueNodeNumberOfInputs(node), TfLiteOpaqueNodeNumberOfOutputs(node)), std::pair(1, 1));
    EXPECT_THAT(list_from(TfLiteOpaqueNodeInputs, node), ElementsAre(TfLiteOpaqueNodeGetInputTensorIndex(node, 0)));
    EXPECT_THAT(list_from(TfLiteOpaqueNodeOutputs, node), ElementsAre(1));
    EXPECT_EQ(TfLiteOpaqueNodeGetOutputTensorIndex(node, 1), -1);
    const void* custom = nullptr;
    int size = 0;
    EXPECT_EQ(TfLiteOpaqueNodeGetCustomInitialData(node, &custom, &size), kTfLiteOk);
    EXPECT_EQ(std::string(static_cast<const char*>(custom), size), "\1\2\3");

    EXPECT_STREQ(TfLiteOpaqueContextGetName(context), "main");
    EXPECT_THAT(list_from(TfLiteOpaqueContextGetInputs, context), ElementsAre(0));
    EXPECT_THAT(list_from(TfLiteOpaqueContextGetOutputs, context), ElementsAre(1));
    EXPECT_THAT(list_from(TfLiteOpaqueContextGetVariables, context), IsEmpty());
    EXPECT_EQ(TfLiteOpaqueContextGetNumNodes(context), 1);

    const TfLiteOpaqueTensor* x = TfLiteOpaqueContextGetOpaqueTensor(context, 0);
    EXPECT_STREQ(TfLiteOpaqueTensorName(x), "x");
    EXPECT_EQ(TfLiteOpaqueTensorType(x), kTfLiteFloat32);
    EXPECT_EQ(TfLiteOpaqueTensorNumDims(x), 1);
    EXPECT_FALSE(TfLiteOpaqueTensorIsVariable(x));
    EXPECT_EQ(TfLiteOpaqueTensorGetQuantization(x).type, kTfLiteAffineQuantization);
    EXPECT_EQ(TfLiteOpaqueTensorGetQuantizationParams(x).scale, 0.5f);
    std::array<int32_t, 2> signature{};
    EXPECT_EQ(TfLiteOpaqueTensorGetNumDimsSignature(x, &signature[0]), kTfLiteOk);
    EXPECT_EQ(TfLiteOpaqueTensorGetDimSignature(x, 0, &signature[1]), kTfLiteOk);
    EXPECT_THAT(signature, ElementsAre(1, -1));
    EXPECT_EQ(TfLiteOpaqueTensorGetAllocationType(x), kTfLiteArenaRw);
    EXPECT_EQ(TfLiteOpaqueTensorGetAllocationStrategy(x), kTfLiteAllocationStrategyArena);
    EXPECT_EQ(TfLiteOpaqueTensorGetBufferAddressStability(x), kTfLiteRunStabilityUnstable);
    EXPECT_EQ(TfLiteOpaqueTensorGetDataStability(x), kTfLiteRunStabilitySingleRun);
    EXPECT_EQ(TfLiteOpaqueTensorGetDataKnownStep(x), kTfLiteRunStepEval);
    EXPECT_EQ(TfLiteOpaqueTensorGetShapeKnownStep(x), kTfLiteRunStepPrepare);
    return negate(context, node);
  };
  open(model);
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
  close();
  EXPECT_EQ(frees_, 1);
}

TEST_F(Opaque, AKernelAddsATemporary) {
  prepare_ = [](Context* context, OpaqueNode* node) {
    TfLiteOpaqueTensorBuilder* builder = TfLiteOpaqueTensorBuilderCreate();
    TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilderSetAllocationType(builder, kTfLiteArenaRw), kTfLiteInt16);
    TfLiteOpaqueTensorBuilderSetQuantization(TfLiteOpaqueTensorBuilderSetQuantizationParams(builder, {2, 3}), {});
    int index = -1;
    EXPECT_EQ(TfLiteOpaqueContextAddTensor(context, TfLiteOpaqueTensorBuilderSetData(builder, &index), &index),
              kTfLiteError);
    EXPECT_EQ(TfLiteOpaqueContextAddTensor(context, TfLiteOpaqueTensorBuilderSetData(builder, nullptr), &index),
              kTfLiteOk);
    TfLiteOpaqueTensorBuilderDelete(builder);
    EXPECT_EQ(TfLiteOpaqueContextGetNumTensors(context), index + 1);
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueNodeSetTemporaries(node, &index, 1));
    return TfLiteOpaqueContextResizeTensor(context, TfLiteOpaqueContextGetOpaqueTensor(context, index), array_of({5}));
  };
  invoke_ = [](Context* context, OpaqueNode* node) {
    TfLiteOpaqueTensor* scratch =
        TfLiteOpaqueContextGetOpaqueTensor(context, list_from(TfLiteOpaqueNodeTemporaries, node).at(0));
    size_t size = 0;
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextGetSizeOfType(context, kTfLiteInt16, &size));
    EXPECT_EQ(TfLiteOpaqueTensorByteSize(scratch), 5 * size);
    EXPECT_EQ(TfLiteOpaqueTensorGetQuantizationParams(scratch).zero_point, 3);
    std::memset(TfLiteOpaqueTensorData(scratch), 1, 10);
    return negate(context, node);
  };
  open(custom_node("Mine"));
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
}

std::vector<std::string> strings_in(const TfLiteOpaqueTensor* tensor) {
  std::vector<std::string> strings;
  for (int i = 0; i < TfLiteOpaqueTensorGetStringCount(tensor); ++i) {
    const char* text = nullptr;
    int length = 0;
    EXPECT_EQ(TfLiteOpaqueTensorGetString(tensor, i, &text, &length), kTfLiteOk);
    strings.emplace_back(text, length);
  }
  return strings;
}

TEST_F(Opaque, StringsPassFromTheApplicationThroughAKernel) {
  Model model = custom_node("Mine", {ElementType::string, {}, {1}});
  model.graphs[0].tensors[0].type = ElementType::string;
  invoke_ = [](Context* context, OpaqueNode* node) {
    const std::string all = join(strings_in(TfLiteOpaqueNodeGetInput(context, node, 0)), "+");
    return TfLiteOpaqueTensorWriteString(TfLiteOpaqueNodeGetOutput(context, node, 0), all.data(),
                                         static_cast<int>(all.size()));
  };
  open(model);
  ASSERT_EQ(allocate(), kTfLiteOk);
  const std::array<const char*, 3> words{"one", "", "three"};
  for (const auto& [count, expected] : {std::pair(2, "one+"), std::pair(3, "one++three")}) {
    ASSERT_EQ(TfLiteOpaqueTensorWriteStrings(reinterpret_cast<TfLiteOpaqueTensor*>(input()), words.data(), count,
                                             Ints{3, 0, 5}.data()),
              kTfLiteOk);
    ASSERT_EQ(invoke(), kTfLiteOk) << reported();
    EXPECT_THAT(strings_in(reinterpret_cast<const TfLiteOpaqueTensor*>(output())), ElementsAre(expected));
  }
}

void report_list(Context* context, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  TfLiteOpaqueContextReportErrorVa(context, pattern, arguments);
  va_end(arguments);
}

TEST_F(Opaque, AKernelsMessagesReachTheReporter) {
  prepare_ = [](Context* context, OpaqueNode*) {
    TfLiteOpaqueContextReportError(context, "%d%% warm", 50);
    return kTfLiteOk;
  };
  invoke_ = [](Context* context, OpaqueNode*) {
    report_list(context, "too %s", "hot");
    return kTfLiteError;
  };
  open(custom_node("Mine"));
  EXPECT_REFUSAL(allocate(), kTfLiteOk, "50% warm");
  EXPECT_REFUSAL(invoke(), kTfLiteError, "too hot");
}

TEST_F(Opaque, ADelegateReplacesNodesAndHasBufferHandles) {
  EXPECT_EQ(TfLiteOpaqueDelegateGetData(delegate_), this);
  delegate_prepare_ = [&](Context* context) {
    TfLiteIntArray* plan = nullptr;
    OpaqueNode* node = nullptr;
    TfLiteOperator* original = nullptr;
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextGetExecutionPlan(context, &plan));
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextGetNodeAndRegistration(context, 0, &node, &original));
    EXPECT_EQ(TfLiteOperatorGetBuiltInCode(original), kTfLiteBuiltinAdd);
    EXPECT_EQ(TfLiteOperatorGetCustomName(original), nullptr);
    EXPECT_EQ(TfLiteOperatorGetVersion(original), 1);
    EXPECT_EQ(static_cast<TfLiteAddParams*>(TfLiteOpaqueNodeGetBuiltinData(node))->activation, kTfLiteActNone);

    TfLiteOperator* kernel = TfLiteOperatorCreate(kTfLiteBuiltinDelegate, "Negator", 1, nullptr);
    TfLiteOperatorSetInit(kernel, [](Context*, const char* buffer, size_t) {
      return reinterpret_cast<const TfLiteOpaqueDelegateParams*>(buffer)->delegate_data;
    });
    TfLiteOperatorSetFree(kernel, [](Context*, void* self) { ++of(self).frees_; });
    TfLiteOperatorSetPrepare(kernel, [](Context*, OpaqueNode* n) {
      return TfLiteOpaqueNodeNumberOfInputs(n) == 3 ? kTfLiteOk : kTfLiteError;
    });
    TfLiteOperatorSetInvoke(kernel, negate);
    TfLiteOperatorSetInplaceOperator(kernel, kTfLiteInplaceOpNone);
    TfLiteOperatorSetAsyncKernel(kernel, nullptr);
    EXPECT_EQ(TfLiteOperatorSetAsyncKernelWithData(kernel, nullptr), kTfLiteOk);
    return TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, kernel, plan, delegate_);
  };
  open(additions(2));
  ASSERT_EQ(apply(delegate_), kTfLiteOk) << reported();
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));

  TfLiteTensor* result = TfLiteInterpreterGetTensor(interpreter, 4);
  ASSERT_EQ(TfLiteInterpreterSetBufferHandle(interpreter, result, 9, delegate_), kTfLiteOk);
  result->data_is_stale = true;
  ASSERT_EQ(TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, 4), kTfLiteOk);
  EXPECT_THAT(read(result), ElementsAre(9, 9));
  close();
  EXPECT_EQ(frees_, 2);
}

TEST_F(Opaque, ADelegateLooksIntoAnotherSubgraphAndMarksItAsSkippable) {
  Model model = additions(1);
  model.graphs.push_back(model.graphs[0]);
  model.signatures = {{"other", 1, {{"x", 0}}, {{"y", 2}}}};
  int prepares = 0;
  delegate_prepare_ = [&](Context* context) {
    ++prepares;
    Context* other = nullptr;
    TfLiteIntArray* plan = nullptr;
    EXPECT_EQ(TfLiteOpaqueContextAcquireSubgraphContext(context, 2, &other), kTfLiteError);
    TF_LITE_ENSURE_STATUS(TfLiteOpaqueContextAcquireSubgraphContext(context, 1, &other));
    EXPECT_EQ(TfLiteOpaqueContextGetExecutionPlan(other, &plan), kTfLiteOk);
    EXPECT_EQ(TfLiteOpaqueContextReleaseSubgraphContext(context, 1), kTfLiteOk);
    EXPECT_EQ(TfLiteOpaqueContextGetExecutionPlan(other, &plan), kTfLiteError);
    return TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, 1);
  };
  open(model);
  ASSERT_EQ(apply(delegate_), kTfLiteOk);
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "other");
  EXPECT_EQ(TfLiteSignatureRunnerAllocateTensors(runner), kTfLiteOk);
  TfLiteSignatureRunnerDelete(runner);
  EXPECT_EQ(prepares, 1);
}

TEST_F(Opaque, AKernelReachesMetadataExternalContextsAndItsOptionsFile) {
  SKIP_ON_STOCK("2.17 lacks these");
  Model model = custom_node("Mine");
  model.metadata = {{"note", std::as_bytes(std::span("hi", 2))}};
  TfLiteExternalContext device{kTfLiteEdgeTpuContext};
  invoke_ = [&](Context* context, OpaqueNode* node) {
    const char* note = nullptr;
    size_t size = 0;
    EXPECT_EQ(TfLiteOpaqueContextGetMetadata(context, "note", &note, &size), kTfLiteOk);
    EXPECT_EQ(std::string(note, size), "hi");

    auto* plain = reinterpret_cast<TfLiteContext*>(context);
    plain->SetExternalContext(plain, kTfLiteEdgeTpuContext, &device);
    void* found = nullptr;
    EXPECT_EQ(TfLiteOpaqueContextGetExternalContext(context, &found, kTfLiteEdgeTpuContext), kTfLiteOk);
    EXPECT_EQ(found, &device);

    int fd = -1;
    int64_t offset = -1, length = -1;
    EXPECT_EQ(TfLiteOpaqueContextGetNodeInitDataMmapInfo(context, node, &fd, &offset, &length), kTfLiteOk);
    std::string bytes(length, 'x');
    EXPECT_EQ(pread(fd, bytes.data(), bytes.size(), offset), 3);
    EXPECT_EQ(bytes, "\1\2\3");

    EXPECT_EQ(TfLiteOpaqueContextGetOpaqueTensor(context, 99), nullptr);
    EXPECT_EQ(TfLiteOpaqueNodeGetInput(context, node, 1), nullptr);
    return negate(context, node);
  };
  open(model);
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
  EXPECT_THAT(reported(), HasSubstr("TfLiteOpaqueContextGetOpaqueTensor: tensor 99 does not exist"));

  TfLiteTensor tensor{};
  TfLiteOpaqueTensorSetNonCpuAllocation(reinterpret_cast<TfLiteOpaqueTensor*>(&tensor));
  EXPECT_EQ(tensor.allocation_type, kTfLiteNonCpu);
}

TEST_F(Opaque, TheOlderNamesStillWork) {
  SKIP_ON_STOCK("2.17 has dropped them");
  static int calls;
  calls = 0;
  TfLiteRegistrationExternal* op = TfLiteRegistrationExternalCreate(kTfLiteBuiltinCustom, "Old", 1);
  EXPECT_EQ(TfLiteRegistrationExternalGetBuiltInCode(op), kTfLiteBuiltinCustom);
  EXPECT_STREQ(TfLiteRegistrationExternalGetCustomName(op), "Old");
  EXPECT_EQ(TfLiteRegistrationExternalGetVersion(op), 1);
  TfLiteRegistrationExternalSetInit(op, [](Context*, const char*, size_t) -> void* { return &++calls; });
  TfLiteRegistrationExternalSetFree(op, [](Context*, void*) { ++calls; });
  TfLiteRegistrationExternalSetPrepare(op,
                                       [](Context*, OpaqueNode*) { return ++calls == 2 ? kTfLiteOk : kTfLiteError; });
  TfLiteRegistrationExternalSetInvoke(op, negate);
  TfLiteRegistrationExternalSetAsyncKernel(op, nullptr);
  TfLiteRegistrationExternalSetInplaceOperator(op, kTfLiteInplaceOpInput0Shared);
  TfLiteInterpreterOptionsAddRegistrationExternal(options, op);
  open(custom_node("Old"));
  EXPECT_THAT(compute({1, 2}), ElementsAre(-1, -2));
  close();
  TfLiteRegistrationExternalDelete(op);
  EXPECT_EQ(calls, 3);
}

}  // namespace
}  // namespace deputy::test
