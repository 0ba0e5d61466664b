#include "deputy/cases/case_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deputy/format/versions.h"

namespace deputy::cases {
namespace {

using enum ElementType;

int lowest_of(ElementType type) { return type == uint8 ? 0 : type == int8 ? INT8_MIN : INT16_MIN; }

Quantization fitted(ElementType type, double low, double high) {
  if (type == int16) return Quantization::per_tensor(static_cast<float>(std::max(-low, high) / INT16_MAX), 0);
  low = std::min(low, 0.0);
  const double scale = (std::max(high, 0.0) - low) / 255;
  return Quantization::per_tensor(static_cast<float>(scale), lowest_of(type) + std::lround(-low / scale));
}

Values as_stored(const Values& real) {
  if (real.quantization.empty()) return real;
  const double lowest = lowest_of(*real.type);
  const double highest = lowest + (1 << bit_width(*real.type)) - 1;
  const auto stored = [&](double value) {
    return std::clamp(std::round(value / real.quantization.scale()) + real.quantization.zero_point(), lowest, highest);
  };
  return real.between(stored(real.low), stored(real.high));
}

bool contains(const List& list, int index) { return std::ranges::find(list, index) != list.end(); }

}  // namespace

Values CaseBuilder::settle(Values values) {
  if (values.type) return values;
  values.type = scheme_.data;
  if (scheme_.data == boolean) return values.between(0, 1);
  if (scheme_.data == int32 || scheme_.data == int64) return values.between(values.low * 10, values.high * 10);
  if (!scheme_.is_quantized()) return values;
  // So that no two tensors share a scale, and a zero point is off the middle.
  values.high *= random_.real(1, 1.1);
  if (values.low < 0 && values.high > 0) {
    double& end = random_.one_in(2) ? values.low : values.high;
    end *= random_.real(1.15, 1.35);
  }
  values.quantization = fitted(scheme_.data, values.low, values.high);
  return values;
}

Values CaseBuilder::spanning(double low, double high) const {
  Values values = Values::plain(scheme_.data, low, high);
  if (!scheme_.is_quantized()) return values;
  const bool is_wide = scheme_.data == int16;
  const double scale = is_wide ? values.reach() / 32768 : (high - low) / 256;
  const int zero_point = is_wide ? 0 : lowest_of(scheme_.data) + static_cast<int>(std::lround(-low / scale));
  values.quantization = Quantization::per_tensor(static_cast<float>(scale), zero_point);
  return values;
}

int CaseBuilder::note(int index, const Values& real, std::optional<Values> stored) {
  notes_.resize(index + 1);
  notes_[index] = {real, std::move(stored)};
  return index;
}

int CaseBuilder::input(const Shape& shape, const Values& values) {
  const Values real = settle(values);
  return note(builder_.input(*real.type, shape, real.quantization), real, as_stored(real));
}

int CaseBuilder::input(const Shape& shape, const Values& values, Placer placer) {
  const int index = input(shape, values);
  notes_[index].placer = std::move(placer);
  return index;
}

int CaseBuilder::constant(const data::Array& array, const Quantization& quantization) {
  return note(builder_.constant(array.type, array.shape, array.bytes, quantization), Values::plain(array.type));
}

int CaseBuilder::constant(const Shape& shape, const Values& values) {
  const Values real = settle(values);
  const int index = stored_constant(shape, as_stored(real));
  notes_[index].real = real;
  return index;
}

int CaseBuilder::stored_constant(const Shape& shape, const Values& stored) {
  const data::Array array = draw_array(shape, stored, random_);
  return note(builder_.constant(array.type, shape, array.bytes, stored.quantization), stored, stored);
}

int CaseBuilder::variable(const Shape& shape, const Values& values) {
  const Values real = settle(values);
  return note(builder_.variable(*real.type, shape, real.quantization), real);
}

int CaseBuilder::integers(const List& list, const Shape& shape) {
  return note(builder_.constant(shape, list), Values::plain(int32));
}

int CaseBuilder::at_run_time(int constant) { return run_time_.emplace_back(constant); }

List CaseBuilder::add_node(Node node, List inputs, const std::vector<Values>& results) {
  std::vector<Values> settled;
  std::vector<ops::OutputType> types;
  for (const Values& result : results) {
    const Values& real = settled.emplace_back(settle(result));
    types.push_back({*real.type, real.quantization});
  }
  last_node_ = node;
  last_node_.inputs = inputs;
  const List outputs = builder_.add_node(std::move(node), std::move(inputs), types);
  for (size_t i = 0; i < outputs.size(); ++i) note(outputs[i], settled[i]);
  return outputs;
}

int CaseBuilder::add(Node node, List inputs, const Values& result) {
  return add_node(std::move(node), std::move(inputs), {std::exchange(next_result_, {}).value_or(result)})[0];
}

int CaseBuilder::output(int index) {
  builder_.output(index);
  return index;
}

Model CaseBuilder::finish_model() {
  Model model = std::move(builder_).finish();
  Graph& graph = model.graphs[0];
  std::vector<bool> is_read(graph.tensors.size());
  for (const int index : discarded_) is_read[index] = true;
  for (Node& node : graph.nodes) {
    node.version = version_of(graph, node);
    for (const int input : node.inputs) {
      if (input != kAbsent) is_read[input] = true;
    }
    // Only their quantization counts. The builder knows such tensors as variables.
    for (const int index : node.intermediates) graph.tensors[index].is_variable = false;
  }
  for (const Node& node : graph.nodes) {
    for (const int index : node.outputs) {
      if (!is_read[index] && !contains(graph.outputs, index)) graph.outputs.push_back(index);
    }
  }
  for (const int index : run_time_) {
    const Bytes data = *std::exchange(graph.tensors[index].data, std::nullopt);
    notes_[index].listed.assign(data.begin(), data.end());
    graph.inputs.push_back(index);
  }
  return model;
}

data::Array CaseBuilder::draw_input(int index, const Shape& shape, int invoke) {
  const Note& known = notes_[index];
  if (known.placer) {
    const Values& ends = *known.stored;
    return array_of(*ends.type, shape,
                    [&](int i) { return ends.low + (ends.high - ends.low) * known.placer(i, invoke, random_); });
  }
  return known.stored ? draw_array(shape, *known.stored, random_) : data::Array{int32, shape, known.listed};
}

Sample CaseBuilder::finish(int invokes) && {
  Sample sample{std::make_shared<Model>(finish_model())};
  const Graph& graph = sample.model->graphs[0];
  for (int invoke = 0; invoke < invokes; ++invoke) {
    std::vector<data::Array>& inputs = sample.invokes.emplace_back();
    for (const int index : graph.inputs) inputs.push_back(draw_input(index, graph.tensors[index].shape, invoke));
  }
  return sample;
}

Sample CaseBuilder::finish(const std::vector<CaseBuilder>& sizes) && {
  const auto model = std::make_shared<Model>(finish_model());
  Graph& graph = model->graphs[0];
  Sample sample{model};
  for (const CaseBuilder& size : sizes) {
    for (int index = 0; index < std::ssize(graph.tensors); ++index) {
      Tensor& open = graph.tensors[index];
      for (int axis = 0; axis < open.shape.rank(); ++axis) {
        if (size.shape(index)[axis] == open.shape[axis]) continue;
        if (open.signature.empty()) open.signature.assign(open.shape.begin(), open.shape.end());
        open.signature[axis] = -1;
      }
    }
    const int invoke = static_cast<int>(sample.invokes.size());
    std::vector<data::Array>& inputs = sample.invokes.emplace_back();
    for (const int index : graph.inputs) inputs.push_back(draw_input(index, size.shape(index), invoke));
  }
  return sample;
}

}  // namespace deputy::cases
