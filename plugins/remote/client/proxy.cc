#include "deputy/remote/client/proxy.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "deputy/base/abi_errors.h"
#include "deputy/platform/fork.h"
#include "deputy/remote/client/instance.h"
#include "deputy/runtime/report.h"

namespace deputy::remote {
namespace {

// DEPUTY_BACKEND_INLINED_COMPOSITES is not among them: the worker builds its graphs from the model's file, which has no
// inlined nodes.
constexpr uint32_t kPassedFlags =
    DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_QUICK_COMPILE | DEPUTY_BACKEND_ONE_PLAN;

DeputyStatus create_remotely(void* proxy, const DeputyConfig* config, void** instance, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    auto made = std::make_unique<Instance>(*static_cast<Proxy*>(proxy), *config);
    DEPUTY_TRY(made->start());
    *instance = made.release();
    return {};
  });
}

DeputyStatus claim_remotely(void* instance, DeputyClaim* claim, DeputyError* error) {
  return answer_across(error, [&] { return static_cast<Instance*>(instance)->claim(*claim); });
}

DeputyStatus compile_remotely(void* instance, DeputyCompile* compile, void** program, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    *program = DEPUTY_TRY(static_cast<Instance*>(instance)->compile(*compile));
    return {};
  });
}

DeputyStatus run_remotely(void* raw, DeputyRun* run, DeputyError* error) {
  auto& program = *static_cast<Instance::Program*>(raw);
  return answer_across(error, [&] { return program.owner.run(program, *run); });
}

void release_remotely(void* raw) {
  const auto& program = *static_cast<Instance::Program*>(raw);
  program.owner.release(program);
}

}  // namespace

Result<std::shared_ptr<Proxy>> Proxy::load(WorkerOptions worker, Failure* refusal) {
  std::unique_ptr<Connection> connection = DEPUTY_TRY(Connection::open(worker, refusal));
  const std::string& name = connection->welcome().name;
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c != 0x7F; };
  DEPUTY_REQUIRE(!name.empty() && name.size() < 256 && std::ranges::all_of(name, is_plain) && name != kFoldedName &&
                     name != kUserKernelName && name != kRuntimeName,
                 "its worker gave it a name that a backend cannot have");
  return std::shared_ptr<Proxy>(new Proxy(std::move(worker), std::move(connection)));
}

const void* Proxy::find_extension(void* proxy, const char* extension_name) {
  const bool wants_tolerances = std::string_view(extension_name) == DEPUTY_EXTENSION_TOLERANCES;
  return wants_tolerances ? static_cast<Proxy*>(proxy)->tolerances_.or_null() : nullptr;
}

Proxy::Proxy(WorkerOptions worker, std::unique_ptr<Connection> connection)
    : DeputyBackend{}, worker_(std::move(worker)), welcome_(connection->welcome()), idle_(std::move(connection)) {
  for (const auto& [op, type, bits] : welcome_.tolerances) tolerances_.add(op, type, std::bit_cast<double>(bits));
  static_cast<DeputyBackend&>(*this) = {.struct_size = sizeof(DeputyBackend),
                                        .abi_version = DEPUTY_ABI_VERSION,
                                        .flags = (welcome_.flags & kPassedFlags) | DEPUTY_BACKEND_FORK_SAFE,
                                        .name = welcome_.name.c_str(),
                                        .version = welcome_.version.c_str(),
                                        .user_data = this,
                                        .create = create_remotely,
                                        .claim = claim_remotely,
                                        .compile = compile_remotely,
                                        .run = run_remotely,
                                        .release = release_remotely,
                                        .destroy = [](void* instance) { delete static_cast<Instance*>(instance); },
                                        .extension = find_extension};
}

Result<std::unique_ptr<Connection>> Proxy::take_connection() {
  std::unique_lock lock(process_mutex());
  std::unique_ptr<Connection> connection = std::move(idle_);
  lock.unlock();
  if (connection && connection->is_alive()) return connection;
  return Connection::open(worker_);
}

void Proxy::give_back(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(process_mutex());
  if (!idle_) idle_ = std::move(connection);
}

}  // namespace deputy::remote
