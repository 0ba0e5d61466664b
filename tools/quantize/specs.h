// What to make of a model. docs/quantize.md explains each field, under the same name.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "deputy/base/result.h"
#include "deputy/graph/element_type.h"

namespace deputy::quantize {

enum class RangeMethod { automatic, min_max, percentile, least_squares, kl_divergence };

struct RangeChoice {
  RangeMethod method = RangeMethod::automatic;
  double percentile = 99.99;

  bool operator==(const RangeChoice&) const = default;
};

using GivenRange = std::pair<std::optional<double>, std::optional<double>>;  // counts only with both ends

struct CustomOpInfo {
  std::vector<int32_t> quantizable_input_indices;
  bool is_weight_only = false;
  bool no_side_effect = true;

  bool operator==(const CustomOpInfo&) const = default;
};

using CustomOpMap = std::map<std::string, CustomOpInfo>;

enum ReducedPrecision : unsigned {
  kFloat16Inference = 1,
  kBfloat16Inference = 2,
  kFloat16Accumulation = 4,
  kFloat32Accumulation = 8,
};

struct Specs {
  // TensorFlow's QuantizationSpecs.
  std::string target_func = "main";
  bool post_training_quantization = false;
  bool weight_quantization = false;
  bool enable_mlir_dynamic_range_quantizer = false;
  bool weight_only_quantization = false;
  int64_t minimum_elements_for_weights = 1024;
  bool legacy_float_scale = false;
  bool disable_per_channel = false;
  bool disable_infer_tensor_range = false;
  ElementType inference_type = ElementType::float32;
  ElementType inference_input_type = ElementType::float32;
  std::vector<GivenRange> input_ranges;
  bool disable_set_input_nodes_quantization_params = false;
  GivenRange default_ranges;
  std::string serialized_quant_stats;
  unsigned support_mask = 0;  // of ReducedPrecision
  bool verify_numeric = false;
  bool whole_model_verify = false;
  bool use_fake_quant_num_bits = false;
  std::set<std::string> ops_blocklist;
  std::set<std::string> nodes_blocklist;
  CustomOpMap custom_map;

  // Deputy's own.
  std::optional<ElementType> inference_output_type;  // by default, that of the inputs
  std::optional<ElementType> bias_type;              // by default int32, or int64 for int16 activations
  bool allow_float = true;
  std::set<std::string> only_nodes;
  RangeChoice ranges;
  int block_size = 32;
  bool correct_biases = true;
  bool repair_collapses = true;
  std::optional<double> max_error;

  // Sets the fields that make "int8", "uint8", "int16x8", "dynamic", "weight-only", "int4" or "fp16".
  Status set_mode(std::string_view mode);
  std::string_view mode() const;  // "float" if nothing is quantized

  Status check() const;  // refuses fields that contradict each other

  bool runs_propagation_passes() const { return inference_type != ElementType::float32 && !weight_quantization; }
  bool runs_dynamic_range_passes() const;
  bool is_signed_inference_type() const;
  int quantization_type_width() const;  // 0 for floats

  ElementType output_type() const { return inference_output_type.value_or(inference_input_type); }

  bool operator==(const Specs&) const = default;
};

// Sets the fields that a JSON object names, after those of its "mode".
Status apply_json(std::string_view json, Specs& specs);

// Sets one, from "KEY=VALUE". A value that is not JSON is a string.
Status apply_setting(std::string_view setting, Specs& specs);

std::string to_json(const Specs& specs);

Result<ElementType> parse_type(std::string_view name);  // "int8", or TensorFlow's "DT_QINT8"
Result<RangeMethod> parse_range_method(std::string_view name);
std::string_view to_string(RangeMethod method);

// The value of the metadata "reduced_precision_support", such as "fp16accfp32"; empty for the mask 0.
Result<std::string> reduced_precision_text(unsigned mask);

}  // namespace deputy::quantize
