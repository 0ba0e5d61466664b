#include "calibration.h"

#include "../outputs.h"
#include "deputy/conformance/conformance.h"
#include "deputy/platform/text_file.h"

namespace deputy::cli {

void CalibrationArguments::declare(CLI::App& app) {
  const OptionGroup group(app, "Calibration");
  CLI::Option* data =
      group.add("-d,--data", "[NAME=]PATH", data_, "A .npy or .npz of samples, or a folder of pictures");
  group.add("--samples", "N", samples_, "Only the first N")->check(at_least(1))->needs(data);
  group.add("--shard", "I/N", shard_, "Only part I of N")->needs(data);
  group.add("--statistics", "FILE.json", statistics_, "Add what deputy calibrate saved");
  group.add("--signature", "KEY", signature_, "The signature that takes the data [the main graph]");
  group.flag("--reset-state", resets_state_, "Start each sample from the model's initial state");
  group.add("--method", "HOW", method_, "Choose ranges by min-max, percentile, mse or kl [auto]");
  group.add("--percentile", "P", percentile_, "Clip what lies beyond it, at each end [99.99]");
  picture_.declare(app);
}

void CalibrationArguments::protect(OutputFiles& files) const {
  protect_inputs(statistics_, files);
  protect_data(data_, files);
}

Status CalibrationArguments::apply(quantize::Specs& specs) const {
  if (!signature_.empty()) specs.target_func = signature_;
  if (!method_.empty()) specs.ranges.method = DEPUTY_TRY(quantize::parse_range_method(method_).within("--method"));
  if (percentile_)
    specs.ranges = {method_.empty() ? quantize::RangeMethod::percentile : specs.ranges.method, *percentile_};
  return {};
}

Status CalibrationArguments::feed(quantize::Calibrator& calibrator, const std::string& signature,
                                  const std::vector<std::string>& shapes) const {
  for (const std::string& path : statistics_) {
    const std::string text = DEPUTY_TRY(read_text(path));
    DEPUTY_TRY(calibrator.merge(DEPUTY_TRY(quantize::parse_statistics(text).within("{}", path))).within("{}", path));
  }
  if (data_.empty()) return {};
  const conformance::Shard shard = shard_.empty() ? conformance::Shard() : DEPUTY_TRY(conformance::parse_shard(shard_));
  calibrator.reset_state_for_each_sample(resets_state_);
  auto picture = DEPUTY_TRY(picture_.options());
  return calibrator.feed_files({data_, shapes, std::move(picture)}, signature,
                               {shard.index, shard.count, samples_.value_or(INT32_MAX)});
}

quantize::Environment make_environment(const BackendArguments& backends, const Registry& registry, ProgressBar& bar) {
  const auto show = [&bar](std::string_view stage, int done, int total) {
    bar.show(done, total, stage);
    return Status();
  };
  return {.registry = registry, .backends = backends.list(), .threads = backends.threads, .progress = show};
}

}  // namespace deputy::cli
