// What a classic delegate sees of its host, and may do to it.
#include "adder.h"
#include "deputy/format/writer.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/layout.h"
#include "tensorflow/lite/c/builtin_op_data.h"

namespace deputy::test {
namespace {

class Delegate : public App {
 protected:
  void open_with(Adder& delegate, const Model& model) {
    open(model);
    ASSERT_EQ(apply(&delegate), kTfLiteOk) << reported();
  }

  TfLiteStatus set_handle(int tensor, TfLiteBufferHandle handle, TfLiteDelegate* delegate) {
    return TfLiteInterpreterSetBufferHandle(interpreter, TfLiteInterpreterGetTensor(interpreter, tensor), handle,
                                            delegate);
  }

  Adder all_, first_{Ints{0}}, ends_{Ints{0, 2}};
};

TfLiteNode& node_of(TfLiteContext* context, int index) {
  TfLiteNode* node = nullptr;
  TfLiteRegistration* registration = nullptr;
  if (context->GetNodeAndRegistration(context, index, &node, &registration) != kTfLiteOk)
    throw std::out_of_range("node");
  return *node;
}

// Tensor 1 is a float16 3, node 0 expands it into tensor 2, and node 1 adds that.
Model with_half_weights() {
  ops::Builder b;
  const int x = b.input(ElementType::float32, {2});
  b.output(b.add(ops::Add{}, {x, b.add(ops::Dequantize{}, {b.constant<Float16>({1}, {to_float16(3)})}, {{}})}));
  Model model = std::move(b).finish();
  model.graphs[0].nodes[0].version = 3;
  return model;
}

TEST_F(Delegate, SeesTensorsParametersAndMetadata) {
  Model model = additions(1);
  model.graphs[0].nodes[0].attributes = encode(ops::Add{ops::Activation::relu6}).attributes;
  model.metadata = {{"note", std::as_bytes(std::span("hi", 2))}};
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  TfLiteContext* kept = nullptr;
  all_.on_delegate_prepare = [&](TfLiteContext* context) {
    kept = context;
    EXPECT_EQ(context->recommended_num_threads, 2);
    EXPECT_EQ(context->tensors[0].allocation_type, kTfLiteArenaRw);
    EXPECT_EQ(context->tensors[1].allocation_type, kTfLiteMmapRo);
    EXPECT_EQ(context->tensors[1].data.f[0], 1);
    EXPECT_EQ(context->tensors[2].data.raw, nullptr);
    EXPECT_EQ(context->tensors[2].bytes, 8);
    EXPECT_EQ(static_cast<TfLiteAddParams*>(node_of(context, 0).builtin_data)->activation, kTfLiteActRelu6);
    EXPECT_EQ(context->AllocatePersistentBuffer, nullptr);

    const char* text = nullptr;
    size_t size = 0;
    EXPECT_EQ(context->GetModelMetadata(context, "note", &text, &size), kTfLiteOk);
    EXPECT_EQ(std::string(text, size), "hi");
    EXPECT_EQ(context->GetModelMetadata(context, "other", &text, &size), kTfLiteError);
    return kTfLiteOk;
  };
  open_with(all_, model);
  EXPECT_THAT(plan_of(kept), ElementsAre(-1)) << "only Prepare may ask";
}

TEST_F(Delegate, PreviewsPartitionsThatNeedNotBeContiguous) {
  ops::Builder b;
  const int x = b.input(ElementType::float32, {2});
  const int doubled = b.add(ops::Add{}, {x, x});
  const int square = b.add(ops::Mul{}, {x, x});
  b.output(b.add(ops::Mul{}, {b.add(ops::Add{}, {doubled, b.constant<float>({1}, {1})}), square}));
  all_.on_delegate_prepare = [](TfLiteContext* context) {
    TfLiteIntArray* nodes = array_of({0, 2});
    TfLiteDelegateParams* partitions = nullptr;
    int count = 0;
    EXPECT_EQ(context->PreviewDelegatePartitioning(context, nodes, &partitions, &count), kTfLiteOk);
    TfLiteIntArrayFree(nodes);
    TF_LITE_ENSURE_EQ(context, count, 1);
    EXPECT_THAT(items(partitions->nodes_to_replace), ElementsAre(0, 2));
    EXPECT_THAT(items(partitions->input_tensors), ElementsAre(0, 3));
    EXPECT_THAT(items(partitions->output_tensors), ElementsAre(4));
    return kTfLiteOk;
  };
  open_with(all_, std::move(b).finish());
  EXPECT_THAT(compute({1, 2}), ElementsAre(3, 20));
  EXPECT_EQ(all_.count("invoke 0 2"), 1);
}

TEST_F(Delegate, GetsExpandedWeightsIfItLeavesTheirNode) {
  open_with(all_, with_half_weights());
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));
  EXPECT_EQ(all_.count("invoke 1"), 1);
}

