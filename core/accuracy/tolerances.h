// Bounds that a backend or a user has widened for one operator and type. A user's file has one on each line, and
// comments after '#':
//
//   format 1
//   EXP      int16    40     # steps
//   SOFTMAX  float32  1e-3
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"
#include "deputy/graph/element_type.h"

namespace deputy::accuracy {

struct Tolerance {
  std::string op;                           // as Node::op_name() gives it
  ElementType type = ElementType::float32;  // of the result
  double bound = 0;    // in steps for an integer type; for a float, a share of the larger of 1 and its size
  std::string source;  // who widened it: "backend 'npu'", or a file's path

  bool operator==(const Tolerance&) const = default;
};

using Tolerances = std::vector<Tolerance>;

// The widest for that operator and type, or 0 if there is none.
double widened_bound(const Tolerances& tolerances, std::string_view op, ElementType type);

// Appends those that `tolerances` does not have yet.
void add_tolerances(Tolerances& tolerances, const Tolerances& more);

// "EXP int16 may be off by 40 steps, says backend 'npu'"
std::string to_string(const Tolerance& tolerance);

// Whether it is that of a builtin operator, or of a custom one that Deputy defines.
bool is_operator_name(std::string_view name);

// Fails for an unknown operator, a type that is compared only bit by bit, and a bound that is negative or not finite.
Result<Tolerance> make_tolerance(std::string_view op, std::string_view type, double bound, std::string source);

// Through DEPUTY_EXTENSION_TOLERANCES. The errors name the backend.
Result<Tolerances> declared_tolerances(const DeputyBackend& backend);

// The errors name the source and the line.
Result<Tolerances> parse_tolerances(std::string text, const std::string& source);
Result<Tolerances> read_tolerances(const std::string& path);

}  // namespace deputy::accuracy
