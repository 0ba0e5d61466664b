#include "deputy/drivers/generate.h"

#include <algorithm>

#include "deputy/data/seeded.h"
#include "deputy/drivers/values.h"

namespace deputy::drivers {
namespace {

// Runtimes list a signature's tensors in orders of their own.
std::vector<Port> by_name(std::vector<Port> ports) {
  std::ranges::sort(ports, {}, &Port::name);
  return ports;
}

// Each `stream` of a seed has its own values.
Result<data::Array> seeded_value(const Port& port, uint32_t seed, int stream) {
  const auto draw = [&](ElementType type, int64_t count) -> Result<data::Array> {
    const Tensor tensor{.type = type};
    const data::Slot slot{.index = stream, .tensor = &tensor, .shape = DEPUTY_TRY(Shape::checked({&count, 1}))};
    return data::seeded_input(slot, seed).array;
  };
  const int64_t count = port.shape.elements();
  if (port.type == ElementType::string) {
    std::vector<std::string> words;
    const data::Array bytes = DEPUTY_TRY(draw(ElementType::uint8, count));
    for (const std::byte byte : bytes.bytes) words.push_back(std::to_string(std::to_integer<int>(byte)));
    return pack_strings(std::vector<std::string_view>(words.begin(), words.end()), port.shape);
  }
  if (!is_inexact(port.type)) return draw(port.type, count);
  const data::Array floats = DEPUTY_TRY(draw(ElementType::float32, count * numbers_per_element(port.type)));
  return pack_numbers(DEPUTY_TRY(unpack_numbers(floats)), port.type, port.shape);
}

Result<Expectations> observe(const Driver& driver) {
  Expectations seen;
  for (const Port& port : by_name(driver.outputs())) {
    const Output& output = *DEPUTY_TRY(driver.output(port.name));
    auto values = DEPUTY_TRY(driver.read_output(port.name));
    seen.values.push_back({port.name, std::move(values)});
    seen.shapes.push_back({port.name, join(output.array.shape, ",")});
    seen.types.push_back({port.name, std::string(to_string(written_type(output)))});
  }
  return seen;
}

}  // namespace

Result<Spec> generate_spec(Driver& driver, int invocations, uint32_t seed) {
  DEPUTY_REQUIRE(!driver.outputs().empty(), "the model has no outputs, so a spec could check nothing");
  const std::vector<Port> ports = by_name(driver.inputs());
  Spec spec{.signature = driver.signature()};
  Step& reshape = spec.steps.emplace_back(Step{.kind = Step::Kind::reshape});
  for (const Port& port : ports) {
    const Entry& entry = reshape.inputs.emplace_back(Entry{port.name, join(port.shape, ",")});
    DEPUTY_TRY(driver.reshape_tensor(entry.name, entry.text));
  }
  DEPUTY_TRY(driver.check_limits());

  int stream = 0;
  for (int number = 1; number <= invocations; ++number) {
    Step& step = spec.steps.emplace_back(Step{.id = std::to_string(number)});
    for (const Port& port : ports) {
      const data::Array value = DEPUTY_TRY(seeded_value(port, seed, stream++));
      auto values = DEPUTY_TRY(to_values(value).within("input '{}'", port.name));
      step.inputs.push_back({port.name, std::move(values)});
    }
    DEPUTY_TRY(driver.invoke(step.inputs));
    step.expected = DEPUTY_TRY(observe(driver));
  }
  return spec;
}

}  // namespace deputy::drivers
