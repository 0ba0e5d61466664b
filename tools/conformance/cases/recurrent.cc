// Operators whose state lasts between invokes. None is dynamic-range: rounding the state to 8 bits at every step
// leaves the result open.
#include <cmath>

#include "deputy/cases/catalog.h"
#include "deputy/ops/lstm.h"
#include "deputy/ops/rnn.h"

namespace deputy::cases {
namespace {

using enum ElementType;

constexpr int kTurns = 5;

// Floats, or else integers of `type` without a zero point, in which `reach` is `steps`.
Values symmetric(const CaseBuilder& g, ElementType type, double reach, double steps) {
  if (!g.scheme().is_quantized()) return Values::plain(float32, -reach, reach);
  Values values = Values::plain(type, -steps, steps);
  values.quantization = Quantization::per_tensor(static_cast<float>(reach / steps), 0);
  return values;
}

int matrix(CaseBuilder& g, int rows, int depth) {
  const double reach = g.random().real(1.5, 2) / std::sqrt(depth);
  return g.stored_constant({rows, depth}, symmetric(g, int8, reach, 127));
}

int factors(CaseBuilder& g, const Shape& shape) { return g.stored_constant(shape, symmetric(g, int16, 0.5, 2048)); }
int bias(CaseBuilder& g, int size) { return g.stored_constant({size}, symmetric(g, int32, 0.5, 4096)); }

struct Cell {
  int batches = 2;
  int width = 5;
  int cells = 6;
  int projected = 0;  // the outputs, if there is a projection
  bool coupled = false;
  bool peepholes = false;
  bool norms = false;
  float cell_clip = 0;
  float projection_clip = 0;
  int steps = 3;
  bool time_major = false;

