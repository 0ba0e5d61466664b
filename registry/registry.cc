#include "deputy/registry/registry.h"

#include <algorithm>
#include <filesystem>

#include "deputy/base/abi_errors.h"
#include "deputy/cpu/backend.h"
#include "deputy/platform/shared_library.h"
#include "deputy/reference/backend.h"
#include "deputy/registry/loader.h"
#include "deputy/registry/options.h"

namespace deputy {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPluginPrefix = "libdeputy_";
constexpr std::string_view kPluginSuffix = ".so";

bool is_path(const std::string& name) { return name.find('/') != std::string::npos || name.ends_with(kPluginSuffix); }

// What a registerer receives. It remembers the first refusal, as registerers return nothing.
struct RegistryCall : DeputyRegistry {
  RegistryCall(Registry& target, const Registry::Extensions& offered)
      : DeputyRegistry{sizeof(DeputyRegistry), on_backend, on_operator, on_extension},
        registry(target),
        extensions(offered) {}

  static DeputyStatus on_backend(DeputyRegistry* self, const DeputyBackend* backend) {
    auto& call = static_cast<RegistryCall&>(*self);
    return call.note(call.registry.add_backend(backend));
  }

  static DeputyStatus on_operator(DeputyRegistry* self, const DeputyOperator* op) {
    auto& call = static_cast<RegistryCall&>(*self);
    return call.note(call.registry.add_operator(op));
  }

  static const void* on_extension(DeputyRegistry* self, const char* name) {
    const auto& call = static_cast<RegistryCall&>(*self);
    return call.extensions && name != nullptr ? call.extensions(name) : nullptr;
  }

  DeputyStatus note(const Status& outcome) {
    if (status.ok()) status = outcome;
    return outcome.ok() ? DEPUTY_OK : DEPUTY_FAILED;
  }

  Registry& registry;
  const Registry::Extensions& extensions;
  Status status;
};

Result<std::vector<std::string>> list_devices(const DeputyBackend& backend) {
  struct List : DeputyDeviceList {
    std::vector<std::string> names;
  } list;
  list.struct_size = sizeof(DeputyDeviceList);
  list.add = [](DeputyDeviceList* self, const char* name) {
    static_cast<List*>(self)->names.emplace_back(name ? name : "");
  };
  if (backend.devices == nullptr || is_unusable_after_fork(backend)) return list.names;
  const CallGuard guard(/*ends_at_fork=*/false, /*ends_at_exit=*/plugin_file_of(backend) != nullptr);
  DEPUTY_TRY(
      guard([&] { return call_across(backend.devices, backend.user_data, static_cast<DeputyDeviceList*>(&list)); }));
  return list.names;
}

}  // namespace

Identity identity_of(const BackendInfo& info) {
  std::string text = format("{}\n{}", info.version, join(info.devices, "\n"));
  if (std::error_code error; is_path(info.origin)) {
    const auto changed = fs::last_write_time(info.origin, error).time_since_epoch().count();
    text += format("\n{} {} {}", info.origin, fs::file_size(info.origin, error), changed);
  }
  const auto is_software = [](const std::string& device) { return device.ends_with("(software)"); };
  return {text, !info.devices.empty() && std::ranges::all_of(info.devices, is_software)};
}

Registry::Registry()
    : backends_{{cpu::backend(), true}, {reference::backend(), true}}, folders_(default_plugin_folders()) {}

Status Registry::add_backend(const DeputyBackend* backend) {
  DEPUTY_TRY(check_table(backend).within("cannot register a backend"));
  const std::string name = backend->name;
  DEPUTY_REQUIRE(name != reference::backend()->name && name != kFoldedName && name != kUserKernelName &&
                     name != kRuntimeName && name != kAuto && !is_path(name),
                 "cannot register a backend: the name '{}' is reserved", name);
  std::erase_if(backends_, [&](const Entry& entry) { return entry.table->name == name; });
  backends_.push_back({backend, false});
  return {};
}

