#include "deputy/quantize/specs.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace deputy::quantize {
namespace {

struct Mode {
  std::string_view name;
  ElementType type;
  bool weights = false;
  bool weight_only = false;
};

constexpr auto kModes = std::to_array<Mode>({
    {"int8", ElementType::int8},
    {"uint8", ElementType::uint8},
    {"int16x8", ElementType::int16},
    {"dynamic", ElementType::int8, true},
    {"weight-only", ElementType::int8, true, true},
    {"int4", ElementType::int4, true},
    {"fp16", ElementType::float16, true},
});

constexpr auto kTypeNames = std::to_array<std::pair<ElementType, std::string_view>>({
    {ElementType::float32, "DT_FLOAT"},
    {ElementType::float16, "DT_HALF"},
    {ElementType::int4, "DT_INT4"},
    {ElementType::int8, "DT_QINT8"},
    {ElementType::uint8, "DT_QUINT8"},
    {ElementType::int16, "DT_QINT16"},
    {ElementType::uint16, "DT_QUINT16"},
    {ElementType::int32, "DT_QINT32"},
    {ElementType::int64, "DT_INT64"},
});

constexpr auto kMethodNames = std::to_array<std::string_view>({"auto", "min-max", "percentile", "mse", "kl"});

std::string mode_names() {
  std::vector<std::string_view> names;
  for (const Mode& mode : kModes) names.push_back(mode.name);
  return join(names);
}

Status check_range(const GivenRange& range, std::string_view key) {
  const auto& [min, max] = range;
  DEPUTY_REQUIRE(min.has_value() == max.has_value(), "{} has a range with only one end", key);
  DEPUTY_REQUIRE(!min || (std::isfinite(*min) && std::isfinite(*max) && *min < *max),
                 "{} has the range {} to {}, which must be finite and rise", key, *min, *max);
  return {};
}

Status check_port_type(const Specs& specs, ElementType type, std::string_view key) {
  if (type == ElementType::float32) return {};
  DEPUTY_REQUIRE(specs.runs_propagation_passes(), "{} is {}, but the mode {} computes in float32", key, type,
                 specs.mode());
  const bool is_byte = type == ElementType::int8 || type == ElementType::uint8;
  DEPUTY_REQUIRE(type == specs.inference_type || (is_byte && specs.quantization_type_width() == 8),
                 "{} is {}, but must be float32 or {}", key, type, specs.inference_type);
  return {};
}

Status check_types(const Specs& specs) {
  const auto fits = [&](const Mode& mode) {
    return mode.type == specs.inference_type && mode.weights == specs.weight_quantization;
  };
  if (specs.inference_type == ElementType::float32) {
    DEPUTY_REQUIRE(specs.support_mask != 0, "nothing is to be quantized: give a mode, one of {}", mode_names());
  } else {
    DEPUTY_REQUIRE(std::ranges::any_of(kModes, fits), "inference_type cannot be {} while weight_quantization is {}",
                   specs.inference_type, specs.weight_quantization);
  }
  DEPUTY_REQUIRE(!specs.weight_only_quantization || (specs.weight_quantization && specs.mode() != "int4"),
                 "weight_only_quantization needs weight_quantization, and int8 or float16");
  DEPUTY_TRY(check_port_type(specs, specs.inference_input_type, "the input type"));
  DEPUTY_TRY(check_port_type(specs, specs.output_type(), "the output type"));
  const bool is_wide = specs.inference_type == ElementType::int16;
  DEPUTY_REQUIRE(
      !specs.bias_type || specs.bias_type == ElementType::int32 || (is_wide && specs.bias_type == ElementType::int64),
      "bias_type is {}, but must be int32{}", *specs.bias_type, is_wide ? " or int64" : "");
  return {};
}

}  // namespace

Status Specs::set_mode(std::string_view mode) {
  const auto* found = std::ranges::find(kModes, mode, &Mode::name);
  DEPUTY_REQUIRE(found != kModes.end(), "'{}' is not a mode; they are {}", mode, mode_names());
  inference_type = found->type;
  post_training_quantization = !found->weights;
  weight_quantization = enable_mlir_dynamic_range_quantizer = found->weights;
  weight_only_quantization = found->weight_only;
  return {};
}

