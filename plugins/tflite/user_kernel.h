// An application's TFLite kernel, as an operator of the plugin interface.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/tflite/callbacks.h"
#include "deputy/tflite/host.h"

namespace deputy::tflite {

class Kernel;

// For one version of one operator. It must outlive the interpreter, and `host` must outlive it.
class UserKernel : public DeputyOperator {
 public:
  UserKernel(Host& host, const Node& example, const KernelCallbacks& callbacks);
  UserKernel(const UserKernel&) = delete;
  UserKernel& operator=(const UserKernel&) = delete;

  // Calls `init` for a node of the model. Each that it matches needs that once, before the first plan.
  Status init(int graph, int node);

 private:
  Status infer_shapes(DeputyInference& inference);
  Status compile_node(DeputyCompile& compile, void** program);

  Host& host_;
  KernelCallbacks callbacks_;
  std::map<std::pair<int, int>, std::shared_ptr<Kernel>> kernels_;  // by subgraph and node
};

}  // namespace deputy::tflite
