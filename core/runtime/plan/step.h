// What planning makes: steps in the order in which they run. Neither a step nor a plan changes once it is made, and a
// new plan shares the steps that it keeps.
#pragma once

#include <map>

#include "deputy/runtime/host/backend.h"

namespace deputy {

class Intrinsic;

// What a step may do to resource variables.
struct VariableAccess {
  enum class Kind { none, read, assign, any };
  static constexpr int kUnknown = -1;

  Kind kind = Kind::none;
  int variable = kUnknown;  // its handle; or, if that is known only at run time, a negative number for its tensor
  int tensor = kAbsent;     // that is read from it, or assigned to it
};

// A partition, and what runs it.
struct Step {
  Partition partition;
  std::string name;  // of its backend, or one of those in report.h
  std::optional<Program> program;
  Intrinsic* intrinsic = nullptr;    // in place of a program
  const Backend* backend = nullptr;  // whose program it is, unless it is a user's kernel
  bool may_fall_back = false;
  std::vector<std::vector<Refusal>> declined;  // for each node, by the backends that came before

  bool is_dynamic = false;  // some operand's shape is known only at run time
  std::vector<int32_t> dynamic_outputs;
  std::vector<int32_t> variables;  // the inputs that it may change
  std::vector<int32_t> released;   // constants of which it has its own copy, sorted
  std::vector<InPlaceOffer> offers;
  VariableAccess access;

  size_t scratch_size() const { return program ? program->scratch_size() : 0; }
};

struct ExecutionPlan {
  std::vector<std::shared_ptr<const Step>> steps;
  Measurements measurements;
};

// The nodes that a backend is not to be offered, each with the reason.
using Denylist = std::map<const Backend*, std::map<int32_t, std::string>>;

// By node: the backends that have passed it over so far.
using Refusals = std::map<int32_t, std::vector<Refusal>>;

}  // namespace deputy
