// The child process in which `diff` runs the backends, so that one that crashes or hangs costs only that attempt.
#pragma once

#include "deputy/accuracy/search.h"
#include "deputy/conformance/diff/recording.h"
#include "deputy/conformance/harness/children.h"

namespace deputy::conformance {

using Describe = std::function<std::string(const Interpreter&, const Runner&)>;

// The model, as an application would run it.
struct WholeRun {
  struct Partition {
    int graph = 0;
    std::string backend;
    accuracy::Nodes nodes;
    std::vector<accuracy::Invoke> invokes;  // its runs, in their order
  };

  std::string description;
  std::string failure;            // a backend's error, or how the process died; the rest is then empty
  std::vector<std::string> idle;  // why backends ran nothing
  std::vector<Partition> partitions;
  Invokes outputs;
  bool has_dropped_runs = false;  // of a partition that ran many times
};

class BackendProcess {
 public:
  struct Task {
    std::shared_ptr<const Model> model;
    const Signature* signature = nullptr;
    const Invokes& invokes;
    const Recording& recording;  // of the same model, for attempt()
    Describe describe;
  };

  BackendProcess(const CheckSettings& settings, Task task);

  Result<WholeRun> run_whole();

  // On that backend alone, or if it is empty, on the whole list. `backends` learns who ran each node.
  Result<accuracy::Attempt> attempt(int graph, const std::string& backend, const accuracy::Nodes& nodes,
                                    accuracy::Outputs outputs, std::span<const Values> operands,
                                    std::map<int32_t, std::string>& backends);

 private:
  // These run in the child.
  Result<Message> serve(const Message& request);
  Result<std::string> serve_whole() const;
  Result<std::string> serve_attempt(const std::string& request) const;

  const CheckSettings& settings_;
  Task task_;
  std::unique_ptr<TestedBackends> tested_;
  Child child_;
};

}  // namespace deputy::conformance
