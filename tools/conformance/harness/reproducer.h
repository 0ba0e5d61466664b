#pragma once

#include <array>

#include "deputy/conformance/harness/tested_backends.h"
#include "deputy/platform/output_file.h"

namespace deputy {
struct Model;
}

namespace deputy::conformance {

// NAME.tflite, and beside it NAME.inputs.npz and NAME.expected.npz.
std::array<std::string, 3> reproducer_files(const std::string& path);

// Adds those three to `files`. The arrays are in the model's order.
Status save_reproducer(const std::string& path, const Model& model, const Arrays& inputs, const Arrays& expected,
                       OutputFiles& files);

}  // namespace deputy::conformance
