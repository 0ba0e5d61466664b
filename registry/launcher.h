// Starts the backends of one interpreter.
#pragma once

#include "deputy/accuracy/testbed.h"
#include "deputy/registry/deputy.h"
#include "deputy/registry/options.h"

namespace deputy {

inline constexpr std::string_view kReference = "reference", kCpu = "cpu";

struct Launcher {
  Launcher(std::shared_ptr<const Model> shared_model, const InterpreterOptions& options, const Registry& known);

  // An unknown name or option is an error. So is a required backend that cannot start; any other becomes
  // Backend::absent().
  Result<std::shared_ptr<Backend>> start(const std::string& name, SplitOptions options) const;

  // Makes further instances, which share nothing with the interpreter and have none of its limits.
  accuracy::MakeInstance instances_of(const std::string& name, const SplitOptions& options) const;

  std::shared_ptr<const Model> model;
  Registry registry;
  int threads;
  bool reuse_memory;
  std::shared_ptr<tflite::Host> host;
  std::shared_ptr<Verifier> verifier;  // in place of the one that a backend's options ask for
  bool checks_by_default = false;      // as in a list; an explicit delegate keeps TFLite's rules
};

Result<SplitOptions> options_of(const BackendChoice& choice);

// If a fork has left the plugin unusable in this process, changes the choice to that of the same file in a worker.
void isolate_after_fork(const Registry& registry, std::string& name, SplitOptions& options);

// Why a backend that did not start runs nothing.
Event event_for(const std::string& backend, const Error& cause);

}  // namespace deputy
