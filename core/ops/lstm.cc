#include "deputy/ops/lstm.h"

#include <algorithm>
#include <cmath>

namespace deputy::ops {
namespace {

using enum ElementType;
using Gate = LstmLayer::Gate;

// Where a layer's groups of operands start among the inputs.
struct Positions {
  int weights;  // 4 input weights, 4 recurrent weights, 3 peepholes, 4 biases, the projection and its bias
  int states;   // the output state and the cell state
  int norms = kAbsent;
  int aux_weights = kAbsent;
};

constexpr Positions kOneDirection{.weights = 1, .states = 18, .norms = 20};
constexpr Positions kForward{.weights = 1, .states = 35, .aux_weights = 40};
constexpr Positions kBackward{.weights = 18, .states = 37, .aux_weights = 44};
constexpr int kAuxInput = 39;

void locate_operands(const Operands& in, const Positions& at, LstmLayer& layer) {
  const auto find = [&](int group, int offset) {
    return group == kAbsent ? kAbsent : index_if_present(in, group + offset);
  };
  for (int g = 0; g < 4; ++g) {
    layer.gates[g] = {.input_weights = find(at.weights, g),
                      .aux_weights = find(at.aux_weights, g),
                      .recurrent_weights = find(at.weights, 4 + g),
                      .peephole = g == LstmLayer::kCellGate ? kAbsent : find(at.weights, 8 + std::min(g, 2)),
                      .norm = find(at.norms, g),
                      .bias = find(at.weights, 11 + g)};
  }
  layer.projection = find(at.weights, 15);
  layer.projection_bias = find(at.weights, 16);
  layer.output_state = find(at.states, 0);
  layer.cell_state = find(at.states, 1);
}

// Checks a layer's operands against the arithmetic that its input's type selects.
class LayerCheck {
 public:
  LayerCheck(const Operands& in, const LstmLayer& layer) : in_(in), layer_(layer), is_integer_(in[0].type == int8) {}

  Status run() const {
    DEPUTY_TRY(expect_operand(in_, 0, in_[0].shape, {float32, int8}, "input"));
    DEPUTY_TRY(expect_same_arithmetic(in_.output(layer_.sweep.output), in_[0], "output"));
    DEPUTY_TRY(expect_recurrent_activation(layer_.activation));
    DEPUTY_REQUIRE(layer_.cell_clip >= 0 && layer_.projection_clip >= 0,
                   "cell_clip is {} and proj_clip is {}, but neither may be negative", layer_.cell_clip,
                   layer_.projection_clip);
    DEPUTY_REQUIRE(!layer_.is_coupled() || layer_.gates[LstmLayer::kInputGate].recurrent_weights == kAbsent,
                   "input gate has recurrent weights, but no input weights");
    constexpr std::string_view kNames[] = {"input", "forget", "cell", "output"};
    for (int g = layer_.first_gate(); g < 4; ++g) DEPUTY_TRY(gate(g).within("{} gate", kNames[g]));
    if (layer_.projection != kAbsent) {
      DEPUTY_TRY(weights(layer_.projection, {layer_.outputs, layer_.cells}, int8, "projection"));
    }
    if (layer_.projection_bias != kAbsent) {
      DEPUTY_REQUIRE(layer_.projection != kAbsent, "has a projection bias, but no projection");
      DEPUTY_TRY(bias(layer_.projection_bias, layer_.outputs, "projection bias"));
    }
    const int64_t batches = layer_.sweep.batches;
    DEPUTY_TRY(expect_state(in_, layer_.output_state, batches * layer_.outputs, in_[0].type, "output state"));
    DEPUTY_TRY(expect_state(in_, layer_.cell_state, batches * layer_.cells, either(int16), "cell state"));
    if (!is_integer_) return {};
    return layer_.has_byte_products ? byte_form().within("the integer form with 12 intermediates") : internal_scales();
  }

 private:
  ElementType either(ElementType integer) const { return is_integer_ ? integer : float32; }

  Status weights(int input, const Shape& shape, ElementType integer, std::string_view role) const {
    return is_integer_ ? expect_operand(in_, input, shape, {integer}, role)
                       : expect_real_weights(in_, input, shape, role);
  }

  Status bias(int input, int size, std::string_view role) const {
    return expect_operand(in_, input, {size}, {either(int32)}, role);
  }

