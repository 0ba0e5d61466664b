// A vendor's backend over the SDK's lowering. Its only kernel is a strided copy of floats that can negate them.
#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/unary.h"
#include "deputy/sdk/backend.h"
#include "deputy/sdk/lowering/fusion.h"
#include "deputy/sdk/lowering/movement.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace small {

using namespace sdk::lowering;
using sdk::NodeView;

struct Floats : Value {
  std::vector<float> memory;  // is used unless the host has a buffer for it
};

struct Step {
  Floats* from;  // null for zeros
  Floats* into;
  StridedCopy copy;
  std::vector<int32_t> nodes;
  bool is_negation = false;
  float sign = 1;

  std::array<Floats*, 1> reads() const { return {from}; }
  const Floats* writes() const { return into; }
};

class Program final : public sdk::Program {
 public:
  Status lower(const NodeView& node) {
    const auto& rules = immortal([] {
      RuleTable<Program> all;
      all.add_through(movement_rules(), std::mem_fn(&Program::lower_movement));
      all.add<ops::Neg>(std::mem_fn(&Program::lower_negation));
      return all;
    });
    DEPUTY_REQUIRE(node.output().type == ElementType::float32, "it takes only float32");
    return (*DEPUTY_TRY(rules.find(node.node())))(*this, node);
  }

  Status compile(const sdk::Partition& partition) {
    for (const int node : partition.nodes()) DEPUTY_TRY(lower(partition.graph().node(node)));
    DEPUTY_TRY(values_.bind_outputs(partition, [&](Floats* value, int node) -> Result<Floats*> {
      return add({value, values_.add({.memory = value->memory}), dense_copy(std::ssize(value->memory)), {node}}).into;
    }));
    Fuser<Step>(steps_).apply<Step, Step>([](Fuser<Step>& fuser, Step& copy, const Step& next, int) {
      if (!next.is_negation) return std::unique_ptr<Step>();
      copy.sign *= next.sign;
      copy.into = next.into;
      return fuser.take(copy);
    });
    return {};
  }

  Status run(const sdk::Run& run) override {
    const auto address = [&](Floats* value) {
      return value->tensor == kAbsent ? value->memory.data() : static_cast<float*>(run.buffer(value->tensor).data);
    };
    for (const auto& step : steps_) {
      run.timed("copy", step->nodes, [&] {
        const auto& [axes, offsets] = step->copy;
        for (int i = 0; i < iterations(axes); ++i) {
          const auto [from, into] = offsets_at(axes, i);
          const float value = step->from != nullptr ? address(step->from)[offsets[0] + from] : 0;
          address(step->into)[offsets[1] + into] = step->sign * value;
        }
      });
    }
    return {};
  }

 private:
  Floats* input(const NodeView& node, int index) {
    const int tensor = node.node().inputs[index];
    return values_.find_or_add(tensor, [&] {
      return Floats{{tensor}, std::vector<float>(node[index].shape.elements())};
    });
  }

  // Memory starts out wrong, so that an element which no step writes is noticed.
  Floats* output(const NodeView& node, int index = 0) {
    return values_.find_or_add(node.node().outputs[index], [&] {
      return Floats{{}, std::vector<float>(node.output(index).shape.elements(), 9)};
    });
  }

  Step& add(Step step) { return *steps_.emplace_back(std::make_unique<Step>(std::move(step))); }

  Status lower_movement(const Movement& movement, const NodeView& node) {
    if (movement.is_alias) {
      values_.alias(node.node().outputs[0], input(node, 0));
      return {};
    }
    if (movement.padding && movement.padding->fill)
      add({nullptr, output(node), dense_copy(node.output().shape.elements()), {node.index()}});
    for (const Move& move : movement.moves)
      add({input(node, move.input), output(node, move.output), move.copy, {node.index()}});
    return {};
  }

  Status lower_negation(const ops::Neg&, const NodeView& node) {
    add({input(node, 0), output(node), dense_copy(node[0].shape.elements()), {node.index()}, true, -1});
    return {};
  }

  ValueTable<Floats> values_;
  std::vector<std::unique_ptr<Step>> steps_;
};

