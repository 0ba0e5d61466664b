// The runtimes that there are drivers for. A library that is loaded stays for the rest of the process's life.
#pragma once

#include <memory>

#include "deputy/drivers/driver.h"
#include "deputy/registry/deputy.h"

namespace deputy::drivers {

std::unique_ptr<Driver> make_deputy_driver(InterpreterOptions options = {}, Registry registry = {});

// Any library with TFLite's C API, such as a stock libtensorflowlite_c.so.
Result<std::unique_ptr<Driver>> make_tflite_driver(const std::string& library, int threads = 1);

// A tensor of a GraphDef, as "node" or "node:1", and what a spec calls it.
struct Layer {
  std::string name;
  std::string tensor;
};

struct TensorFlowOptions {
  std::vector<Layer> inputs;   // for a GraphDef; by default its placeholders
  std::vector<Layer> outputs;  // a GraphDef needs at least one
  int threads = 1;
};

// `library` has TensorFlow's C API: libtensorflow_cc.so.2. A model is a SavedModel's folder or a binary GraphDef.
Result<std::unique_ptr<Driver>> make_tensorflow_driver(const std::string& library, TensorFlowOptions options = {});

}  // namespace deputy::drivers
