#include "../arguments/calibration.h"
#include "../command.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/report/quantization.h"

namespace deputy::cli {
namespace {

class CalibrateCommand final : public Command {
 public:
  explicit CalibrateCommand(CLI::App& app) : model_(app) {
    OptionGroup(app)
        .add("-o,--output", "FILE", output_, "Statistics as .json, or the model with its ranges as .tflite")
        ->required();
    calibration_.declare(app);
  }

  Status check() const override {
    DEPUTY_REQUIRE(calibration_.has_samples_or_statistics(), "there are no samples: give --data or --statistics");
    DEPUTY_TRY(make_specs());
    DEPUTY_REQUIRE(writes_model() || !calibration_.chooses_method(),
                   "statistics serve every method, so give that to deputy quantize");
    return {};
  }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    calibration_.protect(files);
    return files.reserve(output_);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const quantize::Specs specs = DEPUTY_TRY(make_specs());
    ProgressBar bar;
    const AlignedBuffer file =
        DEPUTY_TRY(quantize::add_intermediate_tensors(DEPUTY_TRY(MappedFile::open(model_.path))->bytes())
                       .within("{}", model_.path));
    const auto calibrator =
        DEPUTY_TRY(quantize::Calibrator::create(file.bytes(), make_environment(model_.backends, registry, bar)));
    DEPUTY_TRY(calibration_.feed(*calibrator, specs.target_func, model_.shapes));
    const quantize::Statistics& statistics = calibrator->statistics();
    DEPUTY_TRY(writes_model() ? files.add(output_, DEPUTY_TRY(calibrator->calibrate(specs.ranges)))
                              : files.add(output_, to_json(statistics)));
    const quantize::CalibrationReport report{output_, writes_model(), statistics.samples, statistics.tensors.size(),
                                             calibrator->pixel_ranges()};
    return Outcome{json ? to_json(report) : report::to_text(report)};
  }

 private:
  bool writes_model() const { return output_.ends_with(".tflite"); }

  Result<quantize::Specs> make_specs() const {
    quantize::Specs specs{.target_func = ""};
    DEPUTY_TRY(calibration_.apply(specs));
    DEPUTY_TRY(specs.set_mode("int8"));
    DEPUTY_TRY(specs.check());
    if (specs.ranges.method == quantize::RangeMethod::automatic) specs.ranges.method = quantize::RangeMethod::min_max;
    return specs;
  }

  ModelArguments model_;
  std::string output_;
  CalibrationArguments calibration_;
};

}  // namespace

std::unique_ptr<Command> make_calibrate_command(CLI::App& app) { return std::make_unique<CalibrateCommand>(app); }

}  // namespace deputy::cli
