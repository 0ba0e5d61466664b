// A fuzzer that finds nothing is good news only if its cases run and its checks can fail.
#include "../core/graphs.h"
#include "deputy/conformance/harness/fence.h"
#include "deputy/format/writer.h"
#include "deputy/ops/control.h"
#include "exercise.h"
#include "mutator.h"

namespace deputy::test {
namespace {

Status try_model(const Model& model) { return fuzz::exercise(DEPUTY_TRY(write_model(model)).bytes()); }

TEST(Mutator, MakesModelsThatRunAndModelsThatAreRefused) {
  fuzz::Dice dice(1);
  int ran = 0;
  for (int attempt = 0; attempt < 300; ++attempt) {
    Model model = *chain_of(2);
    if (attempt % 10 == 0) fuzz::splice(model, *chain_of(1), dice);
    if (attempt % 10 == 1) fuzz::nest(model, dice);
    fuzz::mutate(model, dice);
    ran += try_model(model).ok() ? 1 : 0;
  }
  EXPECT_GT(ran, 75);
  EXPECT_LT(ran, 275);
}

TEST(Exercise, EndsAnEndlessLoop) {
  std::vector<ops::Builder> graphs(3);
  for (ops::Builder& b : graphs) b.input(ElementType::float32, {1});
  graphs[0].output(graphs[0].add(ops::While{1, 2}, {0}));
  graphs[1].output(graphs[1].constant(ElementType::boolean, {}, Array::of<uint8_t>({1}).bytes));
  graphs[2].output(0);
  EXPECT_ERROR(try_model(join_graphs(graphs)), "cancelled");
}

// Runs `x + 1` on a backend that then writes one byte, at `offset` in `tensor`.
void run_with_stray_write(int tensor, size_t offset) {
  static const DeputyBackend& reference = *must(Registry().find_backend("reference"));
  static std::pair<int, size_t> target;
  target = {tensor, offset};
  DeputyBackend stray = reference;
  stray.run = [](void* program, DeputyRun* run, DeputyError* error) {
    const DeputyStatus status = reference.run(program, run, error);
    static_cast<char*>(run->buffers[target.first]->data)[target.second] = 1;
    return status;
  };
  const conformance::FencedBackend fence(stray, "fenced", {.on_breach = fuzz::die_of});
  Registry registry;
  ASSERT_OK(registry.add_backend(&fence));
  EXPECT_GT(run_chain(*must(create_interpreter(chain_of(1), {.backends = "fenced"}, registry))), 1);
}

TEST(FenceDeathTest, LetsAKernelWriteOnlyItsOutputs) {
  run_with_stray_write(2, 0);
  EXPECT_DEATH(run_with_stray_write(2, 4), "it wrote past the end of tensor 2");
  EXPECT_DEATH(run_with_stray_write(0, 0), "it changed its input, tensor 0");
}

}  // namespace
}  // namespace deputy::test
