// The arguments of the commands that compare a backend with the reference: `conform`, `diff` and `fuzz`.
#pragma once

#include <optional>

#include "deputy/conformance/harness/tested_backends.h"
#include "model.h"

namespace deputy::cli {

// The backend that `conform` or `fuzz` tries, and the folder for what it gets wrong.
struct TestedBackendArguments {
  TestedBackendArguments(CLI::App& app, bool is_required);

  BackendArguments backends;
  std::string reproducers;
};

class ComparisonArguments {
 public:
  ComparisonArguments(CLI::App& app, int default_timeout_seconds);
  Status check() const;
  void protect(OutputFiles& files) const;

  bool has_tolerances() const { return !tolerances_.empty(); }

  // Reads the files of tolerances.
  Result<conformance::CheckSettings> options(const BackendArguments& backends, const Registry& registry) const;

 private:
  bool exact_ = false;
  bool half_ = false;
  std::vector<std::string> tolerances_;
  double timeout_seconds_;
  std::optional<int> jobs_;
};

}  // namespace deputy::cli
