// Operators that move elements without changing them, and so take any type of whole bytes.
#include "deputy/sdk/lowering/movement.h"

#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/lowering/post_ops.h"

namespace deputy::gpu {
namespace {

Status lower_movement(Lowering& to, const Movement& movement, const NodeView& node) {
  if (movement.is_alias && !movement.moves[0].rescales) {
    to.alias_output(node, to.input(node, 0));
    return {};
  }
  if (const std::optional<Padding>& padding = movement.padding) {
    Value* output = to.output(node);
    DEPUTY_REQUIRE(stored_zero(node.output()) == 0 || output->parts == 1, "no kernel for a zero point of {}",
                   node[0].type);
    if (padding->fill) DEPUTY_TRY(fill(to, output, *padding->fill));
    to.padded[output] = {to.input(node, 0), *padding};
  }
  for (const Move& move : movement.moves) {
    DEPUTY_TRY(add_copy(to, to.input(node, move.input), to.output(node, move.output), move.copy));
    if (!move.rescales) continue;
    const Encoding from = DEPUTY_TRY(encoding_of(node[move.input]));
    const Encoding wanted = DEPUTY_TRY(encoding_of(node.output()));
    to.steps.back()->chain = {op_through_reals(kIdentity, from, from, wanted)};
  }
  return {};
}

}  // namespace

void add_movement_rules(Rules& rules) { rules.add_through(movement_rules(), lower_movement); }

}  // namespace deputy::gpu
