// What the passes share. They run in this order: tensor ranges, forms and collapses, scales, then integer or compress.
#pragma once

#include <functional>

#include "deputy/quantize/report.h"
#include "deputy/quantize/source.h"
#include "deputy/quantize/specs.h"
#include "deputy/quantize/statistics.h"

namespace deputy::quantize {

// What is known of a tensor's values.
struct TensorRanges {
  Range seen;
  Range narrow;         // the range that an 8-bit type should cover
  Range wide;           // and that a 16-bit type should
  std::string problem;  // why it has no range, if it has none

  static TensorRanges exactly(const Range& range) { return {range, range, range}; }

  bool is_known() const { return !seen.empty(); }
  const Range& for_type(ElementType type) const { return type == ElementType::int16 ? wide : narrow; }
};

inline constexpr std::string_view kBlockedOperator = "it is in ops_blocklist";

struct Job {
  const Source& source;
  const Specs& specs;
  const Statistics& statistics;
  int target = 0;                                        // the subgraph of target_func
  std::vector<std::vector<TensorRanges>> tensor_ranges;  // by subgraph and tensor
  std::map<Place, std::string> excluded;                 // the nodes that the specs keep float, and why

  const TensorRanges& ranges_of(const FloatGraph& graph, int tensor) const {
    return tensor_ranges[graph.index][tensor];
  }
  const TensorStatistics* measured(const FloatGraph& graph, int tensor) const;
};

struct Choice {
  Form form = Form::float32;
  std::string reason;
  bool is_layer = false;  // it has floats, and is still needed
  bool is_raised = false;
  bool is_mean = false;  // an AVERAGE_POOL_2D that is written as MEAN
  int written = -1;
};

using Choices = std::vector<Choice>;  // by node
using Findings = std::vector<Finding>;
using Raised = std::map<Place, Form>;  // the nodes that an error budget keeps in a wider type

ElementType activation_type(Form form);
Form integer_form(ElementType type);

// Fills in job.tensor_ranges.
Status find_tensor_ranges(Job& job);

// The range outside which all of a tensor's readers saturate, so that clipping to it changes nothing.
Range domain_of(const FloatGraph& graph, int tensor, int bits);

// Fills in job.excluded.
Status find_excluded(Job& job);

// For a mode with integer activations.
Result<Choices> choose_forms(const Job& job, const FloatGraph& graph, const Raised& raised, Findings& findings);

// Raises the nodes that are known to ruin a model.
void repair_collapses(const Job& job, const FloatGraph& graph, Choices& choices, Findings& findings);

// A layer's bias, or zeros, less the mean error that rounding its weights makes.
std::vector<float> corrected_bias(const Job& job, const FloatGraph& graph, int node,
                                  const std::function<std::vector<float>()>& rounded_weights);

}  // namespace deputy::quantize
