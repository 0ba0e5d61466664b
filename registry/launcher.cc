#include "deputy/registry/launcher.h"

#include "deputy/registry/loader.h"
#include "deputy/registry/remote.h"
#include "deputy/tflite/delegate.h"

namespace deputy {

Launcher::Launcher(std::shared_ptr<const Model> shared_model, const InterpreterOptions& options, const Registry& known)
    : model(std::move(shared_model)),
      registry(known),
      threads(std::max(options.threads, 1)),
      reuse_memory(options.reuse_memory),
      host(options.tflite_host ? options.tflite_host : std::make_shared<tflite::Host>(model, threads)) {}

Result<SplitOptions> options_of(const BackendChoice& choice) {
  return split_options(choice.options).within("backend '{}'", choice.name);
}

Event event_for(const std::string& backend, const Error& cause) {
  if (cause.code() == ErrorCode::unavailable)
    return {backend, EventKind::unavailable, "has no device: " + cause.message()};
  return {backend, EventKind::load_failed, "did not load: " + cause.message()};
}

Result<std::shared_ptr<Backend>> Launcher::start(const std::string& name, SplitOptions options) const {
  DEPUTY_REQUIRE(name != kAuto, "auto chooses among backends for a model, and cannot stand for one here");
  if (options.policy.verify_every > 0) {
    options.policy.verifier =
        std::make_shared<referee::OracleVerifier>(twins_of(name, options), referee::Accuracy{.half = options.is_fp16});
  }
  const auto pass_over = [&](const std::string& shown, const Error& cause) -> Result<std::shared_ptr<Backend>> {
    const Event event = event_for(shown, cause);
    if (options.policy.required == BackendPolicy::Required::no) return Backend::absent(event);
    return Error("required backend '{}' {}", shown, event.message).with_code(cause.code());
  };

  RemoteTable remote;
  std::string remote_name = name;
  isolate_after_fork(registry, remote_name, options);
  if (options.isolation) {
    remote = DEPUTY_TRY(load_remotely(remote_name, options));
    if (!remote.loaded.ok()) return pass_over(name, remote.loaded.error());
    options = {options.policy};
  }
  const Result<const DeputyBackend*> found = remote.table ? remote.table.get() : registry.find_backend(name);
  if (!found.ok()) return registry.knows(name) ? pass_over(name, found.error()) : found.error();
  const DeputyBackend& table = **found;
  const PluginFile* file = plugin_file_of(table);
  const bool is_fork_safe = (table.flags & DEPUTY_BACKEND_FORK_SAFE) != 0;
  options.policy.ends_at_exit = file != nullptr || !is_fork_safe;
  if (!is_fork_safe) {
    const referee::MakeTwin refuse = [] { return Error("it was given handles of the parent's"); };
    options.policy.after_fork = file == nullptr        ? twins_of(name, options)
                                : has_handles(options) ? refuse
                                                       : twins_of(file->path, options);
  }

  std::shared_ptr<tflite::Host> handle = host;
  if (tflite::needs_host(table))
    options.for_backend.push_back({.name = std::string(tflite::kHostOption), .handle = &handle});
  DEPUTY_TRY(option_values(table, options.for_backend).within("backend '{}'", table.name));
  Result<std::shared_ptr<Backend>> backend = instantiate(table, options, threads, reuse_memory);
  if (!backend.ok()) return pass_over(table.name, backend.error());
  if (!remote.table) return backend;
  const auto both =
      std::make_shared<std::pair<RemoteTable, std::shared_ptr<Backend>>>(remote, *backend);  // the table goes last
  return std::shared_ptr<Backend>(both, both->second.get());
}

referee::MakeTwin Launcher::twins_of(const std::string& name, const SplitOptions& options) const {
  Launcher apart = *this;
  apart.host = nullptr;
  SplitOptions plain = options;
  plain.policy = {};
  return [apart, name, plain]() -> Result<std::shared_ptr<Backend>> {
    Launcher own = apart;
    own.host = std::make_shared<tflite::Host>(own.model, own.threads, [](const std::string&) {});
    std::shared_ptr<Backend> twin = DEPUTY_TRY(own.start(name, plain));
    DEPUTY_REQUIRE(!twin->failure(), "a second instance {}", twin->failure()->message);
    return twin;
  };
}

}  // namespace deputy
