// What an operator's definition is made of. A definition is a struct that states the operator's meaning once:
//
//   struct Softmax {
//     static constexpr Identity id{OpCode::softmax, "SoftmaxOptions"};
//     static constexpr Arity arity{.inputs = 1};
//     static constexpr Traits traits = sum_of(count::last_axis);
//     float beta = 0;
//     static constexpr auto fields = std::tuple{Field{"beta", &Softmax::beta}};
//     Result<Shapes> infer(const Operands& in) const;  // every check lives here, so kernels can trust their operands
//   };
//
// A custom operator has `static Result<Op> parse(Bytes)` and `std::vector<uint8_t> serialize() const` for its options
// in place of `fields`.
#pragma once

#include <tuple>
#include <vector>

#include "deputy/ops/traits.h"

namespace deputy::ops {

using Shapes = std::vector<Shape>;  // one for each output

struct Identity {
  OpCode code;
  std::string_view table;        // of its attributes in the schema; empty if it has none
  std::string_view custom_name;  // with OpCode::custom

  bool matches(const Node& node) const {
    return node.code == code && (code != OpCode::custom || node.custom_name == custom_name);
  }
};

struct Arity {
  static constexpr int kVariadic = -1;  // one or more

  int inputs = 1;
  int optional_inputs = 0;  // follow the required ones, and may be absent
  int outputs = 1;
};

template <class Op, class T>
struct Field {
  std::string_view name;  // in the schema's table
  T Op::*member;
};
template <class Op, class T>
Field(const char*, T Op::*) -> Field<Op, T>;

namespace detail {

template <class T>
concept List = requires(T list) {
  list.capacity();
};

template <class T>
AttributeValue to_attribute(const T& value) {
  if constexpr (std::is_constructible_v<AttributeValue, T> && !std::is_integral_v<T>) {
    return value;
  } else if constexpr (List<T>) {
    return std::vector<int64_t>(value.begin(), value.end());
  } else {
    return static_cast<int64_t>(value);
  }
}

template <class T>
bool from_attribute(const AttributeValue& attribute, T& value) {
  if constexpr (std::is_constructible_v<AttributeValue, T> && !std::is_integral_v<T>) {
    if (const auto* same = std::get_if<T>(&attribute)) return value = *same, true;
  } else if constexpr (List<T>) {
    if (const auto* list = std::get_if<std::vector<int64_t>>(&attribute))
      return value = T(list->begin(), list->end()), true;
  } else {
    if (const auto* integer = std::get_if<int64_t>(&attribute)) return value = static_cast<T>(*integer), true;
  }
  return false;
}

}  // namespace detail

// A node's attributes as its definition's struct. As in TFLite, the table of another operator counts as none.
template <class Op>
Result<Op> decode(const Node& node) {
  if constexpr (requires { Op::parse(Bytes()); }) {
    return Op::parse(std::as_bytes(std::span(node.custom_options)));
  } else {
    Op op;
    if constexpr (requires { Op::fields; }) {
      const auto read = [&](const auto& field) {
        const AttributeValue* attribute = node.attributes.find(field.name);
        return attribute == nullptr || detail::from_attribute(*attribute, op.*field.member);
      };
      const auto read_all = [&](const auto&... fields) { return (read(fields) && ...); };
      DEPUTY_REQUIRE(node.attributes.table != Op::id.table || std::apply(read_all, Op::fields),
                     "an attribute of {} has the wrong type", Op::id.table);
    }
    return op;
  }
}

// The node for `op`, still without operands.
template <class Op>
Node encode(const Op& op) {
  Node node{.code = Op::id.code, .custom_name = std::string(Op::id.custom_name)};
  node.attributes.table = Op::id.table;
  if constexpr (requires { op.serialize(); }) {
    node.custom_options = op.serialize();
  } else if constexpr (requires { Op::fields; }) {
    const auto write_all = [&](const auto&... fields) {
      node.attributes.fields = {Attribute{std::string(fields.name), detail::to_attribute(op.*fields.member)}...};
    };
    std::apply(write_all, Op::fields);
  }
  return node;
}

// A definition with its type erased.
struct Definition {
  Identity id;
  Arity arity;
  Traits traits;
  Result<Shapes> (*infer_unchecked)(const Operands&) = nullptr;

  // Needs no shapes, so it also guards nodes whose other checks must wait for run time.
  Status check_arity(const Node& node) const;

  // Validates the node and gives its outputs' shapes, or fails with ErrorCode::data_dependent if they follow from a
  // value that is not yet known.
  Result<Shapes> infer(const Operands& operands) const;
};

using Definitions = std::vector<Definition>;

template <class Op>
Definition define() {
  Definition definition{Op::id, Op::arity, Op::traits};
  definition.infer_unchecked = [](const Operands& in) -> Result<Shapes> {
    return DEPUTY_TRY(decode<Op>(in.node())).infer(in);
  };
  return definition;
}

template <class... Ops>
Definitions define_all() {
  return {define<Ops>()...};
}

// Null for an operator that Deputy does not define. A plugin may still run it.
const Definition* find_definition(const Node& node);

// Of an operator that Deputy does not define, all that can be said is that it is never folded.
const Traits& traits_of(const Node& node);

const Definitions& all_definitions();

}  // namespace deputy::ops
