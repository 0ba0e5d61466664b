#include "from_json.h"

namespace deputy::test {
namespace {

// A model with one of each table but for those of options. `@Name` marks the place for a table's later field.
constexpr std::string_view kEveryTable = R"({@Model version: 3,
  operator_codes: [{@OperatorCode builtin_code: 19}],
  buffers: [{}, {@Buffer data: [0, 0, 0, 0]}],
  metadata: [{@Metadata name: "m"}],
  signature_defs: [{@SignatureDef inputs: [{@TensorMap name: "x"}]}],
  external_buffer_groups: [{@ExternalBufferGroup}],
  external_buffers: [{@ExternalBuffer}],
  subgraphs: [{@SubGraph inputs: [1], operators: [{@Operator inputs: [1], outputs: [2]}], tensors: [
    {@Tensor buffer: 1},
    {variant_tensors: [{@VariantSubType}]},
    {quantization: {@QuantizationParameters details_type: CustomQuantization, details: {@CustomQuantization}}},
    {quantization: {details_type: BlockwiseQuantization, details: {@BlockwiseQuantization}}},
    {quantization: {details_type: MultiAxisQuantization, details: {@MultiAxisQuantization}}},
    {sparsity: {@SparsityParameters dim_metadata: [
      {@DimensionMetadata array_segments_type: Int32Vector, array_segments: {@Int32Vector}},
      {array_segments_type: Uint16Vector, array_segments: {@Uint16Vector},
       array_indices_type: Uint8Vector, array_indices: {@Uint8Vector}}]}}]}]})";

std::string with_later_field_in(const std::string& table, int value) {
  std::string json(kEveryTable);
  for (size_t at = 0; (at = json.find('@')) != std::string::npos;) {
    const size_t length = json.find_first_of(" }", at) - at;
    json.replace(at, length, json.substr(at + 1, length - 1) == table ? format("later: {},", value) : "");
  }
  for (const auto& [name, field] :
       {std::pair{"BuiltinOptions", "builtin_options"}, {"BuiltinOptions2", "builtin_options_2"}}) {
    if (std::ranges::count(options_tables(name), table) > 0)
      json.insert(json.find("outputs: [2]"), format("{0}_type: {1}, {0}: {{later: {2}}}, ", field, table, value));
  }
  return json;
}

TEST(UnknownFields, AreRefusedInEveryTable) {
  ASSERT_GT(all_tables().size(), 150);
  for (const std::string& table : all_tables()) {
    SCOPED_TRACE(table);
    EXPECT_ERROR(read_copy(later_file_from_json(with_later_field_in(table, 1))),
                 format(" of {}, which is unknown to Deputy", table));
  }
}

TEST(UnknownFields, AreNamedByTheirPlace) {
  EXPECT_ERROR(read_copy(later_file_from_json(with_later_field_in("FullyConnectedOptions", 1))),
               "model.subgraphs[0].operators[0].builtin_options sets field 6 of FullyConnectedOptions");
}

TEST(UnknownFields, ThatHaveTheirDefaultsAreNoObstacle) {
  for (const char* table : {"Model", "Tensor", "FullyConnectedOptions"})
    EXPECT_OK(read_copy(later_file_from_json(with_later_field_in(table, 0))));
}

}  // namespace
}  // namespace deputy::test
