#include "deputy/drivers/replay.h"

#include <algorithm>

namespace deputy::drivers {
namespace {

Status invoke_and_check(Driver& driver, const Step& step, const Tolerance& tolerance, Replay& result) {
  DEPUTY_TRY(driver.invoke(step.inputs, step.line));
  ++result.invocations;
  if (step.expected.empty()) return {};

  Verdict verdict = DEPUTY_TRY(driver.check_results(step.expected, tolerance));
  Verdict& total = result.verdict;
  total.values += verdict.values;
  total.largest_error = std::max(total.largest_error, verdict.largest_error);
  if (!verdict.differences.empty()) ++result.failed;
  for (Difference& difference : verdict.differences) {
    difference.invocation = step.id.empty() ? std::to_string(result.invocations) : step.id;
    total.differences.push_back(std::move(difference));
  }
  for (const Entry& entry : step.expected.values) {
    std::erase(result.unchecked, driver.outputs()[DEPUTY_TRY(driver.find_output(entry.name))].name);
  }
  return {};
}

Status prepare_inputs(Driver& driver, const Step& step) {
  for (const Entry& entry : step.inputs) {
    DEPUTY_TRY(at_line(entry.line, step.kind == Step::Kind::reset ? driver.reset_tensor(entry.name)
                                                                  : driver.reshape_tensor(entry.name, entry.text)));
  }
  return {};
}

}  // namespace

Result<Replay> replay(Driver& driver, const Spec& spec, const Tolerance& tolerance) {
  DEPUTY_REQUIRE(std::ranges::any_of(spec.steps, [](const Step& step) { return !step.expected.empty(); }),
                 "the spec checks nothing: no invoke expects an output");
  DEPUTY_REQUIRE(!spec.model.empty(), "the spec has no load_model, and no other model was given");
  DEPUTY_TRY(driver.load_model(spec.model, spec.signature));
  Replay result;
  for (const Port& port : driver.outputs()) result.unchecked.push_back(port.name);
  for (const Step& step : spec.steps) {
    DEPUTY_TRY(step.kind == Step::Kind::invoke ? invoke_and_check(driver, step, tolerance, result)
                                               : prepare_inputs(driver, step));
  }
  return result;
}

}  // namespace deputy::drivers
