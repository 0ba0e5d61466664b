#include "deputy/drivers/driver.h"

#include <algorithm>

#include "deputy/data/limit_checker.h"
#include "deputy/data/text.h"
#include "deputy/drivers/values.h"
#include "deputy/registry/options.h"

namespace deputy::drivers {
namespace {

std::string quoted_list(const std::vector<std::string>& names) {
  return names.empty() ? "none" : format("'{}'", join(names, "', '"));
}

// A port whose name is shared, or cannot stand in a spec, goes by its position.
void settle_names(std::vector<Port>& ports) {
  const std::vector<Port> given = ports;
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& name = given[i].name;
    const bool writable =
        !name.empty() && name.find('"') == std::string::npos && data::printable(data::trim(name)) == name;
    if (!writable || std::ranges::count(given, name, &Port::name) > 1) ports[i].name = format("#{}", i);
  }
}

Result<int> find_port(const std::vector<Port>& ports, std::string_view noun, std::string_view name) {
  for (const auto field : {&Port::name, &Port::tensor_name}) {
    if (std::ranges::count(ports, name, field) != 1) continue;
    return static_cast<int>(std::ranges::find(ports, name, field) - ports.begin());
  }
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(port.name);
  return Error("the model has no {} '{}'; it has {}", noun, name, quoted_list(names));
}

// The entry of each port, or null.
Result<std::vector<const Entry*>> by_port(const std::vector<Entry>& entries, const std::vector<Port>& ports,
                                          std::string_view noun) {
  std::vector<const Entry*> found(ports.size());
  for (const Entry& entry : entries) {
    const int index = DEPUTY_TRY(at_line(entry.line, find_port(ports, noun, entry.name)));
    if (found[index]) DEPUTY_TRY(at_line<void>(entry.line, Error("{} '{}' is given twice", noun, entry.name)));
    found[index] = &entry;
  }
  return found;
}

template <class T>
Result<T> about(std::string_view noun, const Entry& entry, Result<T> result) {
  return at_line(entry.line, std::move(result).within("{} '{}'", noun, entry.name));
}

Result<ElementType> parse_type(std::string_view text) {
  for (int32_t number = 0; is_known(ElementType{number}); ++number) {
    if (to_string(ElementType{number}) == data::trim(text)) return ElementType{number};
  }
  return Error("'{}' is not a type such as float32", text);
}

Result<data::Array> parse_shaped(std::string_view text, ElementType type, const Shape& shape) {
  data::Array array = DEPUTY_TRY(parse_values(text, type));
  DEPUTY_REQUIRE(array.shape.elements() == shape.elements(), "{} given, but {}{} has {}",
                 count_of(array.shape.elements(), "value"), type, shape, shape.elements());
  array.shape = shape;
  return array;
}

// Any of the entries may be null.
Status check_output(const Output& output, const Entry* values, const Entry* shape, const Entry* type,
                    const Tolerance& tolerance, Verdict& verdict) {
  const auto differs = [&](const Entry& entry, const char* kind, std::string message) {
    verdict.differences.push_back({entry.name, kind, std::move(message), entry.line});
  };
  const ElementType actual_type = written_type(output);
  const ElementType wanted_type = type ? DEPUTY_TRY(about("output", *type, parse_type(type->text))) : actual_type;
  if (wanted_type != actual_type) differs(*type, "type", format("its type is {}, not {}", actual_type, wanted_type));

  const Shape& actual = output.array.shape;
  const Shape wanted = shape ? DEPUTY_TRY(about("output", *shape, parse_dimensions(shape->text))) : actual;
  if (wanted != actual) differs(*shape, "shape", format("its shape is {}, not {}", actual, wanted));
  if (!values) return {};

  // Values that do not fill the shape beside them are the spec's fault, not the model's.
  const data::Array expected = DEPUTY_TRY(
      about("output", *values,
            shape ? parse_shaped(values->text, wanted_type, wanted) : parse_values(values->text, wanted_type)));
  verdict.values += expected.shape.elements();
  if (wanted_type != actual_type || wanted != actual) return {};
  const Comparison comparison = DEPUTY_TRY(about("output", *values, compare(output, expected, tolerance)));
  verdict.largest_error = std::max(verdict.largest_error, comparison.largest_error);
  if (!comparison.difference.empty()) differs(*values, "values", comparison.difference);
  return {};
}

}  // namespace

