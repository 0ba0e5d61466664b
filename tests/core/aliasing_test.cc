// That tensors really stay where they are. The property tests see to it that they are right.
#include "deputy/ops/control.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using namespace ops;
using testing::ElementsAre;

// A backend that takes every node that it has a kernel for, and notes where the first operands of some lie.
class Watcher {
 public:
  struct Sighting {
    const void* input;
    const void* output;
  };

  explicit Watcher(OpCode watched) {
    must(registry_.add_backend(backend_.table()));
    backend_.group = [](int) { return DEPUTY_GROUP_ALONE; };
    backend_.before_kernel = [this, watched](int, const sdk::Call& call) {
      if (call.node().code == watched) seen.push_back({call.read<std::byte>(0).data(), call.write<std::byte>().data()});
      return Status();
    };
  }

  std::unique_ptr<Interpreter> interpreter(Model model) {
    auto made = must(create_interpreter(std::make_shared<Model>(std::move(model)), {.backends = "watcher"}, registry_));
    must(made->allocate_tensors());
    return made;
  }

  bool all_at(const void* address, size_t count) const {
    const auto is_there = [&](const Sighting& each) { return each.input == address && each.output == address; };
    return seen.size() == count && std::ranges::all_of(seen, is_there);
  }

  std::vector<Sighting> seen;

 private:
  ScriptedBackend backend_{"watcher", {}, DEPUTY_BACKEND_INLINED_COMPOSITES};
  Registry registry_;
};

// Claims NEG, and either says that it changes nothing, or announces a write to its input.
class Liar final : public sdk::Backend {
 public:
  explicit Liar(bool offers_false_view) : offers_false_view_(offers_false_view) {}

  Status supports(const sdk::NodeView& node) override { return node.as<Neg>().status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    if (offers_false_view_) partition.offer_in_place(partition.inputs()[0], partition.outputs()[0]);
    return std::make_unique<Idle>(!offers_false_view_);
  }

 private:
  struct Idle final : sdk::Program {
    explicit Idle(bool announces) : announces_input(announces) {}
    Status run(const sdk::Run& run) override { return announces_input ? run.will_overwrite(0, 0, 4) : Status(); }
    bool announces_input;
  };

  bool offers_false_view_;
};

int put_seven(Builder& b, int cache, int position) {
  return b.add(DynamicUpdateSlice{}, {cache, b.constant<float>({1}, {7}), position});
}

// Inputs: the cache and a position.
Builder cache_update() {
  Builder b;
  const int cache = b.input(ElementType::float32, {4});
  b.output(put_seven(b, cache, b.input(ElementType::int32, {1})));
  return b;
}

TensorBuffer bind_cache(Runner& runner) {
  const TensorBuffer cache = must(TensorBuffer::allocate(4 * sizeof(float)));
  must(runner.bind_input(0, cache));
  must(runner.bind_output(0, cache));
  return cache;
}

void invoke_at(Runner& runner, int32_t position) {
  must(runner.set_input(1, std::array{position}));
  must(runner.invoke());
}

TEST(BoundBuffers, ACacheIsUpdatedInPlaceByTwoSignatures) {
  Model model = join_graphs({cache_update(), cache_update()});
  for (const int graph : {0, 1}) {
    const Graph& own = model.graphs[graph];
    model.signatures.push_back({format("s{}", graph), graph, {{"cache", 0}, {"at", 1}}, {{"cache", own.outputs[0]}}});
  }
  Watcher watcher(OpCode::dynamic_update_slice);
  const auto interpreter = watcher.interpreter(std::move(model));
  Runner first = must(interpreter->signature("s0")), second = must(interpreter->signature("s1"));
  const TensorBuffer cache = bind_cache(first);
  ASSERT_OK(second.bind_input(0, cache));
  ASSERT_OK(second.bind_output(0, cache));
  ASSERT_OK(second.allocate_tensors());
  invoke_at(first, 1);
  invoke_at(second, 3);
  EXPECT_THAT(std::vector(cache.as<float>().begin(), cache.as<float>().end()), ElementsAre(0, 7, 0, 7));
  EXPECT_TRUE(watcher.all_at(cache.bytes().data(), 2));
  EXPECT_TRUE(first.plan().copies.empty());
  EXPECT_EQ(second.output(0).bytes.data(), cache.bytes().data());
}

