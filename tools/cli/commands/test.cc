#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "../arguments/model.h"
#include "../command.h"
#include "../outputs.h"
#include "deputy/drivers/drivers.h"
#include "deputy/drivers/generate.h"
#include "deputy/drivers/report.h"

namespace deputy::cli {
namespace {

using drivers::Driver;

// Each is "[NAME=]TENSOR".
std::vector<drivers::Layer> parse_layers(const std::vector<std::string>& words) {
  std::vector<drivers::Layer> layers;
  for (const std::string& word : words) {
    const size_t equals = word.rfind('=');
    layers.push_back({word.substr(0, equals), word.substr(equals + 1)});
  }
  return layers;
}

Status reshape(Driver& driver, const std::string& argument) {
  const size_t equals = argument.rfind('=');
  if (equals != std::string::npos) return driver.reshape_tensor(argument.substr(0, equals), &argument[equals + 1]);
  // Runtimes order a model's inputs differently, so a position would not always mean the same one.
  DEPUTY_REQUIRE(driver.inputs().size() == 1, "the model has {}, so write NAME={}",
                 count_of(driver.inputs().size(), "input"), argument);
  return driver.reshape_tensor(driver.inputs()[0].name, argument);
}

class TestCommand final : public Command {
 public:
  explicit TestCommand(CLI::App& app) {
    const OptionGroup options(app);
    app.add_option("SPEC", spec_, "A test spec in TFLite's text format")->required()->option_text(" ");
    CLI::Option* model = options.add("-m,--model", "PATH", model_, "The model to run [the spec's]");
    options.add("--signature", "KEY", signature_, "Its signature [the spec's, or serving_default]");
    backends_.declare_threads(app);

    const OptionGroup runtimes(app, "Drivers");
    CLI::Option* backends =
        runtimes.add("-b,--backends", "LIST", backends_.given, "Deputy, on these [$DEPUTY_BACKENDS, or cpu]");
    backends->expected(1);
    CLI::Option* tflite = runtimes.add("--tflite", "LIB.so", tflite_, "A TFLite C library")->excludes(backends);
    CLI::Option* tensorflow = runtimes.add("--tensorflow", "LIB.so", tensorflow_, "TensorFlow's libtensorflow_cc");
    tensorflow->excludes(backends, tflite);
    runtimes.add("--input-layer", "[NAME=]TENSOR", input_layers_, "Feed this in a GraphDef [its placeholders]")
        ->needs(tensorflow);
    runtimes.add("--output-layer", "[NAME=]TENSOR", output_layers_, "Fetch this from a GraphDef")->needs(tensorflow);

    const OptionGroup generating(app, "Generating");
    CLI::Option* generate = generating.flag("--generate", generates_, "Write SPEC from what --model computes");
    generate->option_text(" ")->needs(model);
    generating.add("--for", "MODEL", target_, "The model that the spec is to name [--model]")->needs(generate);
    generating.add("--shape", "[NAME=]DIMS", shapes_, "Resize an input")->needs(generate);
    generating.add("--runs", "N", runs_, "Invoke N times [3]")->check(at_least(1))->needs(generate);
    generating.add("--seed", "N", seed_, "For the inputs [0]")->check(at_least(0))->needs(generate);

    const OptionGroup bounds(app, "Tolerance");
    bounds.add("--rtol", "R", tolerance_.relative, "A float may be off by R times the expected value [0.01]")
        ->excludes(generate);
    bounds.add("--atol", "A", tolerance_.absolute, "Or by A, if that is more [0.0001]")->excludes(generate);
    bounds.add("--steps", "N", tolerance_.steps, "A quantized value may be off by N steps [4]")->excludes(generate);
  }

  Status check() const override {
    for (const double bound : {tolerance_.relative, tolerance_.absolute, tolerance_.steps})
      DEPUTY_REQUIRE(std::isfinite(bound) && bound >= 0, "a tolerance must be finite and at least 0, not {}", bound);
    return {};
  }

  Status reserve_files(OutputFiles& files) const override {
    protect_model(model_, files);
    protect_model(target_, files);
    protect_inputs({tflite_, tensorflow_}, files);
    backends_.protect(files);
    if (!generates_) return {};
    // A slip in the order of the words must not cost the user a model.
    std::error_code ignored;
    DEPUTY_REQUIRE(!std::filesystem::is_regular_file(spec_, ignored) || drivers::load_spec(spec_).ok(),
                   "cannot write {}: it exists, and is not a spec", spec_);
    return files.reserve(spec_);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const std::unique_ptr<Driver> driver = DEPUTY_TRY(make_driver(registry));
    return generates_ ? write_spec(*driver, files) : replay_spec(*driver);
  }

 private:
  std::string driver_name() const {
    return !tensorflow_.empty() ? "tensorflow" : !tflite_.empty() ? "tflite" : "deputy";
  }

  Result<std::unique_ptr<Driver>> make_driver(const Registry& registry) const {
    if (!tflite_.empty()) return drivers::make_tflite_driver(tflite_, backends_.threads);
    if (tensorflow_.empty())
      return drivers::make_deputy_driver(backends_.interpreter_options(backends_.list()), registry);
    setenv("TF_CPP_MIN_LOG_LEVEL", "2", /*overwrite=*/0);  // errors only
    return drivers::make_tensorflow_driver(
        tensorflow_, {parse_layers(input_layers_), parse_layers(output_layers_), backends_.threads});
  }

  Result<Outcome> write_spec(Driver& driver, OutputFiles& files) const {
    DEPUTY_TRY(driver.load_model(model_, signature_));
    for (const std::string& shape : shapes_) DEPUTY_TRY(reshape(driver, shape).within("--shape {}", shape));
    drivers::Spec spec = DEPUTY_TRY(generate_spec(driver, runs_, seed_));
    spec.model = target_.empty() ? model_ : target_;
    DEPUTY_TRY(save_spec(spec_, std::move(spec), files));
    return Outcome{
        present(drivers::GenerationReport{{spec_, model_, driver_name()}, runs_, driver.inputs(), driver.outputs()})};
  }

  Result<Outcome> replay_spec(Driver& driver) const {
    drivers::Spec spec = DEPUTY_TRY(drivers::load_spec(spec_));
    if (!model_.empty()) spec.model = model_;
    if (!signature_.empty()) spec.signature = signature_;
    drivers::Replay result = DEPUTY_TRY(replay(driver, spec, tolerance_).within("{}", spec_));
    const drivers::ReplayReport report{{spec_, spec.model, driver_name()}, std::move(result)};
    return Outcome{present(report), report.replay.failed > 0};
  }

  std::string spec_;
  std::string model_;
  std::string signature_;
  BackendArguments backends_;
  std::string tflite_;
  std::string tensorflow_;
  std::vector<std::string> input_layers_;
  std::vector<std::string> output_layers_;
  bool generates_ = false;
  std::string target_;
  std::vector<std::string> shapes_;
  int runs_ = 3;
  uint32_t seed_ = 0;
  drivers::Tolerance tolerance_;
};

}  // namespace

std::unique_ptr<Command> make_test_command(CLI::App& app) { return std::make_unique<TestCommand>(app); }

}  // namespace deputy::cli
