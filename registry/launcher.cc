#include "deputy/registry/launcher.h"

#include "deputy/registry/checks.h"
#include "deputy/registry/loader.h"
#include "deputy/registry/model_extension.h"
#include "deputy/registry/remote.h"
#include "deputy/tflite/delegate.h"

namespace deputy {

Launcher::Launcher(std::shared_ptr<const Model> shared_model, const InterpreterOptions& options, const Registry& known)
    : model(std::move(shared_model)),
      registry(known),
      threads(std::max(options.threads, 1)),
      reuse_memory(options.reuse_memory),
      host(options.tflite_host ? options.tflite_host : std::make_shared<tflite::Host>(model, threads)),
      verifier(options.verifier) {}

Result<SplitOptions> options_of(const BackendChoice& choice) {
  return split_options(choice.options).within("backend '{}'", choice.name);
}

Event event_for(const std::string& backend, const Error& cause) {
  if (cause.code() == ErrorCode::unavailable)
    return {backend, EventKind::unavailable, "has no device: " + cause.message()};
  return {backend, EventKind::load_failed, "did not load: " + cause.message()};
}

void isolate_after_fork(const Registry& registry, std::string& name, SplitOptions& options) {
  if (fork_count() == 0 || options.isolation || has_handles(options)) return;
  if (!is_unusable_after_fork(name)) {
    const Result<const DeputyBackend*> table = registry.find_backend(name);
    if (!table.ok() || !is_unusable_after_fork(**table)) return;
    name = plugin_file_of(**table)->path;
  }
  options.isolation = {.timeout_ms = 0, .is_after_fork = true};
}

Result<std::shared_ptr<Backend>> Launcher::start(const std::string& name, SplitOptions options) const {
  DEPUTY_REQUIRE(name != kAuto, "auto chooses among backends for a model, and cannot stand for one here");
  const SplitOptions given = options;
  DEPUTY_TRY(accuracy_of(given).within("backend '{}'", name));  // a bad file is the user's mistake, and no event
  const bool checks_once =
      !verifier && options.verifies_once.value_or(checks_by_default && !is_trusted(registry, name));
  const auto pass_over = [&](const std::string& shown, const Error& cause) -> Result<std::shared_ptr<Backend>> {
    const Event event = event_for(shown, cause);
    if (options.policy.required == BackendPolicy::Required::no) return Backend::absent(event);
    return Error("required backend '{}' {}", shown, event.message).with_code(cause.code());
  };

  RemoteTable remote;
  std::string remote_name = name;
  isolate_after_fork(registry, remote_name, options);
  if (options.isolation) {
    remote = DEPUTY_TRY(load_remotely(remote_name, options, checks_once ? Purpose::identify : Purpose::run));
    if (!remote.loaded.ok()) return pass_over(name, remote.loaded.error());
    options = {options.policy};  // the worker has taken the others
  }
  const Result<const DeputyBackend*> found = remote.table ? remote.table.get() : registry.find_backend(name);
  if (!found.ok()) return registry.knows(name) ? pass_over(name, found.error()) : found.error();
  const DeputyBackend& table = **found;
  const PluginFile* file = plugin_file_of(table);
  const bool is_fork_safe = (table.flags & DEPUTY_BACKEND_FORK_SAFE) != 0;
  options.policy.ends_at_exit = file != nullptr || !is_fork_safe;
  if (!is_fork_safe) {
    const accuracy::MakeInstance refuse = [] { return Error("it was given handles of the parent's"); };
    options.policy.after_fork = file == nullptr        ? instances_of(name, options)
                                : has_handles(options) ? refuse
                                                       : instances_of(file->path, options);
  }

  if (verifier && name != kReference) {
    options.policy.verifier = verifier;
    options.policy.verify_every = 1;
  } else if (checks_once || options.policy.verify_every > 0) {
    const CheckedBackend checked{name, table, given, remote.table ? &remote.identity : nullptr};
    const Result<std::shared_ptr<Verifier>> made = make_verifier(*this, checked);
    if (!made.ok()) return pass_over(table.name, made.error());
    options.policy.verifier = *made;
  }

  // These two kinds of table are made for the one instance.
  const bool is_delegate = file != nullptr && file->delegate != nullptr;
  const std::shared_ptr<const DeputyBackend> own_table =
      is_delegate ? tflite::backend_for(*file->delegate, host) : remote.table;
  DEPUTY_TRY(option_values(table, options.for_backend).within("backend '{}'", table.name));
  const Result<std::shared_ptr<Backend>> backend =
      instantiate(own_table ? *own_table : table, options, threads, reuse_memory, make_model_extension(model));
  if (!backend.ok()) return pass_over(table.name, backend.error());
  return keep_alive_for(*backend, own_table);
}

accuracy::MakeInstance Launcher::instances_of(const std::string& name, const SplitOptions& options) const {
  Launcher apart = *this;
  apart.host = nullptr;
  apart.verifier = nullptr;
  SplitOptions plain = options;
  plain.policy = {};
  plain.verifies_once = false;
  return [apart, name, plain]() -> Result<std::shared_ptr<Backend>> {
    Launcher own = apart;
    own.host = std::make_shared<tflite::Host>(own.model, own.threads, [](const std::string&) {});
    std::shared_ptr<Backend> instance = DEPUTY_TRY(own.start(name, plain));
    DEPUTY_REQUIRE(!instance->failure(), "a second instance {}", instance->failure()->message);
    return instance;
  };
}

}  // namespace deputy
