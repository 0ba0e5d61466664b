#pragma once

#include "deputy/quantize/report.h"

namespace deputy::report {

// With `every_layer`, the table has a line for each layer in place of the worst few.
std::string to_text(const quantize::Report& report, bool every_layer = false);
std::string to_text(const quantize::CalibrationReport& report);

}  // namespace deputy::report
