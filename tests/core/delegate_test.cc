// ModifyGraphWithDelegate and its undo.
#include "deputy/testing/scripted_backend.h"
#include "graphs.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;

class Delegates : public testing::Test {
 protected:
  Status apply(const ScriptedBackend& backend) {
    Registry registry;
    DEPUTY_TRY(registry.add_backend(backend.table()));
    return interpreter_->modify_graph_with_delegate(
        DEPUTY_TRY(create_delegate(model_, {backend.table()->name}, 1, registry)));
  }

  ScriptedBackend first_{"first", {0}};
  ScriptedBackend second_{"second", {0, 1}};
  std::shared_ptr<const Model> model_ = chain_of(3);
  std::unique_ptr<Interpreter> interpreter_ = must(create_interpreter(model_, {.backends = "cpu"}));
};

TEST_F(Delegates, ComeInOrderAndBeforeTheList) {
  ASSERT_OK(interpreter_->allocate_tensors());
  ASSERT_OK(apply(first_));
  ASSERT_OK(apply(second_));
  EXPECT_THAT(placement(*interpreter_), ElementsAre("first", "second", "cpu"));
  EXPECT_EQ(run_chain(*interpreter_), 7);
  EXPECT_THAT(first_.ran, ElementsAre(0));
  EXPECT_THAT(second_.ran, ElementsAre(1));
}

TEST_F(Delegates, AFailureUndoesAllAndLeavesAnInterpreterThatRuns) {
  ASSERT_OK(apply(first_));
  interpreter_->input(0).as<float>()[0] = 100;
  second_.before_compile = [](const sdk::Partition&) -> Status { return Error("no firmware"); };

  const Status status = apply(second_);
  EXPECT_ERROR(status, "delegate 'second' failed to compile node 1 (ADD): no firmware; all delegates were undone");
  EXPECT_EQ(status.error().code(), ErrorCode::delegate);
  EXPECT_THAT(placement(*interpreter_), ElementsAre("cpu", "cpu", "cpu"));
  ASSERT_OK(interpreter_->invoke());
  EXPECT_EQ(interpreter_->output(0).as<float>()[0], 107);
  EXPECT_TRUE(first_.ran.empty());
}

TEST_F(Delegates, CanBeUndoneOnPurpose) {
  ASSERT_OK(apply(second_));
  ASSERT_OK(interpreter_->undo_delegates());
  EXPECT_THAT(placement(*interpreter_), ElementsAre("cpu", "cpu", "cpu"));
  EXPECT_EQ(run_chain(*interpreter_), 7);
}

TEST_F(Delegates, AreAppliedAgainAfterAResize) {
  ASSERT_OK(apply(first_));
  ASSERT_OK(interpreter_->resize_input(0, {2}));
  EXPECT_THAT(must(run(*interpreter_, {Array::of<float>({0, 1})}))[0].as<float>(), ElementsAre(7, 8));
  EXPECT_THAT(first_.ran, ElementsAre(0));

  first_.before_compile = [](const sdk::Partition&) -> Status { return Error("batch too large"); };
  ASSERT_OK(interpreter_->resize_input(0, {3}));
  EXPECT_ERROR(interpreter_->allocate_tensors(), "batch too large");
  ASSERT_OK(interpreter_->allocate_tensors());
  EXPECT_THAT(placement(*interpreter_), ElementsAre("cpu", "cpu", "cpu"));
}

TEST_F(Delegates, OneThatClaimsNothingSucceedsAndANullOneDoesNot) {
  ASSERT_OK(apply(first_));
  second_.group = [](int) { return std::nullopt; };
  ASSERT_OK(apply(second_));
  EXPECT_EQ(interpreter_->events().at(0).kind, EventKind::claimed_nothing);
  EXPECT_EQ(interpreter_->modify_graph_with_delegate(nullptr).error().code(), ErrorCode::delegate);
  EXPECT_THAT(placement(*interpreter_), ElementsAre("first", "cpu", "cpu"));
}

}  // namespace
}  // namespace deputy::test
