// Whether backends run a model rightly, and if not, which nodes they get wrong. It runs the model on them twice, on
// different inputs, and hands each partition's runs to the search of core/accuracy.
#pragma once

#include "deputy/conformance/diff/backend_process.h"
#include "deputy/conformance/harness/check_model.h"
#include "deputy/conformance/harness/facts.h"
#include "deputy/platform/output_file.h"

namespace deputy::conformance {

struct Layer : accuracy::Layer {
  int graph = 0;
  std::string backend;
};

struct OutputError {
  std::string name;
  std::optional<accuracy::ErrorFigures> error;  // end to end; none if the backends gave no result
};

struct Submodel {
  std::shared_ptr<const Model> model;
  Arrays inputs;
  Arrays outputs;  // the oracle's
};

struct Culprit {
  int graph = 0;
  std::vector<int32_t> nodes;  // ascending; several if each is right alone
  Verdict verdict;
  Submodel submodel;
  std::string reproducer;  // the path that save_culprit() was given

  int node() const { return nodes.back(); }
};

struct Findings {
  std::string description;  // what `describe` made of the whole model's interpreter
  std::vector<OutputError> outputs;
  std::vector<Layer> layers;  // the nodes that a backend ran
  std::vector<Culprit> culprits;
  std::string fault;                // one that no nodes can be blamed for
  std::vector<std::string> doubts;  // why the backends may be wrong although no fault was found
  std::vector<std::string> notes;   // on nodes that are wrong alone, but right as this model has them
  Facts facts;

  accuracy::Verdict verdict() const;
};

using Progress = std::function<void(int done, int total)>;

struct DiffOptions {
  const Signature* signature = nullptr;  // null for the main graph
  Describe describe;                     // it runs in the backends' process
  Progress progress;

  // For a model that is already compiled: the one that it was made from, which the oracle runs in its place. Only their
  // outputs are compared.
  std::shared_ptr<const Model> original;
};

// The backends are loaded only in a child process.
Result<Findings> diff(const CheckSettings& settings, const std::shared_ptr<const Model>& model, const Arrays& inputs,
                      const DiffOptions& options = {});

// Adds the culprit's nodes to `files` as a reproducer, and notes the path in it.
Status save_culprit(Culprit& culprit, const std::string& path, OutputFiles& files);

}  // namespace deputy::conformance
