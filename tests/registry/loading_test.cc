#include <dlfcn.h>

#include "deputy/ops/unary.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<const Model> negation() {
  ops::Builder b;
  b.output(b.add(ops::Neg{}, {b.input(ElementType::float32, {2})}));
  return share(b);
}

std::string plugin(const std::string& name) { return TEST_PLUGINS "/libdeputy_" + name + ".so"; }

void expect_runs_on(const std::string& backend, const BackendChoice& choice, const Registry& registry = {}) {
  const auto interpreter = must(create_interpreter(negation(), {.backends = BackendList{choice}}, registry));
  EXPECT_THAT(must(run(*interpreter, {Array::of<float>({1, -2})}))[0].as<float>(), ElementsAre(-1, 2));
  EXPECT_THAT(placement(*interpreter), ElementsAre(backend));
}

TEST(Loading, APluginInPlainCRunsByPath) {
  expect_runs_on("negate", {plugin("negate")});
  EXPECT_THAT(Registry().describe(plugin("negate")).devices, ElementsAre("abacus"));
}

TEST(Loading, TheCpuBackendIsAPluginToo) { expect_runs_on("cpu", {PRODUCT_PLUGINS "/libdeputy_cpu.so"}); }

TEST(Loading, NamesAreFoundOnThePathAndNeverInTheWorkingDirectory) {
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(TEST_PLUGINS);
  setenv("DEPUTY_PLUGIN_PATH", ":/nowhere:", 1);
  EXPECT_ERROR(create_interpreter(negation(), {.backends = "negate"}),
               "there is no backend 'negate'; known backends: cpu, example, ");
  std::filesystem::current_path(home);

  setenv("DEPUTY_PLUGIN_PATH", "/nowhere:" TEST_PLUGINS, 1);
  expect_runs_on("negate", {"negate"});
  unsetenv("DEPUTY_PLUGIN_PATH");
}

TEST(Loading, ARegistererIsFoundEvenInALibraryOfLocalScope) {
  Registry registry;
  EXPECT_ERROR(registry.add_registerer_by_name("register_nothing"),
               "no loaded library exports the registerer 'register_nothing'");
  ASSERT_NE(dlopen(plugin("no_entry").c_str(), RTLD_NOW | RTLD_LOCAL), nullptr);
  ASSERT_OK(registry.add_registerer_by_name("register_negate"));
  expect_runs_on("negate", {"negate"}, registry);
}

TEST(Loading, ATableThatCannotBeUsedIsRefused) {
  Registry registry;
  DeputyBackend table = *must(registry.find_backend("cpu"));
  table.run = nullptr;
  EXPECT_ERROR(registry.add_registerer([&](DeputyRegistry* target) { target->add_backend(target, &table); }),
               "'cpu' lacks compile, run or release");
  table.struct_size = 16;
  EXPECT_ERROR(registry.add_backend(&table), "does not set abi_version and struct_size");
  EXPECT_ERROR(registry.add_backend(must(registry.find_backend("reference"))), "the name 'reference' is reserved");
}

TEST(Loading, EachFailureHasItsOwnMessageAndFallsBackUnlessRequired) {
  const std::vector<std::pair<std::string, std::string>> failures{
      {plugin("absent"), "there is no such file"},
      {plugin("missing_library"), "needs the library libvendor_driver.so, which was not found"},
      {plugin("missing_symbol"), "uses the symbol vendor_driver_version, which no loaded library defines"},
      {plugin("no_entry"), "exports none of deputy_plugin_backend"},
      {plugin("too_new"), "needs version 2 of the plugin interface"},
      {plugin("no_device"), "nothing is plugged in"},
      {"./LICENSE", "is not a shared library that this process can load"},
  };
  for (const auto& [path, message] : failures) {
    SCOPED_TRACE(path);
    std::vector<Event> events;
    const auto on_event = [&](const Event& event) { events.push_back(event); };
    const auto interpreter =
        must(create_interpreter(negation(), {.backends = BackendList{{path}, {"cpu"}}, .on_event = on_event}));
    ASSERT_OK(interpreter->allocate_tensors());
    ASSERT_EQ(events.size(), 1);
    EXPECT_EQ(events[0].kind, path == plugin("no_device") ? EventKind::unavailable : EventKind::load_failed);
    EXPECT_THAT(events[0].message, HasSubstr(message));
    EXPECT_THAT(placement(*interpreter), ElementsAre("cpu"));
    EXPECT_THAT(interpreter->plan().nodes[0].declined.at(0).reason, HasSubstr(message));

    EXPECT_ERROR(create_interpreter(negation(), {.backends = BackendList{{path, {{"required", "true"}}}}}), message);
    EXPECT_ERROR(create_delegate(nullptr, {path}), message);
    EXPECT_FALSE(Registry().describe(path).available);
    EXPECT_THAT(Registry().describe(path).problem, HasSubstr(message));
  }
}

}  // namespace
}  // namespace deputy::test
