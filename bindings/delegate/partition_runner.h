// One kernel of the delegate: an interpreter of ours for the nodes that it replaced.
//
// Values cross by copy, since the host's buffers lack the alignment and the slack that backends are promised.
#pragma once

#include "deputy/runtime/interpreter.h"
#include "tensorflow/lite/c/common.h"

namespace deputy::delegate {

class PartitionRunner {
 public:
  explicit PartitionRunner(std::unique_ptr<Interpreter> interpreter);

  Status prepare(TfLiteContext& context);
  Status invoke(TfLiteContext& context);

 private:
  std::unique_ptr<Interpreter> interpreter_;
  std::vector<int32_t> variables_;
};

}  // namespace deputy::delegate