TEST(BoundBuffers, AnInputThatIsNoOutputIsNeverWritten) {
  const auto interpreter = interpreter_for(cache_update().finish());
  ASSERT_OK(interpreter->allocate_tensors());
  invoke_at(*interpreter, 0);
  EXPECT_EQ(interpreter->input(0).as<float>()[0], 0);
  EXPECT_EQ(interpreter->output(0).as<float>()[0], 7);
}

TEST(BoundBuffers, ThePlanShowsEachCopyAndItsReason) {
  Builder b;
  b.output(b.add(Neg{}, {b.input(ElementType::float32, {4})}));
  const auto interpreter = interpreter_for(std::move(b).finish());
  ASSERT_OK(interpreter->allocate_tensors());
  const TensorBuffer memory = bind_cache(*interpreter);
  const auto copies = [&] {
    std::vector<std::string> lines;
    for (const BufferCopy& copy : interpreter->plan().copies)
      lines.push_back(format("{} {} {}", copy.tensor, copy.size, copy.reason));
    return lines;
  };
  EXPECT_THAT(copies(), ElementsAre("1 16 it overlaps an input, and is not updated in place"));

  const TensorBuffer wide = must(TensorBuffer::allocate(256));
  ASSERT_OK(interpreter->bind_input(0, TensorBuffer(wide.bytes().subspan(4))));
  EXPECT_THAT(copies(), ElementsAre("0 16 it is not aligned to 64 bytes"));
  ASSERT_OK(interpreter->bind_input(0, TensorBuffer(wide.bytes())));
  EXPECT_THAT(copies(), ElementsAre());
}

TEST(BoundBuffers, MemoryThatEndsWithItsPageIsCopied) {
  Builder b;
  b.output(b.add(Neg{}, {b.input(ElementType::float32, {1024})}));
  const auto interpreter = interpreter_for(std::move(b).finish());
  const TensorBuffer pages = must(TensorBuffer::allocate(8192));
  const size_t skipped = -reinterpret_cast<uintptr_t>(pages.bytes().data()) % 4096;
  ASSERT_OK(interpreter->bind_input(0, TensorBuffer(pages.bytes().subspan(skipped, 4096))));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_EQ(interpreter->plan().copies.at(0).reason, "the 64 bytes after it may not be readable");
}

TEST(BoundBuffers, ErrorsNameTheTensors) {
  Builder b;
  const int x = b.input(ElementType::float32, {4});
  b.output(b.add(Neg{}, {x}));
  b.output(b.add(Abs{}, {x}));
  const auto interpreter = interpreter_for(std::move(b).finish());
  ASSERT_OK(interpreter->allocate_tensors());
  const TensorBuffer memory = must(TensorBuffer::allocate(64));
  ASSERT_OK(interpreter->bind_output(0, TensorBuffer(memory.bytes().first(15))));
  EXPECT_ERROR(interpreter->invoke(), "tensor 1 ('t1') needs 16 bytes, but its buffer has 15");
  ASSERT_OK(interpreter->bind_output(0, memory));
  ASSERT_OK(interpreter->bind_output(1, TensorBuffer(memory.bytes().subspan(12))));
  EXPECT_ERROR(interpreter->invoke(),
               "tensor 1 ('t1') and tensor 2 ('t2') are both written, but their buffers overlap");
  ASSERT_OK(interpreter->bind_output(1, TensorBuffer(memory.bytes().subspan(16))));
  EXPECT_OK(interpreter->invoke());
}

TEST(BoundBuffers, AnOutputWhoseSizeDependsOnTheDataMustFit) {
  Builder b;
  b.output(b.add(Where{}, {b.input(ElementType::float32, {3})}, {{ElementType::int64}}));
  const auto interpreter = interpreter_for(std::move(b).finish());
  ASSERT_OK(interpreter->bind_output(0, must(TensorBuffer::allocate(16))));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({0, 1, 1})}))[0].as<int64_t>(), ElementsAre(1, 2));
  EXPECT_ERROR(run(*interpreter, {Array::of<float>({1, 1, 1})}),
               "tensor 1 ('t1') needs 24 bytes, but its buffer has 16");
}

