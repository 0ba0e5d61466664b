#pragma once

#include "deputy/registry/deputy.h"

namespace deputy::quantize {

// Where models run while they are calibrated and compared.
struct Environment {
  Registry registry;
  std::string backends;  // blank for the default list
  int threads = 1;

  // In place of create_interpreter(), for a host with kernels of its own. It must use the three fields above.
  std::function<Result<std::shared_ptr<Interpreter>>(std::shared_ptr<const Model>, const Environment&)> open;

  // Is told how far long work has come. If it returns an error, the work stops.
  std::function<Status(std::string_view stage, int done, int total)> progress;

  Status note(std::string_view stage, int done, int total) const {
    return progress ? progress(stage, done, total) : Status();
  }

  // Returns this environment on `cpu`, which computes the float results that all others are compared with.
  Environment trusted() const { return {registry, "cpu", threads, open, progress}; }
};

}  // namespace deputy::quantize
