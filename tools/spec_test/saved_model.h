// The two protocol buffers that TensorFlow's C API leaves to its caller. They are too little to link protobuf for.
#pragma once

#include "deputy/drivers/drivers.h"

namespace deputy::drivers {

struct SavedSignature {
  std::string key;
  std::vector<Layer> inputs;  // by name. A sparse or ragged one has no tensor
  std::vector<Layer> outputs;
};

// From a MetaGraphDef, by key, and without those that TensorFlow keeps for itself.
Result<std::vector<SavedSignature>> read_signatures(std::string_view meta_graph);

// A ConfigProto.
std::string session_config(int threads);

}  // namespace deputy::drivers
