// What `conform`, `diff` and `fuzz` found, as reports.h has it for the other commands.
#pragma once

#include "deputy/conformance/fuzz/aim.h"
#include "deputy/conformance/fuzz/fuzz.h"
#include "deputy/conformance/results.h"

namespace deputy::report {

struct DiffReport {
  std::string model_path;
  std::string backends;
  const Model& model;
  const Signature* signature = nullptr;  // null for the main graph
  conformance::Findings findings;        // whose description is the plan's JSON, or empty
  std::string original_path;             // empty if the model was compared with itself on the oracle
};

struct FuzzReport {
  std::string backends;
  conformance::FuzzOptions options;
  conformance::FuzzResults results;
  conformance::Facts facts;
};

// A line of text for each bound that was wider than the default.
std::string widened_lines(const conformance::Facts& facts);

std::string culprit_lines(const Model& model, const conformance::Culprit& culprit);

std::string to_text(const conformance::Results& results);
std::string to_text(const DiffReport& report);
std::string to_text(const FuzzReport& report);

std::string to_json(const DiffReport& report);
std::string to_json(const FuzzReport& report);

}  // namespace deputy::report
