// The arguments that name a model and the backends that run it.
#pragma once

#include "../options.h"
#include "deputy/platform/output_file.h"
#include "deputy/registry/deputy.h"

namespace deputy::cli {

// Commands spell the list differently, so each declares that option itself.
struct BackendArguments {
  void declare_threads(CLI::App& app, const char* help = "Use at most N threads [1]");
  void protect(OutputFiles& files) const;

  // The given lists, or else the default one. Only `bench` takes more than one.
  std::vector<std::string> lists() const;
  std::string list() const { return lists()[0]; }

  // Its events go to standard error.
  InterpreterOptions interpreter_options(const std::string& backends) const;

  std::vector<std::string> given;
  int threads = 1;
};

struct ModelArguments {
  explicit ModelArguments(CLI::App& app, bool compares_lists = false);
  void protect(OutputFiles& files) const;

  Result<std::unique_ptr<Interpreter>> open(const Registry& registry) const;

  std::string path;
  BackendArguments backends;
  std::vector<std::string> shapes;
};

// --signature, for the commands that run the main graph without it.
void declare_signature(CLI::App& app, std::string& key);

}  // namespace deputy::cli