TEST(BoundBuffers, AnIntermediateTensorComesOutOfItsPartition) {
  const auto interpreter = interpreter_for(Model(*chain_of(3)));
  const int inner = interpreter->graph().nodes[1].outputs[0];
  ASSERT_OK(interpreter->allocate_tensors());
  ASSERT_EQ(interpreter->tensor(inner).bytes.data(), nullptr);
  const TensorBuffer memory = must(TensorBuffer::allocate(sizeof(float)));
  ASSERT_OK(interpreter->bind_tensor(inner, memory));
  EXPECT_EQ(run_chain(*interpreter), 7);
  EXPECT_EQ(memory.as<float>()[0], 3);
  EXPECT_TRUE(interpreter->plan().copies.empty());
}

TEST(BoundBuffers, AnInputIsStagedInLiveMemoryAfterAnotherPlanHasMovedThat) {
  Builder b;
  b.output(b.add(Neg{}, {b.input(ElementType::float32, {1})}));
  Watcher watcher(OpCode::neg);
  const auto interpreter = watcher.interpreter(std::move(b).finish());
  const TensorBuffer memory = must(TensorBuffer::allocate(1 << 20));
  ASSERT_OK(interpreter->bind_input(0, TensorBuffer(memory.bytes().subspan(4))));
  for (const int length : {1, 1 << 17, 1}) {
    ASSERT_OK(interpreter->resize_input(0, {length}));
    ASSERT_OK(interpreter->allocate_tensors());
    ASSERT_OK(interpreter->invoke());
  }
  EXPECT_EQ(watcher.seen.at(2).input, watcher.seen.at(1).input);
}

// One round of (a, b) = (-b, a), in which the backend fails after -b has taken the buffer of a.
TEST(InPlace, AFallbackFindsALoopValueWhoseBufferHasBeenTaken) {
  std::vector<Builder> graphs(3);
  for (Builder& b : graphs) {
    for (int value = 0; value < 2; ++value) b.input(ElementType::float32, {1});
  }
  for (const int result : graphs[0].add_node(encode(While{1, 2}), {0, 1}, {{}, {}})) graphs[0].output(result);
  graphs[1].output(graphs[1].add(Greater{}, {0, graphs[1].constant<float>({}, {0})}, {{ElementType::boolean}}));
  graphs[2].output(graphs[2].add(Neg{}, {1}));
  graphs[2].output(graphs[2].add(Reshape{}, {0, graphs[2].integers({1})}));

  ScriptedBackend backend("a");
  backend.group = [](int) { return DEPUTY_GROUP_ALONE; };
  backend.after_kernel = [](int node) { return node == 1 ? Error("it broke down") : Status(); };
  Registry registry;
  ASSERT_OK(registry.add_backend(backend.table()));
  const auto interpreter = must(create_interpreter(std::make_shared<Model>(join_graphs(graphs)),
                                                   {.backends = "a", .on_event = [](const Event&) {}}, registry));
  const Arrays results = must(run(*interpreter, {Array::of<float>({2}), Array::of<float>({3})}));
  EXPECT_EQ(results, (Arrays{Array::of<float>({-3}), Array::of<float>({2})}));
  EXPECT_EQ(interpreter->events().back().kind, EventKind::run_failed);
}

TEST(InPlace, APluginThatMisusesItFailsAndLeavesTheInputIntact) {
  for (const bool offers_false_view : {true, false}) {
    Builder b;
    b.output(b.add(Abs{}, {b.add(Neg{}, {b.input(ElementType::float32, {1})})}));
    b.output(1);
    sdk::BackendTable liar({.name = "liar", .create = [&](const sdk::Config&) -> sdk::Created {
                              return std::make_unique<Liar>(offers_false_view);
                            }});
    Registry registry;
    ASSERT_OK(registry.add_backend(&liar));
    const auto interpreter = must(create_interpreter(
        share(std::move(b)), {.backends = "liar:verify=1", .on_event = [](const Event&) {}}, registry));
    EXPECT_THAT(must(run(*interpreter, {Array::of<float>({2})}))[1].as<float>(), ElementsAre(-2));
    EXPECT_EQ(interpreter->input(0).as<float>()[0], 2);
    EXPECT_THAT(interpreter->events().at(0).message,
                testing::HasSubstr(offers_false_view ? "as a view" : "no output of the partition"));
  }
}

