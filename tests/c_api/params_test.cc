#include "deputy/tflite/params.h"

#include <malloc.h>

#include "deputy/testing/support.h"
#include "deputy/tflite/layouts.h"
#include "tensorflow/lite/c/builtin_op_data.h"

namespace deputy::tflite {
namespace {

AttributeValue value_for(const Field& field, int64_t seed) {
  switch (field.storage) {
    case Storage::real: return static_cast<float>(seed);
    case Storage::text: return format("text {}", seed);
    case Storage::reals: return std::vector<float>{1, 2};
    case Storage::bytes: return std::vector<int64_t>{200, seed};
    default: break;
  }
  if (field.capacity > 0) return std::vector<int64_t>(field.length.size > 0 ? 3 : field.capacity, seed);
  return field.place.size == 1 ? seed % 2 : seed;
}

// tests/peer holds attributes_of() to LiteRT's structs, so this holds params_of() to them as well.
TEST(Params, EveryAttributeComesBackFromItsStruct) {
  int checked = 0;
  for (Node node{.code = OpCode::add}; !to_string(node.code).empty();
       node.code = OpCode{static_cast<int>(node.code) + 1}) {
    const Layout* layout = find_layout(node.code);
    if (layout == nullptr) continue;
    node.attributes = {layout->table};
    for (const Field& field : layout->fields)
      node.attributes.fields.push_back({field.name, value_for(field, std::ssize(node.attributes.fields) + 1)});
    EXPECT_TRUE(attributes_of(node.code, INT_MAX, params_of(node).get()) == node.attributes) << node.op_name();
    ++checked;
  }
  EXPECT_GT(checked, 70);
}

TEST(Params, AnOlderHostsShorterStructIsNotReadPastItsEnd) {
  const std::vector<int32_t> transposed{kTfLitePaddingValid, 2, 3};
  const Attributes attributes = attributes_of(OpCode::transpose_conv, 3, transposed.data());
  EXPECT_TRUE((attributes == Attributes{"TransposeConvOptions", {{"padding", 1}, {"stride_w", 2}, {"stride_h", 3}}}));
}

TEST(Params, ZerosFollowEveryStruct) {
  for (Node node{.code = OpCode::add}; !to_string(node.code).empty();
       node.code = OpCode{static_cast<int>(node.code) + 1}) {
    const Layout* layout = find_layout(node.code);
    if (layout == nullptr) continue;
    node.attributes = {layout->table};
    for (const Field& field : layout->fields) node.attributes.fields.push_back({field.name, value_for(field, 1)});
    const Owned<void> params = params_of(node);
    ASSERT_GE(malloc_usable_size(params.get()), layout->size + 64) << node.op_name();
    EXPECT_EQ(std::string(static_cast<const char*>(params.get()) + layout->size, 64), std::string(64, 0))
        << node.op_name();
  }
}

TEST(Params, AQuantSpecIsToldFromWhatFollowsAnOlderHostsStruct) {
  const std::array<uint32_t, 2> in_file{3, 0xABCDEF};
  const auto* spec = reinterpret_cast<const uint8_t*>(&in_file[1]);
  const auto may_have_one = [](const uint8_t* start, int size) {
    const Owned<void> params(new_params(TfLiteFullyConnectedParams{.quant_spec = start, .quant_spec_size = size}));
    EXPECT_EQ(attributes_of(OpCode::fully_connected, 17, params.get()).find("quant_spec"), nullptr);
    return may_exceed_version(OpCode::fully_connected, 17, params.get());
  };
  EXPECT_TRUE(may_have_one(spec, 3));
  EXPECT_FALSE(may_have_one(nullptr, 0));
  EXPECT_FALSE(may_have_one(spec, 49));
  EXPECT_FALSE(may_have_one(reinterpret_cast<const uint8_t*>(uintptr_t{64}), 3));

  const Owned<void> older(allocate_zeroed(16));
  EXPECT_FALSE(may_exceed_version(OpCode::fully_connected, 17, older.get()));
}

TEST(Params, ABlockShapeComesBackFromItsStruct) {
  Tensor tensor{.type = ElementType::int8, .shape = {4, 8}, .quantization = {.blocks = BlockQuantization{1, 2}}};
  tensor.quantization.blocks->set_shape({2, 4});
  TfLiteTensor converted = to_c(tensor);
  EXPECT_EQ(converted.quantization.type, kTfLiteBlockwiseQuantizationV2);
  EXPECT_TRUE(test::must(from_c(converted)).quantization == tensor.quantization);
  free_parts(converted);
}

TEST(Params, AListThatDoesNotFitGivesNoStruct) {
  EXPECT_EQ(
      params_of({.code = OpCode::reshape, .attributes = {"ReshapeOptions", {{"new_shape", std::vector<int64_t>(9)}}}}),
      nullptr);
}

}  // namespace
}  // namespace deputy::tflite
