// .tflite out.
#pragma once

#include <string>

#include "deputy/base/result.h"
#include "deputy/graph/graph.h"

namespace deputy {

// A FlatBuffer ends at 2 GiB, so a larger model has its constants and custom options after it. Older runtimes do not
// read that form.
enum class PayloadPlace { inside_if_they_fit, appended };

// Constants are aligned to 16 bytes, and tensors that share memory share a buffer. The graph is written as it is,
// valid or not; only attributes that the format has no place for are refused.
Result<AlignedBuffer> write_model(const Model& model, PayloadPlace place = PayloadPlace::inside_if_they_fit);

// Likewise for a model that was read from `original`, whose tables of external buffers it keeps. A Model has no place
// for those, since none of its tensors can use them.
Result<AlignedBuffer> rewrite_model(const Model& model, Bytes original);

// On failure, a file that was at `path` is kept.
Status save_model(const Model& model, const std::string& path);

}  // namespace deputy
