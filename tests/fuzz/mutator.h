// Changes to a model that the FlatBuffers verifier lets through, so that they reach the runtime and the kernels.
#pragma once

#include "deputy/graph/graph.h"
#include "dice.h"

namespace deputy::fuzz {

// Makes a few changes of the kinds below, or to the description, which decides the inputs.
void mutate(Model& model, Dice& dice);

// A shape, type, quantization, value or layout. Most changes keep the tensor's other properties in step.
void mutate_tensor(Model& model, Graph& graph, Dice& dice);

// An operator, its attributes or operands, or the set of nodes.
void mutate_node(Graph& graph, Dice& dice);

// Makes the main graph a branch, a loop's body or a composite's.
void nest(Model& model, Dice& dice);

// Appends another model's nodes, and has one of them read a tensor of this model.
void splice(Model& model, const Model& other, Dice& dice);

}  // namespace deputy::fuzz
