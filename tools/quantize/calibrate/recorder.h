#pragma once

#include "deputy/platform/thread_pool.h"
#include "deputy/quantize/calibrate/lstm_trace.h"
#include "deputy/quantize/statistics.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::quantize {

// Adds the tensors of a subgraph's run to the statistics.
class Recorder {
 public:
  Recorder(const Source& source, Statistics& statistics, int threads);

  // If the main graph or a signature has given NaN as an output, this fails and records nothing.
  Status record(const Runner& runner, bool is_entry_point);
  void reset_state();

 private:
  TensorStatistics& entry(const FloatGraph& graph, int tensor);

  const Source& source_;
  Statistics& statistics_;
  std::vector<std::vector<LstmTrace>> traces_;  // by subgraph
  ThreadPool pool_;
};

}  // namespace deputy::quantize
