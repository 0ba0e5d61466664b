// Shared libraries, and why they do not load. They stay loaded: a driver's threads may outlive any owner we could name.
#pragma once

#include <string>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"
#include "deputy/platform/fork.h"

namespace deputy {

enum class SymbolScope { local, global };

Result<void*> open_library(const std::string& path, SymbolScope scope);

// For a TFLite delegate. As in TFLite, a name without a slash is looked for where the system keeps libraries, and a
// function that the library imports need not exist until it is called.
Result<void*> search_delegate_library(const std::string& file);

// One of ours, or a TFLite delegate.
Result<const DeputyBackend*> open_plugin(const std::string& path);

struct PluginFile {
  std::string path;  // absolute
  ProcessStamp loaded_in;
};

// Null unless open_plugin() gave that table.
const PluginFile* plugin_file_of(const DeputyBackend& backend);

// A plugin that was loaded before this process was forked may have a driver whose threads and devices stayed behind.
bool is_unusable_after_fork(const DeputyBackend& backend);

// The same, for the `path` of a PluginFile. It does not call the system's loader, which the fork may have interrupted.
bool is_unusable_after_fork(const std::string& path);

// Among the program and every library that is loaded, whatever its scope.
void* find_loaded_symbol(const std::string& name);

// Whether this host can use a table.
Status check_table(const DeputyBackend* backend);
Status check_table(const DeputyOperator* op);

// Of the program, or of the shared library into which Deputy was linked. Empty if that is unknown.
std::string own_folder();

// $DEPUTY_PLUGIN_PATH, then the plugin folder of the installation that this code belongs to.
std::vector<std::string> default_plugin_folders();

}  // namespace deputy
