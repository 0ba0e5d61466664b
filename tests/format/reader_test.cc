#include "from_json.h"

namespace deputy::test {
namespace {

using ::testing::ElementsAre;

Result<std::shared_ptr<const Model>> read(const Parts& parts) { return read_copy(file_of(parts)); }
Tensor read_tensor(const std::string& json) { return must(read({.tensor = json}))->graphs[0].tensors[0]; }
Node read_node(const Parts& parts) { return must(read(parts))->graphs[0].nodes[0]; }

std::string text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

void put(File& file, size_t offset, std::string_view text) {
  file.resize(std::max(file.size(), offset + text.size()));
  std::memcpy(&file[offset], text.data(), text.size());
}

TEST(Reader, FillsInTheSchemasDefaults) {
  const Node node = read_node({.node = "builtin_options_type: Conv2DOptions, builtin_options: {stride_h: 2}"});
  const Attributes expected{"Conv2DOptions",
                            {{"padding", 0},
                             {"stride_w", 0},
                             {"stride_h", 2},
                             {"fused_activation_function", 0},
                             {"dilation_w_factor", 1},
                             {"dilation_h_factor", 1},
                             {"quantized_bias_type", 0}}};
  EXPECT_EQ(node.attributes, expected);
}

TEST(Reader, TellsAnAbsentListFromAnEmptyOne) {
  const std::string reshape = "builtin_options_type: ReshapeOptions, builtin_options: ";
  EXPECT_EQ(read_node({.node = reshape + "{}"}).attributes.find("new_shape"), nullptr);
  EXPECT_NE(read_node({.node = reshape + "{new_shape: []}"}).attributes.find("new_shape"), nullptr);
}

TEST(Reader, TakesATagWithoutATableForNoOptions) {
  EXPECT_EQ(read_node({.node = "builtin_options_type: Conv2DOptions"}).attributes, Attributes{});
}

TEST(Reader, TakesTheLargerOfTheTwoOperatorCodes) {
  EXPECT_EQ(read_node({.code = "deprecated_builtin_code: 3"}).op_name(), "CONV_2D");
  EXPECT_EQ(read_node({.code = "builtin_code: 3"}).op_name(), "CONV_2D");
  EXPECT_EQ(read_node({.code = "deprecated_builtin_code: 127, builtin_code: 150"}).op_name(), "GELU");
  EXPECT_EQ(read_node({.code = R"(builtin_code: 32, custom_code: "Mine")"}).op_name(), "Mine");
}

TEST(Reader, GivesEveryScaleAZeroPoint) {
  const auto zero_points = [](const std::string& json) {
    return read_tensor("shape: [2], type: INT8, quantization: " + json).quantization.zero_points;
  };
  EXPECT_THAT(zero_points("{scale: [1, 2]}"), ElementsAre(0, 0));
  EXPECT_THAT(zero_points("{scale: [1, 2], zero_point: [-7]}"), ElementsAre(-7, -7));
  EXPECT_THAT(zero_points("{scale: [1, 2], zero_point: [3, 4]}"), ElementsAre(3, 4));
  EXPECT_THAT(zero_points("{zero_point: [3]}"), ElementsAre());
}

TEST(Reader, CorrectsTheAxisOfAListOnly) {
  const std::string quantization = ", quantization: {scale: [1, 2], quantized_dimension: 3}";
  EXPECT_EQ(read_tensor("shape: [2]" + quantization).quantization.axis, 0);
  EXPECT_ERROR(read({.tensor = "shape: [2, 2]" + quantization}), "tensor 0 ('t'): is quantized along axis 3");
}

TEST(Reader, LetsABlockShapeOverrideTheBlockSize) {
  const auto with = [](const std::string& shape) {
    return read_copy(file_from_json(R"({version: 3, buffers: [{}, {data: [0, 0, 0, 0]}], subgraphs: [{tensors: [
      {buffer: 1},
      {shape: [2, 8], type: INT8, quantization: {
        details_type: BlockwiseQuantization, details: {zero_points: -1, block_size: 8, block_shape: )" +
                                    shape + "}}}]}]}"));
  };
  const auto blocks = [&](const std::string& shape) {
    return must(with(shape))->graphs[0].tensors[1].quantization.blocks.value();
  };
  EXPECT_EQ(blocks("[]").block_size, 8);
  EXPECT_EQ(blocks("[1, 4]").block_size, 4);
  EXPECT_FALSE(blocks("[1, 4]").spans_rows());
  EXPECT_TRUE(blocks("[2, 4]").spans_rows());
  EXPECT_THAT(blocks("[2, 4]").shape, ElementsAre(2, 4));
  EXPECT_ERROR(with("[4]"), "has the block_shape [4], but needs a positive size for each axis of [2, 8]");
  EXPECT_ERROR(with("[1, 0]"), "has the block_shape [1, 0]");
}

TEST(Reader, AcceptsAVariablesBufferIfItHoldsTheValueThatVariablesStartWith) {
  const auto with = [](const std::string& data) {
    return read({.tensor = "shape: [2], type: INT8, is_variable: true, buffer: 1, "
                           "quantization: {scale: [1], zero_point: [-128]}",
                 .buffers = "{}, {data: " + data + "}"});
  };
  EXPECT_FALSE(must(with("[0, 0]"))->graphs[0].tensors[0].data);
  EXPECT_FALSE(must(with("[128, 128]"))->graphs[0].tensors[0].data);
  EXPECT_ERROR(with("[0, 5]"), "tensor 0 ('t'): is a variable with an initial value");
}

TEST(Reader, LeavesConstantsInPlaceUnlessTheyAreMisaligned) {
  for (const size_t offset : {1024, 1026}) {
    File file =
        file_of({.tensor = "shape: [2], buffer: 1", .buffers = format("{{}}, {{offset: {}, size: 8}}", offset)});
    put(file, offset, "abcdefgh");
    const auto model = must(read_model(file));
    const Bytes data = model->graphs[0].tensors[0].data.value();
    EXPECT_EQ(text_of(data), "abcdefgh");
    EXPECT_EQ(data.data() == &file[offset], offset % 4 == 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data.data()) % 4, 0);
  }
}

TEST(Reader, ReadsFromAnyAddress) {
  File file = file_of({});
  file.insert(file.begin(), std::byte{});
  EXPECT_OK(read_model(Bytes(file).subspan(1)));
}

TEST(Reader, IgnoresTheArchiveThatMetadataAppends) {
  File file = file_of({});
  put(file, file.size(), "PK\3\4labels.txt");
  EXPECT_OK(read_model(file));
}

TEST(Reader, NamesThePartAtFault) {
  EXPECT_ERROR(read({.tensor = "shape: [2], buffer: 4"}), "tensor 0 ('t'): buffer 4 does not exist");
  EXPECT_ERROR(read({.tensor = "shape: [-2]"}), "tensor 0 ('t'): shape [-2] has a negative dimension");
  EXPECT_ERROR(read({.tensor = "type: 99"}), "tensor 0 ('t'): has the unknown element type 99");
  EXPECT_ERROR(read({.tensor = "external_buffer: 1"}), "tensor 0 ('t'): its data is in an external buffer");
  EXPECT_ERROR(read({.tensor = "quantization: {scale: [1], zero_point: [4294967296]}"}),
               "tensor 0 ('t'): has the zero point 4294967296");
  EXPECT_ERROR(read({.tensor = "quantization: {details_type: 9}"}), "tensor 0 ('t'): its quantization is of kind 9");
  EXPECT_ERROR(read({.tensor = "buffer: 1", .buffers = "{}, {offset: 64, size: 18446744073709551615}"}),
               "tensor 0 ('t'): the model is truncated");
  EXPECT_ERROR(read({.node = "opcode_index: 1"}), "node 0: operator code entry 1 does not exist");
  EXPECT_ERROR(read({.code = "builtin_code: 9000"}), "node 0: operator code 9000 is unknown");
  EXPECT_ERROR(read({.node = "builtin_options_2_type: 200"}), "node 0 (RELU): its options are of kind 200");
  EXPECT_ERROR(read({.node = "custom_options_format: 1"}), "node 0 (RELU): its custom options have format 1");
  EXPECT_ERROR(read({.tensor = "sparsity: {dim_metadata: [{array_indices_type: 9}]}"}),
               "tensor 0 ('t'): its sparse indices are of the unknown kind 9");
  EXPECT_ERROR(read({.node = "large_custom_options_offset: 9000, large_custom_options_size: 1"}),
               "node 0 (RELU): the model is truncated");
  EXPECT_ERROR(read({.more = R"(metadata: [{name: "m", buffer: 3}])"}), "metadata 'm': buffer 3 does not exist");
  EXPECT_ERROR(read({.more = R"(signature_defs: [{signature_key: "s", subgraph_index: 1}])"}),
               "signature 's': subgraph 1 does not exist");
  EXPECT_ERROR(read_model(file_from_json("{version: 3}")), "the model has no subgraph");
  EXPECT_ERROR(read_model(file_from_json("{version: 2}")), "schema version 2");
}

}  // namespace
}  // namespace deputy::test
