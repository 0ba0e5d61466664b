// What `deputy` needs of a command. Each file in commands/ is one, with its own arguments.
#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "deputy/platform/output_file.h"
#include "deputy/registry/registry.h"
#include "folder_lock.h"

namespace deputy::cli {

struct Outcome {
  std::string text;  // for standard output
  bool found_difference = false;
  std::unique_ptr<FolderLock> lock;  // held until the files are in place
};

// The constructor declares the command's options, which the parser then stores in its members. The methods are called
// in the order below.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  // Refuses the mistakes that show in the arguments alone.
  virtual Status check() const { return {}; }

  // Protects every file that the command reads, and then reserves every file that it writes. So no input is replaced,
  // and no work is spent on a result that has nowhere to go.
  virtual Status reserve_files(OutputFiles& /*files*/) const { return {}; }

  // Whether run() uses standard output itself, which must then not be redirected.
  virtual bool uses_standard_output() const { return false; }

  // Adds its files to `files`, which writes them afterwards.
  virtual Result<Outcome> run(const Registry& registry, OutputFiles& files) const = 0;

  bool json = false;  // --json, which every command has

 protected:
  template <class Report>
  std::string present(const Report& report) const {
    return json ? to_json(report) : to_text(report);
  }
};

// Each declares its options in `app`, which is the parser's subcommand.
std::unique_ptr<Command> make_backends_command(CLI::App& app);
std::unique_ptr<Command> make_plan_command(CLI::App& app);
std::unique_ptr<Command> make_run_command(CLI::App& app);
std::unique_ptr<Command> make_bench_command(CLI::App& app);
std::unique_ptr<Command> make_conform_command(CLI::App& app);
std::unique_ptr<Command> make_diff_command(CLI::App& app);
std::unique_ptr<Command> make_fuzz_command(CLI::App& app);
std::unique_ptr<Command> make_test_command(CLI::App& app);
std::unique_ptr<Command> make_calibrate_command(CLI::App& app);
std::unique_ptr<Command> make_quantize_command(CLI::App& app);
std::unique_ptr<Command> make_worker_command(CLI::App& app);

}  // namespace deputy::cli
