#pragma once

#include <map>

#include "deputy/data/text.h"
#include "deputy/graph/graph.h"
#include "deputy/quantize/place.h"
#include "deputy/quantize/range.h"

namespace deputy::quantize {

// The ranges that TensorFlow's QuantizationInfo, in protobuf's text form, gives to tensors. A later entry wins:
//
//   entries { name: "logits" params { min_max { min: -8 max: 8 } } }
//   entries { name_regex: "block_[0-9]+/.*" params { min_max { min: 0 max: 6 } } }
Result<std::map<Place, Range>> named_ranges(std::string_view text, const Model& model);

// Whether serialized_quant_stats is the JSON of Statistics instead.
inline bool holds_statistics(std::string_view text) { return data::trim(text).starts_with('{'); }

}  // namespace deputy::quantize
