// Lowers the operators that only move elements to strided copies: reshapes, slices, transpositions, concatenations,
// splits, tiles, reversals, padding, and the moves between depth, space and batch.
#pragma once

#include "deputy/sdk/lowering/copies.h"
#include "deputy/sdk/lowering/padding.h"
#include "deputy/sdk/lowering/rule_table.h"

namespace deputy::sdk::lowering {

// A copy from one of a node's inputs to one of its outputs.
struct Move {
  int input = 0;
  int output = 0;
  StridedCopy copy;
  bool rescales = false;  // the elements must also be converted to the output's encoding
};

// All that one node does.
struct Movement {
  // No two of them write the same element, and none reads an output, so they can run in any order.
  std::vector<Move> moves;
  // If this has a fill, the output must be filled with that first. Otherwise the moves write every element.
  std::optional<Padding> padding;
  // There is one move, which keeps the elements in order. Unless it rescales, the output can be an alias of its input.
  bool is_alias = false;
};

// A rule for each of those operators; see RuleTable::add_through. The node's tensors must not be empty.
const RuleTable<Movement>& movement_rules();

}  // namespace deputy::sdk::lowering
