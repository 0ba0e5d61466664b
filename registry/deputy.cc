#include "deputy/registry/deputy.h"

#include <algorithm>

#include "deputy/base/log.h"
#include "deputy/registry/automatic.h"

namespace deputy {
namespace {

Result<BackendList> complete_list(const InterpreterOptions& options) {
  const auto* text = std::get_if<std::string>(&options.backends);
  BackendList list = text != nullptr ? DEPUTY_TRY(parse_backend_list(*text)) : std::get<BackendList>(options.backends);
  if (list.empty() && text != nullptr) list = DEPUTY_TRY(default_backend_list());
  if (list.empty() || list.back().name != kReference) list.push_back({std::string(kReference)});
  const auto has = [&](std::string_view name) { return std::ranges::count(list, name, &BackendChoice::name) > 0; };
  if (has(kAuto) && !has(kCpu)) list.insert(list.end() - 1, {std::string(kCpu)});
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
  Launcher launcher(model, options, registry);
  launcher.checks_by_default = true;
  const BackendList list = DEPUTY_TRY(complete_list(options));
  size_t at = 0;
  for (; at < list.size() && list[at].name != kAuto; ++at)
    setup.backends.push_back(DEPUTY_TRY(launcher.start(list[at].name, DEPUTY_TRY(options_of(list[at])))));
  if (at < list.size()) DEPUTY_TRY(start_automatically(launcher, list, at, setup));
  return Interpreter::create(std::move(model), std::move(setup));
}

Result<std::shared_ptr<Backend>> create_delegate(std::shared_ptr<const Model> model, const BackendChoice& choice,
                                                 int threads, const Registry& registry) {
  const Launcher launcher(std::move(model), {.threads = threads}, registry);
  std::shared_ptr<Backend> backend = DEPUTY_TRY(launcher.start(choice.name, DEPUTY_TRY(options_of(choice))));
  if (const std::optional<Event>& failure = backend->failure()) {
    return Error("delegate '{}' {}", failure->backend, failure->message)
        .with_code(failure->kind == EventKind::unavailable ? ErrorCode::unavailable : ErrorCode::failed);
  }
  return backend;
}

}  // namespace deputy
