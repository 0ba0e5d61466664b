// The command line as values. It includes little, as the parser behind it is slow to compile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "deputy/base/result.h"

namespace deputy::cli {

enum class Command { help, backends, plan, run, bench, conform, diff, fuzz, test, calibrate, quantize, worker };

// Each command reads those that it has options for; arguments.cc says what each means.
struct Arguments {
  Command command = Command::help;
  std::string help;  // the text that --help or --version asked for
  bool json = false;
  std::string html;
  std::vector<std::string> libraries;
  std::vector<std::string> registerers;

  std::string model;
  std::vector<std::string> backends;  // lists, or for `backends` names
  int threads = 1;
  std::vector<std::string> shapes;

  std::vector<std::string> inputs;
  uint32_t seed = 0;
  std::string resize = "stretch";
  std::string range;
  std::string mean;
  std::string deviation;

  bool shares_memory = false;

  bool exact = false;
  bool half = false;
  std::optional<double> timeout;
  std::optional<int> jobs;
  std::string reproducer;  // a file for `diff`, and a folder for the others
  std::vector<std::string> filters;
  std::vector<std::string> excluded;
  bool list = false;
  std::string shard;
  std::vector<std::string> merge;
  std::string known_failures;
  std::string save_failures;
  std::string junit;
  std::optional<int> graphs;
  std::optional<int> nodes;

  bool all = false;
  std::optional<int> runs;
  std::string output;
  std::string labels;
  std::optional<int> top;
  std::optional<int> warmup;
  std::optional<double> seconds;
  std::string profile = "operators";
  std::string trace;

  struct Test {
    std::string spec;
    std::string signature;
    std::string tflite;
    std::string tensorflow;
    std::vector<std::string> input_layers;
    std::vector<std::string> output_layers;
    bool generate = false;
    std::string target;
    std::optional<double> relative;
    std::optional<double> absolute;
    std::optional<double> steps;
  } test;

  struct Quantize {
    std::vector<std::string> data;
    std::vector<std::string> statistics;
    std::string signature;
    std::optional<int> samples;
    bool resets_state = false;
    std::string method;
    std::optional<double> percentile;

    std::string mode;
    std::string spec;
    std::string save_spec;
    std::vector<std::string> settings;
    std::string input_type;
    std::string output_type;
    std::vector<std::string> input_ranges;
    std::vector<std::string> float_operators;
    std::vector<std::string> float_nodes;
    std::string custom_operators;
    bool integer_only = false;
    bool per_tensor = false;

    std::optional<double> max_error;
    bool reports = false;
    std::optional<int> compared;
  } quantize;
};

Result<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace deputy::cli
