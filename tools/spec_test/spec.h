// A test spec, in the text format of TFLite's test runner. docs/testing.md describes it.
#pragma once

#include <string>
#include <vector>

#include "deputy/drivers/driver.h"
#include "deputy/platform/output_file.h"

namespace deputy::drivers {

struct Step {
  enum class Kind { reset, reshape, invoke };

  Kind kind = Kind::invoke;
  std::vector<Entry> inputs;  // with nothing, dimensions or values, by kind
  Expectations expected;
  std::string id;
  int line = 0;
};

struct Spec {
  std::string model;
  std::string signature;
  std::vector<Step> steps;
};

// An error gives the line. A field that is not known is an error, as a misspelt one would check nothing.
Result<Spec> parse_spec(std::string_view text);
Result<std::string> to_text(const Spec& spec);

// In a file, the model's path starts from the file's folder; in a Spec, from the working directory.
Result<Spec> load_spec(const std::string& path);
Status save_spec(const std::string& path, Spec spec, OutputFiles& files);

}  // namespace deputy::drivers
