#pragma once

#include "deputy/verify/subject.h"

namespace deputy {
struct Model;
}

namespace deputy::verify {

// Writes the model to `path`. Beside NAME.tflite go NAME.inputs.npz and NAME.expected.npz, in the model's order.
Status save_reproducer(const std::string& path, const Model& model, const Arrays& inputs, const Arrays& expected);

}  // namespace deputy::verify
