// One kernel of the delegate: an interpreter of ours for the nodes that it replaced.
//
// The host's tensors are bound to it, and so are used where they lie.
#pragma once

#include "deputy/delegate/buffer_handles.h"
#include "deputy/delegate/host_graph.h"

namespace deputy::delegate {

class PartitionRunner {
 public:
  PartitionRunner(std::unique_ptr<Interpreter> interpreter, const HostGraph& whole, const TfLiteDelegate& delegate,
                  const BufferHandles& handles);

  Status prepare(TfLiteContext& context);
  Status invoke(TfLiteContext& context);

 private:
  bool has_handle(const TfLiteTensor& tensor) const;
  Status take_input(const TfLiteTensor& tensor, int input);
  Status take_output(TfLiteContext& context, int output);

  std::unique_ptr<Interpreter> interpreter_;
  const TfLiteDelegate& delegate_;
  const BufferHandles& handles_;
  std::vector<bool> is_applications_;  // by input: no node of the host's graph writes it
  std::vector<int32_t> variables_;
};

}  // namespace deputy::delegate
