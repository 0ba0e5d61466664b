#include "deputy/data/slot.h"

#include <algorithm>
#include <charconv>

#include "deputy/data/array.h"
#include "deputy/data/text.h"

namespace deputy::data {
namespace {

Slot make_slot(const Model& model, int graph, int index) {
  const int tensor_index = model.graphs[graph].inputs[index];
  const Tensor& tensor = model.graphs[graph].tensors[tensor_index];
  Slot slot{index, &tensor, {tensor.name}, tensor.shape, tensor.shape, &model, graph, index};
  for (const Signature& signature : model.signatures) {
    for (const Signature::Port& port : signature.inputs) {
      const bool is_new = std::ranges::find(slot.names, port.name) == slot.names.end();
      if (signature.graph == graph && port.tensor == tensor_index && is_new) slot.names.push_back(port.name);
    }
  }
  if (std::ssize(tensor.signature) == tensor.shape.rank()) {
    for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
      if (tensor.signature[axis] < 0) slot.pattern[axis] = -1;
    }
  }
  return slot;
}

Status set_shape(std::vector<Slot>& slots, std::vector<bool>& is_set, std::string_view argument) {
  const size_t equals = argument.rfind('=');
  size_t index = std::find(is_set.begin(), is_set.end(), false) - is_set.begin();
  if (equals != std::string_view::npos) index = DEPUTY_TRY(find_slot(slots, argument.substr(0, equals)))->index;
  DEPUTY_REQUIRE(index < slots.size(), "the model has only {}", count_of(slots.size(), "input"));
  DEPUTY_REQUIRE(!is_set[index], "{} is given two shapes", slots[index].label());
  Slot& slot = slots[index];
  const Shape shape = DEPUTY_TRY(parse_shape(argument.substr(equals + 1)));
  DEPUTY_REQUIRE(slot.is_resizable || slot.accepts(slot.tensor->type, shape).ok(),
                 "{} has shape {}, and in a signature only a -1 can change", slot.label(), slot.pattern);
  slot.shape = slot.pattern = shape;
  is_set[index] = true;
  return {};
}

Status set_shapes(std::vector<Slot>& slots, const std::vector<std::string>& shapes) {
  std::vector<bool> is_set(slots.size());
  for (const bool named : {true, false}) {
    for (const std::string& argument : shapes) {
      if ((argument.find('=') != std::string::npos) != named) continue;
      DEPUTY_TRY(set_shape(slots, is_set, argument).within("--shape {}", argument));
    }
  }
  return {};
}

}  // namespace

Result<Shape> parse_shape(std::string_view text) {
  text = trim(text);
  const bool bracketed =
      text.size() >= 2 && (text[0] == '[' || text[0] == '(') && text.find_last_of("])") == text.size() - 1;
  std::vector<std::string_view> parts = split(bracketed ? text.substr(1, text.size() - 2) : text, ",x");
  if (bracketed && parts.back().empty()) parts.pop_back();
  std::vector<int64_t> dims;
  for (const std::string_view part : parts) {
    const char* end = part.data() + part.size();
    const auto parsed = std::from_chars(part.data(), end, dims.emplace_back());
    DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end, "not a shape such as 1,224,224,3");
  }
  return Shape::checked(dims);
}

std::string Slot::label() const { return format("input {} ('{}')", index, names[0]); }

Status Slot::accepts(ElementType type, const Shape& given) const {
  const bool unranked = !tensor->has_rank && shape.rank() == 0;
  const bool fits =
      unranked || std::ranges::equal(pattern, given, [](int wanted, int dim) { return wanted == -1 || wanted == dim; });
  if (type == tensor->type && fits) return {};

  std::string advice;
  const Quantization& quantization = tensor->quantization;
  if (is_floating(type) && !is_floating(tensor->type) && !quantization.empty()) {
    advice = format(", quantized with scale {} and zero point {}", quantization.scale(), quantization.zero_point());
  } else if (is_resizable && type == tensor->type && given.rank() == shape.rank()) {
    advice = format("; to resize the input, add --shape {}={}", index, join(given, ","));
  }
  return Error("the array is {}{}, but {} takes {}{}{}", type, given, label(), tensor->type, pattern, advice);
}

std::optional<Shape> Slot::fit(const Shape& sample) const {
  for (int rank = sample.rank(); rank <= std::min(sample.rank() + 1, +Shape::kMaxRank); ++rank) {
    if (accepts(tensor->type, sample.extended_to(rank)).ok()) return sample.extended_to(rank);
  }
  const auto long_axes = [](const Shape& whole) {
    std::vector<int32_t> dims(whole.begin(), whole.end());
    std::erase(dims, 1);
    return dims;
  };
  return long_axes(sample) == long_axes(shape) ? std::optional(shape) : std::nullopt;
}

Result<std::vector<Slot>> make_slots(const Model& model, const std::vector<std::string>& shapes, int graph) {
  std::vector<Slot> slots;
  while (slots.size() < model.graphs[graph].inputs.size())
    slots.push_back(make_slot(model, graph, static_cast<int>(slots.size())));
  DEPUTY_TRY(set_shapes(slots, shapes));
  return slots;
}

Result<std::vector<Slot>> make_slots_for(const Model& model, const Signature* signature,
                                         const std::vector<std::string>& shapes) {
  if (signature == nullptr) return make_slots(model, shapes);
  const std::vector<int32_t>& tensors = model.graphs[signature->graph].inputs;
  std::vector<Slot> slots;
  for (const Signature::Port& port : signature->inputs) {
    const auto found = std::ranges::find(tensors, port.tensor);
    DEPUTY_REQUIRE(found != tensors.end(), "signature '{}': '{}' is no input of its subgraph", signature->key,
                   port.name);
    Slot slot = make_slot(model, signature->graph, static_cast<int>(found - tensors.begin()));
    slot.index = static_cast<int>(slots.size());
    slot.is_resizable = false;
    slot.names = {port.name};
    // The tensor's own name serves too, unless the signature gives it to an input.
    if (std::ranges::count(signature->inputs, slot.tensor->name, &Signature::Port::name) == 0)
      slot.names.push_back(slot.tensor->name);
    slots.push_back(std::move(slot));
  }
  DEPUTY_TRY(set_shapes(slots, shapes));
  return slots;
}

const Slot* find_named(const std::vector<Slot>& slots, std::string_view name) {
  for (const Slot& slot : slots) {
    if (std::ranges::find(slot.names, name) != slot.names.end()) return &slot;
  }
  return nullptr;
}

Result<const Slot*> find_slot(const std::vector<Slot>& slots, std::string_view name_or_index) {
  if (const Slot* slot = find_named(slots, name_or_index)) return slot;
  for (const Slot& slot : slots) {
    if (std::to_string(slot.index) == name_or_index) return &slot;
  }
  return Error("the model has no input '{}'; it has {}", name_or_index, list_names(slots));
}

std::string list_names(const std::vector<Slot>& slots) {
  std::vector<std::string> entries;
  for (const Slot& slot : slots) {
    entries.push_back(format("'{}'", slot.names[0]));
    if (slot.names.size() > 1) entries.back() += format(" (or '{}')", join(std::span(slot.names).subspan(1), "', '"));
  }
  return entries.empty() ? "none" : join(entries);
}

}  // namespace deputy::data
