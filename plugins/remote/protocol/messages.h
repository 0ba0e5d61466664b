// The plugin interface as messages. The host asks, and the worker answers with Failure or with the type that is named.
// While it works on Claim or Compile, the worker may itself ask for a Constant or a Preview.
#pragma once

#include "deputy/abi/plugin.h"
#include "deputy/base/wire.h"
#include "deputy/graph/shape.h"

namespace deputy::worker {

using wire::Buffer;
using wire::put;
using wire::take;

inline constexpr uint32_t kProtocolVersion = 1;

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
  ran,
  release,
  destroy,
};

using Indices = std::vector<int32_t>;

struct Extent {
  int32_t is_known = 0;
  Indices dims;
  DEPUTY_FIELDS(is_known, dims)

  static Extent of(DeputyShape shape);
  DeputyShape abi() const { return {is_known != 0 ? static_cast<int32_t>(dims.size()) : -1, dims.data()}; }
  Result<Shape> checked() const { return Shape::checked(dims); }
};

struct Failure {
  static constexpr Kind kind = Kind::failure;
  enum Cause : int32_t { kFailed, kUnavailable, kMistake };  // the last is the user's: an unknown name or option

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

// Loads the backend. Welcome.
struct Hello {
  static constexpr Kind kind = Kind::hello;
  std::string backend;
  std::vector<Setting> options;
  int32_t is_fenced = 0;       // as `deputy conform` does
  int32_t wants_identity = 0;  // which may be slow to find out
  DEPUTY_FIELDS(backend, options, is_fenced, wants_identity)
};

struct Welcome {
  static constexpr Kind kind = Kind::welcome;
  std::string name;
  uint32_t flags = 0;
  std::string identity;  // of the plugin, its devices and their drivers
  int32_t is_software = 0;
  DEPUTY_FIELDS(name, flags, identity, is_software)
};

// Makes the one instance. Done.
struct Create {
  static constexpr Kind kind = Kind::create;
  int32_t threads = 1;
  uint32_t flags = 0;
  Bytes model;  // a whole .tflite file
  DEPUTY_FIELDS(threads, flags, model)
};

// What a plan has made of a tensor.
struct PlannedTensor {
  Extent shape;
  int32_t is_constant = 0;
  DEPUTY_FIELDS(shape, is_constant)
};

// Answers.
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

// Those since the last Preview.
struct NodeAnswers {
  static constexpr Kind kind = Kind::answers;
  std::vector<NodeAnswer> answers;
  DEPUTY_FIELDS(answers)
};

// One that the file does not hold as it is. Value.
struct Constant {
  static constexpr Kind kind = Kind::constant;
  int32_t tensor = 0;
  DEPUTY_FIELDS(tensor)
};

struct Value {
  static constexpr Kind kind = Kind::value;
  Bytes bytes;
  DEPUTY_FIELDS(bytes)
};

// Partitions.
struct Previewing {
  static constexpr Kind kind = Kind::preview;
  std::vector<NodeAnswer> answers;
  int32_t commits = 0;
  DEPUTY_FIELDS(answers, commits)
};

struct Boundary {
  Indices nodes;
  Indices inputs;
  Indices outputs;
  DEPUTY_FIELDS(nodes, inputs, outputs)

  static Boundary of(const DeputyPartition& partition);
  DeputyPartition abi() const;
};

struct Partitions {
  static constexpr Kind kind = Kind::partitions;
  std::vector<Boundary> all;
  DEPUTY_FIELDS(all)
};

// For the plan of the last Claim. Done.
struct Compile {
  static constexpr Kind kind = Kind::compile;
  uint64_t program = 0;
  Boundary partition;
  DEPUTY_FIELDS(program, partition)
};

// A tensor of a run, at a place in the region. Its bytes travel with the message where no memory is shared.
struct Operand {
  int32_t tensor = 0;
  Extent shape;
  int32_t has_place = 0;  // an output that the backend sizes has none
  uint64_t offset = 0;
  uint64_t size = 0;
  Bytes bytes;
  DEPUTY_FIELDS(tensor, shape, has_place, offset, size, bytes)
};

// With every input but the constants, and then every output. Ran.
struct Run {
  static constexpr Kind kind = Kind::run;
  uint64_t program = 0;
  uint64_t region_size = 0;
  std::vector<Operand> operands;
  DEPUTY_FIELDS(program, region_size, operands)
};

// The outputs and variables that are not in shared memory.
struct Ran {
  static constexpr Kind kind = Kind::ran;
  std::vector<Operand> operands;
  DEPUTY_FIELDS(operands)
};

// Done.
struct Release {
  static constexpr Kind kind = Kind::release;
  uint64_t program = 0;
  DEPUTY_FIELDS(program)
};

// Done. Another Create may follow.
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

}  // namespace deputy::worker
