#include "deputy/conformance/harness/children.h"

#include <unistd.h>

#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using conformance::Child;
using conformance::Message;

TEST(Child, KeepsItsStateUntilItDies) {
  int served = 0;
  Child child(60, [&](const Message& request) -> Result<Message> {
    if (request.at(0) == "die") _exit(7);
    DEPUTY_REQUIRE(request[0] != "fail", "it was told to fail");
    return Message{std::to_string(++served)};
  });
  EXPECT_EQ(must(child.ask({"count"})).message, Message{"1"});
  EXPECT_ERROR(child.ask({"fail"}), "it was told to fail");
  EXPECT_EQ(must(child.ask({"count"})).message, Message{"2"});
  EXPECT_EQ(must(child.ask({"die"})).death, "the process exited with status 7");
  EXPECT_EQ(must(child.ask({"count"})).message, Message{"1"});
}

TEST(Child, CarriesMessagesThatNoSocketHolds) {
  Child child(60, [](const Message& request) -> Result<Message> { return Message{request.at(1), request.at(0)}; });
  const std::string large(size_t{20} << 20, 'x');
  EXPECT_TRUE(must(child.ask({large, "small"})).message == (Message{"small", large}));
}

}  // namespace
}  // namespace deputy::test