Result<std::string> Driver::choose_signature(const std::vector<std::string>& keys, const std::string& wanted) {
  if (wanted.empty() && keys.size() <= 1) return keys.empty() ? "" : keys[0];
  const std::string key = wanted.empty() ? "serving_default" : wanted;
  DEPUTY_REQUIRE(std::ranges::count(keys, key) > 0, "the model has no signature '{}'; it has {}", key,
                 quoted_list(keys));
  return key;
}

Status Driver::load_model(const std::string& path, const std::string& signature) {
  has_model_ = false;
  loaded_ = {};
  results_.reset();
  loaded_ = DEPUTY_TRY(load(path, signature));
  settle_names(loaded_.inputs);
  settle_names(loaded_.outputs);
  held_.assign(inputs().size(), {});
  has_model_ = true;
  return {};
}

Result<int> Driver::find_input(std::string_view name) const {
  DEPUTY_REQUIRE(has_model_, "no model is loaded");
  return find_port(inputs(), "input", name);
}

Result<int> Driver::find_output(std::string_view name) const {
  DEPUTY_REQUIRE(has_model_, "no model is loaded");
  return find_port(outputs(), "output", name);
}

Status Driver::reshape_tensor(std::string_view name, std::string_view dimensions) {
  const int index = DEPUTY_TRY(find_input(name));
  const Shape shape = DEPUTY_TRY(parse_dimensions(dimensions).within("input '{}'", name));
  DEPUTY_TRY(resize(index, shape));
  if (shape != inputs()[index].shape) held_[index].value.reset();
  loaded_.inputs[index].shape = shape;
  return {};
}

Status Driver::reset_tensor(std::string_view name) {
  const int index = DEPUTY_TRY(find_input(name));
  held_[index] = {.is_reset = true};
  return {};
}

Status Driver::check_limits() {
  const Limits limits = DEPUTY_TRY(default_limits());
  data::LimitChecker checker(limits);
  for (const Port& port : inputs()) DEPUTY_TRY(checker.take(port.type, port.shape).within("input '{}'", port.name));
  return check_runtime_limits();
}

Status Driver::invoke(const std::vector<Entry>& entries, int line) {
  DEPUTY_REQUIRE(has_model_, "no model is loaded");
  results_.reset();
  const std::vector<const Entry*> given = DEPUTY_TRY(by_port(entries, inputs(), "input"));
  DEPUTY_TRY(at_line(line, check_limits()));
  std::vector<data::Array> arrays;
  for (size_t i = 0; i < given.size(); ++i) {
    const Port& port = inputs()[i];
    Held& held = held_[i];
    if (given[i]) held = {DEPUTY_TRY(about("input", *given[i], parse_shaped(given[i]->text, port.type, port.shape)))};
    if (held.is_reset) held.value = DEPUTY_TRY(about("input", {port.name, "", line}, zeros(port.type, port.shape)));
    if (!held.value) return at_line<void>(line, Error("input '{}' has no value, and has not been reset", port.name));
    arrays.push_back(*held.value);
  }
  results_ = DEPUTY_TRY(at_line(line, run(arrays)));
  return {};
}

Result<const Output*> Driver::output(std::string_view name) const {
  const int index = DEPUTY_TRY(find_output(name));
  DEPUTY_REQUIRE(results_, "there are no outputs until an invoke succeeds");
  return &(*results_)[index];
}

Result<std::string> Driver::read_output(std::string_view name) const {
  return to_values(DEPUTY_TRY(as_written(*DEPUTY_TRY(output(name))))).within("output '{}'", name);
}

Result<Verdict> Driver::check_results(const Expectations& expected, const Tolerance& tolerance) const {
  DEPUTY_REQUIRE(results_, "there are no outputs until an invoke succeeds");
  DEPUTY_REQUIRE(!expected.empty(), "nothing is expected, so nothing can be checked");
  const std::vector<const Entry*> values = DEPUTY_TRY(by_port(expected.values, outputs(), "output"));
  const std::vector<const Entry*> shapes = DEPUTY_TRY(by_port(expected.shapes, outputs(), "output"));
  const std::vector<const Entry*> types = DEPUTY_TRY(by_port(expected.types, outputs(), "output"));
  Verdict verdict;
  for (size_t i = 0; i < outputs().size(); ++i) {
    DEPUTY_TRY(check_output((*results_)[i], values[i], shapes[i], types[i], tolerance, verdict));
  }
  return verdict;
}

}  // namespace deputy::drivers
