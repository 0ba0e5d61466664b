#include "deputy/quantize/flags.h"

#include "networks.h"

namespace deputy::quantize {
namespace {

TEST(Flags, CustomOperators) {
  CustomOpMap map;
  ASSERT_OK(parse_custom_op_specs("A=1-3, B=0", CustomOpUpdate::input_indices, map));
  ASSERT_OK(parse_custom_op_specs("A=true", CustomOpUpdate::weight_only, map));
  ASSERT_OK(parse_custom_op_specs("B=false", CustomOpUpdate::no_side_effect, map));
  ASSERT_OK(parse_custom_op_specs("", CustomOpUpdate::input_indices, map));
  EXPECT_ERROR(parse_custom_op_specs("C=1,D=x", CustomOpUpdate::input_indices, map), "D=x: 'x' is not a number");
  EXPECT_ERROR(parse_custom_op_specs("A=yes", CustomOpUpdate::weight_only, map), "not true or false");
  EXPECT_ERROR(parse_custom_op_specs("A", CustomOpUpdate::weight_only, map), "not OPERATOR=VALUE");
  EXPECT_TRUE(map == (CustomOpMap{{"A", {{1, 3}, true, true}}, {"B", {{0}, false, false}}}));
}

TEST(Flags, InputRanges) {
  Specs specs;
  ASSERT_OK(parse_input_node_quant_specs("a,b,c", "-1,,0", "1,,2.5", "DT_QUINT8", specs));
  EXPECT_EQ(specs.inference_type, uint8);
  EXPECT_EQ(specs.input_ranges, (std::vector<GivenRange>{{-1, 1}, {}, {0, 2.5}}));
  ASSERT_OK(get_input_node_quant_specs({"a", "b"}, {}, {}, int8, specs));
  EXPECT_EQ(specs.input_ranges, std::vector<GivenRange>(2));
  ASSERT_OK(parse_input_node_quant_specs("a", "0", "1", "DT_FLOAT", specs));
  EXPECT_TRUE(specs.input_ranges.empty());
  EXPECT_ERROR(parse_input_node_quant_specs("a,b", "0", "1,2", "DT_QINT8", specs),
               "for 2 inputs there are 1 minimum value");
  EXPECT_ERROR(parse_input_node_quant_specs("a", "low", "1", "DT_QINT8", specs), "'low' is not a number");
  EXPECT_ERROR(parse_input_node_quant_specs("a", "0", "1", "DT_STRING", specs), "'DT_STRING' is not one of the types");
}

TEST(Flags, WhatSpecsSayOfThemselves) {
  Specs specs;
  EXPECT_FALSE(specs.runs_propagation_passes());
  ASSERT_OK(specs.set_mode("uint8"));
  EXPECT_TRUE(specs.runs_propagation_passes() && !specs.runs_dynamic_range_passes() &&
              !specs.is_signed_inference_type());
  ASSERT_OK(specs.set_mode("dynamic"));
  EXPECT_TRUE(!specs.runs_propagation_passes() && specs.runs_dynamic_range_passes() &&
              specs.is_signed_inference_type());
  specs.enable_mlir_dynamic_range_quantizer = false;
  EXPECT_FALSE(specs.runs_dynamic_range_passes());
  for (const auto& [type, width] : {std::pair{float32, 0}, {float16, 0}, {int8, 8}, {uint16, 16}, {int32, 32}})
    EXPECT_EQ(Specs{.inference_type = type}.quantization_type_width(), width);
}

}  // namespace
}  // namespace deputy::quantize
