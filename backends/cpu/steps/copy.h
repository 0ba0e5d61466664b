#pragma once

#include <optional>

#include "deputy/cpu/step.h"
#include "deputy/sdk/lowering/copies.h"
#include "deputy/sdk/lowering/padding.h"

namespace deputy::cpu {

// Calls copy(size), with a constant for the sizes that one instruction can move.
template <class Copier>
void with_known_size(size_t size, const Copier& copy) {
  const auto among = [&]<size_t... Sizes>(std::index_sequence<Sizes...>) {
    return ((size == Sizes && (copy(std::integral_constant<size_t, Sizes>()), true)) || ...);
  };
  if (!among(std::index_sequence<1, 2, 4, 8, 16, 32, 64>())) copy(size);
}

// Moves elements from one strided view to another: slices, concatenations, transpositions and padding.
class Copy final : public Step {
 public:
  Copy(Value* in, Value* out, size_t element_size, const StridedCopy& copy = {});

  // Whether the output gets the input's bytes and no others. The two may then have one address.
  bool is_plain() const { return !padding && run_size_ == output->size && run_size_ == inputs[0]->size; }

  const char* name() const override { return padding ? "pad" : "copy"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

  std::optional<Padding> padding;  // if present, every byte of the output is first set to its fill

 private:
  void look_for_transposition();
  [[gnu::noinline]] void run_strided(const Workspace& workspace) const;  // inlined, it would slow down small copies

  Axes axes_;  // in bytes, over runs of `run_size_`
  size_t run_size_;
  std::array<ptrdiff_t, 2> offsets_;
  bool is_one_run_ = false;
  bool transposes_ = false;  // the last two axes, in squares
  int tasks_ = 1;
};

}  // namespace deputy::cpu