TEST_F(Delegate, GetsTheStoredWeightsIfItTakesTheirNode) {
  Adder& none = first_;
  none.on_delegate_prepare = [&](TfLiteContext* context) { return none.replace(context, {0, 1}); };
  Ints inputs;
  none.on_init = [&](TfLiteContext*, const TfLiteDelegateParams& params) { inputs = items(params.input_tensors); };
  open_with(none, with_half_weights());
  EXPECT_EQ(none.count("init 0 1"), 1);
  EXPECT_THAT(inputs, ElementsAre(0, 1));
}

TEST_F(Delegate, MayRewireANodeWhichAnUndoPutsBack) {
  all_.on_delegate_prepare = [](TfLiteContext* context) {
    node_of(context, 1).inputs->data[1] = 1;
    return kTfLiteOk;
  };
  open_with(all_, with_half_weights());
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));

  first_.on_delegate_prepare = [](TfLiteContext*) { return kTfLiteError; };
  ASSERT_EQ(apply(&first_), kTfLiteDelegateError);
  first_.on_delegate_prepare = [](TfLiteContext* context) {
    EXPECT_THAT(items(node_of(context, 1).inputs), ElementsAre(0, 2));
    return kTfLiteOk;
  };
  EXPECT_EQ(apply(&first_), kTfLiteOk);
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 5));
}

TEST_F(Delegate, MayPointTensorsAtItsOwnMemory) {
  std::array<float, 4> device{};
  all_.on_invoke = [&](TfLiteContext* context, TfLiteNode*) {
    std::memmove(device.data(), context->tensors[0].data.f, 8);
    context->tensors[0].data.f = &device[0];
    context->tensors[2].data.f = &device[2];
    return kTfLiteOk;
  };
  Model model = additions(2);
  model.graphs[0].nodes[1].code = OpCode::mul;
  model.graphs[0].nodes[1].attributes = encode(ops::Mul{}).attributes;
  open_with(all_, model);
  EXPECT_THAT(compute({1, 2}), ElementsAre(4, 6));
  EXPECT_THAT(compute({3, 4}), ElementsAre(8, 10));
  EXPECT_THAT(device, ElementsAre(3, 4, 4, 5));
}

TEST_F(Delegate, HasItsStaleTensorsFetchedOnlyForOthers) {
  open_with(ends_, additions(3));
  ASSERT_EQ(set_handle(2, 20, &ends_), kTfLiteOk);
  ASSERT_EQ(set_handle(6, 60, &ends_), kTfLiteOk);
  ends_.calls();
  EXPECT_THAT(compute({0, 1}), ElementsAre(7, 8));
  EXPECT_THAT(ends_.calls(), ElementsAre("invoke 0", "copy 20", "invoke 2", "copy 60"));

  TfLiteSetAllowBufferHandleOutput(interpreter, true);
  compute({10, 11});
  EXPECT_THAT(ends_.calls(), ElementsAre("invoke 0", "copy 20", "invoke 2"));
  EXPECT_TRUE(output()->data_is_stale);
  ASSERT_EQ(TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, 6), kTfLiteOk);
  EXPECT_THAT(read(output()), ElementsAre(17, 18));
}

TEST_F(Delegate, ReadsAnInputFromItsDevice) {
  open_with(first_, additions(1));
  ASSERT_EQ(set_handle(0, 5, &first_), kTfLiteOk);
  first_.buffers[5] = {30, 40};
  input()->data_is_stale = true;
  ASSERT_EQ(invoke(), kTfLiteOk);
  EXPECT_THAT(read(output()), ElementsAre(31, 41));
  EXPECT_EQ(first_.count("copy 5"), 0);
}

