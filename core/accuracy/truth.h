// What a node's result would be in real arithmetic. The oracle has LiteRT's bits, which for some quantized operators
// are many steps from that, and a backend that comes nearer is not wrong.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "deputy/graph/array.h"
#include "deputy/graph/graph.h"

namespace deputy {
class Backend;
}

namespace deputy::accuracy {

// The elements of the node's output number `output`, in stored units, unrounded but saturated. One that has no real
// value, such as the root of a negative number, is NaN. Those of a quantized node come from its float twin on the
// oracle, so they are as precise as a float32.
//
// `tensors` are the graph's, with their current shapes. `value_of` gives any operand, constant or not, and the scales
// and zero points of its blocks. `make_oracle` makes an instance of the reference backend.
//
// The result is empty where nothing better than the oracle's own result is known:
// - No operand is quantized, as the oracle sums floats in double and rounds once. It does not for ADD_N and the sums
//   of segments, so those are summed here.
// - The output is neither a float32 nor a quantized integer of 8 or 16 bits with scales of its own.
// - The node has a state, or is random.
// - The operator works on stored values whatever they stand for, as CAST does, and its operands' scales differ.
// - The oracle does not run the twin.
std::vector<double> true_result(const Node& node, std::span<const Tensor> tensors,
                                const std::function<Result<arrays::Array>(int tensor)>& value_of, int output,
                                const std::function<Result<std::shared_ptr<Backend>>()>& make_oracle);

}  // namespace deputy::accuracy