  int outputs() const { return projected > 0 ? projected : cells; }
};

Shape sequence_shape(const Cell& c) {
  return c.time_major ? Shape{c.steps, c.batches, c.width} : Shape{c.batches, c.steps, c.width};
}

void add_gates(const Cell& c, List& inputs, int count, bool wanted, const std::function<int()>& make) {
  for (int gate = 0; gate < count; ++gate) inputs.push_back(wanted && (gate > 0 || !c.coupled) ? make() : kAbsent);
}

void add_weights(CaseBuilder& g, const Cell& c, List& inputs) {
  add_gates(c, inputs, 4, true, [&] { return matrix(g, c.cells, c.width); });
  add_gates(c, inputs, 4, true, [&] { return matrix(g, c.cells, c.outputs()); });
  add_gates(c, inputs, 3, c.peepholes, [&] { return factors(g, {c.cells}); });
  add_gates(c, inputs, 4, true, [&] { return bias(g, c.cells); });
  inputs.push_back(c.projected > 0 ? matrix(g, c.projected, c.cells) : kAbsent);
  inputs.push_back(c.projected > 0 ? bias(g, c.projected) : kAbsent);
}

void add_states(CaseBuilder& g, const Cell& c, const Values& result, List& inputs) {
  inputs.push_back(g.variable({c.batches, c.outputs()}, result));
  inputs.push_back(g.variable({c.batches, c.cells}, symmetric(g, int16, 16, 32768)));
}

void lstm(CaseBuilder& g, const Cell& c, bool is_sequence) {
  const ops::UnidirectionalSequenceLstm sequence{Activation::tanh, c.cell_clip, c.projection_clip, c.time_major};
  Node node = is_sequence ? encode(sequence) : encode(ops::Lstm{Activation::tanh, c.cell_clip, c.projection_clip});
  const Values result = g.settle({});
  List inputs{g.input(is_sequence ? sequence_shape(c) : Shape{c.batches, c.width})};
  add_weights(g, c, inputs);
  add_states(g, c, result, inputs);
  add_gates(c, inputs, 4, c.norms, [&] { return factors(g, {c.cells}); });
  if (g.scheme().is_quantized()) {
    for (int gate = 0; gate < 4; ++gate) node.intermediates.push_back(g.variable({}, symmetric(g, int16, 8, 32768)));
    node.intermediates.push_back(g.variable({}, result));
  }
  g.add(node, inputs, result);
}

void add_bidirectional_lstms(const Subject& subject) {
  const auto add = [&](const std::string& variant, const Cell& c, bool merges) {
    const Recipe recipe = [=](CaseBuilder& g) {
      List inputs{g.input(sequence_shape(c))};
      for (int direction = 0; direction < 2; ++direction) add_weights(g, c, inputs);
      for (int direction = 0; direction < 2; ++direction) add_states(g, c, {}, inputs);
      inputs.insert(inputs.end(), 9, kAbsent);  // the auxiliary input and its weights
      const ops::BidirectionalSequenceLstm op{Activation::tanh, 0, 0, merges, c.time_major};
      g.add_node(encode(op), inputs, std::vector<Values>(merges ? 1 : 2));
    };
    subject.add(variant, recipe, kTurns);
  };
  for (const int cells : {3, 8, 17}) {
    add(format("batch_major/cells/{}", cells), {.cells = cells}, false);
    add(format("time_major/cells/{}", cells), {.cells = cells, .time_major = true}, false);
    add(format("merged/cells/{}", cells), {.cells = cells, .time_major = true}, true);
  }
}

void add_lstms(const Subject& subject, bool is_sequence) {
  const auto add = [&](const std::string& variant, const Cell& cell) {
    subject.add(
        variant, [=](CaseBuilder& g) { lstm(g, cell, is_sequence); }, kTurns);
  };
  for (const int size : {1, 3, 4, 8, 17, 33}) {
    add(format("cells/{}", size), {.cells = size});
    add(format("width/{}", size), {.width = size});
  }
  for (const int batches : {1, 5}) add(format("batch/{}", batches), {.batches = batches});
  for (int parts = 1; parts < 16; ++parts) {
    // The norm of a few cells is ill-conditioned.
    const Cell cell{.cells = 20,
                    .projected = (parts & 1) != 0 ? 7 : 0,
                    .coupled = (parts & 2) != 0,
                    .peepholes = (parts & 4) != 0,
                    .norms = (parts & 8) != 0};
    add(format("with{}{}{}{}", cell.projected > 0 ? "/projection" : "", cell.coupled ? "/coupled_gates" : "",
               cell.peepholes ? "/peepholes" : "", cell.norms ? "/norms" : ""),
        cell);
  }
  add("cell_clip", {.cell_clip = 0.3f});
  add("projection_clip", {.projected = 5, .projection_clip = 0.4f});
  if (!is_sequence) return;
  for (const int steps : {1, 9}) add(format("steps/{}", steps), {.steps = steps});
  add("time_major", {.time_major = true});
}

void add_svdfs(const Subject& subject) {
  const auto add = [&](const std::string& variant, int rank, int units, int memory, Activation activation) {
    const Recipe recipe = [=](CaseBuilder& g) {
      const int filters = rank * units;
      const List inputs{g.input({2, 7}), matrix(g, filters, 7), factors(g, {filters, memory}), bias(g, units),
                        g.variable({2, filters * memory}, symmetric(g, int16, 16, 32768))};
      // The integer form has RELU for its only activation, and leaves it to the output's range.
      g.add(encode(ops::Svdf{rank, activation}), inputs, {0, 1 + std::sqrt(rank * memory) / 2});
    };
    (activation == Activation::relu ? subject : subject.only(kFloatOnly)).add(variant, recipe, memory + 2);
  };
  for (const int rank : {1, 2, 3}) {
    for (const int memory : {1, 4, 9})
      add(format("rank/{}/memory/{}", rank, memory), rank, 6, memory, Activation::relu);
  }
  for (const int units : {3, 8, 17}) add(format("units/{}", units), 1, units, 3, Activation::relu);
  add("activation/none", 2, 6, 3, Activation::none);
}

void add_rnns(std::vector<Case>& all) {
  for (const Activation activation : {Activation::tanh, Activation::relu}) {
    for (const int units : {3, 8, 17}) {
      const auto add = [&](const Node& node, const std::string& prefix, const Shape& shape) {
        const Recipe recipe = [=](CaseBuilder& g) {
          g.move(node, {g.input(shape), matrix(g, units, 5), g.constant({units, units}, Values::within(0.3)),
                        bias(g, units), g.variable({2, units}, {})});
        };
        Subject(all, node.op_name(), kFloatOnly)
            .add(format("{}{}/units/{}", prefix, label(activation), units), recipe, kTurns);
      };
      add(encode(ops::Rnn{activation}), "", {2, 5});
      add(encode(ops::UnidirectionalSequenceRnn{activation, false}), "batch_major/", {2, 3, 5});
      add(encode(ops::UnidirectionalSequenceRnn{activation, true}), "time_major/", {3, 2, 5});
    }
  }
}

}  // namespace

void add_recurrent(std::vector<Case>& all) {
  add_lstms({all, "LSTM", {kFloat32, kInt8}}, false);
  add_lstms({all, "UNIDIRECTIONAL_SEQUENCE_LSTM", {kFloat32, kInt8}}, true);
  add_bidirectional_lstms({all, "BIDIRECTIONAL_SEQUENCE_LSTM", kFloatOnly});
  add_svdfs({all, "SVDF", {kFloat32, kInt8}});
  add_rnns(all);
}

void add_large_recurrent(std::vector<Case>& all) {
  const Subject sequence = large(all, "UNIDIRECTIONAL_SEQUENCE_LSTM", {kFloat32, kInt8});
  const auto add = [&](const std::string& variant, const Cell& cell) {
    sequence.add(variant, [=](CaseBuilder& g) { lstm(g, cell, true); });
  };
  for (const int size : {283, 1103, 69664}) {
    add(format("batch/{}", size), {.batches = size, .width = 2, .cells = 2, .steps = 2});
    add(format("steps/{}", size), {.batches = 1, .width = 2, .cells = 3, .steps = size});
    add(format("width/{}", size), {.width = size, .cells = 4});
    add(format("cells/{}", size), {.batches = 1, .width = 3, .cells = size, .projected = size > 2000 ? 4 : 0});
  }
  add("speech/40_to_256", {.batches = 1, .width = 40, .cells = 256, .steps = 49});
  large(all, "LSTM", {kFloat32, kInt8})
      .add(
          "speech/320_to_1024_to_320",
          [](CaseBuilder& g) {
            lstm(g, {.batches = 1, .width = 320, .cells = 1024, .projected = 320, .norms = true}, false);
          },
          kTurns);
  for (const auto& [units, memory] : {std::pair{576, 8}, {8, 283}}) {
    const Recipe recipe = [units = units, memory = memory](CaseBuilder& g) {
      const List inputs{g.input({1, 80}), matrix(g, units, 80), factors(g, {units, memory}), bias(g, units),
                        g.variable({1, units * memory}, symmetric(g, int16, 16, 32768))};
      g.add(encode(ops::Svdf{1, Activation::relu}), inputs, {0, 1 + std::sqrt(memory) / 2});
    };
    large(all, "SVDF", {kFloat32, kInt8}).add(format("units/{}/memory/{}", units, memory), recipe, memory + 2);
  }
}

}  // namespace deputy::cases
