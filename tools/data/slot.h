// A model's inputs as a user sees them: by name, with the shapes that each will take.
#pragma once

#include <string>
#include <vector>

#include "deputy/data/signature.h"

namespace deputy::data {

struct Slot {
  int index = 0;  // among the signature's inputs, or else the graph's
  const Tensor* tensor = nullptr;
  std::vector<std::string> names;  // the first is shown: the chosen signature's, or else the tensor's
  Shape shape;                     // the file's, unless the user set another
  Shape pattern;                   // the same, with -1 where a value may bring its own size
  const Model* model = nullptr;
  int graph = 0;
  int index_in_graph = 0;
  bool is_resizable = true;  // a signature's input changes only where its pattern has -1

  std::string label() const;  // "input 0 ('image')"

  // An error names both what came and what is wanted.
  Status accepts(ElementType type, const Shape& given) const;

  // The shape under which it takes a sample, which may leave out axes of size 1, such as the batch.
  std::optional<Shape> fit(const Shape& sample) const;
};

// "1,8", and also as Python and Deputy print one: "(1, 8)", "[1, 8]", "1x8".
Result<Shape> parse_shape(std::string_view text);

// Each of `shapes` is "[NAME=]1,224,224,3". Those without a name go to the other inputs, in order.
Result<std::vector<Slot>> make_slots(const Model& model, const std::vector<std::string>& shapes, int graph = 0);

// The same for a signature's inputs, in its order and under its names. A null one stands for the main graph.
Result<std::vector<Slot>> make_slots_for(const Model& model, const Signature* signature,
                                         const std::vector<std::string>& shapes);

const Slot* find_named(const std::vector<Slot>& slots, std::string_view name);

// By name or else by position. An error lists the inputs.
Result<const Slot*> find_slot(const std::vector<Slot>& slots, std::string_view name_or_index);

std::string list_names(const std::vector<Slot>& slots);  // "'a' (or 'x'), 'b'"

}  // namespace deputy::data
