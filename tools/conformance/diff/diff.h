// Finds the nodes of a model that backends get wrong. Each is run alone on the oracle's operands, so that no error is
// carried from one to the next; then with its neighbours, and with its whole partition.
#pragma once

#include "deputy/conformance/diff/recording.h"
#include "deputy/conformance/harness/check_model.h"
#include "deputy/platform/output_file.h"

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
  Submodel submodel;
  std::string reproducer;  // the path that save_culprit() was given

  int node() const { return nodes.back(); }
};

struct Findings {
  std::string description;    // what `describe` made of the whole model's interpreter
  std::vector<Layer> layers;  // the nodes that a backend ran alone
  std::vector<Culprit> culprits;
};

using Describe = std::function<std::string(const Interpreter&, const Runner&)>;
using Progress = std::function<void(int done, int total)>;

// The backends are loaded only in child processes, where `describe` runs too. `inputs` are for `signature`, or if that
// is null, for the main graph.
Result<Findings> diff(const CheckSettings& settings, const std::shared_ptr<const Model>& model, const Arrays& inputs,
                      const Describe& describe = {}, const Progress& progress = {},
                      const Signature* signature = nullptr);

// Adds the culprit's nodes to `files` as a reproducer, and notes the path in it.
Status save_culprit(Culprit& culprit, const std::string& path, OutputFiles& files);

}  // namespace deputy::conformance
