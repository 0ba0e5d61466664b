#include "arguments.h"

#include <CLI/CLI.hpp>
#include <climits>

namespace deputy::cli {
namespace {

// In place of CLI::Range, whose message and help spell out the type's limits.
CLI::Validator at_least(int least) {
  const auto check = [least](const std::string& text) {
    int value = 0;
    const bool valid = CLI::detail::lexical_cast(text, value) && value >= least;
    return valid ? std::string() : format("'{}' is not a whole number from {} to {}", text, least, INT_MAX);
  };
  return {check, ""};
}

// An unset variable in a script must not pass for an option that was left out.
CLI::Validator not_empty() {
  return {[](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); }, ""};
}

template <class T>
CLI::Option* add(CLI::App* command, const std::string& name, const std::string& value_name, T& value,
                 const std::string& help) {
  // An option that repeats takes one word each time, so that the model may follow it.
  return command->add_option(name, value, help)->option_text(value_name)->allow_extra_args(false)->check(not_empty());
}

CLI::App* add_command(CLI::App& app, Arguments& arguments, Command which, const std::string& name,
                      const std::string& help) {
  return app.add_subcommand(name, help)->callback([&arguments, which] { arguments.command = which; });
}

void add_model_options(CLI::App* command, Arguments& arguments, bool compares = false) {
  command->add_option("MODEL", arguments.model, "A .tflite file")->required()->option_text(" ");
  CLI::Option* backends = add(command, "-b,--backends", "LIST", arguments.backends,
                              compares ? "Backends by priority; repeat it to compare lists [$DEPUTY_BACKENDS, or cpu]"
                                       : "Backends by priority, as in example,cpu [$DEPUTY_BACKENDS, or cpu]");
  if (!compares) backends->expected(1);
  add(command, "-t,--threads", "N", arguments.threads, "Use at most N threads [1]")->check(at_least(1));
  add(command, "--shape", "[NAME=]DIMS", arguments.shapes, "Resize an input, as in 1,192,192,3");
}

void add_picture_options(CLI::App* command, Arguments& arguments) {
  const auto for_pictures = [&](const char* name, const char* value_name, std::string& value, const char* help) {
    return add(command, name, value_name, value, help)->group("Pictures");
  };
  for_pictures("--resize", "HOW", arguments.resize, "stretch, or crop to keep the proportions [stretch]")
      ->check(CLI::IsMember({"stretch", "crop"}));
  CLI::Option* range = for_pictures("--range", "LO,HI", arguments.range,
                                    "The real values of black and white [from the model's metadata]");
  for_pictures("--mean", "M[,M,M]", arguments.mean, "Subtract this from pixels of 0 to 255")->excludes(range);
  for_pictures("--std", "S[,S,S]", arguments.deviation, "Then divide by this")->excludes(range);
}

void add_input_options(CLI::App* command, Arguments& arguments) {
  add(command, "-i,--input", "[NAME=]FILE", arguments.inputs, "A .npy, .npz, JPEG, PNG, BMP or raw file");
  add(command, "--seed", "N", arguments.seed, "For the inputs that no file gives [0]")->check(at_least(0));
  add_picture_options(command, arguments);
}

void add_backends(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::backends, "backends", "List backends, devices and options");
  command->add_option("NAME", arguments.backends, "Backends' names or plugins' paths [all that are found]")
      ->option_text("...");
}

void add_plan(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, arguments, Command::plan, "plan", "Show who runs each node, and why earlier backends said no");
  add_model_options(command, arguments);
  command->add_flag("--all", arguments.all, "A line for every node, even of a large model");
  add(command, "--html", "FILE", arguments.html, "Also write the report as a page for a browser");
}

void add_run(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::run, "run", "Run a model on files, or on seeded values");
  add_model_options(command, arguments);
  add_input_options(command, arguments);
  add(command, "-o,--output", "FILE.npz", arguments.output, "Save the last run's outputs");
  add(command, "--runs", "N", arguments.runs, "Invoke N times; a model's state carries over [1]")->check(at_least(1));
  add(command, "--labels", "FILE", arguments.labels, "The names of a classifier's classes, one a line");
  add(command, "--top", "K", arguments.top, "Show the K best classes [5 with --labels]")->check(at_least(1));
}

