#include "test_command.h"

#include <cmath>
#include <cstdlib>

#include "deputy/drivers/drivers.h"
#include "deputy/drivers/generate.h"
#include "deputy/drivers/report.h"

namespace deputy::cli {
namespace {

using drivers::Driver;

constexpr int kDefaultInvocations = 3;

// Each is "[NAME=]TENSOR".
std::vector<drivers::Layer> parse_layers(const std::vector<std::string>& words) {
  std::vector<drivers::Layer> layers;
  for (const std::string& word : words) {
    const size_t equals = word.rfind('=');
    layers.push_back({word.substr(0, equals), word.substr(equals + 1)});
  }
  return layers;
}

std::string driver_name(const Arguments::Test& test) {
  return !test.tensorflow.empty() ? "tensorflow" : !test.tflite.empty() ? "tflite" : "deputy";
}

Result<std::unique_ptr<Driver>> make_driver(const Arguments::Test& test, const InterpreterOptions& options,
                                            const Registry& registry) {
  if (!test.tflite.empty()) return drivers::make_tflite_driver(test.tflite, options.threads);
  if (test.tensorflow.empty()) return drivers::make_deputy_driver(options, registry);
  setenv("TF_CPP_MIN_LOG_LEVEL", "2", /*overwrite=*/0);  // errors only
  return drivers::make_tensorflow_driver(
      test.tensorflow, {parse_layers(test.input_layers), parse_layers(test.output_layers), options.threads});
}

Status reshape(Driver& driver, const std::string& argument) {
  const size_t equals = argument.rfind('=');
  if (equals != std::string::npos) return driver.reshape_tensor(argument.substr(0, equals), &argument[equals + 1]);
  // Runtimes order a model's inputs differently, so a position would not always mean the same one.
  DEPUTY_REQUIRE(driver.inputs().size() == 1, "the model has {}, so write NAME={}",
                 count_of(driver.inputs().size(), "input"), argument);
  return driver.reshape_tensor(driver.inputs()[0].name, argument);
}

Result<Outcome> generate(const Arguments& arguments, Driver& driver, OutputFiles& files) {
  const Arguments::Test& test = arguments.test;
  DEPUTY_TRY(driver.load_model(arguments.model, test.signature));
  for (const std::string& shape : arguments.shapes) DEPUTY_TRY(reshape(driver, shape).within("--shape {}", shape));
  const int invocations = arguments.runs.value_or(kDefaultInvocations);
  drivers::Spec spec = DEPUTY_TRY(generate_spec(driver, invocations, arguments.seed));
  spec.model = test.target.empty() ? arguments.model : test.target;
  DEPUTY_TRY(save_spec(test.spec, std::move(spec), files));
  const drivers::GenerationReport report{
      {test.spec, arguments.model, driver_name(test)}, invocations, driver.inputs(), driver.outputs()};
  return Outcome{arguments.json ? to_json(report) : to_text(report)};
}

Result<Outcome> check(const Arguments& arguments, Driver& driver) {
  const Arguments::Test& test = arguments.test;
  const drivers::Tolerance usual;
  const drivers::Tolerance tolerance{test.relative.value_or(usual.relative), test.absolute.value_or(usual.absolute),
                                     test.steps.value_or(usual.steps)};
  for (const double bound : {tolerance.relative, tolerance.absolute, tolerance.steps}) {
    DEPUTY_REQUIRE(std::isfinite(bound) && bound >= 0, "a tolerance must be finite and at least 0, not {}", bound);
  }
  drivers::Spec spec = DEPUTY_TRY(drivers::load_spec(test.spec));
  if (!arguments.model.empty()) spec.model = arguments.model;
  if (!test.signature.empty()) spec.signature = test.signature;
  drivers::Replay result = DEPUTY_TRY(replay(driver, spec, tolerance).within("{}", test.spec));
  const drivers::ReplayReport report{{test.spec, spec.model, driver_name(test)}, std::move(result)};
  return Outcome{arguments.json ? to_json(report) : to_text(report), report.replay.failed > 0};
}

}  // namespace

Result<Outcome> test(const Arguments& arguments, const InterpreterOptions& options, const Registry& registry,
                     OutputFiles& files) {
  const std::unique_ptr<Driver> driver = DEPUTY_TRY(make_driver(arguments.test, options, registry));
  return arguments.test.generate ? generate(arguments, *driver, files) : check(arguments, *driver);
}

}  // namespace deputy::cli
