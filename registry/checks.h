// Gives a backend the check on its results that its options ask for.
#pragma once

#include "deputy/registry/launcher.h"

namespace deputy {

// Whether the name stands for the built-in `cpu` or `reference`, by which the others are checked.
bool is_trusted(const Registry& registry, const std::string& name);

struct CheckedBackend {
  const std::string& name;  // as the list has it
  const DeputyBackend& table;
  const SplitOptions& options;
  const Identity* remote = nullptr;  // what its worker says of it; null if it runs in this process
};

// With the backend's own tolerances, which may be invalid.
Result<accuracy::Accuracy> accuracy_of(const DeputyBackend& table, const SplitOptions& options);

// That of `verify=N`, or else the default one.
Result<std::shared_ptr<Verifier>> make_verifier(const Launcher& launcher, const CheckedBackend& backend);

}  // namespace deputy
