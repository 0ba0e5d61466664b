#include "deputy/platform/child_process.h"

#include <unistd.h>

#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

constexpr std::chrono::seconds kAmpleTime{60};

Status hang(const Stream&) {
  while (true) pause();
}

TEST(ChildProcess, BlocksLargerThanASocketHoldsCrossBothWays) {
  std::vector<std::byte> block(3'000'001);
  for (size_t i = 0; i < block.size(); ++i) block[i] = static_cast<std::byte>(i % 251);
  const auto command = must(ChildProcess::spawn({"cat"}));
  const auto forked = must(ChildProcess::fork(
      [](const Stream& parent) -> Status { return parent.write_block(DEPUTY_TRY(parent.read_block())); }, {}));
  ASSERT_OK(forked->stream().write_block(block));
  EXPECT_TRUE(must(forked->stream().read_block()) == block);
  ASSERT_OK(command->stream().write_block(Bytes(block).first(3)));
  EXPECT_THAT(must(command->stream().read_block()), testing::ElementsAreArray(block.data(), 3));
}

TEST(ChildProcess, SaysHowItEnded) {
  const auto end_of = [](const std::function<Status(const Stream&)>& body) {
    const ProcessEnd end = must(ChildProcess::fork(body, {.dumps_core = false}))->stop(kAmpleTime);
    EXPECT_FALSE(end.was_killed);
    return end.description;
  };
  EXPECT_EQ(end_of([](const Stream&) { return Status(); }), "exited with status 0");
  EXPECT_EQ(end_of([](const Stream&) -> Status { throw std::runtime_error("it must not escape"); }),
            "exited with status 1");
  EXPECT_EQ(end_of([](const Stream&) -> Status { std::abort(); }), "died of SIGABRT");
  EXPECT_EQ(must(ChildProcess::spawn({"sh", "-c", "exit 7"}))->stop(kAmpleTime).description, "exited with status 7");
  EXPECT_ERROR(ChildProcess::spawn({"no-such-program"}), "cannot start 'no-such-program'");
}

TEST(ChildProcess, OneThatHangsMeetsTheDeadlineAndIsKilled) {
  const auto child = must(ChildProcess::fork(hang, {}));
  const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  EXPECT_ERROR(child->stream().read_block({.deadline = soon}), "no answer came in time");
  EXPECT_EQ(child->stream().read_block({.is_cancelled = [] { return true; }}).error().code(), ErrorCode::cancelled);
  EXPECT_FALSE(child->has_ended());
  EXPECT_TRUE(child->stop(std::chrono::milliseconds(20)).was_killed);
  EXPECT_EQ(child->stream().write_block({}).error().code(), ErrorCode::unavailable);  // and no SIGPIPE
}

TEST(ChildProcess, AForkOfTheParentLeavesItAlone) {
  auto child = must(ChildProcess::spawn({"cat"}));
  const auto drop = [&](const Stream&) { return child.reset(), Status(); };
  EXPECT_EQ(must(ChildProcess::fork(drop, {}))->stop(kAmpleTime).description, "exited with status 0");
  ASSERT_OK(child->stream().write_block({}));
  ASSERT_OK(child->stream().read_block());
}

TEST(ChildProcess, KeepsWhatItHasPrintedSinceTheLastClearing) {
  const auto print_each_block = [](const Stream& parent) -> Status {
    while (true) {
      const std::vector<std::byte> text = DEPUTY_TRY(parent.read_block());
      std::fwrite(text.data(), 1, text.size(), stderr);
      DEPUTY_TRY(parent.write_block({}));
    }
  };
  const auto child = must(ChildProcess::fork(print_each_block, {.captures_output = true}));
  for (const std::string_view text : {"the first text", "second"}) {
    child->clear_output();
    ASSERT_OK(child->stream().write_block(std::as_bytes(std::span(text))));
    ASSERT_OK(child->stream().read_block());
    EXPECT_EQ(child->output_tail(100), text);
  }
  EXPECT_EQ(child->output_tail(3), "ond");
}

}  // namespace
}  // namespace deputy::test
