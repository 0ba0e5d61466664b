#include "deputy/cpu/fusion.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "deputy/cpu/steps/block.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/epilogue.h"
#include "deputy/cpu/steps/image.h"
#include "deputy/cpu/steps/rows.h"

namespace deputy::cpu {
namespace {

// Each pattern looks from a step back to the one that feeds it. The merged step takes the later one's place, where all
// of its inputs exist.
class Fuser {
 public:
  Fuser(Steps& steps, const Kernels& kernels) : kernels_(kernels) {
    for (size_t s = 0; s < steps.size(); ++s) {
      for (const Value* input : steps[s]->inputs) ++readers_[input];
      const auto [entry, is_first] = writer_.try_emplace(steps[s]->output, &steps[s]);
      if (!is_first) entry->second = nullptr;
    }
  }

  // Padding and then a window: the window pads by itself.
  void fold_padding(std::unique_ptr<Step>& place) {
    auto* step = dynamic_cast<WindowedStep*>(place.get());
    const Copy* pad = step != nullptr ? private_source<Copy>(step->inputs[0]) : nullptr;
    if (pad == nullptr || !pad->padding || pad->padding->byte != (step->input_encoding.zero_point & 0xff)) return;
    const auto& [inner, margins, byte] = *pad->padding;
    const auto padded = [&](int axis) {
      return pad->padding->inner[axis] + pad->padding->margins[axis].before + pad->padding->margins[axis].after;
    };
    if (inner.rank() != 4 || step->image_shape != Shape{inner[0], padded(1), padded(2), inner[3]}) return;

    step->window.y.input = inner[1];
    step->window.y.before += margins[1].before;
    step->window.x.input = inner[2];
    step->window.x.before += margins[2].before;
    step->image_shape = inner;
    step->inputs[0] = pad->inputs[0];
    retire(pad->output, *step);
  }

  // x * logistic(x) is swish.
  void make_swish(std::unique_ptr<Step>& place) {
    auto* product = dynamic_cast<Map*>(place.get());
    if (product == nullptr || product->formula.function != Function::mul || product->formula.in != Format::f32) return;
    for (const int slot : {0, 1}) {
      const Map* gate = private_source<Map>(product->inputs[slot]);
      if (gate == nullptr || gate->formula.function != Function::logistic ||
          gate->inputs[0] != product->inputs[1 - slot])
        continue;
      if (product->access(0) != Access::dense || product->access(1) != Access::dense) continue;
      Formula swish = product->formula;
      swish.function = Function::swish;
      return replace_with_unary(place, swish, *gate);
    }
  }

  // Attention scales its scores and then takes their softmax.
  void scale_in_softmax(std::unique_ptr<Step>& place) {
    auto* softmax = dynamic_cast<Softmax*>(place.get());
    const Map* product = softmax != nullptr ? private_source<Map>(softmax->inputs[0]) : nullptr;
    if (product == nullptr || product->formula.function != Function::mul || product->formula.in != Format::f32) return;
    const Clamp clamp = product->formula.params.clamp;
    const int slot = product->access(0) == Access::scalar ? 0 : 1;
    if (product->access(slot) != Access::scalar || !std::isinf(clamp.min) || !std::isinf(clamp.max)) return;
    softmax->inputs = {product->inputs[1 - slot], product->inputs[slot]};
    retire(product->output, *softmax);
  }

  // A function of one byte that feeds another of the same byte: together they are one table.
  void merge_tables(std::unique_ptr<Step>& place) {
    auto* second = dynamic_cast<Map*>(place.get());
    if (second == nullptr || !is_byte(second->formula.in) || !is_byte(second->formula.out)) return;
    for (int slot = 0; slot < std::ssize(second->inputs); ++slot) {
      const Map* first = private_source<Map>(second->inputs[slot]);
      if (first == nullptr || first->inputs.size() != 1 || !is_byte(first->formula.in)) continue;
      const bool is_binary = second->inputs.size() == 2;
      if (is_binary && (second->inputs[1 - slot] != first->inputs[0] || second->access(0) != Access::dense)) continue;

      const ByteTable source = ByteTable::identity();
      const ByteTable between = ByteTable::of(kernels_, first->formula, source.operand());
      const ByteTable result = slot == 0
                                   ? ByteTable::of(kernels_, second->formula, between.operand(), source.operand())
                                   : ByteTable::of(kernels_, second->formula, source.operand(), between.operand());
      return replace_with_unary(place, result.as_lookup(first->formula.in, second->formula.out), *first);
    }
  }

