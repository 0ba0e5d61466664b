// One quantized model of a job, and the ways to judge it.
#pragma once

#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/quantize.h"

namespace deputy::quantize {

struct Attempt {
  Model model;
  std::vector<Layer> layers;
  Findings findings;
};

Result<Attempt> make_attempt(const Job& job, const Raised& raised);

// The model unchanged, but for the metadata of support_mask.
Result<Attempt> mark_precision(const Model& original, const Specs& specs);

// The float model's outputs for the samples, to which others' are held.
class OutputJudge {
 public:
  static Result<OutputJudge> create(const Model& original, const Evidence& evidence, const Environment& environment);

  Result<std::vector<OutputError>> compare(const Model& model) const;

 private:
  using Outputs = std::vector<std::vector<float>>;

  OutputJudge(const Evidence& evidence, const Environment& environment)
      : evidence_(evidence), environment_(environment) {}
  Result<std::vector<Outputs>> run(const Model& model, const Environment& environment) const;

  const Evidence& evidence_;
  const Environment& environment_;
  std::vector<Outputs> right_;  // by sample
};

// The fewest layers that must stay wider for the request's budget. `judge` may be null if that is a metric.
Result<std::pair<Raised, BudgetOutcome>> meet_budget(const Job& job, const Request& request, const OutputJudge* judge,
                                                     const Environment& environment);

// Fills in the figures of the attempt's layers.
Status measure_layers(const Job& job, const Model& original, const Evidence& evidence, const Environment& environment,
                      Attempt& attempt);

}  // namespace deputy::quantize
