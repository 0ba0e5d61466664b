#include "deputy/cpu/fusion.h"

#include <cmath>
#include <functional>

#include "deputy/cpu/steps/block.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/epilogue.h"
#include "deputy/cpu/steps/image.h"
#include "deputy/cpu/steps/rows.h"
#include "deputy/sdk/lowering/fusion.h"

namespace deputy::cpu {
namespace {

using StepFuser = Fuser<Step>;
using Merged = std::unique_ptr<Step>;

bool is_float_product(const Map& map) { return map.formula.function == Function::mul && map.formula.in == Format::f32; }

// A window pads by itself, so padding before it needs no step.
Merged absorb_padding(StepFuser& fuser, const Copy& pad, WindowedStep& step, int input) {
  const int zero_byte = step.input_encoding.zero_point & 0xff;
  if (input != 0 || !pad.padding || !fold_padding(*pad.padding, step.image_shape, zero_byte, step.window))
    return nullptr;
  step.image_shape = pad.padding->inner;
  step.inputs[0] = pad.inputs[0];
  return fuser.take(step);
}

// x * logistic(x) is swish.
Merged make_swish(StepFuser&, const Map& gate, const Map& product, int input) {
  if (!is_float_product(product) || gate.formula.function != Function::logistic) return nullptr;
  if (gate.inputs[0] != product.inputs[1 - input]) return nullptr;
  if (product.access(0) != Access::dense || product.access(1) != Access::dense) return nullptr;
  Formula swish = product.formula;
  swish.function = Function::swish;
  return std::make_unique<Map>(swish, gate.inputs[0], product.output);
}

// A function of one byte that feeds another function of the same byte becomes one lookup table.
Merged merge_tables(const Kernels& kernels, StepFuser&, const Map& first, const Map& second, int input) {
  if (!is_byte(second.formula.in) || !is_byte(second.formula.out)) return nullptr;
  if (first.inputs.size() != 1 || !is_byte(first.formula.in)) return nullptr;
  const bool is_binary = second.inputs.size() == 2;
  if (is_binary && (second.inputs[1 - input] != first.inputs[0] || second.access(0) != Access::dense)) return nullptr;

  const ByteTable source = ByteTable::identity();
  const ByteTable between = ByteTable::of(kernels, first.formula, source.operand());
  const ByteTable result = input == 0 ? ByteTable::of(kernels, second.formula, between.operand(), source.operand())
                                      : ByteTable::of(kernels, second.formula, source.operand(), between.operand());
  return std::make_unique<Map>(result.as_lookup(first.formula.in, second.formula.out), first.inputs[0], second.output);
}

// An elementwise step after a window joins its epilogue: activations, residual sums, and scales by channel.
Merged extend_epilogue(const Kernels& kernels, StepFuser& fuser, WindowedStep& step, const Map& map, int input) {
  if (!step.epilogue.absorb(map, input, kernels)) return nullptr;
  if (map.inputs.size() == 2) step.inputs.push_back(map.inputs[1 - input]);
  step.output = map.output;
  return fuser.take(step);
}

// Attention scales its scores and then takes their softmax.
Merged scale_in_softmax(StepFuser& fuser, const Map& product, Softmax& softmax, int) {
  if (!is_float_product(product)) return nullptr;
  const Clamp clamp = product.formula.params.clamp;
  const int scalar = product.access(0) == Access::scalar ? 0 : 1;
  if (product.access(scalar) != Access::scalar || !std::isinf(clamp.min) || !std::isinf(clamp.max)) return nullptr;
  softmax.inputs = {product.inputs[1 - scalar], product.inputs[scalar]};
  return fuser.take(softmax);
}

// A depthwise convolution joins the pointwise one after it, and if that pays also the one before it.
Merged join_projection(StepFuser& fuser, Depthwise& depthwise, Convolution& projection, int input) {
  if (input != 0 || !Block::wants_projection(depthwise, projection)) return nullptr;
  auto* expansion = fuser.private_writer<Convolution>(depthwise.inputs[0]);
  const bool expands = expansion != nullptr && Block::wants_expansion(*expansion, depthwise);
  return std::make_unique<Block>(expands ? fuser.take(*expansion) : nullptr, fuser.take(depthwise),
                                 fuser.take(projection));
}

Merged join_expansion(StepFuser& fuser, Convolution& expansion, Depthwise& depthwise, int input) {
  if (input != 0 || !Block::wants_expansion(expansion, depthwise)) return nullptr;
  return std::make_unique<Block>(fuser.take(expansion), fuser.take(depthwise), nullptr);
}

}  // namespace

void fuse(Steps& steps, const Kernels& kernels) {
  // A layer may have looked through these to their inputs.
  remove_unread_steps(steps, [](const Step& step) {
    return dynamic_cast<const Copy*>(&step) != nullptr || dynamic_cast<const Resize*>(&step) != nullptr;
  });
  StepFuser fuser(steps);
  fuser.apply<Copy, WindowedStep>(absorb_padding);
  fuser.apply<Map, Map>(make_swish);
  fuser.apply<Map, Map>(std::bind_front(merge_tables, std::cref(kernels)));
  fuser.apply<WindowedStep, Map>(std::bind_front(extend_epilogue, std::cref(kernels)));
  fuser.apply<Map, Softmax>(scale_in_softmax);
  fuser.apply<Depthwise, Convolution>(join_projection);
  fuser.apply<Convolution, Depthwise>(join_expansion);
}

}  // namespace deputy::cpu