void add_check_options(CLI::App* command, Arguments& arguments, const char* timeout_help) {
  command->add_flag("--exact", arguments.exact, "Allow quantized results no step of difference");
  command->add_flag("--fp16", arguments.half, "Allow floats the rounding of 16-bit storage");
  add(command, "--timeout", "S", arguments.timeout, timeout_help);
  add(command, "-j,--jobs", "N", arguments.jobs, "Use N processes at a time [one for each processor]")
      ->check(at_least(1));
}

CLI::Option* add_subject(CLI::App* command, Arguments& arguments) {
  add(command, "-t,--threads", "N", arguments.threads, "Give the backend N threads [1]")->check(at_least(1));
  add(command, "--reproducers", "FOLDER", arguments.reproducer, "Save what fails, with inputs and expected outputs");
  return add(command, "BACKEND", " ", arguments.backends, "A name or a plugin's path, with any options")->expected(1);
}

void add_conform(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::conform, "conform", "Try a backend on generated cases");
  add_subject(command, arguments);
  add_check_options(command, arguments, "Call a case hung after S seconds [30]");
  const char* group = "Cases";
  const auto option = [&](const char* name, const char* value_name, auto& value, const char* help) {
    return add(command, name, value_name, value, help)->group(group);
  };
  option("-f,--filter", "PATTERN", arguments.filters, "Only these, as in CONV_2D/int8 or '*/float32/*'");
  option("--exclude", "PATTERN", arguments.excluded, "But not these");
  option("--shard", "I/N", arguments.shard, "Only part I of N [$GTEST_SHARD_INDEX of $GTEST_TOTAL_SHARDS]");
  command->add_flag("--list", arguments.list, "Print their names, and run nothing")->group(group);
  group = "Results";
  option("--known-failures", "FILE", arguments.known_failures, "Expect these to fail, and object if they pass");
  option("--save-failures", "FILE", arguments.save_failures, "Write such a file, or bring one up to date");
  option("--junit", "FILE.xml", arguments.junit, "Also write them as JUnit XML");
  option("--html", "FILE", arguments.html, "Also write them as a page for a browser");
  option("--merge", "FILE.json...", arguments.merge, "Run nothing, and join the --json of all shards")
      ->allow_extra_args();
}

void add_diff(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, arguments, Command::diff, "diff", "Find the nodes of a model that backends get wrong");
  add_model_options(command, arguments);
  add_input_options(command, arguments);
  add_check_options(command, arguments, "Call a node or partition hung after S seconds [300]");
  add(command, "--reproducer", "FILE.tflite", arguments.reproducer, "Save each fault as a minimal model");
  add(command, "--html", "FILE", arguments.html, "Also write the report as a page for a browser");
}

void add_fuzz(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::fuzz, "fuzz", "Try a backend on random graphs");
  add_subject(command, arguments)->required();
  add_check_options(command, arguments, "Call a graph hung after S seconds [30]");
  add(command, "--seed", "N", arguments.seed, "The first graph's; the others count on from it [0]")->check(at_least(0));
  add(command, "--graphs", "N", arguments.graphs, "Try N graphs [1000]")->check(at_least(1));
  add(command, "--nodes", "N", arguments.nodes, "Of up to N nodes each [12]")->check(at_least(1));
}

void add_bench(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::bench, "bench",
                                  "Measure start-up, latency, memory and each operator's time");
  add_model_options(command, arguments, /*compares=*/true);
  add_input_options(command, arguments);
  CLI::Option* runs = add(command, "--runs", "N", arguments.runs, "Time N invokes")->check(at_least(1));
  add(command, "--seconds", "S", arguments.seconds, "Or time as many as take S seconds [1]")->excludes(runs);
  add(command, "--warmup", "N", arguments.warmup, "Invokes between the first and the timed ones [3]")
      ->check(at_least(0));
  add(command, "--profile", "DETAIL", arguments.profile, "none, operators, or nodes for every kernel [operators]")
      ->check(CLI::IsMember({"none", "operators", "nodes"}));
  add(command, "--trace", "FILE.json", arguments.trace, "Write a trace that Perfetto opens");
}

