#include <malloc.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "deputy/ops/unary.h"
#include "deputy/runtime/host/backend.h"
#include "workers.h"

namespace deputy::test {
namespace {

using testing::HasSubstr;

const std::string kRoutes[] = {"isolate=true", "via=" ERRATIC_WORKER};

// Invokes it beside the reference backend, which must give the same bits.
void expect_right(Interpreter& interpreter, const std::shared_ptr<const Model>& model, int invokes,
                  const std::function<void(int)>& before = {}) {
  const auto oracle = must(create_interpreter(model, {.backends = "reference"}));
  for (int i = 0; i < invokes; ++i) {
    if (before) before(i);
    const Arrays inputs = random_inputs(*model, i);
    ASSERT_EQ(must(run(interpreter, inputs)), must(run(*oracle, inputs))) << "invoke " << i;
  }
}

std::string messages(const Interpreter& interpreter) {
  std::string all;
  for (const Event& event : interpreter.events()) all += format("{}: {}\n", event.kind, event.message);
  return all;
}

template <class Condition>
void wait_until(const Condition& holds) {
  while (!holds()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST_F(Workers, RunStateFoldedConstantsAndDynamicShapes) {
  for (const std::string& route : kRoutes) {
    for (const auto& model : {remembering(), searching()}) {
      const auto interpreter = start(model, "reference:" + route + ":required=all,reference");
      expect_right(*interpreter, model, 4);
      EXPECT_EQ(children_of(getpid()).size(), 1U);
    }
    const auto talkative = start(remembering(), "erratic:when=run:how=print:required=all:" + route);
    expect_right(*talkative, remembering(), 1);
  }
  EXPECT_THAT(children_of(getpid()), testing::IsEmpty());
}

TEST_F(Workers, FollowAResize) {
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.input(ElementType::float32, {1})}));
  const auto model = share(std::move(b));
  for (const std::string& route : kRoutes) {
    const auto interpreter = start(model, "cpu:required=all:" + route);
    for (const int size : {1, 300000, 7, 1}) {
      ASSERT_OK(interpreter->resize_input(0, {size}));
      EXPECT_EQ(must(run(*interpreter, {Array::of(std::vector<float>(size, 2))}))[0].as<float>(),
                std::vector<float>(size, -2));
    }
  }
}

TEST_F(Workers, OfferTheModelToAPluginInPlainC) {
  const std::string copy = format("{}deputy-copy-{}.tflite", testing::TempDir(), getpid());
  for (const std::string& route : kRoutes) {
    const auto interpreter = start(remembering(), format(MODEL_COPIER ":to='{}':{}", copy, route));
    ASSERT_OK(interpreter->allocate_tensors());
    EXPECT_THAT(messages(*interpreter), testing::StartsWith("claimed_nothing"));  // and not claim_failed
    expect_right(*start(must(load_model(copy)), "reference"), remembering(), 2);
    std::filesystem::remove(copy);
  }
}

TEST_F(Workers, AreNotOfferedInlinedComposites) {
  const auto backend = must(create_delegate(remembering(), {"erratic", {{"isolate", "true"}}}));
  EXPECT_FALSE(backend->has(DEPUTY_BACKEND_INLINED_COMPOSITES));  // though the backend in the worker has the flag
}

TEST_F(Workers, ContainEveryWayToFailAtEveryPoint) {
  for (const auto& [how, end] :
       {std::pair{"crash", "died of SIGSEGV"}, {"abort", "died of SIGABRT"}, {"exit", "exited with status 7"}}) {
    for (const auto& [when, kind] : {std::pair{"create", "load_failed"},
                                     {"claim", "claim_failed"},
                                     {"compile", "compile_failed"},
                                     {"run", "run_failed"}}) {
      const auto interpreter =
          start(remembering(), format("erratic:when={}:how={}:{}", when, how, kRoutes[*how == 'a' ? 1 : 0]));
      expect_right(*interpreter, remembering(), 3);
      EXPECT_THAT(messages(*interpreter),
                  testing::AllOf(testing::StartsWith(kind), HasSubstr(format("its worker {}", end))));
      EXPECT_EQ(placement(*interpreter).back(), "reference");
    }
  }
}

TEST_F(Workers, AHangEndsAtTheTimeout) {
  for (const char* when : {"create", "claim", "compile", "run"}) {
    const auto interpreter = start(remembering(), format("erratic:when={}:how=hang:isolate=true:timeout_ms=400", when));
    expect_right(*interpreter, remembering(), 2);
    EXPECT_THAT(messages(*interpreter), HasSubstr("did not answer within timeout_ms=400"));
    EXPECT_THAT(children_of(getpid()), testing::IsEmpty());
  }
}

TEST_F(Workers, OnlyThePartitionThatCrashesMoves) {
  for (const char* when : {"compile", "run"}) {
    const auto interpreter = start(remembering(), format("erratic:when={}:how=crash:op=TANH:isolate=true", when));
    expect_right(*interpreter, remembering(), 5);
    EXPECT_THAT(placement(*interpreter),
                testing::ElementsAre("constant", "constant", "erratic", "reference", "erratic"));
    EXPECT_EQ(interpreter->events().size(), 1U);
  }
  const auto required = start(remembering(), "erratic:when=run:how=abort:isolate=true:required=true");
  EXPECT_ERROR(run(*required, random_inputs(*remembering(), 0)), "its worker died of SIGABRT");
}

TEST_F(Workers, StateSurvivesKillsAtRandomAndNothingGrows) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  for (const std::string& route : kRoutes) {
    const auto interpreter = start(remembering(), "erratic:op=RNN:" + route);
    std::mt19937 random(1);
    std::optional<std::jthread> killer;
    std::vector<std::pair<size_t, ptrdiff_t>> usage;
    usage.reserve(10);
    expect_right(*interpreter, remembering(), 1000, [&](int invoke) {
      // The kill lands in one of the next few invokes, or between two.
      if (invoke % 125 == 10)
        killer.emplace(
            [victim = children_of(getpid()).at(0), delay = random() % 300] { usleep(delay), kill(victim, SIGKILL); });
      if (invoke % 125 == 100) killer.reset();
      if (invoke % 125 == 124) usage.emplace_back(mallinfo2().uordblks, descriptors());
    });
    EXPECT_THAT(messages(*interpreter), HasSubstr("its worker died of SIGKILL, and was restarted"));
    EXPECT_THAT(placement(*interpreter), testing::ElementsAre("constant", "constant", "erratic", "erratic", "erratic"));
    EXPECT_EQ(usage.back().second, usage[0].second);
    EXPECT_LT(usage.back().first, usage[0].first + 8192);  // an event for each partition, at most

    kill(children_of(getpid()).at(0), SIGKILL);
    wait_until([] { return !is_running(children_of(getpid()).at(0)); });
    ASSERT_OK(interpreter->reset_variables());
    expect_right(*interpreter, remembering(), 2);
    EXPECT_THAT(messages(*interpreter), HasSubstr("has been restarted 8 times, and is given up"));
    EXPECT_THAT(children_of(getpid()), testing::IsEmpty());
  }
}

