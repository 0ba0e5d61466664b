#include "deputy/registry/loader.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "deputy/base/immortal.h"
#include "deputy/platform/exit_guard.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/tflite/library.h"

namespace deputy {
namespace {

namespace fs = std::filesystem;

// The system's message begins with the file that it could not open. Only that tells a missing dependency from a bad
// plugin.
Error explain_load_failure(const std::string& path, std::string_view detail) {
  const size_t missing = detail.find(": cannot open shared object file");
  if (missing != std::string_view::npos && !detail.starts_with(path)) {
    return Error("{} needs the library {}, which was not found: install it, or add its folder to LD_LIBRARY_PATH", path,
                 detail.substr(0, missing));
  }
  constexpr std::string_view kUndefined = "undefined symbol: ";
  if (const size_t at = detail.find(kUndefined); at != std::string_view::npos) {
    const std::string_view symbol = detail.substr(at + kUndefined.size());
    const char* advice =
        symbol.starts_with("_ZN6tflite") ? ". That is TFLite's C++ interface, and Deputy has only the C one" : "";
    return Error("{} uses the symbol {}, which no loaded library defines{}", path, symbol, advice);
  }
  if (detail.starts_with(path + ": ")) detail.remove_prefix(path.size() + 2);
  return Error("{} is not a shared library that this process can load: {}", path, detail);
}

// The end of the fields that version 1 has. Later ones are optional.
template <class Table>
constexpr size_t kOldestSize = 0;
template <>
constexpr size_t kOldestSize<DeputyBackend> = offsetof(DeputyBackend, extension) + sizeof(void*);
template <>
constexpr size_t kOldestSize<DeputyOperator> = offsetof(DeputyOperator, release) + sizeof(void*);

template <class Table>
Status check_common(const Table* table) {
  DEPUTY_REQUIRE(table != nullptr, "its table is null");
  DEPUTY_REQUIRE(table->abi_version <= DEPUTY_ABI_VERSION,
                 "it needs version {} of the plugin interface, but Deputy " DEPUTY_VERSION
                 " has version {}: update Deputy, or rebuild the plugin against this one",
                 table->abi_version, DEPUTY_ABI_VERSION);
  DEPUTY_REQUIRE(table->abi_version > 0 && table->struct_size >= kOldestSize<Table>,
                 "its table does not set abi_version and struct_size");
  DEPUTY_REQUIRE(table->name != nullptr && *table->name != '\0', "its table has no name");
  DEPUTY_REQUIRE(table->compile && table->run && table->release, "'{}' lacks compile, run or release", table->name);
  return {};
}

struct LoadedDelegate {
  tflite::DelegateSource source;
  std::shared_ptr<const DeputyBackend> table;
};

// These two last as long as the libraries do, and are guarded by process_mutex().
auto& loaded_delegates() {
  return immortal([] { return std::map<const void*, LoadedDelegate>(); });
}
auto& plugin_files() {
  return immortal([] { return std::map<const DeputyBackend*, PluginFile>(); });
}

Result<const LoadedDelegate*> open_delegate(SharedLibrary library, const std::string& path) {
  std::optional<tflite::DelegateSource> source = DEPUTY_TRY(tflite::find_delegate_in(library, path).within("{}", path));
  DEPUTY_REQUIRE(source,
                 "{} is neither a Deputy plugin nor a TFLite delegate: it exports none of " DEPUTY_PLUGIN_ENTRY
                 ", tflite_plugin_create_delegate and TFL_TheStableDelegate",
                 path);
  const LoadedDelegate loaded{*source, tflite::backend_for(*source)};
  const std::lock_guard lock(process_mutex());
  return &loaded_delegates().try_emplace(library.identity(), loaded).first->second;
}

enum class MissingFunctions { refused, allowed };

Result<SharedLibrary> load_library(const std::string& file, SymbolScope scope, MissingFunctions missing) {
  const bool is_global = scope == SymbolScope::global, is_lazy = missing == MissingFunctions::allowed;
  Result<SharedLibrary> library = SharedLibrary::open(file, {.is_global = is_global});
  // An opaque delegate imports functions from its host, which may be a library that was itself loaded privately. The
  // loader names only the first symbol that it misses, so one that is bound lazily may need them too.
  const char* worth_retrying = is_lazy ? "undefined symbol: " : "undefined symbol: TfLite";
  if (!library.ok() && library.error().message().find(worth_retrying) != std::string::npos) {
    make_own_symbols_global();
    library = SharedLibrary::open(file, {.is_global = is_global, .is_lazy = is_lazy});
  }
  return library.ok() ? library : explain_load_failure(file, library.error().message());
}

// A name without a slash would be looked for in the system's folders, so it gets one.
Result<std::string> existing_library(const std::string& path) {
  std::error_code error;
  DEPUTY_REQUIRE(fs::exists(path, error), "{}: {}", path, error ? error.message() : "there is no such file");
  return path.find('/') == std::string::npos ? "./" + path : path;
}

// It looks for the entry points' names in the file's bytes. The answer decides how the library is loaded, so it is
// needed before that.
bool is_tflite_delegate(const std::string& path) {
  const auto file = MappedFile::open(path);
  if (!file.ok()) return false;
  const std::string_view text(reinterpret_cast<const char*>((*file)->bytes().data()), (*file)->bytes().size());
  const auto has = [&](std::string_view name) { return text.find(name) != std::string_view::npos; };
  return !has(DEPUTY_PLUGIN_ENTRY) && (has("tflite_plugin_create_delegate") || has("TFL_TheStableDelegate"));
}

}  // namespace

Result<SharedLibrary> open_library(const std::string& path, SymbolScope scope) {
  return load_library(DEPUTY_TRY(existing_library(path)), scope, MissingFunctions::refused);
}

Result<SharedLibrary> search_delegate_library(const std::string& file) {
  return load_library(file, SymbolScope::local, MissingFunctions::allowed);
}

Result<const DeputyBackend*> open_plugin(const std::string& path) {
  const ExitGuard guard;
  DEPUTY_TRY(guard.check());
  Result<SharedLibrary> opened = open_library(path, SymbolScope::local);
  if (!opened.ok() && is_tflite_delegate(path)) opened = search_delegate_library(DEPUTY_TRY(existing_library(path)));
  const SharedLibrary library = DEPUTY_TRY(opened);
  const auto entry = library.find<decltype(deputy_plugin_backend)>(DEPUTY_PLUGIN_ENTRY);
  const LoadedDelegate* delegate = entry != nullptr ? nullptr : DEPUTY_TRY(open_delegate(library, path));
  const DeputyBackend* backend = entry != nullptr ? entry() : delegate->table.get();
  DEPUTY_TRY(check_table(backend).within("{}", path));
  std::error_code ignored;
  const PluginFile file{fs::absolute(path, ignored), delegate != nullptr ? &delegate->source : nullptr};
  const std::lock_guard lock(process_mutex());
  plugin_files().try_emplace(backend, file);
  return backend;
}

const PluginFile* plugin_file_of(const DeputyBackend& backend) {
  const std::lock_guard lock(process_mutex());
  const auto found = plugin_files().find(&backend);
  return found != plugin_files().end() ? &found->second : nullptr;
}

bool is_unusable_after_fork(const DeputyBackend& backend) {
  const PluginFile* file = plugin_file_of(backend);
  return file != nullptr && file->loaded_in.is_inherited() && (backend.flags & DEPUTY_BACKEND_FORK_SAFE) == 0;
}

bool is_unusable_after_fork(const std::string& path) {
  std::unique_lock lock(process_mutex());
  const auto found = std::ranges::find(plugin_files(), path, [](const auto& entry) { return entry.second.path; });
  const DeputyBackend* backend = found != plugin_files().end() ? found->first : nullptr;
  lock.unlock();
  return backend != nullptr && is_unusable_after_fork(*backend);
}

Status check_table(const DeputyBackend* backend) {
  DEPUTY_TRY(check_common(backend));
  DEPUTY_REQUIRE(backend->create && backend->claim && backend->destroy, "'{}' lacks create, claim or destroy",
                 backend->name);
  for (size_t i = 0; i < backend->option_count; ++i) {
    const DeputyOption* option = backend->options != nullptr ? backend->options[i] : nullptr;
    DEPUTY_REQUIRE(option && option->name && option->type >= DEPUTY_OPTION_BOOL && option->type <= DEPUTY_OPTION_HANDLE,
                   "option {} of '{}' lacks a name or a valid type", i, backend->name);
  }
  return {};
}

Status check_table(const DeputyOperator* op) { return check_common(op); }

std::vector<std::string> default_plugin_folders() {
  std::vector<std::string> folders;
  const char* path = secure_getenv("DEPUTY_PLUGIN_PATH");
  std::istringstream entries(path != nullptr ? path : "");
  // An empty entry, as left by "$UNSET:folder", must not come to mean the working directory.
  for (std::string folder; std::getline(entries, folder, ':');) {
    if (!folder.empty()) folders.push_back(folder);
  }
  if (const fs::path binary = own_binary(); !binary.empty()) {
    folders.push_back(binary.parent_path() / "deputy");
    folders.push_back(binary.parent_path().parent_path() / "lib" / "deputy");
  }
  return folders;
}

}  // namespace deputy
