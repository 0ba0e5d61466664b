#pragma once

#include "deputy/graph/graph.h"

namespace deputy::quantize {

// As write_model(), followed by the files that were attached to `original`, such as its labels.
Result<AlignedBuffer> write_with_attachments(const Model& model, Bytes original);

}  // namespace deputy::quantize
