#pragma once

#include <string>

#include "arguments.h"

namespace deputy::cli {

struct Outcome {
  std::string text;
  bool found_difference = false;
};

// Does what the arguments ask, and returns what belongs on standard output.
Result<Outcome> execute(const Arguments& arguments);

}  // namespace deputy::cli
