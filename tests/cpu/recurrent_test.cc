#include <cmath>
#include <numeric>

#include "cases.h"
#include "deputy/ops/lstm.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;
using List = std::vector<int32_t>;

constexpr std::array kRecurrentKinds{Kind::float32, Kind::int8};

List joined(std::initializer_list<List> lists) {
  List all;
  for (const List& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// Random operands of a recurrent layer. One integer layer in four has wild scales, which reach every saturation.
class Parts {
 public:
  explicit Parts(Case& c) : c_(c), is_float_(c.type() == float32), is_wild_(c.between(0, 3) == 0) {}

  Quantization scale(float about) const {
    const float spread = std::ldexp(static_cast<float>(c_.between(70, 140)) / 100, is_wild_ ? c_.between(-14, 14) : 0);
    return is_float_ ? Quantization() : Quantization::per_tensor(about * spread, 0);
  }

  // With real values up to about `range`.
  int constant(ElementType integer, const Shape& shape, float range) const {
    if (is_float_) return c_.random_constant(float32, shape, range);
    const float largest = integer == int8 ? INT8_MAX : INT16_MAX;
    return c_.random_constant(integer, shape, largest, scale(range / largest));
  }

  int matrix(int rows, int depth) const {
    return constant(int8, {rows, depth}, 1 / std::sqrt(static_cast<float>(depth)));
  }
  int bias(int size) const { return constant(int32, {size}, 0.5f); }

  int state(ElementType integer, const Shape& shape, const Quantization& quantization) const {
    return is_float_ ? c_.variable(float32, shape) : c_.variable(integer, shape, quantization);
  }

 private:
  Case& c_;
  bool is_float_;
  bool is_wild_;
};

// One direction of an LSTM, with or without each of its optional parts.
struct Direction {
  Direction(Case& c, int batches, int width, int aux_width = 0) : out(c.result()) {
    const Parts parts(c);
    const bool is_coupled = c.between(0, 2) == 0;
    const bool has_peepholes = c.between(0, 2) == 0;
    const bool has_projection = c.between(0, 2) == 0;
    const int cells = c.awkward_size();
    const int outputs = has_projection ? c.awkward_size() : cells;
    // The norm of a few floats is ill-conditioned: two that are nearly equal still become -1 and 1.
    const bool has_norms = c.between(0, 2) == 0 && (c.type() == int8 || cells >= 15);
    const auto gates = [&](int count, bool wanted, const auto& make) {
      List list(count, kAbsent);
      for (int g = is_coupled ? 1 : 0; wanted && g < count; ++g) list[g] = make();
      return list;
    };
    weights = joined({gates(4, true, [&] { return parts.matrix(cells, width); }),
                      gates(4, true, [&] { return parts.matrix(cells, outputs); }),
                      gates(3, has_peepholes, [&] { return parts.constant(int16, {cells}, 0.3f); }),
                      gates(4, true, [&] { return parts.bias(cells); }),
                      {has_projection ? parts.matrix(outputs, cells) : kAbsent,
                       has_projection && c.between(0, 1) == 0 ? parts.bias(outputs) : kAbsent}});
    norms = gates(4, has_norms, [&] { return parts.constant(int16, {cells}, 0.5f); });
    aux_weights = gates(4, aux_width > 0, [&] { return parts.matrix(cells, aux_width); });
    const Quantization cell_scale = Quantization::per_tensor(std::ldexp(1.f, c.between(-15, -9)), 0);
    states = {parts.state(int8, {batches, outputs}, out.quantization),
              parts.state(int16, {batches, cells}, cell_scale)};
    if (c.type() == float32) return;
    for (int g = 0; g < 4; ++g) intermediates.push_back(c.variable(int16, {}, parts.scale(0x1p-12f)));
    intermediates.push_back(c.variable(int8, {}, (has_projection ? c.result() : out).quantization));
  }

  OutputType out;
  List weights, norms, aux_weights, states, intermediates;
};

template <class Op>
Op lstm_options(Case& c) {
  return {.activation = c.one_of({Activation::tanh, Activation::tanh, Activation::relu_n1_to_1}),
          .cell_clip = c.one_of({0.f, 0.3f, 10.f}),
          .projection_clip = c.one_of({0.f, 0.2f})};
}

template <class Op>
void check_lstm(Case& c, const Op& op, const Shape& input, int batches) {
  const Direction layer(c, batches, input.back());
  Node node = encode(op);
  node.intermediates = layer.intermediates;
  const List inputs = joined({{c.data(input)}, layer.weights, layer.states, layer.norms});
  const int h = c.add_node(node, inputs, {layer.out})[0];
  // The cell state shows differences that the output's eight bits hide.
  c.output(c.add(Reshape{}, {layer.states[1], c.integers({-1})}));
  c.expect_exactly_like_reference(h);
}

TEST(Lstm, SingleStep) {
  sweep(kRecurrentKinds, 100, [](Case& c) {
    const int batches = c.one_of({1, 2, 7});
    check_lstm(c, lstm_options<Lstm>(c), {batches, c.awkward_size()}, batches);
  });
}

TEST(Lstm, Sequence) {
  sweep(kRecurrentKinds, 60, [](Case& c) {
    auto op = lstm_options<UnidirectionalSequenceLstm>(c);
    op.time_major = c.between(0, 1) == 0;
    const int batches = c.one_of({1, 1, 2, 5, 13});
    const int steps = c.one_of({1, 2, 9, batches < 5 ? 50 : 10});
    check_lstm(c, op, {op.time_major ? steps : batches, op.time_major ? batches : steps, c.awkward_size()}, batches);
  });
}

TEST(Lstm, Bidirectional) {
  sweep(std::array{Kind::float32}, 40, [](Case& c) {
    auto op = lstm_options<BidirectionalSequenceLstm>(c);
    op.time_major = c.between(0, 1) == 0;
    op.merge_outputs = c.between(0, 1) == 0;
    const Shape input{c.between(1, 7), c.between(1, 7), c.awkward_size()};
    const int batches = input[op.time_major ? 1 : 0];
    const bool has_aux = c.between(0, 1) == 0;
    const int aux_width = has_aux && c.between(0, 2) != 0 ? input[2] : 0;
    const Direction forward(c, batches, input[2], aux_width);
    const Direction backward(c, batches, input[2], aux_width);
    const List inputs = joined({{c.data(input)},
                                forward.weights,
                                backward.weights,
                                forward.states,
                                backward.states,
                                {has_aux ? c.data(input) : kAbsent},
                                forward.aux_weights,
                                backward.aux_weights});
    const List outputs = c.add_node(encode(op), inputs, std::vector<OutputType>(op.merge_outputs ? 1 : 2));
    if (!op.merge_outputs) c.output(outputs[1]);
    c.expect_like_reference(outputs[0]);
  });
}

// The matrices are 0, so the biases are the arguments. They reach the cell state with no other gate in their way.
TEST(Lstm, IntegerActivationsHaveTheReferencesBitsForEveryArgument) {
  constexpr int kCells = 1 << 16;
  std::vector<int32_t> every(kCells);
  std::iota(every.begin(), every.end(), INT16_MIN);
  for (int bits = 0; bits <= 6; ++bits) {
    Case c(Kind::int8, bits);
    const Quantization unit = Quantization::per_tensor(1, 0);
    const int zeros = c.constant({kCells, 1}, std::vector<int8_t>(kCells), Quantization::per_tensor(0x1p-12f, 0));
    const int arguments = c.constant({kCells}, every, unit);
    const int open = c.constant({kCells}, std::vector<int32_t>(kCells, INT16_MAX), unit);
    const List biases = bits % 2 == 0 ? List{open, open, arguments, open} : List{arguments, arguments, open, open};
    const int cell = c.variable(int16, {1, kCells}, Quantization::per_tensor(std::ldexp(1.f, bits - 15), 0));
    const int projection = c.random_constant(int8, {1, kCells}, 0, Quantization::per_tensor(0.01f, 0));
    Node node = encode(Lstm{.activation = Activation::tanh});
    node.intermediates = List(5, c.variable(int8, {}, Quantization::per_tensor(0x1p-7f, 0)));
    const List inputs = joined({{c.input(int8, {1, 1}, unit)},
                                List(8, zeros),
                                List(3, kAbsent),
                                biases,
                                {projection, kAbsent, c.variable(int8, {1, 1}, unit), cell}});
    c.output(c.add_node(node, inputs, {{int8, unit}})[0]);
    c.expect_exactly_like_reference(c.add(Reshape{}, {cell, c.integers({-1})}));
  }
}

TEST(Svdf, RemembersAcrossInvokes) {
  sweep(kRecurrentKinds, 80, [](Case& c) {
    const Parts parts(c);
    const Svdf op{.rank = c.between(1, 3),
                  .activation = c.type() == int8 ? Activation::relu : c.one_of({c.activation(), Activation::tanh})};
    const int batches = c.between(1, 3);
    const int width = c.awkward_size();
    const int units = c.awkward_size();
    const int memory = c.one_of({1, 2, 3, 5, 8, 17, 32});
    const int filters = units * op.rank;
    const float largest = c.one_of({500.f, 32767.f});  // of the time weights; large ones take sums past 32 bits
    const int times = c.type() == int8
                          ? c.random_constant(int16, {filters, memory}, largest, parts.scale(0.5f / largest))
                          : c.random_constant(float32, {filters, memory}, 0.5f);
    const List inputs{c.data({batches, width}), parts.matrix(filters, width), times,
                      c.one_of({kAbsent, parts.bias(units)}),
                      parts.state(int16, {batches, filters * memory}, parts.scale(0x1p-12f))};
    c.expect_exactly_like_reference(c.add(op, inputs, c.result(2)));
  });
}

TEST(Variables, AreReadAsTheyAreAtTheReadersPlace) {
  Case c(Kind::float32, 0);
  const int state = c.variable(float32, {1, 6});
  const int before = c.add(Reshape{}, {state, c.integers({-1})});
  c.output(c.add(Svdf{.rank = 1}, {c.data({1, 4}), c.fixed({2, 4}), c.fixed({2, 3}), kAbsent, state}));
  c.output(c.add(Neg{}, {state}));
  c.expect_like_reference(c.add(Neg{}, {before}));
}

}  // namespace
}  // namespace deputy::test
