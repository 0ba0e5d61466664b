// The registry of a build without plugins/remote.
#include "deputy/ops/unary.h"
#include "deputy/platform/child_process.h"
#include "deputy/registry/remote.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

Result<std::unique_ptr<Interpreter>> negation_on(const std::string& backends) {
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.input(ElementType::float32, {2})}));
  return create_interpreter(share(b), {.backends = backends, .on_event = [](const Event&) {}});
}

TEST(NoRemote, AskingForAWorkerIsAnErrorThatNamesTheBuildOption) {
  const std::string why = "this Deputy was built without workers (-DDEPUTY_REMOTE=OFF)";
  EXPECT_ERROR(negation_on("cpu:isolate=true"), "backend 'cpu': option 'isolate' cannot be used, since " + why);
  EXPECT_ERROR(negation_on("cpu:via=somewhere"), "option 'via' cannot be used, since " + why);
  EXPECT_ERROR(negation_on("auto:isolate=true"), why);
  EXPECT_ERROR(run_worker(Registry(), false), why);
}

TEST(NoRemote, APluginThatAForkHasLeftUnusableFallsBack) {
  ASSERT_OK(negation_on(NEGATE_PLUGIN ":required=true"));
  const auto report_event = [](const Stream& to_parent) -> Status {
    const auto interpreter = DEPUTY_TRY(negation_on(NEGATE_PLUGIN ",cpu"));
    DEPUTY_TRY(run(*interpreter, {Array::of<float>({1, 2})}));
    return to_parent.write_block(std::as_bytes(std::span(interpreter->events().at(0).message)));
  };
  const std::vector<std::byte> event = must(must(ChildProcess::fork(report_event, {}))->stream().read_block());
  EXPECT_THAT(std::string(reinterpret_cast<const char*>(event.data()), event.size()),
              testing::HasSubstr("it was loaded before this process was forked, and this Deputy was built without"));
}

}  // namespace
}  // namespace deputy::test
