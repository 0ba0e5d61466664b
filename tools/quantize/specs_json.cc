#include <array>
#include <cmath>

#include "deputy/data/text.h"
#include "deputy/quantize/json.h"
#include "deputy/quantize/specs.h"

namespace deputy::quantize {
namespace {

constexpr int kSpecsVersion = 1;

constexpr auto kPrecisionNames = std::to_array<std::string_view>(
    {"float16_inference", "bfloat16_inference", "float16_accumulation", "float32_accumulation"});  // by bit

template <class Info, class Visit>
void visit_custom_fields(Info& info, const Visit& visit) {
  visit("quantizable_input_indices", info.quantizable_input_indices);
  visit("is_weight_only", info.is_weight_only);
  visit("no_side_effect", info.no_side_effect);
}

template <class AnySpecs, class Visit>
void visit_fields(AnySpecs& specs, const Visit& visit) {
  visit("target_func", specs.target_func);
  visit("post_training_quantization", specs.post_training_quantization);
  visit("weight_quantization", specs.weight_quantization);
  visit("enable_mlir_dynamic_range_quantizer", specs.enable_mlir_dynamic_range_quantizer);
  visit("weight_only_quantization", specs.weight_only_quantization);
  visit("minimum_elements_for_weights", specs.minimum_elements_for_weights);
  visit("legacy_float_scale", specs.legacy_float_scale);
  visit("disable_per_channel", specs.disable_per_channel);
  visit("disable_infer_tensor_range", specs.disable_infer_tensor_range);
  visit("inference_type", specs.inference_type);
  visit("inference_input_type", specs.inference_input_type);
  visit("inference_output_type", specs.inference_output_type);
  visit("bias_type", specs.bias_type);
  visit("input_ranges", specs.input_ranges);
  visit("disable_set_input_nodes_quantization_params", specs.disable_set_input_nodes_quantization_params);
  visit("default_ranges", specs.default_ranges);
  visit("serialized_quant_stats", specs.serialized_quant_stats);
  visit("support_mask", specs.support_mask);
  visit("verify_numeric", specs.verify_numeric);
  visit("whole_model_verify", specs.whole_model_verify);
  visit("use_fake_quant_num_bits", specs.use_fake_quant_num_bits);
  visit("ops_blocklist", specs.ops_blocklist);
  visit("nodes_blocklist", specs.nodes_blocklist);
  visit("only_nodes", specs.only_nodes);
  visit("custom_map", specs.custom_map);
  visit("allow_float", specs.allow_float);
  visit("range_method", specs.ranges.method);
  visit("percentile", specs.ranges.percentile);
  visit("block_size", specs.block_size);
  visit("correct_biases", specs.correct_biases);
  visit("repair_collapses", specs.repair_collapses);
  visit("max_error", specs.max_error);
}

// A class, so that its overloads see each other in any order.
struct Field {
  static Status expect(bool fits, const Json& json, std::string_view wanted) {
    DEPUTY_REQUIRE(fits, "{:.60} is not {}", data::trim(dump(json, -1)), wanted);
    return {};
  }

  template <class T>
  static Status take(bool fits, const Json& json, std::string_view wanted, T& value) {
    DEPUTY_TRY(expect(fits, json, wanted));
    value = json.get<T>();
    return {};
  }

  static Status read(const Json& json, bool& value) { return take(json.is_boolean(), json, "true or false", value); }
  static Status read(const Json& json, double& value) { return take(json.is_number(), json, "a number", value); }
  static Status read(const Json& json, std::string& value) { return take(json.is_string(), json, "a string", value); }

  template <std::signed_integral T>
  static Status read(const Json& json, T& value) {
    const double number = json.is_number() ? json.get<double>() : NAN;  // 1e6 and 100.0 are whole too
    return take(number == std::trunc(number) && std::abs(number) < std::ldexp(1, std::numeric_limits<T>::digits), json,
                "a whole number", value);
  }

  static Status read(const Json& json, ElementType& type) {
    DEPUTY_TRY(expect(json.is_string(), json, "the name of a type"));
    type = DEPUTY_TRY(parse_type(json.get<std::string>()));
    return {};
  }

  static Status read(const Json& json, RangeMethod& method) {
    DEPUTY_TRY(expect(json.is_string(), json, "the name of a method"));
    method = DEPUTY_TRY(parse_range_method(json.get<std::string>()));
    return {};
  }

  static Status read(const Json& json, unsigned& mask) {
    std::vector<std::string> names;
    DEPUTY_TRY(read(json, names));
    mask = 0;
    for (const std::string& name : names) {
      const auto* found = std::ranges::find(kPrecisionNames, name);
      DEPUTY_REQUIRE(found != kPrecisionNames.end(), "'{}' is not one of {}", name, join(kPrecisionNames));
      mask |= 1U << (found - kPrecisionNames.begin());
    }
    return {};
  }

