// Finds the types that each operator takes, by giving the sample nodes other types and running them.
#pragma once

#include <compare>
#include <map>

#include "../one_node.h"

namespace deputy::test {

// An element type, with or without a scale.
struct Type {
  ElementType element = ElementType::float32;
  bool has_scale = false;

  auto operator<=>(const Type&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

// "int8", and "qint8" with a scale.
std::string to_string(Type type);

// In the order in which they are listed.
const std::vector<Type>& all_types();

// The operands of a node by which its types are named.
struct Roles {
  int data = 0;
  int weights = kAbsent;
};

Roles roles_of(const Node& node);

// The types of an operator's data, of its weights if it has any, and of its first output.
struct Form {
  Type data;
  std::optional<Type> weights;
  Type output;

  auto operator<=>(const Form&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

struct Support {
  OneNode example;  // which the reference runs
  bool on_cpu = false;
};

using Forms = std::map<Form, Support>;

// By the operator's name.
std::map<std::string, Forms> find_forms();

}  // namespace deputy::test
