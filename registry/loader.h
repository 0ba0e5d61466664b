// Loads plugins and delegates, and explains why one does not load.
#pragma once

#include <string>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"
#include "deputy/platform/fork.h"
#include "deputy/platform/shared_library.h"

namespace deputy {

namespace tflite {
struct DelegateSource;
}

enum class SymbolScope { local, global };

Result<SharedLibrary> open_library(const std::string& path, SymbolScope scope);

// For a TFLite delegate. As in TFLite, a name without a slash is looked for where the system keeps libraries, and a
// function that the library imports need not exist until it is called.
Result<SharedLibrary> search_delegate_library(const std::string& file);

// Loads a Deputy plugin or a TFLite delegate. Its table lasts as long as the process.
Result<const DeputyBackend*> open_plugin(const std::string& path);

struct PluginFile {
  std::string path;                                  // absolute
  const tflite::DelegateSource* delegate = nullptr;  // null for a Deputy plugin
  ProcessStamp loaded_in;
};

// Null unless open_plugin() gave that table.
const PluginFile* plugin_file_of(const DeputyBackend& backend);

// A plugin that was loaded before this process was forked may have a driver whose threads and devices stayed behind.
bool is_unusable_after_fork(const DeputyBackend& backend);

// The same, for the `path` of a PluginFile. It does not call the system's loader, which the fork may have interrupted.
bool is_unusable_after_fork(const std::string& path);

// Whether this host can use a table.
Status check_table(const DeputyBackend* backend);
Status check_table(const DeputyOperator* op);

// $DEPUTY_PLUGIN_PATH, then the plugin folder of the installation that this code belongs to.
std::vector<std::string> default_plugin_folders();

}  // namespace deputy
