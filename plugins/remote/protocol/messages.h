// The plugin interface as messages. The host sends a request, and the worker answers with its reply or with Failure.
// While it works on Claim or Compile, the worker may itself send a ConstantRequest or a PreviewRequest.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/base/wire.h"
#include "deputy/graph/shape.h"

namespace deputy::remote {

using wire::Buffer;
using wire::put;
using wire::take;

inline constexpr uint32_t kProtocolVersion = 2;

enum class Kind : uint16_t {
  failure,
  done,
  hello,
  welcome,
  create,
  claim,
  answers,
  constant,
  value,
  preview,
  partitions,
  compile,
  run,
  run_result,
  release,
  destroy,
};

using Indices = std::vector<int32_t>;

struct WireShape {
  int32_t is_known = 0;
  Indices dims;
  DEPUTY_FIELDS(is_known, dims)

  static WireShape of(DeputyShape shape);
  DeputyShape abi() const { return {is_known != 0 ? static_cast<int32_t>(dims.size()) : -1, dims.data()}; }
  Result<Shape> checked() const { return Shape::checked(dims); }
};

struct Failure {
  static constexpr Kind kind = Kind::failure;
  enum Cause : int32_t { kFailed, kUnavailable, kBadChoice };  // the last is an unknown name or option

  int32_t cause = kFailed;
  std::string message;
  DEPUTY_FIELDS(cause, message)

  static Failure of(const Error& error);
  Error error() const;
};

struct Done {
  static constexpr Kind kind = Kind::done;
  DEPUTY_FIELDS()
};

struct Setting {
  std::string name;
  std::string value;
  DEPUTY_FIELDS(name, value)
};

// Loads the backend. The reply is Welcome.
struct Hello {
  static constexpr Kind kind = Kind::hello;
  std::string backend;
  std::vector<Setting> options;
  int32_t is_fenced = 0;       // the worker checks the backend's use of memory, as `deputy conform` does
  int32_t wants_identity = 0;  // Welcome has the identity only on request, as it may be slow to find
  DEPUTY_FIELDS(backend, options, is_fenced, wants_identity)
};

struct WireTolerance {
  std::string op;
  int32_t type = 0;
  uint64_t bound_bits = 0;  // of a double
  DEPUTY_FIELDS(op, type, bound_bits)
};

struct Welcome {
  static constexpr Kind kind = Kind::welcome;
  std::string name;
  uint32_t flags = 0;
  std::string identity;  // of the plugin, its devices and their drivers
  int32_t is_software = 0;
  std::string version;
  std::vector<std::string> devices;  // only with the identity
  std::vector<WireTolerance> tolerances;
  DEPUTY_FIELDS(name, flags, identity, is_software, version, devices, tolerances)
};

// Makes the worker's one instance. The reply is Done.
struct Create {
  static constexpr Kind kind = Kind::create;
  int32_t threads = 1;
  uint32_t flags = 0;
  Bytes model;  // a whole .tflite file
  DEPUTY_FIELDS(threads, flags, model)
};

// What the host's plan adds to a tensor of the file.
struct PlannedTensor {
  WireShape shape;
  int32_t is_constant = 0;
  DEPUTY_FIELDS(shape, is_constant)
};

// Offers nodes to the backend. The reply is NodeAnswers.
struct Claim {
  static constexpr Kind kind = Kind::claim;
  int32_t graph = 0;
  std::vector<PlannedTensor> tensors;
  Indices candidates;
  DEPUTY_FIELDS(graph, tensors, candidates)
};

struct NodeAnswer {
  int32_t node = 0;
  int32_t is_accepted = 0;
  int32_t group = 0;
  std::string reason;
  DEPUTY_FIELDS(node, is_accepted, group, reason)
};

// The answers that the backend has given since the last PreviewRequest.
struct NodeAnswers {
  static constexpr Kind kind = Kind::answers;
  std::vector<NodeAnswer> answers;
  DEPUTY_FIELDS(answers)
};

// Asks for a constant that the file does not hold as it is, such as a folded one. The reply is ConstantValue.
struct ConstantRequest {
  static constexpr Kind kind = Kind::constant;
  int32_t tensor = 0;
  DEPUTY_FIELDS(tensor)
};

struct ConstantValue {
  static constexpr Kind kind = Kind::value;
  Bytes bytes;
  DEPUTY_FIELDS(bytes)
};

// Passes on the answers so far, and asks for DeputyClaim's preview or commit. The reply is Partitions.
struct PreviewRequest {
  static constexpr Kind kind = Kind::preview;
  std::vector<NodeAnswer> answers;
  int32_t commits = 0;
  DEPUTY_FIELDS(answers, commits)
};

struct WirePartition {
  Indices nodes;
  Indices inputs;
  Indices outputs;
  DEPUTY_FIELDS(nodes, inputs, outputs)

  static WirePartition of(const DeputyPartition& partition);
  DeputyPartition abi() const;
};

struct Partitions {
  static constexpr Kind kind = Kind::partitions;
  std::vector<WirePartition> all;
  DEPUTY_FIELDS(all)
};

// Compiles a partition of the last Claim's plan. The reply is Done.
struct Compile {
  static constexpr Kind kind = Kind::compile;
  uint64_t program = 0;
  WirePartition partition;
  DEPUTY_FIELDS(program, partition)
};

// A tensor of a run, at an offset in the worker's memory. If that is not shared, its bytes travel with the message.
struct Operand {
  int32_t tensor = 0;
  WireShape shape;
  int32_t has_offset = 0;  // an output that the backend sizes has none
  uint64_t offset = 0;
  uint64_t size = 0;
  Bytes bytes;
  DEPUTY_FIELDS(tensor, shape, has_offset, offset, size, bytes)
};

// Runs a program. Its operands are every input but the constants, and then every output. The reply is RunResult.
struct Run {
  static constexpr Kind kind = Kind::run;
  uint64_t program = 0;
  uint64_t memory_size = 0;
  std::vector<Operand> operands;
  DEPUTY_FIELDS(program, memory_size, operands)
};

// The outputs and variables that are not in shared memory.
struct RunResult {
  static constexpr Kind kind = Kind::run_result;
  std::vector<Operand> operands;
  DEPUTY_FIELDS(operands)
};

// Releases a program. The reply is Done.
struct Release {
  static constexpr Kind kind = Kind::release;
  uint64_t program = 0;
  DEPUTY_FIELDS(program)
};

// Destroys the instance. The reply is Done, and another Create may follow.
struct Destroy {
  static constexpr Kind kind = Kind::destroy;
  DEPUTY_FIELDS()
};

// A message as it arrived. Its body lasts until the channel receives the next.
struct Frame {
  Kind kind;
  Bytes body;

  template <class Message>
  Status read(Message& message) const {
    Bytes rest = body;
    DEPUTY_REQUIRE(kind == Message::kind, "a message of kind {} came in place of {}", static_cast<int>(kind),
                   static_cast<int>(Message::kind));
    DEPUTY_REQUIRE(take(rest, message) && rest.empty(), "a message of kind {} is damaged", static_cast<int>(kind));
    return {};
  }
};

}  // namespace deputy::remote