TEST_F(Delegate, FreesItsBufferHandlesWhenReplacedAndAtTheEnd) {
  open_with(first_, additions(1));
  ASSERT_EQ(set_handle(2, 1, &first_), kTfLiteOk);
  EXPECT_EQ(set_handle(2, 9, &all_), kTfLiteError);
  ASSERT_EQ(set_handle(2, 2, &first_), kTfLiteOk);
  TfLiteBufferHandle handle = 0;
  TfLiteDelegate* owner = nullptr;
  ASSERT_EQ(TfLiteInterpreterGetBufferHandle(interpreter, 2, &handle, &owner), kTfLiteOk);
  EXPECT_EQ(std::pair(handle, owner), std::pair(2, static_cast<TfLiteDelegate*>(&first_)));
  close();
  EXPECT_THAT(first_.calls(), ElementsAre("Prepare", "init 0", "prepare 0", "release 1", "free 0", "release 2"));
}

TEST_F(Delegate, IsSharedByManyInterpreters) {
  open_with(all_, additions(1));
  const AlignedBuffer file = must(write_model(additions(2)));
  TfLiteModel* model = TfLiteModelCreate(file.data(), file.size());
  TfLiteInterpreterOptionsAddDelegate(options, &all_);
  TfLiteInterpreter* other = TfLiteInterpreterCreate(model, options);
  EXPECT_THAT(compute({0, 1}), ElementsAre(1, 2));
  std::swap(interpreter, other);
  EXPECT_THAT(compute({0, 1}), ElementsAre(3, 4));
  close();
  interpreter = other;
  TfLiteModelDelete(model);
  EXPECT_THAT(compute({5, 6}), ElementsAre(6, 7));
  EXPECT_EQ(all_.count("invoke 0"), 2);
}

TEST_F(Delegate, ThrowsAndGivesAnErrorThatNamesItAndTheNodes) {
  SKIP_ON_STOCK("lets the exception through");
  const auto boom = [](auto&&...) -> TfLiteStatus { throw std::runtime_error("bus fault"); };
  open(additions(2));
  all_.on_delegate_prepare = boom;
  EXPECT_REFUSAL(apply(&all_), kTfLiteDelegateError,
                 "delegate 'c_api_test' failed to claim: its Prepare failed: exception: bus fault");
  all_.on_delegate_prepare = {};
  all_.on_init = boom;
  EXPECT_REFUSAL(apply(&all_), kTfLiteDelegateError, "the kernel for nodes 0-1: its init failed: exception: bus fault");
  all_.on_init = {};
  all_.on_invoke = boom;
  ASSERT_EQ(apply(&all_), kTfLiteOk);
  EXPECT_REFUSAL(invoke(), kTfLiteError, "nodes 0-1 on c_api_test: its invoke failed: exception: bus fault");
}

TEST_F(Delegate, IsToldOfItsMistakes) {
  SKIP_ON_STOCK("does not check");
  all_.on_delegate_prepare = [&](TfLiteContext* context) { return all_.replace(context, {9}); };
  open(additions(1));
  EXPECT_REFUSAL(apply(&all_), kTfLiteDelegateError, "node 9 does not exist");

  first_.on_prepare = [](TfLiteContext* context, TfLiteNode*) {
    return context->ResizeTensor(context, &context->tensors[2], array_of({7}));
  };
  EXPECT_REFUSAL(apply(&first_), kTfLiteDelegateError, "gives tensor 2 the shape [7], where the graph has [2]");
  EXPECT_THAT(compute({0, 1}), ElementsAre(1, 2));
  TfLiteDelegate empty = TfLiteDelegateCreate();
  EXPECT_REFUSAL(apply(&empty), kTfLiteDelegateError, "its Prepare failed: it is null");
}

TEST_F(Delegate, SeesTheAxisOfAPackCountedFromTheFront) {
  ops::Builder b;
  const int x = b.input(ElementType::float32, {2, 3});
  b.output(b.add(ops::Pack{.values_count = 2, .axis = -1}, {x, x}));
  int axis = -9;
  Adder delegate;
  delegate.on_delegate_prepare = [&](TfLiteContext* context) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, 0, &node, &registration));
    axis = static_cast<const TfLitePackParams*>(node->builtin_data)->axis;
    return kTfLiteOk;
  };
  open(std::move(b).finish());
  ASSERT_EQ(apply(&delegate), kTfLiteOk);
  EXPECT_EQ(axis, 2);
  if (!is_stock()) {  // which keeps the axis of the first rank
    ASSERT_EQ(resize({6}), kTfLiteOk);
    ASSERT_EQ(allocate(), kTfLiteOk);
    EXPECT_EQ(axis, 1);
  }
  close();
}

}  // namespace
}  // namespace deputy::test