  // The forget gate, which is never left out, says which parts every gate has.
  Status gate(int index) const {
    const Gate& gate = layer_.gates[index];
    const Gate& forget = layer_.gates[LstmLayer::kForgetGate];
    const Sweep& sweep = layer_.sweep;
    const int cells = layer_.cells;
    DEPUTY_TRY(weights(gate.input_weights, {cells, in_[sweep.input].shape.back()}, int8, "input matrix"));
    if (sweep.aux_input != kAbsent) {
      DEPUTY_TRY(weights(gate.aux_weights, {cells, in_[sweep.aux_input].shape.back()}, int8, "auxiliary matrix"));
    }
    const bool is_diagonal = !is_integer_ && cells == layer_.outputs && gate.recurrent_weights != kAbsent &&
                             in_[gate.recurrent_weights].shape.rank() == 1;
    DEPUTY_TRY(weights(gate.recurrent_weights, is_diagonal ? Shape{cells} : Shape{cells, layer_.outputs}, int8,
                       "recurrent matrix"));
    if (gate.peephole != kAbsent || (forget.peephole != kAbsent && index != LstmLayer::kCellGate)) {
      DEPUTY_TRY(weights(gate.peephole, {cells}, int16, "peephole"));
    }
    if (gate.norm != kAbsent || forget.norm != kAbsent) {
      DEPUTY_TRY(expect_operand(in_, gate.norm, {cells}, {either(int16)}, "layer norm"));
    }
    return bias(gate.bias, cells, "bias");
  }

  Status internal_scales() const {
    const int bits = DEPUTY_TRY(integer_bits_of(in_[layer_.cell_state], "cell state"));
    DEPUTY_REQUIRE(bits >= 0 && bits <= 6, "cell state has the scale 2^{}, but must have 2^-15 to 2^-9", bits - 15);
    const auto& intermediates = in_.node().intermediates;
    DEPUTY_REQUIRE(intermediates.size() == 5, "has {}, but the integer form with 16-bit gates needs 5",
                   count_of(intermediates.size(), "intermediate"));
    for (int i = layer_.first_gate(); i <= LstmLayer::kHiddenIntermediate; ++i) {
      if (i != LstmLayer::kHiddenIntermediate && layer_.gates[i].norm == kAbsent) continue;
      DEPUTY_TRY(intermediate(i));
    }
    return {};
  }

  Status byte_form() const {
    const Gate& forget = layer_.gates[LstmLayer::kForgetGate];
    DEPUTY_REQUIRE(layer_.is_coupled() && forget.norm != kAbsent && layer_.projection != kAbsent,
                   "needs coupled gates, layer norms and a projection");
    DEPUTY_REQUIRE(std::ranges::all_of(layer_.gates, [](const Gate& gate) { return gate.peephole == kAbsent; }),
                   "takes no peepholes");
    const int bits = DEPUTY_TRY(integer_bits_of(in_[layer_.cell_state], "cell state"));
    DEPUTY_REQUIRE(bits == 0, "cell state has the scale 2^{}, but must have 2^-15", bits - 15);
    constexpr int kEach = LstmLayer::kIntermediatesPerGate;
    for (int i = kEach * LstmLayer::kForgetGate; i < kEach * 4; ++i) DEPUTY_TRY(intermediate(i));
    return {};
  }

  Status intermediate(int index) const {
    const int tensor = in_.node().intermediates[index];
    DEPUTY_REQUIRE(tensor != kAbsent, "intermediate {} is required but absent", index);
    return expect_per_tensor_quantization(in_.tensor_at(tensor), "an intermediate");
  }

