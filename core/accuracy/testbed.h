// Where the search for a fault runs parts of one graph, on the backend that is being checked and on the oracle.
#pragma once

#include "deputy/accuracy/groups.h"
#include "deputy/runtime/plan/trial.h"

namespace deputy::accuracy {

// Another instance of a backend, with its own options. Trials then cannot disturb the one that runs the model.
using MakeInstance = std::function<Result<std::shared_ptr<Backend>>()>;

// Which tensors a group of nodes hands out.
enum class Outputs {
  needed,  // those that other nodes or the application read
  all      // also those between its own nodes, which keeps the backend from fusing them or reusing their memory
};

// What came of compiling some nodes for the backend, and running them.
struct Attempt {
  Nodes taken;                  // the oracle has run the others
  std::vector<Values> results;  // for each set of operands, as results_of() gives them
  std::string failure;          // in place of those: the error, or how the process died
  bool has_crashed = false;
};

class Testbed {
 public:
  virtual ~Testbed() = default;

  virtual const Graph& graph() const = 0;
  virtual const std::vector<Tensor>& tensors() const = 0;  // with their current shapes
  virtual Result<arrays::Array> constant(int tensor) = 0;

  // `operands` are those of the nodes' inputs that are no constants, and that the nodes do not write themselves.
  virtual Result<Values> run_on_oracle(int node, const Values& operands) = 0;

  // It compiles once, and runs once for each set of operands, in their order.
  virtual Attempt run_on_backend(const Nodes& nodes, Outputs outputs, std::span<const Values> operands) = 0;

  virtual Result<std::shared_ptr<Backend>> make_oracle() const = 0;
};

}  // namespace deputy::accuracy
