#include "deputy/conformance/harness/tested_backends.h"

#include <algorithm>

#include "deputy/conformance/harness/call_timer.h"
#include "deputy/conformance/harness/fenced_invoke.h"
#include "deputy/registry/remote.h"

namespace deputy::conformance {
namespace {

constexpr std::string_view kOracle = "reference";

void ignore(const Event&) {}

bool limits_partitions(const BackendOption& option) {
  return option.name == "max_partitions" || option.name == "min_nodes";
}

std::shared_ptr<const Model> empty_model() { return std::make_shared<Model>(Model{.graphs = {{}}}); }

}  // namespace

Result<Arrays> invoke_on(Runner& runner, const Arrays& inputs) {
  if (!runner.is_allocated()) static_cast<void>(runner.allocate_tensors());  // they may be mere placeholders
  for (int i = 0; i < runner.input_count(); ++i) DEPUTY_TRY(runner.resize_input(i, inputs.at(i).shape));
  DEPUTY_TRY(runner.allocate_tensors());
  for (int i = 0; i < runner.input_count(); ++i) {
    const std::span<std::byte> memory = runner.input(i).bytes;
    DEPUTY_REQUIRE(memory.size() == inputs[i].bytes.size(), "input {} has {} bytes, but its value has {}", i,
                   memory.size(), inputs[i].bytes.size());
    std::ranges::copy(inputs[i].bytes, memory.begin());
  }
  std::optional<FencedInvoke> invoke;
  if (FencedInvoke::current() == nullptr) invoke.emplace();
  DEPUTY_TRY(runner.invoke());
  Arrays outputs;
  for (int i = 0; i < runner.output_count(); ++i) {
    const TensorView output = runner.output(i);
    outputs.push_back({output.info->type, output.shape, {output.bytes.begin(), output.bytes.end()}});
  }
  return outputs;
}

std::optional<Event> first_failure(const Interpreter& interpreter) {
  const auto found = std::ranges::find_if(interpreter.events(),
                                          [](const Event& event) { return event.kind != EventKind::claimed_nothing; });
  return found != interpreter.events().end() ? std::optional(*found) : std::nullopt;
}

Result<Invokes> run_oracle(const Registry& registry, const std::shared_ptr<const Model>& model,
                           const Invokes& invokes) {
  const auto interpreter =
      DEPUTY_TRY(create_interpreter(model, {.backends = std::string(kOracle), .on_event = ignore}, registry));
  Invokes outputs;
  for (const Arrays& inputs : invokes) outputs.push_back(DEPUTY_TRY(invoke_on(*interpreter, inputs)));
  return outputs;
}

Result<BackendList> tested_choices(const std::string& list) {
  BackendList choices = DEPUTY_TRY(parse_backend_list(list));
  DEPUTY_REQUIRE(!choices.empty(), "no backend is named");
  if (choices.size() > 1 && choices.back().name == kOracle) choices.pop_back();
  return choices;
}

// A backend that runs in another process stays there, and is given its own options there.
Result<const DeputyBackend*> TestedBackends::table_for(BackendChoice& choice) {
  const SplitOptions split = DEPUTY_TRY(split_options(choice.options).within("backend '{}'", choice.name));
  if (!split.isolation) {
    Result<const DeputyBackend*> table =
        timed(BackendCall::load, [&] { return settings_.registry.find_backend(choice.name); });
    // An instance shows that it starts. If it was not found, this has the better message.
    std::shared_ptr<Backend> instance = DEPUTY_TRY(timed(BackendCall::create, [&] {
      return create_delegate(empty_model(), choice, settings_.threads, settings_.registry);
    }));
    timed(BackendCall::destroy, [&] { instance.reset(); });
    return table;
  }
  RemoteTable remote =
      DEPUTY_TRY(timed(BackendCall::load, [&] { return load_remotely(choice.name, split, Purpose::trial); }));
  DEPUTY_TRY(std::move(remote.loaded).within("backend '{}' did not load", choice.name));
  std::erase_if(choice.options, std::not_fn(limits_partitions));
  return remote_tables_.emplace_back(remote.table).get();
}

Result<std::unique_ptr<TestedBackends>> TestedBackends::load(const CheckSettings& settings) {
  std::unique_ptr<TestedBackends> tested(new TestedBackends(settings));
  tested->list_ = DEPUTY_TRY(tested_choices(settings.backends));

  for (BackendChoice& choice : tested->list_) {
    const DeputyBackend& table = *DEPUTY_TRY(tested->table_for(choice));
    accuracy::add_tolerances(tested->accuracy_.tolerances, DEPUTY_TRY(accuracy::declared_tolerances(table)));
    // The name under which it is registered must not look like a path, nor be that of the reference.
    std::string name = table.name == kOracle ? "fenced reference" : table.name;
    if (name.ends_with(".so")) name.resize(name.size() - 3);
    std::ranges::replace(name, '/', '_');
    while (tested->includes(name)) name += '\'';
    DEPUTY_TRY(tested->registry_.add_backend(&tested->fenced_.emplace_back(table, name)));
    choice.name = name;
    std::erase_if(choice.options,
                  [](const BackendOption& option) { return option.name == "required" || option.name == "verify"; });
    choice.options.push_back({"verify", "0"});
    if (!tested->remote_tables_.empty())
      DEPUTY_TRY(create_delegate(empty_model(), choice, settings.threads, tested->registry_));
  }
  return tested;
}

Result<std::unique_ptr<Interpreter>> TestedBackends::start(std::shared_ptr<const Model> model, int threads,
                                                           std::shared_ptr<Verifier> verifier) const {
  const InterpreterOptions options{
      .backends = list_, .threads = threads, .on_event = ignore, .verifier = std::move(verifier)};
  return create_interpreter(std::move(model), options, registry_);
}

BackendList TestedBackends::without_limits(const std::string& name) const {
  BackendList list = list_;
  std::erase_if(list, [&](const BackendChoice& choice) { return !name.empty() && choice.name != name; });
  for (BackendChoice& choice : list) std::erase_if(choice.options, limits_partitions);
  return list;
}

Result<std::unique_ptr<Interpreter>> TestedBackends::start_part(std::shared_ptr<const Model> model, int threads,
                                                                const std::string& name) const {
  return create_interpreter(std::move(model),
                            {.backends = without_limits(name), .threads = threads, .on_event = ignore}, registry_);
}

Result<std::shared_ptr<Backend>> TestedBackends::instance_of(const std::string& name,
                                                             std::shared_ptr<const Model> model, int threads) const {
  return create_delegate(std::move(model), without_limits(name).at(0), threads, registry_);
}

bool TestedBackends::includes(const std::string& name) const {
  return std::ranges::any_of(fenced_, [&](const FencedBackend& backend) { return backend.name == name; });
}

}  // namespace deputy::conformance
