#include <unistd.h>

#include <thread>

#include "deputy/base/abi_errors.h"
#include "deputy/conformance/harness/call_timer.h"
#include "deputy/ops/control.h"
#include "deputy/ops/unary.h"
#include "planted_backend.h"

namespace deputy::test {
namespace {

using namespace std::chrono_literals;

constexpr double kShortLimit = 0.5;  // seconds; the calls that must keep to it take microseconds

TEST(TimeLimit, NamesTheCallThatHung) {
  for (const std::string call : {"create", "claim", "compile", "run", "release", "destroy"}) {
    PlantedBackend backend({.on_call = [&](std::string_view made) {
      if (made == call) pause();
    }});
    backend.settings.timeout_seconds = kShortLimit;
    const conformance::CaseResult result = backend.run_case("RELU/float32/rank/1");
    EXPECT_EQ(result.outcome, conformance::Outcome::crashed);
    EXPECT_EQ(result.message, format("it hung: a call to {} did not end in 0.5 s", call));
  }
}

TEST(TimeLimit, SeesOneThreadHangWhileAnotherKeepsCalling) {
  conformance::Child child(kShortLimit, [](const conformance::Message&) -> Result<conformance::Message> {
    std::thread([] { conformance::timed(conformance::BackendCall::compile, pause); }).detach();
    while (true) conformance::timed(conformance::BackendCall::run, [] { std::this_thread::sleep_for(1ms); });
  });
  EXPECT_EQ(must(child.ask({})).death, "it hung: a call to compile did not end in 0.5 s");
}

TEST(TimeLimit, IsForEachCallAndNotForTheCase) {
  PlantedBackend backend({.on_call = [](std::string_view call) {
    if (call == "compile") std::this_thread::sleep_for(50ms);
  }});
  backend.settings.timeout_seconds = 1;
  const conformance::CaseResult result = backend.run_case("life/cycles/float32/relu");
  EXPECT_EQ(result.message, "");
  EXPECT_GT(result.seconds, 1.4) << "the case must outlast the limit";
}

TEST(TimeLimit, LeavesOutTheHostsOwnWork) {
  static constexpr auto work_for_long = [] { std::this_thread::sleep_for(800ms); };
  conformance::Child child(kShortLimit, [](const conformance::Message&) -> Result<conformance::Message> {
    DeputyBackend reader{.name = "reader"};
    reader.create = [](void*, const DeputyConfig*, void**, DeputyError*) -> DeputyStatus { return DEPUTY_OK; };
    reader.claim = [](void*, DeputyClaim* claim, DeputyError* error) -> DeputyStatus {
      return claim->graph->constant(claim->graph, 0, error) != nullptr ? DEPUTY_OK : DEPUTY_FAILED;
    };
    DeputyGraph graph{};
    graph.constant = [](const DeputyGraph* self, int32_t, DeputyError*) -> const void* {
      work_for_long();
      return self;
    };
    DeputyClaim claim{.graph = &graph};

    const conformance::FencedBackend fenced(reader, "fenced");
    void* instance = nullptr;
    DEPUTY_TRY(call_across(fenced.create, fenced.user_data, nullptr, &instance));
    work_for_long();
    DEPUTY_TRY(call_across(fenced.claim, instance, &claim));
    return conformance::Message();
  });
  EXPECT_EQ(must(child.ask({})).death, "");
}

// The loop would end after one turn, if the backend negated its value.
TEST(TimeLimit, EndsALoopThatAWrongValueMakesEndless) {
  std::vector<ops::Builder> graphs(3);
  for (ops::Builder& b : graphs) b.input(ElementType::boolean, {});
  graphs[0].output(graphs[0].add(ops::While{1, 2}, {0}));
  graphs[1].output(0);
  graphs[2].output(graphs[2].add(ops::LogicalNot{}, {0}));
  const auto model = std::make_shared<Model>();
  for (ops::Builder& b : graphs) model->graphs.push_back(std::move(b).finish().graphs[0]);

  PlantedBackend backend({.run = [](PlantedProgram& program, const sdk::Run& run) {
    std::this_thread::sleep_for(5ms);
    bytes_in(run, program.output)[0] = std::byte{1};
    return Status();
  }});
  backend.settings.timeout_seconds = kShortLimit;
  const auto check = [&](const conformance::TestedBackends& tested, int index) -> Result<conformance::Verdict> {
    const conformance::Arrays inputs{{ElementType::boolean, {}, {std::byte{1}}}};
    if (index == 0) return check_model(tested, model, {inputs}, 1);
    DEPUTY_TRY(conformance::invoke_on(*DEPUTY_TRY(tested.start(model, 1)), inputs));  // with nothing that checks it
    return conformance::Verdict();
  };
  std::array<std::string, 2> messages;
  ASSERT_OK(check_in_children(backend.settings, 2, check, [&](int index, const conformance::Verdict& verdict) {
    messages[index] = verdict.message;
  }));
  EXPECT_THAT(messages[0], testing::HasSubstr("it is 1, but should be 0"));
  EXPECT_EQ(messages[1], "it hung: a loop of calls to run did not end in 0.5 s");
}

}  // namespace
}  // namespace deputy::test