  // A window and then an elementwise step: activations, residual sums, scales by channel.
  void extend_epilogue(std::unique_ptr<Step>& place) {
    const auto* map = dynamic_cast<Map*>(place.get());
    for (int slot = 0; map != nullptr && slot < std::ssize(map->inputs); ++slot) {
      WindowedStep* step = private_source<WindowedStep>(map->inputs[slot]);
      if (step == nullptr || !step->epilogue.absorb(*map, slot, kernels_)) continue;
      if (map->inputs.size() == 2) step->inputs.push_back(map->inputs[1 - slot]);
      if (step->nodes != map->nodes) step->nodes.insert(step->nodes.end(), map->nodes.begin(), map->nodes.end());
      std::unique_ptr<Step>& old_place = *writer_[step->output];
      step->output = map->output;
      place = std::move(old_place);
      return;
    }
  }

  // A depthwise convolution and the pointwise one after it, and the one before it with either.
  void join_projection(std::unique_ptr<Step>& place) {
    const auto* projection = dynamic_cast<Convolution*>(place.get());
    const Depthwise* depthwise = projection != nullptr ? private_source<Depthwise>(projection->inputs[0]) : nullptr;
    if (depthwise == nullptr || !Block::wants_projection(*depthwise, *projection)) return;
    auto expansion = take_expansion(*depthwise);
    auto middle = take<Depthwise>(*writer_[depthwise->output]);
    place = std::make_unique<Block>(std::move(expansion), std::move(middle), take<Convolution>(place));
  }

  void join_expansion(std::unique_ptr<Step>& place) {
    const auto* depthwise = dynamic_cast<Depthwise*>(place.get());
    if (auto expansion = depthwise != nullptr ? take_expansion(*depthwise) : nullptr)
      place = std::make_unique<Block>(std::move(expansion), take<Depthwise>(place), nullptr);
  }

 private:
  template <class S>
  static std::unique_ptr<S> take(std::unique_ptr<Step>& place) {
    return std::unique_ptr<S>(static_cast<S*>(place.release()));
  }

  std::unique_ptr<Convolution> take_expansion(const Depthwise& depthwise) {
    const Convolution* expansion = private_source<Convolution>(depthwise.inputs[0]);
    if (expansion == nullptr || !Block::wants_expansion(*expansion, depthwise)) return nullptr;
    return take<Convolution>(*writer_[expansion->output]);
  }

  // The step that alone writes `value`, if it is an S and its result has one reader and no other use.
  template <class S>
  S* private_source(const Value* value) {
    const auto writer = writer_.find(value);
    if (value->escapes || readers_[value] != 1 || writer == writer_.end() || writer->second == nullptr) return nullptr;
    return dynamic_cast<S*>(writer->second->get());
  }

  // Removes the step that writes `value`, whose work `successor` now does.
  void retire(const Value* value, Step& successor) {
    const std::unique_ptr<Step> old = std::move(*writer_[value]);
    successor.nodes.insert(successor.nodes.begin(), old->nodes.begin(), old->nodes.end());
  }

  void replace_with_unary(std::unique_ptr<Step>& place, const Formula& formula, const Map& first) {
    if (place->inputs.size() == 2) --readers_[first.inputs[0]];
    auto merged = std::make_unique<Map>(formula, first.inputs[0], place->output);
    merged->nodes = place->nodes;
    retire(first.output, *merged);
    place = std::move(merged);
  }

  const Kernels& kernels_;
  std::unordered_map<const Value*, int> readers_;
  std::unordered_map<const Value*, std::unique_ptr<Step>*> writer_;  // null where there are several
};

// A layer may have looked through these to their inputs.
void drop_unread_moves(Steps& steps) {
  std::unordered_set<const Value*> read;
  for (auto place = steps.rbegin(); place != steps.rend(); ++place) {
    const Step& step = **place;
    const bool moves = dynamic_cast<const Copy*>(&step) != nullptr || dynamic_cast<const Resize*>(&step) != nullptr;
    if (moves && step.output->tensor == kAbsent && !read.contains(step.output)) {
      place->reset();
    } else {
      read.insert(step.inputs.begin(), step.inputs.end());
    }
  }
  std::erase(steps, nullptr);
}

}  // namespace

void fuse(Steps& steps, const Kernels& kernels) {
  drop_unread_moves(steps);
  Fuser fuser(steps, kernels);
  for (const auto pattern : {&Fuser::fold_padding, &Fuser::make_swish, &Fuser::merge_tables, &Fuser::extend_epilogue,
                             &Fuser::scale_in_softmax, &Fuser::join_projection, &Fuser::join_expansion}) {
    for (std::unique_ptr<Step>& place : steps) (fuser.*pattern)(place);
  }
  std::erase(steps, nullptr);
}

}  // namespace deputy::cpu