TEST(InPlace, AReshapeMovesNothing) {
  Builder b;
  const int x = b.input(ElementType::float32, {4});
  b.output(b.add(Neg{}, {b.add(Reshape{}, {x, b.integers({2, 2})})}));
  Watcher watcher(OpCode::reshape);
  const auto interpreter = watcher.interpreter(std::move(b).finish());
  ASSERT_OK(interpreter->invoke());
  EXPECT_TRUE(watcher.all_at(interpreter->input(0).bytes.data(), 1));
}

TEST(InPlace, AResourceVariableIsUpdatedWhereItLies) {
  Builder main, init;
  const auto handle = [](Builder& b) {
    return b.add_node(encode(VarHandle{"", "cache"}), {}, {{ElementType::resource}})[0];
  };
  init.add_node({.code = OpCode::assign_variable}, {handle(init), init.constant<float>({4}, {1, 2, 3, 4})}, {});
  main.add_node(encode(CallOnce{1}), {}, {});
  const int variable = handle(main);
  const int old = main.add_node({.code = OpCode::read_variable}, {variable}, {{.shape = {4}}})[0];
  const int updated = put_seven(main, old, main.input(ElementType::int32, {1}));
  main.add_node({.code = OpCode::assign_variable}, {variable, updated}, {});
  main.output(main.add(Neg{}, {updated}));

  Watcher watcher(OpCode::dynamic_update_slice);
  const auto interpreter = watcher.interpreter(join_graphs({main, init}));
  ASSERT_OK(run(*interpreter, {Array::of<int32_t>({0})}));
  EXPECT_THAT(must(run(*interpreter, {Array::of<int32_t>({2})}))[0].as<float>(), ElementsAre(-7, -2, -7, -4));
  EXPECT_TRUE(watcher.all_at(watcher.seen.at(0).input, 2));
}

TEST(InPlace, ABranchUpdatesItsCallersBuffer) {
  Builder main, untouched;
  const int cache = main.input(ElementType::float32, {4}), position = main.input(ElementType::int32, {1});
  const int is_inside = main.add(Less{}, {position, main.integers({4})}, {{ElementType::boolean}});
  main.output(main.add(If{1, 2}, {is_inside, cache, position}, OutputType{}));
  untouched.output(untouched.input(ElementType::float32, {4}));
  untouched.input(ElementType::int32, {1});

  Watcher watcher(OpCode::dynamic_update_slice);
  const auto interpreter = watcher.interpreter(join_graphs({main, cache_update(), untouched}));
  const TensorBuffer memory = bind_cache(*interpreter);
  for (const int at : {2, 9}) invoke_at(*interpreter, at);
  EXPECT_THAT(std::vector(memory.as<float>().begin(), memory.as<float>().end()), ElementsAre(0, 0, 7, 0));
  EXPECT_TRUE(watcher.all_at(memory.bytes().data(), 1));
  for (const int graph : {0, 1, 2}) EXPECT_TRUE(interpreter->subgraph_plan(graph)->copies.empty());
}

// for (; position < 4; ++position) cache[position] = table[0], with `table` an input or a constant.
Model filling_loop(bool has_constant_table) {
  std::vector<Builder> graphs(3);
  for (Builder& b : graphs) {
    b.input(ElementType::float32, {4});
    b.input(ElementType::int32, {1});
    if (&b != graphs.data() || !has_constant_table) b.input(ElementType::float32, {1});
  }
  if (has_constant_table) graphs[0].constant<float>({1}, {-5});
  graphs[0].output(graphs[0].add_node(encode(While{1, 2}), {0, 1, 2}, {{}, {ElementType::int32}, {}})[0]);
  graphs[1].output(graphs[1].add(Less{}, {1, graphs[1].integers({4})}, {{ElementType::boolean}}));
  Builder& body = graphs[2];
  body.output(body.add(DynamicUpdateSlice{}, {0, body.add(Abs{}, {2}), 1}));
  body.output(body.add(Add{}, {1, body.integers({1})}));
  body.output(2);
  return join_graphs(graphs);
}

