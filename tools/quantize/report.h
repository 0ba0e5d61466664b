// What became of each layer, and where the accuracy went.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/graph/element_type.h"
#include "deputy/quantize/deviation.h"
#include "deputy/quantize/place.h"

namespace deputy::quantize {

enum class Form { float32, float16, weight_only, dynamic, int4, int8, uint8, int16 };

std::string_view to_string(Form form);
bool is_integer(Form form);  // in its activations too

// A node of the float model that has floats.
struct Layer {
  Place place;
  std::string op;
  std::string name;  // of its first output
  Form form = Form::float32;
  std::string reason;  // why it does not have the mode's form
  int64_t multiply_adds = 0;
  int written = -1;  // its index in the quantized model, if it is still there

  std::optional<Deviation> own;          // from its float twin on the same inputs
  std::optional<Deviation> accumulated;  // from the float model
  std::optional<double> range_use;       // the share of its output's levels that the twin's values span
};

// A hazard that was repaired, or that the user should know of.
struct Finding {
  std::optional<Place> node;
  std::string kind;
  std::string message;
  bool repaired = false;
};

struct OutputError {
  int graph = 0;
  std::string name;
  Deviation deviation;
};

struct BudgetOutcome {
  bool is_metric = false;
  double bound = 0;
  double before = 0;
  double after = 0;
  bool met = false;
  int raised_layers = 0;
  int evaluations = 0;
};

// What the pixels of the data stood for, in one input: (pixel - mean) / deviation.
struct InputPixels {
  int graph = 0;
  std::string input;
  std::vector<double> mean;  // one for all channels, or one for each
  std::vector<double> deviation;
  std::string source;       // "given", "metadata", or "type" for plain integers, which take the pixels as they are
  std::string description;  // "0 to 1, as given"

  bool operator==(const InputPixels&) const = default;
};

struct Report {
  struct Change {
    size_t before = 0;
    size_t after = 0;
  };

  std::string model;   // its path, if it has one
  std::string output;  // likewise
  std::string mode;
  int64_t samples = 0;
  int compared_samples = 0;
  std::vector<InputPixels> pixel_ranges;
  Change file_bytes;
  Change constant_bytes;
  std::vector<Layer> layers;
  std::vector<Finding> findings;
  std::vector<OutputError> outputs;
  std::optional<BudgetOutcome> budget;

  int64_t multiply_adds() const;
  int64_t integer_multiply_adds() const;  // with dynamic-range layers
};

// What `deputy calibrate` saved.
struct CalibrationReport {
  std::string output;
  bool is_model = false;  // with its ranges, in place of statistics
  int64_t samples = 0;
  size_t tensors = 0;
  std::vector<InputPixels> pixel_ranges;
};

std::string to_json(const Report& report);
std::string to_json(const CalibrationReport& report);

}  // namespace deputy::quantize
