#include "deputy/quantize/flags.h"

#include "deputy/data/text.h"
#include "deputy/quantize/number.h"

namespace deputy::quantize {
namespace {

std::vector<std::string_view> items_of(std::string_view list) {
  return data::trim(list).empty() ? std::vector<std::string_view>() : data::split(list, ",");
}

Result<std::vector<std::optional<double>>> parse_ends(std::string_view list) {
  std::vector<std::optional<double>> ends;
  for (const std::string_view item : items_of(list)) {
    ends.emplace_back();
    if (!item.empty()) ends.back() = DEPUTY_TRY(parse_number<double>(item));
  }
  return ends;
}

Status update_custom_op(std::string_view value, CustomOpUpdate update, CustomOpInfo& info) {
  if (update == CustomOpUpdate::input_indices) {
    for (const std::string_view index : data::split(value, "-"))
      info.quantizable_input_indices.push_back(DEPUTY_TRY(parse_number<int32_t>(index)));
    return {};
  }
  DEPUTY_REQUIRE(value == "true" || value == "false", "'{}' is not true or false", value);
  (update == CustomOpUpdate::weight_only ? info.is_weight_only : info.no_side_effect) = value == "true";
  return {};
}

}  // namespace

Status parse_custom_op_specs(std::string_view text, CustomOpUpdate update, CustomOpMap& map) {
  CustomOpMap changed = map;
  for (const std::string_view item : items_of(text)) {
    const std::vector<std::string_view> parts = data::split(item, "=");
    DEPUTY_REQUIRE(parts.size() == 2 && !parts[0].empty(), "'{}' is not OPERATOR=VALUE", item);
    DEPUTY_TRY(update_custom_op(parts[1], update, changed[std::string(parts[0])]).within("{}", item));
  }
  map = std::move(changed);
  return {};
}

Status parse_input_node_quant_specs(std::string_view names, std::string_view mins, std::string_view maxes,
                                    std::string_view inference_type, Specs& specs) {
  const std::vector<std::string_view> inputs = items_of(names);
  const ElementType type = inference_type.empty() ? ElementType::float32 : DEPUTY_TRY(parse_type(inference_type));
  const auto lows = DEPUTY_TRY(parse_ends(mins).within("the minimum values"));
  const auto highs = DEPUTY_TRY(parse_ends(maxes).within("the maximum values"));
  return get_input_node_quant_specs({inputs.begin(), inputs.end()}, lows, highs, type, specs);
}

Status get_input_node_quant_specs(const std::vector<std::string>& names, const std::vector<std::optional<double>>& mins,
                                  const std::vector<std::optional<double>>& maxes, ElementType inference_type,
                                  Specs& specs) {
  const bool is_quantized = Specs{.inference_type = inference_type}.quantization_type_width() > 0;
  std::vector<GivenRange> ranges(is_quantized ? names.size() : 0);
  if (is_quantized && !(mins.empty() && maxes.empty())) {
    DEPUTY_REQUIRE(mins.size() == names.size() && maxes.size() == names.size(), "for {} there are {} and {}",
                   count_of(names.size(), "input"), count_of(mins.size(), "minimum value"),
                   count_of(maxes.size(), "maximum value"));
    for (size_t i = 0; i < names.size(); ++i) ranges[i] = {mins[i], maxes[i]};
  }
  specs.inference_type = inference_type;
  specs.input_ranges = std::move(ranges);
  return {};
}

}  // namespace deputy::quantize
