#pragma once

#include <memory>

#include "deputy/abi/host_extensions.h"
#include "deputy/graph/graph.h"

namespace deputy {

// DEPUTY_EXTENSION_MODEL for one instance of a backend. The file is written only if the backend asks for it. Returns
// null if `model` is null.
std::shared_ptr<const DeputyModelExtension> make_model_extension(std::shared_ptr<const Model> model);

}  // namespace deputy
