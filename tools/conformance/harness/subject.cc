#include "deputy/conformance/harness/subject.h"

#include <algorithm>

#include "deputy/registry/remote.h"

namespace deputy::conformance {
namespace {

constexpr std::string_view kOracle = "reference";

void ignore(const Event&) {}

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
  DEPUTY_TRY(runner.invoke());
  Arrays outputs;
  for (int i = 0; i < runner.output_count(); ++i) {
    const TensorView output = runner.output(i);
    outputs.push_back({output.info->type, output.shape, {output.bytes.begin(), output.bytes.end()}});
  }
  return outputs;
}

Result<Turns> run_oracle(const Registry& registry, const std::shared_ptr<const Model>& model, const Turns& turns,
                         const DeputyBackend* first) {
  Registry extended = registry;
  if (first != nullptr) DEPUTY_TRY(extended.add_backend(first));
  const BackendList list{{first != nullptr ? first->name : std::string(kOracle)}};
  const auto interpreter = DEPUTY_TRY(create_interpreter(model, {.backends = list, .on_event = ignore}, extended));
  Turns outputs;
  for (const Arrays& inputs : turns) outputs.push_back(DEPUTY_TRY(invoke_on(*interpreter, inputs)));
  return outputs;
}

// One in another process stays there, and takes its own options with it.
Result<const DeputyBackend*> Subject::table_for(BackendChoice& choice) {
  const SplitOptions split = DEPUTY_TRY(split_options(choice.options).within("backend '{}'", choice.name));
  if (!split.isolation) {
    DEPUTY_TRY(create_delegate(empty_model(), choice, trial_.threads, trial_.registry));
    return trial_.registry.find_backend(choice.name);
  }
  RemoteTable remote = DEPUTY_TRY(load_remotely(choice.name, split, Purpose::trial));
  DEPUTY_TRY(std::move(remote.loaded).within("backend '{}' did not load", choice.name));
  std::erase_if(choice.options, [](const BackendOption& option) {
    return option.name != "max_partitions" && option.name != "min_nodes";
  });
  return remote_tables_.emplace_back(remote.table).get();
}

Result<std::unique_ptr<Subject>> Subject::load(const Trial& trial) {
  std::unique_ptr<Subject> subject(new Subject(trial));
  subject->list_ = DEPUTY_TRY(parse_backend_list(trial.backends));
  DEPUTY_REQUIRE(!subject->list_.empty(), "no backend is named");
  if (subject->list_.size() > 1 && subject->list_.back().name == kOracle) subject->list_.pop_back();

  for (BackendChoice& choice : subject->list_) {
    const DeputyBackend& table = *DEPUTY_TRY(subject->table_for(choice));
    // A registered name is no path, and is not the oracle's.
    std::string name = table.name == kOracle ? "fenced reference" : table.name;
    if (name.ends_with(".so")) name.resize(name.size() - 3);
    std::ranges::replace(name, '/', '_');
    while (subject->includes(name)) name += '\'';
    DEPUTY_TRY(subject->registry_.add_backend(&subject->fenced_.emplace_back(table, name)));
    DEPUTY_TRY(
        subject->registry_apart_.add_backend(&subject->fenced_.emplace_back(table, name, Fencing{.apart = true})));
    choice.name = name;
    std::erase_if(choice.options,
                  [](const BackendOption& option) { return option.name == "required" || option.name == "verify"; });
    if (!subject->remote_tables_.empty())
      DEPUTY_TRY(create_delegate(empty_model(), choice, trial.threads, subject->registry_));
  }
  return subject;
}

Result<std::unique_ptr<Interpreter>> Subject::start(std::shared_ptr<const Model> model, int threads) const {
  return create_interpreter(std::move(model), {.backends = list_, .threads = threads, .on_event = ignore}, registry_);
}

Result<std::unique_ptr<Interpreter>> Subject::start_apart(std::shared_ptr<const Model> model, int threads) const {
  return create_interpreter(std::move(model), {.backends = list_, .threads = threads, .on_event = ignore},
                            registry_apart_);
}

bool Subject::includes(const std::string& name) const {
  return std::ranges::any_of(fenced_, [&](const FencedBackend& backend) { return backend.name == name; });
}

}  // namespace deputy::conformance
