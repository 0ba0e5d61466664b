// The part of a model that a command works on: a signature, or the main graph, for which a null signature stands.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/runtime/interpreter.h"

namespace deputy::data {

// Gives null for an empty key. An unknown key is an error that lists the model's keys.
Result<const Signature*> find_signature(const Model& model, std::string_view key);

inline int graph_of(const Signature* signature) { return signature != nullptr ? signature->graph : 0; }

Result<Runner> runner_for(Interpreter& interpreter, const Signature* signature);

// Tells a report which signature it covers, and which others the model has.
struct SignatureCoverage {
  std::optional<std::string> key;  // the chosen signature, or else the first one of the main graph
  bool is_chosen = false;
  int graph = 0;
  std::vector<std::string> others;
};

SignatureCoverage coverage_of(const Model& model, const Signature* chosen);

}  // namespace deputy::data
