// Backends and custom operators, by name.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"

namespace deputy {

struct OptionInfo {
  std::string name;
  std::string type;  // "bool", "int", "float", "string" or "handle"
  std::string default_value;
  std::string help;
  std::vector<std::string> choices;
};

struct BackendInfo {
  std::string name;
  std::string version;
  std::string description;
  std::string origin;  // "built-in", "registered", or the plugin's path
  bool available = false;
  std::string problem;  // why it is not available
  std::vector<std::string> devices;
  std::vector<OptionInfo> options;
};

// Distinguishes one build of a backend, with its devices and their drivers, from another.
struct Identity {
  std::string text;
  bool is_software = false;  // it has devices, and the name of each ends in "(software)"
};

Identity identity_of(const BackendInfo& info);

// The backends and custom operators that an interpreter can use. A copy is independent of its original. The tables that
// it is given must outlive the interpreters made from it.
class Registry {
 public:
  // Starts with the built-in backends. It looks for others in $DEPUTY_PLUGIN_PATH and then beside Deputy's own binary.
  Registry();

  // A later registration replaces an earlier one of the same name. "reference" cannot be replaced.
  Status add_backend(const DeputyBackend* backend);
  Status add_operator(const DeputyOperator* op);

  using Extensions = std::function<const void*(std::string_view name)>;  // for DeputyRegistry::extension

  // Calls a registerer: a function or any other callable, or the name of a symbol in a loaded library or in the
  // program itself, which must then be linked with -rdynamic.
  Status add_registerer(const std::function<void(DeputyRegistry*)>& registerer, const Extensions& extensions = {});
  Status add_registerer_by_name(const std::string& symbol, const Extensions& extensions = {});

  // Loads a shared library for the rest of the process's life, so that its registerers can be found by name.
  static Status load_library(const std::string& path);

  // Adds a folder of plugins, which is searched before those that the registry already has.
  void add_plugin_folder(std::string folder);

  // Finds a backend by its registered name, by the name of a plugin on the search path, or by a plugin's path.
  Result<const DeputyBackend*> find_backend(const std::string& name_or_path) const;

  // Whether find_backend() has something to try. That may still be a file that does not load.
  bool knows(const std::string& name_or_path) const;

  std::vector<std::string> backend_names() const;               // loads nothing
  BackendInfo describe(const std::string& name_or_path) const;  // loads it, and asks for its devices

  const std::vector<const DeputyOperator*>& operators() const { return operators_; }

 private:
  struct Entry {
    const DeputyBackend* table;
    bool built_in;
  };

  const Entry* find_entry(const std::string& name) const;
  std::string find_plugin(const std::string& name_or_path) const;

  std::vector<Entry> backends_;
  std::vector<const DeputyOperator*> operators_;
  std::vector<std::string> folders_;
};

// The options that every backend takes, because the runtime handles them.
std::vector<OptionInfo> runtime_options();

// In a list, this name stands for every backend that may be faster than the later ones.
inline constexpr std::string_view kAuto = "auto";
std::vector<OptionInfo> auto_options();

}  // namespace deputy
