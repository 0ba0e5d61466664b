#include "deputy/tflite/params.h"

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

TEST(Params, AListThatDoesNotFitGivesNoStruct) {
  EXPECT_EQ(
      params_of({.code = OpCode::reshape, .attributes = {"ReshapeOptions", {{"new_shape", std::vector<int64_t>(9)}}}}),
      nullptr);
}

}  // namespace
}  // namespace deputy::tflite