  const Operands& in_;
  const LstmLayer& layer_;
  bool is_integer_;
};

template <class Op>
Result<LstmLayer> resolve(const Op& op, const Operands& in, const Positions& positions, const Sweep& sweep) {
  LstmLayer layer{op.activation, op.cell_clip, op.projection_clip, op.asymmetric_quantize_inputs, sweep};
  locate_operands(in, positions, layer);
  layer.has_byte_products = std::is_same_v<Op, Lstm> && in[0].type == int8 &&
                            in.node().intermediates.size() == size_t{4} * LstmLayer::kIntermediatesPerGate;
  layer.cells = DEPUTY_TRY(count_rows(in, layer.gates[LstmLayer::kForgetGate].input_weights, "forget gate's matrix"));
  layer.outputs = layer.cells;
  if (layer.projection != kAbsent) layer.outputs = DEPUTY_TRY(count_rows(in, layer.projection, "projection"));
  DEPUTY_TRY(LayerCheck(in, layer).run());
  return layer;
}

Result<Shapes> infer_basic(const Operands& in) {
  using B = Lstm::Basic;
  DEPUTY_REQUIRE(in.size() == B::kInputCount && in.output_count() == B::kOutputCount,
                 "has {} and {}, but the basic kernel needs 5 and 4", count_of(in.size(), "input"),
                 count_of(in.output_count(), "output"));
  const int batches = DEPUTY_TRY(Sweep::single_step(in)).batches;
  DEPUTY_TRY(expect_operand(in, B::kInput, in[0].shape, {float32, uint8}, "input"));
  const int cells = DEPUTY_TRY(count_rows(in, index_if_present(in, B::kWeights), "matrix")) / 4;
  const int joined = in[B::kWeights].shape[1];
  DEPUTY_REQUIRE(joined - cells == in[0].shape[1], "matrix has shape {}, which does not suit an input of shape {}",
                 in[B::kWeights].shape, in[0].shape);

  const ElementType narrow = in[0].type;
  const ElementType wide = narrow == uint8 ? int16 : float32;
  const Shape state{batches, cells};
  DEPUTY_TRY(expect_operand(in, B::kWeights, {4 * cells, joined}, {narrow}, "matrix"));
  DEPUTY_TRY(
      expect_operand(in, index_if_present(in, B::kBias), {4 * cells}, {narrow == uint8 ? int32 : float32}, "bias"));
  DEPUTY_TRY(expect_operand(in, index_if_present(in, B::kOutputState), state, {narrow}, "output state"));
  DEPUTY_TRY(expect_operand(in, index_if_present(in, B::kCellState), state, {wide}, "cell state"));
  for (int i = 0; i < B::kOutputCount; ++i) {
    DEPUTY_TRY(expect_type(in.output(i), {i == B::kNewCellState || i == B::kGateSums ? wide : narrow}, "an output"));
  }
  if (narrow == uint8) {
    DEPUTY_TRY(expect_per_tensor_quantization(in[B::kBias], "bias"));
    const int bits = DEPUTY_TRY(integer_bits_of(in.output(B::kNewCellState), "cell state"));
    DEPUTY_REQUIRE(bits == B::kCellIntegerBits, "cell state has the scale 2^{}, but must have 2^-11", bits - 15);
  }
  return Shapes{state, state, {batches, joined}, {batches, 4 * cells}};
}

Bidirectional wiring_of(const BidirectionalSequenceLstm& op, const Operands& in) {
  return {index_if_present(in, kAuxInput), in.has(kForward.aux_weights + LstmLayer::kForgetGate), op.time_major,
          op.merge_outputs};
}

}  // namespace

Result<int> integer_bits_of(const Tensor& tensor, std::string_view role) {
  DEPUTY_TRY(expect_per_tensor_quantization(tensor, role));
  const float exponent = std::log2(tensor.quantization.scale());
  DEPUTY_REQUIRE(std::abs(exponent - std::round(exponent)) < 1e-3f, "{} has the scale {}, which is no power of 2", role,
                 tensor.quantization.scale());
  return 15 + static_cast<int>(std::round(exponent));
}

Result<LstmLayer> Lstm::layer(const Operands& in) const {
  return resolve(*this, in, kOneDirection, DEPUTY_TRY(Sweep::single_step(in)));
}

Result<Shapes> Lstm::infer(const Operands& in) const {
  if (kernel == Kernel::basic) return infer_basic(in);
  DEPUTY_REQUIRE(kernel == Kernel::full, "kernel type {} is not FULL or BASIC", static_cast<int>(kernel));
  DEPUTY_REQUIRE(in.output_count() == 1, "has {} outputs, but needs 1", in.output_count());
  return Shapes{with_row_width(in, DEPUTY_TRY(layer(in)).outputs)};
}

Result<LstmLayer> UnidirectionalSequenceLstm::layer(const Operands& in) const {
  return resolve(*this, in, kOneDirection, DEPUTY_TRY(Sweep::sequence(in, time_major)));
}

Result<Shapes> UnidirectionalSequenceLstm::infer(const Operands& in) const {
  return Shapes{with_row_width(in, DEPUTY_TRY(layer(in)).outputs)};
}

Result<std::array<LstmLayer, 2>> BidirectionalSequenceLstm::layers(const Operands& in) const {
  const Bidirectional wiring = wiring_of(*this, in);
  const Sweep onward = DEPUTY_TRY(wiring.sweep(in, false, 0));
  const LstmLayer forward = DEPUTY_TRY(resolve(*this, in, kForward, onward).within("forward"));
  const Sweep back = DEPUTY_TRY(wiring.sweep(in, true, forward.outputs));
  return std::array{forward, DEPUTY_TRY(resolve(*this, in, kBackward, back).within("backward"))};
}

Result<Shapes> BidirectionalSequenceLstm::infer(const Operands& in) const {
  const auto both = DEPUTY_TRY(layers(in));
  return wiring_of(*this, in).shapes(in, both[0].outputs, both[1].outputs);
}

Definitions lstm_definitions() { return define_all<Lstm, UnidirectionalSequenceLstm, BidirectionalSequenceLstm>(); }

}  // namespace deputy::ops
