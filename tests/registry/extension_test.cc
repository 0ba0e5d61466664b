// What the host offers through DeputyConfig.extension.
#include "deputy/base/abi_errors.h"
#include "deputy/ops/binary.h"
#include "deputy/sdk/backend.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

std::shared_ptr<const Model> offset_by_constant() {
  ops::Builder b;
  b.output(b.add(ops::Add{}, {b.input(ElementType::float32, {2}), b.constant<float>({2}, {10, 20})}));
  return share(b);
}

void expect_offsets(const std::shared_ptr<const Model>& model) {
  EXPECT_THAT(must(run(model, {Array::of<float>({1, 2})}))[0].as<float>(), testing::ElementsAre(11, 22));
}

TEST(ModelExtension, APluginInPlainCGetsAFileThatRuns) {
  const std::string copy = format("{}deputy-copy-{}.tflite", testing::TempDir(), getpid());
  const auto interpreter =
      must(create_interpreter(offset_by_constant(), {.backends = BackendList{{MODEL_COPIER, {{"to", copy}}}}}));
  ASSERT_OK(interpreter->allocate_tensors());
  EXPECT_EQ(interpreter->events().at(0).kind, EventKind::claimed_nothing);  // and not claim_failed
  expect_offsets(must(load_model(copy)));
  std::filesystem::remove(copy);
}

TEST(ModelExtension, TheSdkReadsIt) {
  int calls = 0;
  const sdk::BackendTable table({.name = "reader", .create = [&](const sdk::Config& config) -> sdk::Created {
                                   EXPECT_EQ(config.extension("vendor.unknown"), nullptr);
                                   expect_offsets(must(read_model(must(config.model_file()))));
                                   ++calls;
                                   return Error("it has seen enough");
                                 }});
  Registry registry;
  ASSERT_OK(registry.add_backend(&table));
  EXPECT_ERROR(create_delegate(offset_by_constant(), {"reader"}, 1, registry), "it has seen enough");
  EXPECT_EQ(calls, 1);
}

TEST(ModelExtension, AnOlderHostIsNotAsked) {
  const auto beyond_the_end = [](const DeputyConfig*, const char*) -> const void* {
    ADD_FAILURE() << "a field that the host does not have was used";
    return nullptr;
  };
  const DeputyConfig older{.struct_size = offsetof(DeputyConfig, extension), .threads = 1, .extension = beyond_the_end};
  EXPECT_ERROR(sdk::Config(older).model_file(), "its host lacks the extension deputy.model");

  const DeputyBackend& copier = *must(Registry().find_backend(MODEL_COPIER));
  void* instance = nullptr;
  EXPECT_ERROR(call_across(copier.create, copier.user_data, &older, &instance), "the host offers no model");
}

}  // namespace
}  // namespace deputy::test
