// Finds the nodes of a model that backends get wrong. Each is run alone on the oracle's operands, so that no error is
// carried from one to the next; then with its neighbours, and with its whole partition.
#pragma once

#include "deputy/conformance/diff/recording.h"
#include "deputy/conformance/harness/judge.h"

namespace deputy::conformance {

struct Layer {
  int graph = 0;
  int node = 0;
  Verdict verdict;
};

struct Culprit {
  int graph = 0;
  std::vector<int32_t> nodes;  // ascending; without any one of them the fault is gone
  Verdict verdict;
  Piece piece;
  std::string reproducer;  // for the caller to note where it saved the piece

  int node() const { return nodes.back(); }
};

struct Findings {
  std::string description;    // what `describe` made of the whole model's interpreter
  std::vector<Layer> layers;  // the nodes that a backend ran alone
  std::vector<Culprit> culprits;
};

using Describe = std::function<std::string(const Interpreter&)>;
using Progress = std::function<void(int done, int total)>;

// The backends are loaded only in child processes, where `describe` runs too.
Result<Findings> diff(const Trial& trial, const std::shared_ptr<const Model>& model, const Arrays& inputs,
                      const Describe& describe = {}, const Progress& progress = {});

}  // namespace deputy::conformance
