#include "deputy/ops/rnn.h"

namespace deputy::ops {
namespace {

using enum ElementType;

constexpr int kForwardOperands = 1;
constexpr int kBackwardOperands = 5;
constexpr int kRnnAuxInput = 9;
constexpr int kForwardAuxWeights = 10;
constexpr int kBackwardAuxWeights = 11;

Result<RnnLayer> resolve(const Operands& in, Activation activation, bool asymmetric, const Sweep& sweep) {
  const int first = sweep.backward ? kBackwardOperands : kForwardOperands;
  const int aux_weights = index_if_present(in, sweep.backward ? kBackwardAuxWeights : kForwardAuxWeights);
  const int units = DEPUTY_TRY(count_rows(in, first, "input matrix"));
  const RnnLayer layer{activation, asymmetric, sweep, first, first + 1, first + 2, first + 3, aux_weights, units};

  DEPUTY_TRY(expect_recurrent_activation(activation));
  DEPUTY_TRY(expect_type(in[0], {float32}, "input"));
  DEPUTY_TRY(expect_type(in.output(sweep.output), {float32}, "output"));
  DEPUTY_TRY(expect_real_weights(in, layer.input_weights, {units, in[sweep.input].shape.back()}, "input matrix"));
  DEPUTY_TRY(expect_real_weights(in, layer.recurrent_weights, {units, units}, "recurrent matrix"));
  if (sweep.aux_input != kAbsent) {
    DEPUTY_TRY(expect_real_weights(in, aux_weights, {units, in[sweep.aux_input].shape.back()}, "auxiliary matrix"));
  }
  DEPUTY_TRY(expect_operand(in, layer.bias, {units}, {float32}, "bias"));
  DEPUTY_TRY(expect_state(in, layer.state, int64_t{sweep.batches} * units, float32, "state"));
  return layer;
}

Bidirectional wiring_of(const BidirectionalSequenceRnn& op, const Operands& in) {
  return {index_if_present(in, kRnnAuxInput), in.has(kForwardAuxWeights) || in.has(kBackwardAuxWeights), op.time_major,
          op.merge_outputs};
}

}  // namespace

Result<RnnLayer> Rnn::layer(const Operands& in) const {
  return resolve(in, activation, asymmetric_quantize_inputs, DEPUTY_TRY(Sweep::single_step(in)));
}

Result<Shapes> Rnn::infer(const Operands& in) const { return Shapes{with_row_width(in, DEPUTY_TRY(layer(in)).units)}; }

Result<RnnLayer> UnidirectionalSequenceRnn::layer(const Operands& in) const {
  return resolve(in, activation, asymmetric_quantize_inputs, DEPUTY_TRY(Sweep::sequence(in, time_major)));
}

Result<Shapes> UnidirectionalSequenceRnn::infer(const Operands& in) const {
  return Shapes{with_row_width(in, DEPUTY_TRY(layer(in)).units)};
}

Result<std::array<RnnLayer, 2>> BidirectionalSequenceRnn::layers(const Operands& in) const {
  const Bidirectional wiring = wiring_of(*this, in);
  const Sweep onward = DEPUTY_TRY(wiring.sweep(in, false, 0));
  const RnnLayer forward = DEPUTY_TRY(resolve(in, activation, asymmetric_quantize_inputs, onward).within("forward"));
  const Sweep back = DEPUTY_TRY(wiring.sweep(in, true, forward.units));
  return std::array{forward, DEPUTY_TRY(resolve(in, activation, asymmetric_quantize_inputs, back).within("backward"))};
}

Result<Shapes> BidirectionalSequenceRnn::infer(const Operands& in) const {
  const auto both = DEPUTY_TRY(layers(in));
  return wiring_of(*this, in).shapes(in, both[0].units, both[1].units);
}

Result<Shapes> Svdf::infer(const Operands& in) const {
  const int batches = DEPUTY_TRY(Sweep::single_step(in)).batches;
  const int filters = DEPUTY_TRY(count_rows(in, kTimeWeights, "time matrix"));
  const Shape features{filters, in[kInput].shape[1]};
  const Shape times = in[kTimeWeights].shape;
  DEPUTY_REQUIRE(times[1] > 0, "time matrix has the empty shape {}", times);
  DEPUTY_REQUIRE(rank > 0 && filters % rank == 0, "rank {} does not divide {}", rank, count_of(filters, "filter"));
  DEPUTY_TRY(expect_type(in[kInput], {float32, int8}, "input"));
  DEPUTY_TRY(expect_same_arithmetic(in.output(), in[kInput], "output"));

  const bool is_integer = in[kInput].type == int8;
  if (is_integer) {
    DEPUTY_REQUIRE(activation == Activation::relu, "fused activation {} is not RELU, which the int8 form needs",
                   static_cast<int>(activation));
    DEPUTY_TRY(expect_operand(in, kFeatureWeights, features, {int8}, "feature matrix"));
    DEPUTY_TRY(expect_operand(in, kTimeWeights, times, {int16}, "time matrix"));
  } else {
    DEPUTY_TRY(expect_recurrent_activation(activation));
    DEPUTY_TRY(expect_real_weights(in, kFeatureWeights, features, "feature matrix"));
    DEPUTY_TRY(expect_real_weights(in, kTimeWeights, times, "time matrix"));
  }
  if (in.has(kBias)) DEPUTY_TRY(expect_operand(in, kBias, {filters / rank}, {is_integer ? int32 : float32}, "bias"));
  DEPUTY_TRY(expect_state(in, index_if_present(in, kState), batches * times.elements(), is_integer ? int16 : float32,
                          "state"));
  return Shapes{{batches, filters / rank}};
}

Definitions rnn_definitions() { return define_all<Rnn, UnidirectionalSequenceRnn, BidirectionalSequenceRnn, Svdf>(); }

}  // namespace deputy::ops
