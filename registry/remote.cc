#include "deputy/registry/remote.h"

#include <cstdlib>
#include <filesystem>

#include "deputy/registry/loader.h"
#include "deputy/worker/proxy.h"

namespace deputy {
namespace {

// $DEPUTY_WORKER, then the command of the installation that this code belongs to, then the one on the path.
std::string worker_program() {
  if (const char* named = secure_getenv("DEPUTY_WORKER"); named != nullptr && *named != '\0') return named;
  const std::filesystem::path binary = own_binary();
  const std::filesystem::path installed = binary.parent_path().parent_path() / "bin" / "deputy";
  std::error_code ignored;
  return !binary.empty() && std::filesystem::exists(installed, ignored) ? installed.string() : "deputy";
}

}  // namespace

void isolate_after_fork(const Registry& registry, std::string& name, SplitOptions& options) {
  if (fork_count() == 0 || options.isolation || has_handles(options)) return;
  if (!is_unusable_after_fork(name)) {
    const Result<const DeputyBackend*> table = registry.find_backend(name);
    if (!table.ok() || !is_unusable_after_fork(**table)) return;
    name = plugin_file_of(**table)->path;
  }
  options.isolation = {.timeout_ms = 0};
}

Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, Purpose purpose) {
  const Isolation& isolation = *options.isolation;
  worker::Route route{.shares_memory = isolation.via.empty(),
                      .timeout_ms = isolation.timeout_ms,
                      .hello = {name, {}, purpose == Purpose::trial ? 1 : 0, purpose == Purpose::identify ? 1 : 0}};
  // A later worker must find it too, wherever the application has gone by then.
  if (std::error_code ignored; route.shares_memory && (name.find('/') != std::string::npos || name.ends_with(".so")))
    route.hello.backend = std::filesystem::absolute(name, ignored);
  route.command = route.shares_memory
                      ? std::vector<std::string>{worker_program(), "worker", "--shared-memory"}
                      : DEPUTY_TRY(split_command(isolation.via).within("backend '{}': option 'via'", name));
  for (const BackendOption& option : options.for_backend) {
    DEPUTY_REQUIRE(option.handle == nullptr, "backend '{}': option '{}' is a handle, which another process cannot use",
                   name, option.name);
    route.hello.options.push_back({option.name, option.value});
  }
  worker::Failure refusal;
  const Result<std::shared_ptr<worker::Proxy>> proxy = worker::Proxy::load(std::move(route), &refusal);
  if (proxy.ok()) return RemoteTable{*proxy, {}, {(*proxy)->welcome().identity, (*proxy)->welcome().is_software != 0}};
  DEPUTY_REQUIRE(refusal.cause != worker::Failure::kMistake, "backend '{}', in its worker: {}", name,
                 proxy.error().message());
  return RemoteTable{nullptr, proxy.error()};
}

}  // namespace deputy
