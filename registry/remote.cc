#include "deputy/registry/remote.h"

#include <bit>
#include <cstdlib>
#include <filesystem>

#include "deputy/accuracy/tolerances.h"
#include "deputy/platform/shared_library.h"
#include "deputy/remote/client/proxy.h"
#include "deputy/remote/server/server.h"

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

remote::LoadResult load_for_host(const Registry& registry, const remote::Hello& hello, const FenceBackend& fence) {
  using remote::Failure;
  const Result<const DeputyBackend*> found = registry.find_backend(hello.backend);
  if (!found.ok())
    return registry.knows(hello.backend) ? Failure::of(found.error())
                                         : Failure{Failure::kBadChoice, found.error().message()};
  const auto given = std::make_shared<std::vector<BackendOption>>();
  for (const auto& [name, value] : hello.options) given->push_back({name, value});
  const Result<std::vector<DeputyOptionValue>> values = option_values(**found, *given);
  if (!values.ok()) return Failure{Failure::kBadChoice, values.error().message()};
  if (hello.is_fenced != 0 && !fence) return Failure::of(Error("its worker cannot check a backend's use of memory"));
  const DeputyBackend* table = hello.is_fenced != 0 ? fence(**found) : *found;
  const Result<accuracy::Tolerances> tolerances = accuracy::declared_tolerances(*table);
  if (!tolerances.ok()) return Failure::of(tolerances.error());
  remote::Welcome welcome;
  for (const accuracy::Tolerance& each : *tolerances)
    welcome.tolerances.push_back({each.op, static_cast<int32_t>(each.type), std::bit_cast<uint64_t>(each.bound)});
  if (hello.wants_identity != 0) {
    const BackendInfo info = registry.describe(hello.backend);
    const Identity identity = identity_of(info);
    welcome.identity = identity.text;
    welcome.is_software = identity.is_software ? 1 : 0;
    welcome.devices = info.devices;
  }
  return remote::LoadedBackend{table, *values, given, welcome};
}

}  // namespace

Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, Purpose purpose) {
  const Isolation& isolation = *options.isolation;
  remote::WorkerOptions worker{
      .shares_memory = isolation.via.empty(),
      .timeout_ms = isolation.timeout_ms,
      .hello = {name, {}, purpose == Purpose::trial ? 1 : 0, purpose == Purpose::identify ? 1 : 0}};
  // A restarted worker must find the file too, even if the application has changed its working folder by then.
  if (std::error_code ignored; worker.shares_memory && (name.find('/') != std::string::npos || name.ends_with(".so")))
    worker.hello.backend = std::filesystem::absolute(name, ignored);
  worker.command = worker.shares_memory
                       ? std::vector<std::string>{worker_program(), "worker", "--shared-memory"}
                       : DEPUTY_TRY(split_command(isolation.via).within("backend '{}': option 'via'", name));
  for (const BackendOption& option : options.for_backend) {
    DEPUTY_REQUIRE(option.handle == nullptr, "backend '{}': option '{}' is a handle, which another process cannot use",
                   name, option.name);
    worker.hello.options.push_back({option.name, option.value});
  }
  remote::Failure refusal;
  const Result<std::shared_ptr<remote::Proxy>> proxy = remote::Proxy::load(std::move(worker), &refusal);
  if (proxy.ok()) {
    const remote::Welcome& welcome = (*proxy)->welcome();
    return RemoteTable{*proxy, {}, {welcome.identity, welcome.is_software != 0}, welcome.devices};
  }
  DEPUTY_REQUIRE(refusal.cause != remote::Failure::kBadChoice, "backend '{}', in its worker: {}", name,
                 proxy.error().message());
  return RemoteTable{nullptr, proxy.error()};
}

Status run_worker(const Registry& registry, bool shares_memory, const FenceBackend& fence) {
  return remote::serve_standard_streams(
      shares_memory, [&](const remote::Hello& hello) { return load_for_host(registry, hello, fence); });
}

}  // namespace deputy
