#include "command_line.h"

#include <array>
#include <map>

#include "options.h"

namespace deputy::cli {
namespace {

struct CommandInfo {
  const char* name;
  std::unique_ptr<Command> (*make)(CLI::App&);
  const char* help;
};

constexpr auto kCommands = std::to_array<CommandInfo>({
    {"backends", make_backends_command, "List backends, devices and options"},
    {"plan", make_plan_command, "Show who runs each node, and why earlier backends said no"},
    {"run", make_run_command, "Run a model on files, or on seeded values"},
    {"bench", make_bench_command, "Measure start-up, latency, memory and each operator's time"},
    {"conform", make_conform_command, "Try a backend on generated cases"},
    {"diff", make_diff_command, "Find the nodes of a model that backends get wrong"},
    {"fuzz", make_fuzz_command, "Try a backend on random graphs"},
    {"test", make_test_command, "Replay or generate a spec, on Deputy, TFLite or TensorFlow"},
    {"calibrate", make_calibrate_command, "Measure a float model's tensors on samples"},
    {"quantize", make_quantize_command, "Quantize a model, and show where accuracy went"},
    {"worker", make_worker_command, "Serve a backend on standard input and output, for the option via"},
});

}  // namespace

Result<CommandLine> parse_command_line(int count, const char* const* words) {
  CommandLine parsed;
  std::map<std::string, std::unique_ptr<Command>> commands;
  std::vector<std::string> names;
  CLI::App app("Runs .tflite models on backends that are plugins.", "deputy");
  app.set_version_flag("--version", "deputy " DEPUTY_VERSION);
  app.require_subcommand(0, 1);
  for (const CommandInfo& info : kCommands) {
    CLI::App& subcommand = *app.add_subcommand(info.name, info.help);
    const std::unique_ptr<Command>& command = commands[info.name] = info.make(subcommand);
    names.emplace_back(info.name);
    subcommand.add_flag("--json", command->json, "Print one JSON value in place of text");
    const OptionGroup extensions(subcommand, "Extensions");
    extensions.add("--load", "LIB.so", parsed.libraries, "Load a library that has registerers");
    extensions.add("--registerer", "SYMBOL", parsed.registerers, "Call a function that adds backends or operators");
  }

  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& version) {
    return CommandLine{.help = format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return CommandLine{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    DEPUTY_REQUIRE(chosen.empty(), "{} (see deputy {} --help)", error.what(), chosen[0]->get_name());
  }
  DEPUTY_REQUIRE(!app.get_subcommands().empty(), "{}; the commands are {} (see deputy --help)",
                 count > 1 ? format("'{}' is not a command", words[1]) : "no command given", join(names));
  parsed.command = std::move(commands[app.get_subcommands()[0]->get_name()]);
  return parsed;
}

}  // namespace deputy::cli