std::string_view Specs::mode() const {
  std::string_view name = "float";
  for (const Mode& mode : kModes) {
    if (mode.type == inference_type && mode.weights == weight_quantization &&
        mode.weight_only <= weight_only_quantization)
      name = mode.name;
  }
  return name;
}

Status Specs::check() const {
  DEPUTY_TRY(check_types(*this));
  DEPUTY_TRY(reduced_precision_text(support_mask));
  for (const GivenRange& range : input_ranges) DEPUTY_TRY(check_range(range, "input_ranges"));
  DEPUTY_TRY(check_range(default_ranges, "default_ranges"));
  DEPUTY_REQUIRE(!disable_infer_tensor_range || (!post_training_quantization && !weight_quantization),
                 "disable_infer_tensor_range needs post_training_quantization and weight_quantization to be false");
  DEPUTY_REQUIRE(!whole_model_verify || verify_numeric, "whole_model_verify needs verify_numeric");
  DEPUTY_REQUIRE(!verify_numeric || runs_propagation_passes(), "verify_numeric needs quantized activations");
  DEPUTY_REQUIRE(allow_float || runs_propagation_passes(), "the mode {} computes in floats, so it needs allow_float",
                 mode());
  DEPUTY_REQUIRE(minimum_elements_for_weights >= 0, "minimum_elements_for_weights cannot be negative");
  DEPUTY_REQUIRE(block_size > 0 && block_size % 32 == 0, "block_size is {}, but must be a multiple of 32", block_size);
  DEPUTY_REQUIRE(ranges.percentile > 50 && ranges.percentile <= 100,
                 "percentile is {}, but must be above 50 and at most 100", ranges.percentile);
  DEPUTY_REQUIRE(!max_error || (std::isfinite(*max_error) && *max_error > 0), "max_error must be above 0");
  return {};
}

bool Specs::runs_dynamic_range_passes() const {
  return inference_type != ElementType::float32 && weight_quantization && !post_training_quantization &&
         !disable_infer_tensor_range && enable_mlir_dynamic_range_quantizer;
}

bool Specs::is_signed_inference_type() const {
  return inference_type != ElementType::uint8 && inference_type != ElementType::uint16;
}

int Specs::quantization_type_width() const {
  const bool is_float = inference_type == ElementType::float32 || inference_type == ElementType::float16;
  return is_float ? 0 : bit_width(inference_type);
}

Result<ElementType> parse_type(std::string_view name) {
  std::vector<ElementType> known;
  for (const auto& [type, tensorflow_name] : kTypeNames) {
    if (name == to_string(type) || name == tensorflow_name) return type;
    known.push_back(type);
  }
  return Error("'{}' is not one of the types {}", name, join(known));
}

Result<RangeMethod> parse_range_method(std::string_view name) {
  const auto* found = std::ranges::find(kMethodNames, name);
  DEPUTY_REQUIRE(found != kMethodNames.end(), "'{}' is not one of the methods {}", name, join(kMethodNames));
  return static_cast<RangeMethod>(found - kMethodNames.begin());
}

std::string_view to_string(RangeMethod method) { return kMethodNames[static_cast<size_t>(method)]; }

Result<std::string> reduced_precision_text(unsigned mask) {
  if (mask == 0) return "";
  const auto has = [&](ReducedPrecision bit) { return (mask & bit) != 0; };
  DEPUTY_REQUIRE(mask < 2 * kFloat32Accumulation && (has(kFloat16Inference) || has(kBfloat16Inference)) &&
                     has(kFloat16Accumulation) != has(kFloat32Accumulation),
                 "support_mask needs a type for inference, and exactly one for accumulation");
  return format("{}{}acc{}", has(kFloat16Inference) ? "fp16" : "", has(kBfloat16Inference) ? "bf16" : "",
                has(kFloat16Accumulation) ? "fp16" : "fp32");
}

}  // namespace deputy::quantize
