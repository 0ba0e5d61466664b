// faults_test.cc has the breaches of buffers whose size is known in advance.
#include "deputy/conformance/harness/fence.h"

#include "deputy/ops/indexing.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using Damage = void (*)(std::byte* data, size_t size);

// WHERE sizes its output while it runs. `damage` then gets that output.
Result<Arrays> run_where(Damage damage) {
  static const DeputyBackend& reference = *must(Registry().find_backend("reference"));
  static Damage current = nullptr;
  current = damage;
  DeputyBackend faulty = reference;
  faulty.run = [](void* program, DeputyRun* run, DeputyError* error) {
    const DeputyStatus status = reference.run(program, run, error);
    current(static_cast<std::byte*>(run->buffers[1]->data), run->buffers[1]->size);
    return status;
  };
  const conformance::FencedBackend fenced(faulty, "fenced");
  Registry registry;
  DEPUTY_TRY(registry.add_backend(&fenced));

  ops::Builder b;
  b.output(b.add(ops::Where{}, {b.input(ElementType::float32, {3})}, ops::OutputType{ElementType::int64}));
  const auto interpreter =
      DEPUTY_TRY(create_interpreter(share(std::move(b)), {.backends = "fenced:required=true"}, registry));
  return run(*interpreter, {Array::of<float>({1, 0, 1})});
}

TEST(Fence, CoversAnOutputThatIsSizedDuringTheRun) {
  EXPECT_THAT(must(run_where([](std::byte*, size_t) {}))[0].as<int64_t>(), testing::ElementsAre(0, 2));
  EXPECT_ERROR(run_where([](std::byte* data, size_t size) { data[size] = {}; }), "wrote past the end of tensor 1");
}

}  // namespace
}  // namespace deputy::test
