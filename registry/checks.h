// Gives a backend the check on its results that its options ask for.
#pragma once

#include "deputy/accuracy/bounds.h"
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

// What a backend's options promise or allow. It reads any file of tolerances.
Result<accuracy::Accuracy> accuracy_of(const SplitOptions& options);

// The same, with the tolerances that the backend declares.
Result<accuracy::Accuracy> accuracy_of(const DeputyBackend& table, const SplitOptions& options);

// That of `verify=N`, or else the default one.
Result<std::shared_ptr<Verifier>> make_verifier(const Launcher& launcher, const CheckedBackend& backend);

}  // namespace deputy
