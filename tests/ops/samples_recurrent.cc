#include "deputy/ops/lstm.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/spectral.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using List = std::vector<Operand>;

Operand state16(const Shape& shape, float scale = 0x1p-11f) {
  return {int16, shape, Quantization::per_tensor(scale, 0)};
}

Operand shaped(Operand operand, const Shape& shape) {
  operand.shape = shape;
  return operand;
}

List joined(std::initializer_list<List> parts) {
  List all;
  for (const List& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// For 3 inputs, 4 cells and 2 outputs.
List lstm_weights(const Operand& matrix, const Operand& peephole, const Operand& bias) {
  return joined({List(4, shaped(matrix, {4, 3})),
                 List(4, shaped(matrix, {4, 2})),
                 List(3, shaped(peephole, {4})),
                 List(4, shaped(bias, {4})),
                 {shaped(matrix, {2, 4}), shaped(bias, {2})}});
}

void add_lstms(std::vector<OneNode>& all) {
  const List states{variable(f32({2, 2})), variable(f32({2, 4}))};
  for (const Operand& kind : {f32({}), i8({})}) {
    const List weights = lstm_weights(kind, kind, f32({}));
    all.push_back({Lstm{.cell_clip = 1}, joined({{f32({2, 3})}, weights, states, List(4, f32({4}))})});
    all.push_back(
        {BidirectionalSequenceLstm{.merge_outputs = true},
         joined(
             {{f32({5, 2, 3})}, weights, weights, states, states, {f32({5, 2, 1})}, List(8, shaped(kind, {4, 1}))})});
    List coupled = joined({{f32({2, 5, 3})}, weights, states});
    for (const int input : {1, 5, 9, 12}) coupled[input] = absent();
    all.push_back({UnidirectionalSequenceLstm{.activation = Activation::tanh}, coupled});
  }
  all.push_back(
      {UnidirectionalSequenceLstm{.projection_clip = 9}, joined({{i8({2, 5, 3})},
                                                                 lstm_weights(i8({}), state16({}), i32({})),
                                                                 {variable(i8({2, 2})), variable(state16({2, 4}))},
                                                                 List(4, state16({4}))})});
  all.back().intermediates = {state16({}), state16({}), state16({}), state16({}), i8({})};
  OneNode bytes(Lstm{.activation = Activation::tanh}, all.back().inputs);
  bytes.inputs[0].shape = {2, 3};
  bytes.inputs[19].quantization = Quantization::per_tensor(0x1p-15f, 0);
  bytes.intermediates = List(12, i8({}));
  for (const int input : {1, 5, 9, 10, 11, 12, 20}) bytes.inputs[input] = absent();
  all.push_back(bytes);
  all.back().intermediates.resize(5);
  all.push_back(bytes);

  const Lstm basic{.kernel = Lstm::Kernel::basic};
  const Operand scaled_bias{int32, {8}, Quantization::per_tensor(1e-4f, 0)};
  all.push_back({basic, {f32({1, 3}), f32({1, 2}), f32({8, 5}), f32({8}), f32({1, 2})}, List(4, f32({}))});
  all.push_back({basic,
                 {u8({1, 3}), variable(u8({1, 2})), u8({8, 5}), scaled_bias, variable(state16({1, 2}))},
                 {u8({}), state16({}), u8({}), state16({})}});
}

void add_rnns(std::vector<OneNode>& all) {
  for (const Operand& kind : {f32({}), i8({})}) {
    const List cell{shaped(kind, {4, 3}), shaped(kind, {4, 4}), f32({4}), variable(f32({2, 4}))};
    all.push_back({Rnn{}, joined({{f32({2, 3})}, cell})});
    all.push_back({UnidirectionalSequenceRnn{}, joined({{f32({2, 5, 3})}, cell})});
    all.push_back(
        {BidirectionalSequenceRnn{}, joined({{f32({2, 5, 3})}, cell, cell, {f32({2, 5, 3})}}), List(2, f32({}))});
    all.push_back(
        {Svdf{.rank = 2}, {f32({2, 3}), shaped(kind, {4, 3}), shaped(kind, {4, 5}), absent(), variable(f32({2, 20}))}});
  }
  all.push_back({Svdf{.rank = 1, .activation = Activation::relu},
                 {i8({2, 3}), i8({4, 3}), state16({4, 5}), i32({4}), variable(state16({2, 20}))}});
}

}  // namespace

void add_recurrent_samples(std::vector<OneNode>& all) {
  add_lstms(all);
  add_rnns(all);
  all.push_back({Rfft2D{}, {f32({2, 3, 5}), integers({2, 8})}, {{complex64}}});
}

}  // namespace deputy::test
