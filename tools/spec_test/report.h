// What `deputy test` prints.
#pragma once

#include "deputy/drivers/replay.h"

namespace deputy::drivers {

struct Setting {
  std::string spec;  // its path
  std::string model;
  std::string driver;  // "deputy", "tflite" or "tensorflow"
};

struct ReplayReport {
  Setting setting;
  Replay replay;
};

struct GenerationReport {
  Setting setting;
  int invocations = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

std::string to_text(const ReplayReport& report);
std::string to_json(const ReplayReport& report);
std::string to_text(const GenerationReport& report);
std::string to_json(const GenerationReport& report);

}  // namespace deputy::drivers
