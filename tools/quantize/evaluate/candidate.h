// One quantized model that a job could give, and the ways to measure its error.
#pragma once

#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/quantize.h"

namespace deputy::quantize {

struct Candidate {
  Model model;
  std::vector<Layer> layers;
  Findings findings;
};

Result<Candidate> make_candidate(const Job& job, const Raised& raised);

// The model unchanged, but for the metadata of support_mask.
Result<Candidate> mark_precision(const Model& original, const Specs& specs);

// Keeps the float model's outputs for the samples, and compares other models' outputs with them.
class OutputComparator {
 public:
  static Result<OutputComparator> create(const Model& original, const CalibrationData& calibration,
                                         const Environment& environment);

  Result<std::vector<OutputError>> compare(const Model& model) const;

 private:
  using Outputs = std::vector<std::vector<float>>;

  OutputComparator(const CalibrationData& calibration, const Environment& environment)
      : calibration_(calibration), environment_(environment) {}
  Result<std::vector<Outputs>> run(const Model& model, const Environment& environment) const;

  const CalibrationData& calibration_;
  const Environment& environment_;
  std::vector<Outputs> right_;  // by sample
};

// The fewest layers that must stay wider for the request's budget. `comparator` may be null if that is a metric.
Result<std::pair<Raised, BudgetOutcome>> meet_budget(const Job& job, const Request& request,
                                                     const OutputComparator* comparator,
                                                     const Environment& environment);

// Fills in the measured errors of the candidate's layers.
Status measure_layers(const Job& job, const Model& original, const CalibrationData& calibration,
                      const Environment& environment, Candidate& candidate);

}  // namespace deputy::quantize
