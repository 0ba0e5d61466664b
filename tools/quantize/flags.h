// Specs from the strings that TensorFlow's converter takes as flags.
#pragma once

#include "deputy/quantize/specs.h"

namespace deputy::quantize {

enum class CustomOpUpdate { input_indices, weight_only, no_side_effect };

// "Mine=1-2,Yours=0" for the indices, and "Mine=true,Yours=false" for the others.
Status parse_custom_op_specs(std::string_view text, CustomOpUpdate update, CustomOpMap& map);

// Lists with commas. The names only count the inputs, which are matched by position.
Status parse_input_node_quant_specs(std::string_view names, std::string_view mins, std::string_view maxes,
                                    std::string_view inference_type, Specs& specs);

// Without `mins` and `maxes`, or for a float type, no input gets a range.
Status get_input_node_quant_specs(const std::vector<std::string>& names, const std::vector<std::optional<double>>& mins,
                                  const std::vector<std::optional<double>>& maxes, ElementType inference_type,
                                  Specs& specs);

}  // namespace deputy::quantize