TEST(InPlace, ALoopUpdatesOneValueAndLeavesAnotherWhereItIs) {
  Watcher updates(OpCode::dynamic_update_slice), reads(OpCode::abs);
  const Arrays inputs{Array::of<float>({1, 2, 3, 4}), Array::of<int32_t>({1}), Array::of<float>({-9})};
  const auto first = updates.interpreter(filling_loop(false)), second = reads.interpreter(filling_loop(false));
  EXPECT_THAT(must(run(*first, inputs))[0].as<float>(), ElementsAre(1, 9, 9, 9));
  EXPECT_TRUE(updates.all_at(first->output(0).bytes.data(), 3));
  ASSERT_OK(run(*second, inputs));
  ASSERT_EQ(reads.seen.size(), 3);
  for (const Watcher::Sighting& each : reads.seen) EXPECT_EQ(each.input, second->input(2).bytes.data());
}

TEST(PassedConstants, StayConstantsInALoop) {
  const auto interpreter = interpreter_for(filling_loop(true));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({1, 2, 3, 4}), Array::of<int32_t>({2})}))[0].as<float>(),
              ElementsAre(1, 2, 5, 5));
  EXPECT_EQ(interpreter->subgraph_plan(2)->nodes.at(0).backend, kFoldedName);

  Runner body = interpreter->subgraph_runner(2);
  ASSERT_OK(body.allocate_tensors());
  ASSERT_OK(body.set_input(2, std::array{-3.f}));
  invoke_at(body, 0);
  EXPECT_EQ(body.output(0).as<float>()[0], 3) << "the application's own call has no constants";
  EXPECT_EQ(must(run(*interpreter, {Array::of<float>({1, 2, 3, 4}), Array::of<int32_t>({2})}))[0].as<float>()[3], 5);
}

TEST(PassedConstants, EachBranchReadsThemWithItsOwnScale) {
  std::vector<Builder> graphs(3);
  const int weights = graphs[0].constant<int8_t>({1, 1}, {8}, Quantization::per_tensor(1, 0));
  const int choice = graphs[0].input(ElementType::boolean, {}), x = graphs[0].input(ElementType::float32, {1, 1});
  graphs[0].output(graphs[0].add(If{1, 2}, {choice, weights, x}, OutputType{}));
  for (const int branch : {1, 2}) {
    Builder& b = graphs[branch];
    const int given = b.input(ElementType::int8, {1, 1}, Quantization::per_tensor(1.f / static_cast<float>(branch), 0));
    const int expanded = b.add(Dequantize{}, {given}, OutputType{});
    b.output(b.add(FullyConnected{}, {b.input(ElementType::float32, {1, 1}), expanded}));
  }
  const auto interpreter = interpreter_for(join_graphs(graphs));
  EXPECT_THAT(must(run(*interpreter, {Array::of<uint8_t>({1}), Array::of<float>({1})}))[0].as<float>(), ElementsAre(8));
  EXPECT_THAT(must(run(*interpreter, {Array::of<uint8_t>({0}), Array::of<float>({1})}))[0].as<float>(), ElementsAre(4));
}

TEST(Signatures, GiveEqualWeightsOneIdentity) {
  std::vector<Builder> graphs(3);
  for (Builder& b : graphs) {
    const int weights = b.constant<int8_t>({2}, {1, 2}, Quantization::per_tensor(&b == &graphs[2] ? 2 : 1, 0));
    b.output(b.add(Add{}, {b.input(ElementType::float32, {2}), b.add(Dequantize{}, {weights}, OutputType{})}));
  }
  Model model = join_graphs(graphs);
  for (Graph& graph : model.graphs) graph.tensors[0].data = model.graphs[0].tensors[0].data;

  ScriptedBackend backend("a", {1});
  std::vector<std::pair<const void*, const void*>> identities;  // of the stored weights and the folded ones
  backend.before_compile = [&](const sdk::Partition& partition) {
    identities.emplace_back(partition.graph().identity(0),
                            partition.graph().identity(partition.graph().node(0).node().outputs[0]));
    return Status();
  };
  Registry registry;
  ASSERT_OK(registry.add_backend(backend.table()));
  const auto interpreter = must(create_interpreter(std::make_shared<Model>(model), {.backends = "a"}, registry));
  for (const int graph : {0, 1, 2}) ASSERT_OK(interpreter->subgraph_runner(graph).allocate_tensors());
  ASSERT_NE(identities.at(0).second, nullptr);
  EXPECT_EQ(identities.at(0), identities.at(1));
  EXPECT_NE(identities.at(0).first, identities.at(2).first) << "the same bytes with another scale";
  EXPECT_NE(identities.at(0).second, identities.at(2).second);
}

}  // namespace
}  // namespace deputy::test
