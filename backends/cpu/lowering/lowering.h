// From nodes to steps. A rule's error is the reason to decline the node, so claiming and compiling cannot disagree.
#pragma once

#include <map>

#include "deputy/cpu/step.h"
#include "deputy/sdk/lowering/rule_table.h"

namespace deputy::cpu {

using sdk::NodeView;

struct Options {
  const Kernels* kernels = nullptr;
  bool exact = false;
  bool fuse = true;
  bool winograd = true;
  bool reuse_memory = true;
};

class Lowering {
 public:
  explicit Lowering(const Options& options) : options_(options) {}

  Status lower(const NodeView& node);

  // ---- For the rules ----

  const Options& options() const { return options_; }
  const Kernels& kernels() const { return *options_.kernels; }

  Value* input(const NodeView& node, int index);
  Value* variable(const NodeView& node, int index) { return named(node, index); }  // to be updated in place
  // An input that is left where the host has it even if it is a constant. No kernel may read past its end.
  Value* borrowed(const NodeView& node, int index);
  Value* borrowed_constant(const NodeView& node, int tensor);  // the same, by its index in the graph
  Value* known_input(const NodeView& node, int index) const;   // of any node; null if no step so far has met it
  Value* output(const NodeView& node, int index = 0);
  Value* temporary(size_t size) { return values.add({.size = size}); }
  void alias_output(const NodeView& node, Value* value) { values.alias(node.node().outputs[0], value); }

  template <class S, class... Args>
  S& add(Args&&... args) {
    steps.push_back(std::make_unique<S>(std::forward<Args>(args)...));
    steps.back()->nodes = {node_};
    return static_cast<S&>(*steps.back());
  }

  // Converts stored values from one encoding to another, into `to` or a temporary.
  Value* convert(Value* from, Encoding in, Encoding out, Value* to = nullptr);

  // The step that quantizes each run of a value. Layers that read the same one, as attention's three do, share it.
  const Step& quantizer_of(Value* floats, int run_length, bool asymmetric);

  // For a rule whose integer results may be a step away from the reference's.
  Status allow_rounding(Encoding out) const;

  // ---- For the program ----

  ValueTable<Value> values;
  Steps steps;

 private:
  Value* named(const NodeView& node, int index);

  Options options_;
  std::map<std::tuple<const Value*, int, bool>, const Step*> quantizers_;
  int32_t node_ = 0;
};

// Float32, or integers of 8 or 16 bits with one scale.
Result<Encoding> encoding_of(const Tensor& tensor);

// For operators that work on stored values, whatever they stand for.
Result<Encoding> stored_encoding_of(const Tensor& tensor);

// For operators that only move elements, which must be of whole bytes.
Result<size_t> element_size(const Tensor& tensor);

// Whether the node's run fails on an index that is out of range.
bool follows_indices(const NodeView& node);

using Rules = RuleTable<Lowering>;

void add_convolution_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_image_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_matmul_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_recurrent_rules(Rules& rules);
void add_reduction_rules(Rules& rules);

}  // namespace deputy::cpu
