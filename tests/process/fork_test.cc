#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "../core/graphs.h"
#include "deputy/ops/matmul.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/testing/scripted_backend.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;

// The child's failures are printed there, and a hang ends in SIGALRM.
void in_child(const std::function<void()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(work());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_EQ(status, 0);
}

// Each task waits for the other, so this returns only if the pool has a second thread.
void meet(ThreadPool& pool) {
  std::atomic<int> present = 0;
  pool.parallel_for(2, [&](int, int) {
    for (++present; present < 2;) std::this_thread::yield();
  });
}

TEST(Fork, APoolStartsNewThreadsOrEndsWithoutAny) {
  auto pool = std::make_unique<ThreadPool>(2);
  meet(*pool);
  in_child([&] {
    meet(*pool);
    pool.reset();
  });
  in_child([&] {
    ThreadPool other(2);
    pool.reset();
    meet(other);
  });
  meet(*pool);
}

TEST(Fork, ARegisteredBackendCompilesAgainAndOutputsStayWhereTheyAre) {
  ScriptedBackend vendor("vendor", {0, 1, 3});
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto interpreter = must(create_interpreter(chain_of(5), {.backends = "vendor:required=true,cpu"}, registry));
  ASSERT_EQ(run_chain(*interpreter), 31);
  const std::span<float> input = interpreter->input(0).as<float>(), output = interpreter->output(0).as<float>();
  in_child([&] {
    input[0] = 100;
    ASSERT_OK(interpreter->invoke());
    EXPECT_EQ(output[0], 131);
    EXPECT_EQ(vendor.compiled.size(), 4);
    EXPECT_THAT(placement(*interpreter), ElementsAre("vendor", "vendor", "cpu", "vendor", "cpu"));
    EXPECT_TRUE(interpreter->events().empty());
  });
}

TEST(Fork, ABackendThatSaysItIsSafeKeepsItsPrograms) {
  ScriptedBackend vendor("vendor", {0}, DEPUTY_BACKEND_FORK_SAFE);
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto interpreter = must(create_interpreter(chain_of(2), {.backends = "vendor,cpu"}, registry));
  ASSERT_OK(interpreter->allocate_tensors());
  in_child([&] {
    EXPECT_EQ(run_chain(*interpreter), 3);
    EXPECT_EQ(vendor.compiled.size(), 1);
    EXPECT_THAT(vendor.ran, ElementsAre(0));
  });
}

TEST(Fork, PlansForEarlierShapesAreMadeAgainToo) {
  ScriptedBackend vendor("vendor", {0});
  Registry registry;
  ASSERT_OK(registry.add_backend(vendor.table()));
  const auto interpreter = must(create_interpreter(chain_of(2), {.backends = "vendor:required=true,cpu"}, registry));
  ASSERT_OK(interpreter->allocate_tensors());
  ASSERT_OK(interpreter->resize_input(0, {2}));
  ASSERT_OK(interpreter->allocate_tensors());
  in_child([&] {
    EXPECT_THAT(must(run(*interpreter, {Array::of<float>({1, 2})}))[0].as<float>(), ElementsAre(4, 5));
    ASSERT_OK(interpreter->resize_input(0, {1}));
    EXPECT_EQ(run_chain(*interpreter), 3);
    EXPECT_EQ(vendor.compiled.size(), 4);
  });
}

TEST(Fork, WaitsForTheTablesThatInterpretersShare) {
  ops::Builder b;
  b.output(b.add(ops::FullyConnected{}, {b.input(ElementType::float32, {1, 2}), b.constant<float>({1, 2}, {2, 3})}));
  const auto model = share(std::move(b));
  std::atomic<bool> is_locked = false;
  const std::jthread holder([&] {
    const std::lock_guard lock(process_mutex());
    is_locked = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  });
  while (!is_locked) std::this_thread::yield();
  in_child([&] { EXPECT_THAT(must(run(model, {Array::of<float>({1, 10})}, "cpu"))[0].as<float>(), ElementsAre(32)); });
}

}  // namespace
}  // namespace deputy::test