  template <class T>
  static Status read(const Json& json, std::optional<T>& value) {
    value.reset();
    return json.is_null() ? Status() : read(json, value.emplace());
  }

  template <class T>
  static Status read(const Json& json, std::vector<T>& values) {
    DEPUTY_TRY(expect(json.is_array(), json, "a list"));
    values.clear();
    for (const Json& item : json) DEPUTY_TRY(read(item, values.emplace_back()));
    return {};
  }

  static Status read(const Json& json, std::set<std::string>& names) {
    DEPUTY_TRY(expect(json.is_array(), json, "a list"));
    names.clear();
    for (const Json& item : json) {
      std::string name = item.dump();  // a node's index may be a number
      if (!item.is_number_integer()) DEPUTY_TRY(read(item, name));
      names.insert(name);
    }
    return {};
  }

  static Status read(const Json& json, GivenRange& range) {
    range = {};
    if (json.is_null()) return {};
    DEPUTY_TRY(expect(json.is_array() && json.size() == 2, json, "a range such as [0, 1]"));
    DEPUTY_TRY(read(json[0], range.first));
    return read(json[1], range.second);
  }

  static Status read(const Json& json, CustomOpMap& map) {
    DEPUTY_TRY(expect(json.is_object(), json, "an object"));
    map.clear();
    for (const auto& entry : json.items()) {
      CustomOpInfo& info = map[entry.key()];
      DEPUTY_TRY(read_object(entry.value(), [&](const auto& visit) { visit_custom_fields(info, visit); }));
    }
    return {};
  }

  template <class Fields>
  static Status read_object(const Json& json, const Fields& fields) {
    DEPUTY_TRY(expect(json.is_object(), json, "an object"));
    for (const auto& entry : json.items()) {
      std::optional<Status> status;
      std::vector<std::string_view> keys;
      fields([&](std::string_view key, auto& value) {
        keys.push_back(key);
        if (key == entry.key()) status = read(entry.value(), value).within("{}", key);
      });
      DEPUTY_REQUIRE(status, "'{}' is not a key; they are {}", entry.key(), join(keys));
      DEPUTY_TRY(*status);
    }
    return {};
  }

  template <class T>
  static Json write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return to_string(value);
    } else {
      return value;
    }
  }

  static Json write(unsigned mask) {
    Json names = Json::array();
    for (size_t bit = 0; bit < kPrecisionNames.size(); ++bit) {
      if ((mask >> bit & 1) != 0) names.push_back(kPrecisionNames[bit]);
    }
    return names;
  }

  template <class T>
  static Json write(const std::optional<T>& value) {
    return value ? write(*value) : Json();
  }

  template <class T>
  static Json write(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(write(value));
    return list;
  }

  static Json write(const GivenRange& range) { return Json::array({write(range.first), write(range.second)}); }

  static Json write(const CustomOpMap& map) {
    Json json = Json::object();
    for (const auto& entry : map)
      visit_custom_fields(entry.second,
                          [&](const char* key, const auto& value) { json[entry.first][key] = write(value); });
    return json;
  }
};

Status apply_object(Json json, Specs& specs) {
  const Json version = json.value("version", Json(kSpecsVersion));
  DEPUTY_REQUIRE(version == kSpecsVersion, "the specs have version {}, but this Deputy reads version {}",
                 version.dump(), kSpecsVersion);
  Specs changed = specs;
  if (json.contains("mode")) {
    std::string mode;
    DEPUTY_TRY(Field::read(json["mode"], mode).within("mode"));
    DEPUTY_TRY(changed.set_mode(mode));
  }
  json.erase("version");
  json.erase("mode");
  DEPUTY_TRY(Field::read_object(json, [&](const auto& visit) { visit_fields(changed, visit); }));
  specs = std::move(changed);
  return {};
}

}  // namespace

Status apply_json(std::string_view json, Specs& specs) { return apply_object(DEPUTY_TRY(parse_object(json)), specs); }

Status apply_setting(std::string_view setting, Specs& specs) {
  const size_t equals = setting.find('=');
  DEPUTY_REQUIRE(equals != std::string_view::npos, "'{}' is not KEY=VALUE", setting);
  const std::string_view text = data::trim(setting.substr(equals + 1));
  const Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  Json json;
  json[std::string(data::trim(setting.substr(0, equals)))] = value.is_discarded() ? Json(text) : value;
  return apply_object(json, specs);
}

std::string to_json(const Specs& specs) {
  Json json{{"version", kSpecsVersion}};
  visit_fields(specs, [&](const char* key, const auto& value) { json[key] = Field::write(value); });
  return dump(json);
}

}  // namespace deputy::quantize
