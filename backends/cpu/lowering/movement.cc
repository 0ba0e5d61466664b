// Operators that move elements without changing them, and so take any type of whole bytes.
#include "deputy/sdk/lowering/movement.h"

#include "deputy/cpu/lowering/lowering.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/ops/blocks.h"

namespace deputy::cpu {
namespace {

// Returns the padding with one byte as its fill, if memset() can write the margins.
Result<std::optional<Padding>> padding_of_bytes(std::optional<Padding> padding, const NodeView& node) {
  if (!padding) return padding;
  if (padding->fill) {
    DEPUTY_REQUIRE(bit_width(node[0].type) == 8 || padding->fill == 0, "no kernel for a zero point in {}",
                   node[0].type);
    *padding->fill &= 0xff;
    return padding;
  }
  const Bytes element = node.has_value(2) ? DEPUTY_TRY(node.bytes(2)) : Bytes();
  if (element.empty() || std::ranges::count(element, element[0]) != std::ssize(element))
    return std::optional<Padding>();
  padding->fill = static_cast<int>(element[0]);
  return padding;
}

Result<Value*> source_of(Lowering& to, const Move& move, const NodeView& node) {
  Value* source = to.input(node, move.input);
  if (!move.rescales) return source;
  const Encoding wanted = DEPUTY_TRY(encoding_of(node.output()));
  DEPUTY_TRY(to.allow_rounding(wanted));
  return to.convert(source, DEPUTY_TRY(encoding_of(node[move.input])), wanted);
}

Status lower_movement(Lowering& to, const Movement& movement, const NodeView& node) {
  const size_t size = DEPUTY_TRY(element_size(node.output()));
  if (node.is<ops::SpaceToBatchNd>() || node.is<ops::BatchToSpaceNd>()) {
    const auto [fewer, more] = std::minmax({node[0].shape[0], node.output().shape[0]});
    DEPUTY_REQUIRE(more / fewer <= 1024, "its block has more than 1024 positions");
  }
  const std::optional<Padding> padding = DEPUTY_TRY(padding_of_bytes(movement.padding, node));
  for (const Move& move : movement.moves) {
    if (padding && move.input != 0) continue;  // memset() does the margins
    Value* source = DEPUTY_TRY(source_of(to, move, node));
    if (movement.is_alias) {
      to.alias_output(node, source);
    } else {
      Copy& copy = to.add<Copy>(source, to.output(node, move.output), size, move.copy);
      if (&move == &movement.moves.front()) copy.padding = padding;
    }
  }
  return {};
}

}  // namespace

void add_movement_rules(Rules& rules) { rules.add_through(movement_rules(), lower_movement); }

}  // namespace deputy::cpu