void add_test(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, arguments, Command::test, "test", "Replay or generate a spec, on Deputy, TFLite or TensorFlow");
  Arguments::Test& test = arguments.test;
  command->add_option("SPEC", test.spec, "A test spec in TFLite's text format")->required()->option_text(" ");
  CLI::Option* model = add(command, "-m,--model", "PATH", arguments.model, "The model to run [the spec's]");
  add(command, "--signature", "KEY", test.signature, "Its signature [the spec's, or serving_default]");
  add(command, "-t,--threads", "N", arguments.threads, "Use at most N threads [1]")->check(at_least(1));

  const char* group = "Drivers";
  const auto option = [&](const char* name, const char* value_name, auto& value, const char* help) {
    return add(command, name, value_name, value, help)->group(group);
  };
  CLI::Option* backends =
      option("-b,--backends", "LIST", arguments.backends, "Deputy, on these [$DEPUTY_BACKENDS, or cpu]")->expected(1);
  CLI::Option* tflite = option("--tflite", "LIB.so", test.tflite, "A TFLite C library")->excludes(backends);
  CLI::Option* tensorflow = option("--tensorflow", "LIB.so", test.tensorflow, "TensorFlow's libtensorflow_cc");
  tensorflow->excludes(backends, tflite);
  option("--input-layer", "[NAME=]TENSOR", test.input_layers, "Feed this in a GraphDef [its placeholders]")
      ->needs(tensorflow);
  option("--output-layer", "[NAME=]TENSOR", test.output_layers, "Fetch this from a GraphDef")->needs(tensorflow);

  group = "Generating";
  CLI::Option* generate = command->add_flag("--generate", test.generate, "Write SPEC from what --model computes");
  generate->group(group)->option_text(" ")->needs(model);
  option("--for", "MODEL", test.target, "The model that the spec is to name [--model]")->needs(generate);
  option("--shape", "[NAME=]DIMS", arguments.shapes, "Resize an input")->needs(generate);
  option("--runs", "N", arguments.runs, "Invoke N times [3]")->check(at_least(1))->needs(generate);
  option("--seed", "N", arguments.seed, "For the inputs [0]")->check(at_least(0))->needs(generate);

  group = "Tolerance";
  option("--rtol", "R", test.relative, "A float may be off by R times the expected value [0.01]")->excludes(generate);
  option("--atol", "A", test.absolute, "Or by A, if that is more [0.0001]")->excludes(generate);
  option("--steps", "N", test.steps, "A quantized value may be off by N steps [4]")->excludes(generate);
}

void add_data_options(CLI::App* command, Arguments& arguments) {
  Arguments::Quantize& given = arguments.quantize;
  const auto option = [&](const char* name, const char* value_name, auto& value, const char* help) {
    return add(command, name, value_name, value, help)->group("Calibration");
  };
  CLI::Option* data =
      option("-d,--data", "[NAME=]PATH", given.data, "A .npy or .npz of samples, or a folder of pictures");
  option("--samples", "N", given.samples, "Only the first N")->check(at_least(1))->needs(data);
  option("--shard", "I/N", arguments.shard, "Only part I of N")->needs(data);
  option("--statistics", "FILE.json", given.statistics, "Add what deputy calibrate saved");
  option("--signature", "KEY", given.signature, "The signature that takes the data [the main graph]");
  command->add_flag("--reset-state", given.resets_state, "Start each sample from the model's initial state")
      ->group("Calibration");
  option("--method", "HOW", given.method, "Choose ranges by min-max, percentile, mse or kl [auto]");
  option("--percentile", "P", given.percentile, "Clip what lies beyond it, at each end [99.99]");
  add_picture_options(command, arguments);
}

void add_calibrate(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, arguments, Command::calibrate, "calibrate", "Measure a float model's tensors on samples");
  add_model_options(command, arguments);
  add(command, "-o,--output", "FILE", arguments.output, "Statistics as .json, or the model with its ranges as .tflite")
      ->required();
  add_data_options(command, arguments);
}

