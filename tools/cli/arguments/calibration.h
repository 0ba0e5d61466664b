// The arguments that give `calibrate` and `quantize` their samples, and say how ranges are chosen from them.
#pragma once

#include <optional>

#include "../progress_bar.h"
#include "deputy/quantize/calibrator.h"
#include "inputs.h"
#include "model.h"

namespace deputy::cli {

class CalibrationArguments {
 public:
  void declare(CLI::App& app);
  void protect(OutputFiles& files) const;

  bool has_samples() const { return !data_.empty(); }
  bool has_samples_or_statistics() const { return has_samples() || !statistics_.empty(); }
  bool chooses_method() const { return !method_.empty() || percentile_; }

  // Sets the signature and the method, if they were given.
  Status apply(quantize::Specs& specs) const;

  // Gives the calibrator the saved statistics, and then the samples.
  Status feed(quantize::Calibrator& calibrator, const std::string& signature,
              const std::vector<std::string>& shapes) const;

 private:
  std::vector<std::string> data_;
  std::optional<int> samples_;
  std::string shard_;
  std::vector<std::string> statistics_;
  std::string signature_;
  bool resets_state_ = false;
  std::string method_;
  std::optional<double> percentile_;
  PictureArguments picture_;
};

// It shows its progress on `bar`, which must outlive it.
quantize::Environment make_environment(const BackendArguments& backends, const Registry& registry, ProgressBar& bar);

}  // namespace deputy::cli
