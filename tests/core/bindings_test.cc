// Inputs and outputs in device buffers, on a device whose buffers are floats that the host may not touch.
#include "deputy/ops/unary.h"
#include "deputy/sdk/backend.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using ::testing::ElementsAre;

constexpr int32_t kMemory = 1000;

struct Journal {
  std::vector<std::string> calls;
  bool fails = false;
  float error_on_device = 0;
};

// Runs NEG on one float.
class Negator final : public sdk::Backend {
 public:
  explicit Negator(Journal& journal) : journal_(journal) {}

  Status supports(const sdk::NodeView& node) override { return node.as<ops::Neg>().status(); }
  int group(const sdk::NodeView&) override { return DEPUTY_GROUP_ALONE; }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    struct Program : sdk::Program {
      Program(Journal& shared, int input, int output) : journal(shared), from(input), to(output) {}
      Status run(const sdk::Run& run) override {
        DEPUTY_REQUIRE(!journal.fails, "it is told to fail");
        const auto place = [&](int tensor) { return run.buffer(tensor).memory == kMemory ? "device" : "host"; };
        journal.calls.push_back(format("{} to {}", place(from), place(to)));
        *static_cast<float*>(run.buffer(to).data) = -*static_cast<float*>(run.buffer(from).data);
        if (run.buffer(to).memory == kMemory) *static_cast<float*>(run.buffer(to).data) += journal.error_on_device;
        return {};
      }
      Journal& journal;
      int from, to;
    };
    return std::make_unique<Program>(journal_, partition.inputs()[0], partition.outputs()[0]);
  }

  Status read(const DeputyBuffer& from, void* to) override { return copy("read", from.data, to); }
  Status write(const DeputyBuffer& to, const void* from) override { return copy("write", from, to.data); }

 private:
  Status copy(const char* name, const void* from, void* to) {
    journal_.calls.emplace_back(name);
    std::memcpy(to, from, sizeof(float));
    return {};
  }

  Journal& journal_;
};

class Bindings : public testing::Test, protected ops::Builder {
 protected:
  void start(const char* backends = "negator:verify=0") {
    Registry registry;
    ASSERT_OK(registry.add_backend(&table_));
    interpreter_ =
        must(create_interpreter(share(*this), {.backends = backends, .on_event = [](const Event&) {}}, registry));
    ASSERT_OK(interpreter_->allocate_tensors());
    ASSERT_OK(interpreter_->bind_input(0, buffer(in_)));
    ASSERT_OK(interpreter_->bind_output(0, buffer(out_)));
  }

  static DeviceBuffer buffer(float& value, size_t size = sizeof(float)) { return {kMemory, &value, size}; }

  Journal journal_;
  sdk::BackendTable table_{{.name = "negator", .memory = kMemory, .create = [this](const sdk::Config&) -> sdk::Created {
                              return std::make_unique<Negator>(journal_);
                            }}};
  std::unique_ptr<Interpreter> interpreter_;
  const int x_ = input(ElementType::float32, {1});
  float in_ = 3;
  float out_ = 0;
};

TEST_F(Bindings, TheirOwnBackendGetsThemAsTheyAre) {
  output(add(ops::Neg{}, {add(ops::Square{}, {add(ops::Neg{}, {x_})})}));
  start();
  ASSERT_OK(interpreter_->invoke());
  EXPECT_EQ(out_, -9);
  EXPECT_THAT(journal_.calls, ElementsAre("device to host", "host to device"));
}

TEST_F(Bindings, OthersGetOneCopyOnEachInvoke) {
  const int negated = add(ops::Neg{}, {add(ops::Square{}, {x_})});
  output(negated);
  output(add(ops::Abs{}, {negated}));
  output(add(ops::Floor{}, {x_}));
  start();
  for (const float value : {3.0f, 5.0f}) {
    in_ = value;
    journal_.calls.clear();
    ASSERT_OK(interpreter_->invoke());
    EXPECT_EQ(out_, -value * value);
    EXPECT_EQ(interpreter_->output(1).as<float>()[0], value * value);
    EXPECT_EQ(interpreter_->output(2).as<float>()[0], value);
    EXPECT_THAT(journal_.calls, ElementsAre("read", "host to device", "read"));
  }
}

TEST_F(Bindings, ACheckedInvokeUsesThemToo) {
  output(add(ops::Neg{}, {x_}));
  start("negator:verify=1");
  ASSERT_OK(interpreter_->invoke());
  EXPECT_THAT(journal_.calls, ElementsAre("read", "device to device", "read"));

  journal_.error_on_device = 1;
  ASSERT_OK(interpreter_->invoke());
  EXPECT_EQ(out_, -3);
  EXPECT_EQ(interpreter_->events().at(0).kind, EventKind::wrong_result);
}

TEST_F(Bindings, SurviveAFallback) {
  output(add(ops::Neg{}, {x_}));
  start();
  journal_.fails = true;
  ASSERT_OK(interpreter_->invoke());
  EXPECT_EQ(out_, -3);
  EXPECT_THAT(journal_.calls, ElementsAre("read", "write"));
}

TEST_F(Bindings, AConstantAndAnInputCanBeOutputs) {
  output(constant<float>({1}, {7}));
  output(x_);
  start();
  ASSERT_OK(interpreter_->invoke());
  EXPECT_EQ(out_, 7);
  EXPECT_EQ(interpreter_->output(1).as<float>()[0], 3);
  EXPECT_ERROR(interpreter_->bind_output(1, buffer(out_)), "output 1 is an input too");
}

TEST_F(Bindings, MistakesAreNamed) {
  output(add(ops::Neg{}, {x_}));
  start();
  EXPECT_ERROR(interpreter_->bind_input(1, buffer(in_)), "input 1 does not exist");
  EXPECT_ERROR(interpreter_->bind_output(-1, buffer(in_)), "output -1 does not exist");
  EXPECT_ERROR(interpreter_->bind_input(0, DeviceBuffer(kMemory, nullptr, 4)), "the buffer is null");
  EXPECT_ERROR(interpreter_->bind_input(0, DeviceBuffer(7, &in_, 4)), "takes buffers of kind 7");
  ASSERT_OK(interpreter_->bind_output(0, buffer(out_, 3)));
  EXPECT_ERROR(interpreter_->invoke(), "its device buffer has 3 bytes, and needs 4");
  ASSERT_OK(interpreter_->bind_output(0, buffer(in_)));
  EXPECT_ERROR(interpreter_->invoke(), "is written to the device buffer that tensor 0 has too");
  EXPECT_THAT(journal_.calls, ElementsAre());
}

}  // namespace
}  // namespace deputy::test
