#include "deputy/registry/deputy.h"

#include "deputy/base/log.h"
#include "deputy/registry/remote.h"
#include "deputy/tflite/delegate.h"

namespace deputy {
namespace {

constexpr std::string_view kReference = "reference";

// A mistake in the choice is an error. A backend that cannot start is one too if it is required, and else absent.
Result<std::shared_ptr<Backend>> start_backend(const BackendChoice& choice, const InterpreterOptions& options,
                                               const Registry& registry, std::shared_ptr<tflite::Host> host) {
  SplitOptions split = DEPUTY_TRY(split_options(choice.options).within("backend '{}'", choice.name));
  const auto pass_over = [&](const std::string& name, const Error& cause) -> Result<std::shared_ptr<Backend>> {
    const bool unavailable = cause.code() == ErrorCode::unavailable;
    const std::string message = (unavailable ? "has no device: " : "did not load: ") + cause.message();
    if (split.policy.required != BackendPolicy::Required::no) {
      return Error("required backend '{}' {}", name, message).with_code(cause.code());
    }
    return Backend::absent({name, unavailable ? EventKind::unavailable : EventKind::load_failed, message});
  };

  RemoteTable remote;
  if (split.isolation) {
    remote = DEPUTY_TRY(load_remotely(choice.name, split));
    if (!remote.loaded.ok()) return pass_over(choice.name, remote.loaded.error());
    split = {split.policy};
  }
  const Result<const DeputyBackend*> found = remote.table ? remote.table.get() : registry.find_backend(choice.name);
  if (!found.ok()) return registry.knows(choice.name) ? pass_over(choice.name, found.error()) : found.error();
  const DeputyBackend& table = **found;

  if (tflite::needs_host(table))
    split.for_backend.push_back({.name = std::string(tflite::kHostOption), .handle = &host});
  DEPUTY_TRY(option_values(table, split.for_backend).within("backend '{}'", table.name));
  Result<std::shared_ptr<Backend>> backend = instantiate(table, split, options.threads, options.reuse_memory);
  if (!backend.ok()) return pass_over(table.name, backend.error());
  if (!remote.table) return backend;
  const auto both =
      std::make_shared<std::pair<RemoteTable, std::shared_ptr<Backend>>>(remote, *backend);  // the table goes last
  return std::shared_ptr<Backend>(both, both->second.get());
}

std::shared_ptr<tflite::Host> host_for(std::shared_ptr<const Model> model, const InterpreterOptions& options) {
  return options.tflite_host ? options.tflite_host
                             : std::make_shared<tflite::Host>(std::move(model), std::max(options.threads, 1));
}

Result<BackendList> complete_list(const InterpreterOptions& options) {
  const auto* text = std::get_if<std::string>(&options.backends);
  BackendList list = text != nullptr ? DEPUTY_TRY(parse_backend_list(*text)) : std::get<BackendList>(options.backends);
  if (list.empty() && text != nullptr) list = DEPUTY_TRY(default_backend_list());
  if (list.empty() || list.back().name != kReference) list.push_back({std::string(kReference)});
  return list;
}

}  // namespace

Result<std::unique_ptr<Interpreter>> create_interpreter(std::shared_ptr<const Model> model,
                                                        const InterpreterOptions& options, const Registry& registry) {
  const Limits limits = options.limits ? *options.limits : DEPUTY_TRY(default_limits());
  InterpreterSetup setup{.operators = registry.operators(),
                         .reuse_memory = options.reuse_memory,
                         .limits = limits,
                         .on_event = options.on_event,
                         .observer = options.observer};
  if (!setup.on_event) setup.on_event = [](const Event& event) { log_line(to_string(event)); };
  const std::shared_ptr<tflite::Host> host = host_for(model, options);
  for (const BackendChoice& choice : DEPUTY_TRY(complete_list(options))) {
    setup.backends.push_back(DEPUTY_TRY(start_backend(choice, options, registry, host)));
  }
  return Interpreter::create(std::move(model), std::move(setup));
}

Result<std::shared_ptr<Backend>> create_delegate(std::shared_ptr<const Model> model, const BackendChoice& choice,
                                                 int threads, const Registry& registry) {
  const InterpreterOptions options{.threads = threads};
  std::shared_ptr<Backend> backend =
      DEPUTY_TRY(start_backend(choice, options, registry, host_for(std::move(model), options)));
  if (const std::optional<Event>& failure = backend->failure()) {
    return Error("delegate '{}' {}", failure->backend, failure->message)
        .with_code(failure->kind == EventKind::unavailable ? ErrorCode::unavailable : ErrorCode::failed);
  }
  return backend;
}

}  // namespace deputy