class Backend final : public sdk::Backend {
 public:
  Status supports(const NodeView& node) override { return Program().lower(node); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    auto program = std::make_unique<Program>();
    DEPUTY_TRY(program->compile(partition));
    return program;
  }
};

}  // namespace small

namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class SmallBackend : public testing::Test, protected ops::Builder {
 protected:
  // The backend must take every node, and give the reference's bytes. Returns the nodes of each step that it ran.
  std::vector<std::vector<int>> run_steps() {
    Registry registry;
    must(registry.add_backend(&table_));
    const auto model = share(*this);
    const auto interpreter = must(create_interpreter(model, {.backends = "small:required=all"}, registry));
    const Arrays inputs = random_inputs(*model, 1);
    EXPECT_EQ(must(run(*interpreter, inputs)), must(run(model, inputs)));
    Profile profile;
    must(interpreter->invoke(&profile));
    std::vector<std::vector<int>> steps;
    for (const ProfileSpan& span : profile) steps.emplace_back(span.nodes.begin(), span.nodes.end());
    return steps;
  }

  int image() { return input(ElementType::float32, {2, 3, 5, 4}); }
  int transposed(int x) { return add(ops::Transpose{}, {x, integers({3, 1, 0, 2})}); }

 private:
  sdk::BackendTable table_{{.name = "small", .create = [](const sdk::Config&) -> sdk::Created {
                              return std::make_unique<small::Backend>();
                            }}};
};

TEST_F(SmallBackend, MovesElementsAsTheReferenceDoes) {
  const int x = image();
  const int margins = constant<int32_t>({4, 2}, {0, 1, 2, 1, 1, 3, 0, 0});
  const int block = integers({2, 3}), crops = constant<int32_t>({2, 2}, {1, 2, 2, 2});
  const int batched = add(ops::SpaceToBatchNd{}, {x, block, crops});
  for (const int y :
       {transposed(x), add(ops::Concatenation{.axis = 2}, {x, x}), add(ops::Pad{}, {x, margins}),
        add(ops::PadV2{}, {x, margins, input(ElementType::float32, {})}), add(ops::MirrorPad{}, {x, margins}),
        add(ops::ReverseV2{}, {x, integers({2})}), add(ops::Tile{}, {x, integers({1, 2, 1, 3})}),
        add(ops::DepthToSpace{2}, {x}), add(ops::Slice{}, {x, integers({1, 0, 1, 1}), integers({1, 2, 3, 2})}), batched,
        add(ops::BatchToSpaceNd{}, {batched, block, crops})}) {
    output(y);
  }
  EXPECT_THAT(run_steps(), ::testing::Not(IsEmpty()));
}

TEST_F(SmallBackend, AReshapeNeedsNoStep) {
  output(add(ops::Reshape{}, {transposed(image()), integers({-1})}));
  EXPECT_THAT(run_steps(), ElementsAre(ElementsAre(0)));
}

TEST_F(SmallBackend, AnOutputThatIsAnAliasOfAnInputIsCopied) {
  output(add(ops::Reshape{}, {image(), integers({-1})}));
  EXPECT_THAT(run_steps(), ElementsAre(ElementsAre(0)));
}

TEST_F(SmallBackend, AFusedStepHasAllItsNodes) {
  output(add(ops::Neg{}, {add(ops::Neg{}, {transposed(image())})}));
  EXPECT_THAT(run_steps(), ElementsAre(ElementsAre(0, 1, 2)));
}

TEST_F(SmallBackend, AValueThatEscapesIsNotFusedAway) {
  const int y = transposed(image());
  output(y);
  output(add(ops::Neg{}, {y}));
  EXPECT_THAT(run_steps(), SizeIs(2));
}

TEST_F(SmallBackend, AValueWithTwoReadersIsNotFusedAway) {
  const int y = transposed(image());
  output(add(ops::Neg{}, {y}));
  output(add(ops::Neg{}, {y}));
  EXPECT_THAT(run_steps(), SizeIs(3));
}

TEST_F(SmallBackend, AValueWithTwoWritersIsNotFusedAway) {
  output(add(ops::Neg{}, {add(ops::Concatenation{}, {image(), image()})}));
  EXPECT_THAT(run_steps(), SizeIs(3));
}

}  // namespace
}  // namespace deputy::test
