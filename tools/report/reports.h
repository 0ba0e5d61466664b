// What each command found, and its two forms: text for a terminal, and one JSON value.
//
// Names in a model can hold any bytes. The text shows control characters as escapes. The JSON is ASCII, with U+FFFD for
// bytes that are not UTF-8, and null for numbers that are not finite.
#pragma once

#include <string>
#include <vector>

#include "deputy/bench/ceilings.h"
#include "deputy/bench/measure.h"
#include "deputy/data/signature.h"
#include "deputy/report/scores.h"

namespace deputy::report {

struct BackendsReport {
  std::vector<BackendInfo> backends;
  std::vector<OptionInfo> runtime_options;
};

struct PlanReport {
  std::string model_path;
  const Interpreter& interpreter;
  const Runner& runner;                  // with its tensors allocated
  const Signature* signature = nullptr;  // the runner's; null for the main graph
  bool in_full = false;                  // the text has a line for every node, however many there are
};

struct RunReport {
  const Interpreter& interpreter;
  const Runner& runner;
  const Signature* signature = nullptr;
  std::vector<data::Input> inputs;
  std::vector<Output> outputs;
  bench::Latency latency;
};

struct BenchReport {
  struct Entry {
    std::string backends;
    bench::Measurement measurement;
  };

  // How much of the profile the text has. The JSON has all of it.
  enum class Detail { none, operators, nodes };

  std::string model_path;
  int threads = 1;
  data::SignatureCoverage coverage;
  std::vector<Entry> entries;  // at least one
  Detail detail = Detail::operators;
  std::optional<bench::Ceilings> ceilings;  // with Detail::nodes
};

std::string to_text(const BackendsReport& report);
std::string to_text(const PlanReport& report);
std::string to_text(const RunReport& report);
std::string to_text(const BenchReport& report);

std::string to_json(const BackendsReport& report);
std::string to_json(const PlanReport& report);
std::string to_json(const RunReport& report);
std::string to_json(const BenchReport& report);

// Chrome's trace-event format, which Perfetto opens: a process for each list of backends.
std::string to_trace(const BenchReport& report);

}  // namespace deputy::report
