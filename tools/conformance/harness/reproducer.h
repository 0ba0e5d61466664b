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

// Adds a reproducer for the last of `invokes`, with the outputs that the oracle gives after the earlier ones. Those
// become NAME.invoke1.inputs.npz, NAME.invoke1.expected.npz and so on.
Status save_invokes(const std::string& path, const Registry& registry, const std::shared_ptr<const Model>& model,
                    const Invokes& invokes, OutputFiles& files);

}  // namespace deputy::conformance
