#include "../arguments/calibration.h"
#include "../command.h"
#include "../outputs.h"
#include "../shared.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/text_file.h"
#include "deputy/quantize/flags.h"
#include "deputy/report/html/page.h"
#include "deputy/report/quantization.h"

namespace deputy::cli {
namespace {

Status set_input_ranges(const std::vector<std::string>& ranges, quantize::Specs& specs) {
  if (!ranges.empty()) specs.input_ranges.clear();
  for (const std::string& text : ranges) {
    const std::vector<double> ends = DEPUTY_TRY(parse_numbers("--input-range", text));
    DEPUTY_REQUIRE(ends.size() == 2, "--input-range takes two numbers, as in 0,1");
    specs.input_ranges.emplace_back(ends[0], ends[1]);
  }
  return {};
}

class QuantizeCommand final : public Command {
 public:
  explicit QuantizeCommand(CLI::App& app) : model_(app) {
    const OptionGroup options(app);
    options.add("-o,--output", "FILE.tflite", output_, "The quantized model")->required();
    options.add("-m,--mode", "MODE", mode_, "int8, uint8, int16x8, dynamic, weight-only, int4 or fp16");
    calibration_.declare(app);

    const OptionGroup specs(app, "Specs");
    specs.add("--spec", "FILE.json", spec_, "Start from these; flags change them");
    specs.add("--input-type", "TYPE", input_type_, "int8, uint8 or int16 [float32]");
    specs.add("--output-type", "TYPE", output_type_, "Likewise");
    specs.add("--input-range", "LO,HI", input_ranges_, "In place of the data's; one for each input");
    specs.flag("--integer-only", integer_only_, "Fail if a node would stay float");
    specs.flag("--per-tensor", per_tensor_, "One scale for a layer's weights, not one for each channel");
    specs.add("--keep-op", "OPERATOR", float_operators_, "Keep these float, as in SOFTMAX");
    specs.add("--keep-node", "NODE", float_nodes_, "Keep this float: its index, or its output's name");
    specs.add("--custom-op", "NAME=I-J,...", custom_operators_, "The inputs of custom operators that are weights");
    specs.add("--set", "KEY=VALUE", settings_, "Any other field");
    specs.add("--save-spec", "FILE.json", save_spec_, "Write every field as it was used");

    const OptionGroup accuracy(app, "Accuracy");
    accuracy.add("--max-error", "E", max_error_, "Keep the fewest layers wider that hold relative error to E");
    accuracy.flag("--report", reports_, "Measure each layer beside its float twin");
    accuracy.flag("--all", all_, "A line for every layer");
    accuracy.add("--html", "FILE", html_, "Also write that report as a page for a browser");
    accuracy.add("--compare", "N", compared_, "Measure on N of the samples [32]")->check(at_least(1));
  }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    protect_inputs({spec_}, files);
    calibration_.protect(files);
    return reserve_outputs({output_, html_, save_spec_}, files);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const quantize::Request request{.specs = DEPUTY_TRY(make_specs()), .measures_layers = reports_ || !html_.empty()};
    DEPUTY_TRY(request.specs.check());
    quantize::Quantized result = DEPUTY_TRY(quantize_model(request, registry));
    quantize::Report& report = result.report;
    report.model = model_.path;
    report.output = output_;
    DEPUTY_TRY(files.add(output_, std::move(result.file)));
    if (!save_spec_.empty()) DEPUTY_TRY(files.add(save_spec_, to_json(request.specs)));
    if (!html_.empty()) DEPUTY_TRY(files.add(html_, report::to_html(report::Page::quantize, to_json(report))));
    return Outcome{json ? to_json(report) : report::to_text(report, all_), report.budget && !report.budget->met};
  }

 private:
  // The file of specs comes first, so that the flags change it.
  Result<quantize::Specs> make_specs() const {
    quantize::Specs specs;
    if (!spec_.empty()) DEPUTY_TRY(apply_json(DEPUTY_TRY(read_text(spec_)), specs).within("{}", spec_));
    if (!mode_.empty()) DEPUTY_TRY(specs.set_mode(mode_));
    DEPUTY_TRY(calibration_.apply(specs));
    if (!input_type_.empty()) {
      specs.inference_output_type = specs.output_type();
      specs.inference_input_type = DEPUTY_TRY(quantize::parse_type(input_type_).within("--input-type"));
    }
    if (!output_type_.empty())
      specs.inference_output_type = DEPUTY_TRY(quantize::parse_type(output_type_).within("--output-type"));
    DEPUTY_TRY(set_input_ranges(input_ranges_, specs));
    specs.ops_blocklist.insert(float_operators_.begin(), float_operators_.end());
    specs.nodes_blocklist.insert(float_nodes_.begin(), float_nodes_.end());
    DEPUTY_TRY(parse_custom_op_specs(custom_operators_, quantize::CustomOpUpdate::input_indices, specs.custom_map)
                   .within("--custom-op"));
    specs.allow_float = specs.allow_float && !integer_only_;
    specs.disable_per_channel = specs.disable_per_channel || per_tensor_;
    if (max_error_) specs.max_error = max_error_;
    for (const std::string& setting : settings_) DEPUTY_TRY(apply_setting(setting, specs).within("--set"));
    return specs;
  }

  Result<quantize::Quantized> quantize_model(const quantize::Request& request, const Registry& registry) const {
    const bool compares = request.measures_layers || request.specs.max_error;
    DEPUTY_REQUIRE(!compares || calibration_.has_samples(), "--report, --html and --max-error need --data");
    const auto file = DEPUTY_TRY(MappedFile::open(model_.path));
    DEPUTY_TRY(read_model(file->bytes()).within("{}", model_.path));
    ProgressBar bar;
    const quantize::Environment environment = make_environment(model_.backends, registry, bar);
    if (!calibration_.has_samples_or_statistics()) return quantize::quantize(file->bytes(), request, {}, environment);
    const auto calibrator = DEPUTY_TRY(quantize::Calibrator::create(file->bytes(), environment));
    calibrator->keep_samples(compares ? compared_ : 0);
    DEPUTY_TRY(calibration_.feed(*calibrator, request.specs.target_func, model_.shapes));
    return calibrator->quantize(request);
  }

  ModelArguments model_;
  std::string output_;
  std::string mode_;
  CalibrationArguments calibration_;

  std::string spec_;
  std::string input_type_;
  std::string output_type_;
  std::vector<std::string> input_ranges_;
  bool integer_only_ = false;
  bool per_tensor_ = false;
  std::vector<std::string> float_operators_;
  std::vector<std::string> float_nodes_;
  std::string custom_operators_;
  std::vector<std::string> settings_;
  std::string save_spec_;

  std::optional<double> max_error_;
  bool reports_ = false;
  bool all_ = false;
  std::string html_;
  int compared_ = 32;
};

}  // namespace

std::unique_ptr<Command> make_quantize_command(CLI::App& app) { return std::make_unique<QuantizeCommand>(app); }

}  // namespace deputy::cli