TEST_F(Workers, CancellingStopsOneThatHangs) {
  const auto interpreter = start(remembering(), "erratic:when=run:how=hang:isolate=true:timeout_ms=0");
  ASSERT_OK(interpreter->allocate_tensors());
  const std::jthread canceller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) usleep(20000), interpreter->cancel();
  });
  EXPECT_EQ(interpreter->invoke().error().code(), ErrorCode::cancelled);
  EXPECT_THAT(interpreter->events(), testing::IsEmpty());
}

TEST_F(Workers, NoneOutlivesItsParentEvenIfItHangs) {
  int told[2];
  ASSERT_EQ(pipe(told), 0);
  const pid_t application = fork();
  if (application == 0) {
    const auto interpreter = start(remembering(), "erratic:when=run:how=hang:isolate=true:timeout_ms=0");
    _exit(interpreter->allocate_tensors().ok() && write(told[1], "", 1) == 1 && interpreter->invoke().ok() ? 0 : 1);
  }
  close(told[1]);
  char ready = 0;
  ASSERT_EQ(read(told[0], &ready, 1), 1);
  close(told[0]);
  const pid_t worker = children_of(application).at(0);
  usleep(50000);
  kill(application, SIGKILL);
  waitpid(application, nullptr, 0);
  wait_until([&] { return !is_running(worker); });  // or the test's own limit ends it
  EXPECT_FALSE(is_running(worker));
}

TEST_F(Workers, MistakesAreErrorsAndMisfortunesAreEvents) {
  const auto create = [](const std::string& list) { return create_interpreter(remembering(), {.backends = list}); };
  EXPECT_ERROR(create("npu:isolate=true"), "backend 'npu', in its worker: there is no backend 'npu'");
  EXPECT_ERROR(create("cpu:isolate=true:speed=11"), "there is no option 'speed'");
  EXPECT_ERROR(create("cpu:timeout_ms=5"), "needs isolate or via");
  EXPECT_ERROR(create("cpu:via=x:isolate=false"), "contradicts");
  EXPECT_ERROR(create("cpu:via='a \"b'"), "unclosed quote");
  int handle = 0;
  EXPECT_ERROR(create_interpreter(remembering(),
                                  {.backends = BackendList{{"cpu", {{"isolate", "true"}, {"device", "", &handle}}}}}),
               "is a handle");

  for (const auto& [list, message] :
       {std::pair{"./absent.so:isolate=true", "absent.so"},
        {"cpu:via=no-such-program", "cannot start 'no-such-program'"},
        {"cpu:via=false", "its worker exited with status 1"},
        {"cpu:via='true; " ERRATIC_WORKER "'", "cannot start 'true;'"},
        {"cpu:via='sh -c \"echo Welcome to the board; exec " ERRATIC_WORKER "\"'", "it sent 'Welcome to the board'"}}) {
    const auto interpreter = start(remembering(), list);
    expect_right(*interpreter, remembering(), 1);
    EXPECT_THAT(messages(*interpreter), testing::AllOf(testing::StartsWith("load_failed"), HasSubstr(message)));
  }
}

}  // namespace
}  // namespace deputy::test
