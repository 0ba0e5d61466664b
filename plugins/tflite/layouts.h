// Where each attribute lies in the structs of builtin_op_data.h.
#pragma once

#include <climits>
#include <span>

#include "deputy/graph/op_code.h"

namespace deputy::tflite {

enum class Storage {
  integer,
  one_higher,  // an enumeration that starts with "unknown" here, but not in the file
  element_type,
  real,
  text,  // these three are pointers
  reals,
  bytes,
};

struct Place {
  size_t offset = 0;
  size_t size = 0;
};

// For a member that no version of the operator vouches for, since hosts have run each version without it.
inline constexpr int kNoVersion = INT_MAX;

struct Field {
  const char* name;  // the attribute's
  Storage storage;
  Place place;            // of an array, its first element's
  size_t capacity = 0;    // of an array
  Place length;           // of a list; an array without one has an element for each axis
  int filler = 0;         // for the rest of an array
  int first_version = 1;  // of the operator
};

struct Layout {
  const char* table;  // the attributes'
  size_t size;
  std::span<const OpCode> codes;
  std::span<const Field> fields;
};

const Layout* find_layout(OpCode code);  // null if the operator has no struct

}  // namespace deputy::tflite