Status Registry::add_operator(const DeputyOperator* op) {
  DEPUTY_TRY(check_table(op).within("cannot register an operator"));
  operators_.push_back(op);
  return {};
}

Status Registry::add_registerer(const std::function<void(DeputyRegistry*)>& registerer, const Extensions& extensions) {
  DEPUTY_REQUIRE(registerer != nullptr, "the registerer is null");
  return guarded([&] {
    RegistryCall call(*this, extensions);
    registerer(&call);
    return call.status;
  });
}

Status Registry::add_registerer_by_name(const std::string& symbol, const Extensions& extensions) {
  const auto registerer = reinterpret_cast<DeputyRegisterer>(find_loaded_symbol(symbol));
  DEPUTY_REQUIRE(registerer != nullptr,
                 "no loaded library exports the registerer '{}': load its library first, and declare it "
                 "extern \"C\" DEPUTY_EXPORT (in a program, also link with -rdynamic)",
                 symbol);
  return add_registerer(registerer, extensions).within("registerer '{}'", symbol);
}

Status Registry::load_library(const std::string& path) { return open_library(path, SymbolScope::global).status(); }

void Registry::add_plugin_folder(std::string folder) { folders_.insert(folders_.begin(), std::move(folder)); }

const Registry::Entry* Registry::find_entry(const std::string& name) const {
  const auto found = std::ranges::find_if(backends_, [&](const Entry& entry) { return entry.table->name == name; });
  return found != backends_.end() ? &*found : nullptr;
}

// Empty if there is none.
std::string Registry::find_plugin(const std::string& name_or_path) const {
  if (is_path(name_or_path)) return name_or_path;
  for (const std::string& folder : folders_) {
    const fs::path file = fs::path(folder) / format("{}{}{}", kPluginPrefix, name_or_path, kPluginSuffix);
    std::error_code ignored;
    if (fs::exists(file, ignored)) return file;
  }
  return "";
}

bool Registry::knows(const std::string& name_or_path) const {
  return find_entry(name_or_path) != nullptr || !find_plugin(name_or_path).empty();
}

Result<const DeputyBackend*> Registry::find_backend(const std::string& name_or_path) const {
  if (const Entry* entry = find_entry(name_or_path)) return entry->table;
  const std::string path = find_plugin(name_or_path);
  DEPUTY_REQUIRE(
      !path.empty(),
      "there is no backend '{0}'; known backends: {1}. A plugin is found as {2}{0}{3} in $DEPUTY_PLUGIN_PATH",
      name_or_path, join(backend_names()), kPluginPrefix, kPluginSuffix);
  return open_plugin(path);
}

std::vector<std::string> Registry::backend_names() const {
  std::vector<std::string> names;
  for (const Entry& entry : backends_) names.emplace_back(entry.table->name);
  for (const std::string& folder : folders_) {
    std::error_code error;
    for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
      const std::string stem = file->path().stem();
      if (stem.starts_with(kPluginPrefix) && file->path().extension() == kPluginSuffix) {
        names.push_back(stem.substr(kPluginPrefix.size()));
      }
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

BackendInfo Registry::describe(const std::string& name_or_path) const {
  BackendInfo info{.name = name_or_path};
  const Entry* entry = find_entry(name_or_path);
  info.origin = entry == nullptr ? find_plugin(name_or_path) : entry->built_in ? "built-in" : "registered";
  const Status status = [&]() -> Status {
    const DeputyBackend& backend = *DEPUTY_TRY(find_backend(name_or_path));
    if (is_path(name_or_path)) info.name = backend.name;
    if (backend.version != nullptr) info.version = backend.version;
    if (backend.description != nullptr) info.description = backend.description;
    info.options = describe_options(backend);
    info.devices = DEPUTY_TRY(list_devices(backend));
    return {};
  }();
  info.available = status.ok();
  if (!status.ok()) info.problem = status.error().message();
  return info;
}

}  // namespace deputy