void add_quantize(CLI::App& app, Arguments& arguments) {
  CLI::App* command =
      add_command(app, arguments, Command::quantize, "quantize", "Quantize a model, and show where accuracy went");
  Arguments::Quantize& given = arguments.quantize;
  add_model_options(command, arguments);
  add(command, "-o,--output", "FILE.tflite", arguments.output, "The quantized model")->required();
  add(command, "-m,--mode", "MODE", given.mode, "int8, uint8, int16x8, dynamic, weight-only, int4 or fp16");
  add_data_options(command, arguments);

  const char* group = "Specs";
  const auto option = [&](const char* name, const char* value_name, auto& value, const char* help) {
    return add(command, name, value_name, value, help)->group(group);
  };
  const auto flag = [&](const char* name, bool& value, const char* help) {
    command->add_flag(name, value, help)->group(group);
  };
  option("--spec", "FILE.json", given.spec, "Start from these; flags change them");
  option("--input-type", "TYPE", given.input_type, "int8, uint8 or int16 [float32]");
  option("--output-type", "TYPE", given.output_type, "Likewise");
  option("--input-range", "LO,HI", given.input_ranges, "In place of the data's; one for each input");
  flag("--integer-only", given.integer_only, "Fail if a node would stay float");
  flag("--per-tensor", given.per_tensor, "One scale for a layer's weights, not one for each channel");
  option("--keep-op", "OPERATOR", given.float_operators, "Keep these float, as in SOFTMAX");
  option("--keep-node", "NODE", given.float_nodes, "Keep this float: its index, or its output's name");
  option("--custom-op", "NAME=I-J,...", given.custom_operators, "The inputs of custom operators that are weights");
  option("--set", "KEY=VALUE", given.settings, "Any other field");
  option("--save-spec", "FILE.json", given.save_spec, "Write every field as it was used");

  group = "Accuracy";
  option("--max-error", "E", given.max_error, "Keep the fewest layers wider that hold relative error to E");
  flag("--report", given.reports, "Measure each layer beside its float twin");
  flag("--all", arguments.all, "A line for every layer");
  option("--html", "FILE", arguments.html, "Also write that report as a page for a browser");
  option("--compare", "N", given.compared, "Measure on N of the samples [32]")->check(at_least(1));
}

void add_worker(CLI::App& app, Arguments& arguments) {
  CLI::App* command = add_command(app, arguments, Command::worker, "worker",
                                  "Serve a backend on standard input and output, for the option via");
  command->add_flag("--shared-memory", arguments.shares_memory)->group("");  // as the option isolate starts it
}

}  // namespace

Result<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Runs .tflite models on backends that are plugins.", "deputy");
  app.set_version_flag("--version", "deputy " DEPUTY_VERSION);
  app.require_subcommand(0, 1);
  add_backends(app, arguments);
  add_plan(app, arguments);
  add_run(app, arguments);
  add_bench(app, arguments);
  add_conform(app, arguments);
  add_diff(app, arguments);
  add_fuzz(app, arguments);
  add_test(app, arguments);
  add_calibrate(app, arguments);
  add_quantize(app, arguments);
  add_worker(app, arguments);

  std::vector<std::string> names;
  for (CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
    command->add_flag("--json", arguments.json, "Print one JSON value in place of text");
    add(command, "--load", "LIB.so", arguments.libraries, "Load a library that has registerers")->group("Extensions");
    add(command, "--registerer", "SYMBOL", arguments.registerers, "Call a function that adds backends or operators")
        ->group("Extensions");
  }

  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion& version) {
    return Arguments{.help = format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return Arguments{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    DEPUTY_REQUIRE(chosen.empty(), "{} (see deputy {} --help)", error.what(), chosen[0]->get_name());
  }
  DEPUTY_REQUIRE(arguments.command != Command::help, "{}; the commands are {} (see deputy --help)",
                 count > 1 ? format("'{}' is not a command", words[1]) : "no command given", join(names));
  return arguments;
}

}  // namespace deputy::cli
