#include "deputy/worker/proxy.h"

#include <algorithm>
#include <utility>

#include "deputy/base/abi_errors.h"
#include "deputy/platform/fork.h"
#include "deputy/runtime/report.h"
#include "deputy/tflite/delegate.h"
#include "remote.h"

namespace deputy::worker {
namespace {

constexpr uint32_t kPassedFlags =
    DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_QUICK_COMPILE | DEPUTY_BACKEND_ONE_PLAN;

constexpr DeputyOption kHost{sizeof(DeputyOption), tflite::kHostOption.data(), DEPUTY_OPTION_HANDLE, "",
                             "given by Deputy"};
constexpr const DeputyOption* kOptions[] = {&kHost};

DeputyStatus create_remote(void* proxy, const DeputyConfig* config, void** instance, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    const auto& host = *static_cast<const std::shared_ptr<tflite::Host>*>(config->options[0]->handle);
    auto remote = std::make_unique<Remote>(*static_cast<Proxy*>(proxy),
                                           std::shared_ptr<const Model>(host, &host->model()), *config);
    DEPUTY_TRY(remote->start());
    *instance = remote.release();
    return {};
  });
}

DeputyStatus claim_remotely(void* instance, DeputyClaim* claim, DeputyError* error) {
  return answer_across(error, [&] { return static_cast<Remote*>(instance)->claim(*claim); });
}

DeputyStatus compile_remotely(void* instance, DeputyCompile* compile, void** program, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    *program = DEPUTY_TRY(static_cast<Remote*>(instance)->compile(*compile));
    return {};
  });
}

DeputyStatus run_remotely(void* raw, DeputyRun* run, DeputyError* error) {
  auto& program = *static_cast<Remote::Program*>(raw);
  return answer_across(error, [&] { return program.owner.run(program, *run); });
}

void release_remotely(void* raw) {
  const auto& program = *static_cast<Remote::Program*>(raw);
  program.owner.release(program);
}

}  // namespace

Result<std::shared_ptr<Proxy>> Proxy::load(Route route, Failure* refusal) {
  std::unique_ptr<Link> link = DEPUTY_TRY(Link::open(route, refusal));
  const std::string& name = link->welcome().name;
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c != 0x7F; };
  DEPUTY_REQUIRE(!name.empty() && name.size() < 256 && std::ranges::all_of(name, is_plain) && name != kFoldedName &&
                     name != kUserKernelName && name != kRuntimeName,
                 "its worker gave it a name that a backend cannot have");
  return std::shared_ptr<Proxy>(new Proxy(std::move(route), std::move(link)));
}

Proxy::Proxy(Route route, std::unique_ptr<Link> link)
    : DeputyBackend{}, route_(std::move(route)), welcome_(link->welcome()), idle_(std::move(link)) {
  static_cast<DeputyBackend&>(*this) = {.struct_size = sizeof(DeputyBackend),
                                        .abi_version = DEPUTY_ABI_VERSION,
                                        .flags = (welcome_.flags & kPassedFlags) | DEPUTY_BACKEND_FORK_SAFE,
                                        .name = welcome_.name.c_str(),
                                        .option_count = std::size(kOptions),
                                        .options = kOptions,
                                        .user_data = this,
                                        .create = create_remote,
                                        .claim = claim_remotely,
                                        .compile = compile_remotely,
                                        .run = run_remotely,
                                        .release = release_remotely,
                                        .destroy = [](void* instance) { delete static_cast<Remote*>(instance); }};
}

Result<std::unique_ptr<Link>> Proxy::take_link() {
  std::unique_lock lock(process_mutex());
  std::unique_ptr<Link> link = std::move(idle_);
  lock.unlock();
  if (link && link->is_alive()) return link;
  return Link::open(route_);
}

void Proxy::give_back(std::unique_ptr<Link> link) {
  const std::lock_guard lock(process_mutex());
  if (!idle_) idle_ = std::move(link);
}

}  // namespace deputy::worker
