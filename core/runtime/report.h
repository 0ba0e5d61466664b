// What an interpreter can say of itself: who runs what and why, what went wrong on the way, and where the time goes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "deputy/graph/shape.h"

namespace deputy {

// In place of a backend's name.
inline constexpr std::string_view kFoldedName = "constant";      // the node was evaluated ahead of time
inline constexpr std::string_view kUserKernelName = "operator";  // the node runs on a registered operator
inline constexpr std::string_view kRuntimeName = "runtime";      // control flow and resources

struct Refusal {
  std::string backend;
  std::string reason;

  bool operator==(const Refusal&) const = default;
};

struct NodePlacement {
  std::string backend;
  int partition = -1;             // in Plan::partitions; -1 if folded
  std::vector<Refusal> declined;  // by the backends that came before, in their order

  // For a composite whose subgraph's nodes run among the graph's own. They may be in several partitions, each of which
  // lists the composite. `backend` then has most of them, and `declined` tells of them all.
  bool is_inlined = false;
  std::vector<Refusal> declined_whole;
};

struct PartitionSummary {
  std::string backend;
  std::vector<int32_t> nodes;
  std::vector<int32_t> inputs;  // tensors, constants included
  std::vector<int32_t> outputs;
  bool dynamic = false;  // its shapes are known only at run time
};

// What `auto` timed: the same nodes on a backend, transfers included, and on those that come after `auto`.
struct Measurement {
  std::string backend;  // "auto" for all that it chose, together
  std::vector<int32_t> nodes;
  int64_t ns = 0;
  int64_t baseline_ns = 0;
  bool kept = false;
};

struct Measurements {
  std::vector<Measurement> all;
  std::string baseline;  // the first backend after `auto`
  bool are_cached = false;
};

// An input or output that every invoke copies, as it cannot be used where the application or the caller has it.
struct BufferCopy {
  int tensor = 0;
  size_t size = 0;
  std::string_view reason;
};

struct Plan {
  std::vector<NodePlacement> nodes;          // by index
  std::vector<PartitionSummary> partitions;  // in the order in which they run
  std::vector<Shape> shapes;                 // by tensor; the file's where they depend on the data
  size_t arena_size = 0;                     // bytes for tensors between partitions, and for the backends' scratch
  Measurements measurements;
  std::vector<BufferCopy> copies;  // for the latest bindings
};

// A backend did not do what it was listed for, and the interpreter went on without it.
enum class EventKind {
  load_failed,
  unavailable,
  claim_failed,
  claimed_nothing,
  compile_failed,
  run_failed,
  wrong_result,
  not_verified
};

std::string_view to_string(EventKind kind);  // the enumerator's name

struct Event {
  std::string backend;
  EventKind kind;
  std::string message;
  std::vector<int32_t> nodes;           // those that went to a later backend, if the event concerns only some
  int graph = 0;                        // the subgraph that they are in
  std::vector<std::string> successors;  // for each of them, who runs it now

  bool operator==(const Event&) const = default;
};

std::string to_string(const Event& event);  // one line for a log

using EventHandler = std::function<void(const Event&)>;

// One kernel's run, or a whole partition's if its backend does not time its kernels.
struct ProfileSpan {
  int partition = 0;
  std::string kernel;
  std::vector<int32_t> nodes;  // several where they were fused
  int64_t begin_ns = 0;        // since the invoke began
  int64_t end_ns = 0;
};

using Profile = std::vector<ProfileSpan>;

// Hears of each partition as it runs. Those of a subgraph come between the beginning and the end of its caller.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void begin(int graph, const PartitionSummary& partition) = 0;
  virtual void end(int graph, const PartitionSummary& partition, std::span<const ProfileSpan> kernels, bool ok) = 0;
};

}  // namespace deputy
