// From a float .tflite to a quantized one:
//
//   auto calibrator = DEPUTY_TRY(Calibrator::create(file));
//   for (...) DEPUTY_TRY(calibrator->feed({image}));
//   Request request;
//   DEPUTY_TRY(request.specs.set_mode("int8"));
//   Quantized result = DEPUTY_TRY(calibrator->quantize(request));
//
// A mode that only compresses weights needs no calibrator: call quantize() below.
#pragma once

#include "deputy/quantize/environment.h"
#include "deputy/quantize/report.h"
#include "deputy/quantize/sample.h"
#include "deputy/quantize/specs.h"
#include "deputy/quantize/statistics.h"

namespace deputy::quantize {

// A budget of the user's own: a score of a model's file, such as its accuracy.
struct Metric {
  std::function<Result<double>(Bytes model)> score;
  double at_least = 0;
};

struct Request {
  Specs specs;
  std::optional<Metric> metric;
  bool measures_layers = false;
};

// The result of calibration, which quantize() reads.
struct CalibrationData {
  Statistics statistics;
  std::vector<Sample> samples;  // a few, to measure errors on
  bool resets_state = false;    // before each of them
  std::vector<InputPixels> pixel_ranges;
};

struct Quantized {
  AlignedBuffer file;
  Report report;
};

Result<Quantized> quantize(Bytes file, const Request& request, const CalibrationData& calibration = {},
                           const Environment& environment = {});

}  // namespace deputy::quantize
