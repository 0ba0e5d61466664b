#include "deputy/cases/cases.h"

#include <cmath>
#include <map>
#include <set>

#include "deputy/cases/values.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using cases::Case;
using cases::Sample;

const std::vector<Case>& all() {
  static const std::vector<Case> list = cases::all_cases();
  return list;
}

Sample sample_named(const std::string& name) {
  const auto found = std::ranges::find(all(), name, &Case::name);
  if (found == all().end()) throw std::runtime_error("there is no case " + name);
  return found->make();
}

// For each output, how often each value came up over all turns.
using Histograms = std::vector<std::map<double, int>>;

Result<Histograms> run_on_reference(const Sample& sample) {
  const Graph& graph = sample.model->graphs[0];
  const auto interpreter = DEPUTY_TRY(create_interpreter(sample.model, {.backends = "reference"}));
  Histograms histograms(graph.outputs.size());
  for (const std::vector<data::Array>& invoke : sample.invokes) {
    Arrays inputs;
    for (const data::Array& input : invoke) {
      DEPUTY_TRY(interpreter->resize_input(static_cast<int>(inputs.size()), input.shape));
      inputs.push_back({input.type, input.shape, input.bytes});
    }
    const Arrays outputs = DEPUTY_TRY(run(*interpreter, inputs));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const data::Array output{outputs[i].type, outputs[i].shape, outputs[i].bytes};
      const Tensor& declared = graph.tensors[graph.outputs[i]];
      DEPUTY_REQUIRE(output.shape == declared.shape || !declared.signature.empty(), "output {} is {}, not {}", i,
                     output.shape, declared.shape);
      DEPUTY_REQUIRE(output.shape.elements() > 0, "output {} is empty", i);
      for (int64_t k = 0; k < output.shape.elements(); ++k) {
        const auto value = static_cast<double>(data::get(output, k));
        DEPUTY_REQUIRE(std::isfinite(value), "output {} holds {}", i, value);
        ++histograms[i][value];
      }
    }
  }
  return histograms;
}

// One value makes up over nine tenths of an output that is large enough to tell.
bool is_flat(const std::map<double, int>& histogram) {
  int total = 0;
  int most = 0;
  for (const auto& [value, count] : histogram) {
    total += count;
    most = std::max(most, count);
  }
  return total >= 16 && most * 10 > total * 9;
}

std::string text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string text_of(const AttributeValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return format("{}", *integer);
  if (const auto* real = std::get_if<float>(&value)) return format("{:a}", *real);
  return join(std::get<std::vector<int64_t>>(value));
}

std::string digest_of(const Sample& sample) {
  const Graph& graph = sample.model->graphs[0];
  std::string text = format("{};{}", join(graph.inputs), join(graph.outputs));
  for (const Tensor& tensor : graph.tensors) {
    text += format("{};{};{}", type_and_shape(tensor), join(tensor.quantization.zero_points), join(tensor.signature));
    text += text_of(std::as_bytes(std::span(tensor.quantization.scales))) + text_of(tensor.data.value_or(Bytes()));
  }
  for (const Node& node : graph.nodes) {
    text += format("{};{};{};{}", node.op_name(), node.version, join(node.inputs), join(node.outputs));
    for (const Attribute& field : node.attributes.fields) text += field.name + text_of(field.value);
  }
  for (const std::vector<data::Array>& invoke : sample.invokes) {
    for (const data::Array& input : invoke) text += to_string(input.shape) + text_of(Bytes(input.bytes));
  }
  return format("{:016x}", cases::Random::seed_of(text));
}

TEST(Cases, AreManyAndHaveNamesOfTheirOwn) {
  EXPECT_GE(all().size(), 10000u);
  std::set<std::string> names;
  for (const Case& c : all()) {
    EXPECT_TRUE(names.insert(c.name()).second) << c.name();
    EXPECT_EQ(c.name().find_first_of(" \t*?#"), std::string::npos) << c.name();
  }
}

TEST(Cases, RunOnTheReferenceAndTellSomething) {
  for (const Case& c : all()) {
    if (c.subject.starts_with("large/")) continue;  // large_test.cc has these
    const Sample sample = c.make();
    const Result<Histograms> outputs = run_on_reference(sample);
    ASSERT_OK(outputs) << c.name();
    EXPECT_FALSE(outputs->empty() || std::ranges::any_of(*outputs, is_flat)) << c.name();
    if (c.subject.starts_with("pattern/") || c.subject.starts_with("life/")) continue;
    EXPECT_EQ(sample.model->graphs[0].nodes.back().op_name(), c.subject) << c.name();
    EXPECT_GE(sample.invokes.size(), 2u) << c.name();
  }
}

// Otherwise a backend that confuses two twins would pass.
TEST(Cases, HaveTwinsWithDifferentResults) {
  int checked = 0;
  for (const Case& c : all()) {
    if (c.subject != "pattern/twins") continue;
    const Sample sample = c.make();
    Arrays inputs;
    for (const data::Array& input : sample.invokes[0]) inputs.push_back({input.type, input.shape, input.bytes});
    const Arrays outputs = must(run(sample.model, inputs));
    for (size_t i = 1; i < outputs.size(); ++i) {
      EXPECT_EQ(outputs[i] == outputs[i - 1], c.variant.ends_with("/equal")) << c.name();
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST(Cases, LeaveADiscardedResultOutOfTheOutputs) {
  const Sample sample = sample_named("pattern/unused/int8/part/1/axis/3");
  const Graph& graph = sample.model->graphs[0];
  EXPECT_EQ(graph.outputs, graph.nodes.back().outputs);
}

// Users keep names in files. If a sample must change, its case needs a new name.
TEST(Cases, KeepTheirMeaning) {
  const std::pair<const char*, const char*> pinned[] = {
      {"CONV_2D/int8/mixed/3", "063e9ae4afe6e695"},
      {"CONV_2D/dynamic8/wide", "d4a91bb394f343d2"},
      {"DEPTHWISE_CONV_2D/int8x4/multiplier/3/channels/3", "b4ac9721a6db8e72"},
      {"TRANSPOSE_CONV/fp16_weights/activation/relu6", "764389abd5f8e195"},
      {"FULLY_CONNECTED/int16x8/extreme/high_input/low_weights/depth/600", "900cb08c9778b614"},
      {"BATCH_MATMUL/float32/adj_both/broadcast", "c827d42a9e136ad3"},
      {"AVERAGE_POOL_2D/uint8/channels/17", "58fc9179685acfca"},
      {"SUB/int8/broadcast/4x1_with_3x4x5", "5d9720528fa813cf"},
      {"TANH/int8/whole_range", "f198ae9064191ade"},
      {"MEAN/uint8/rank/4/axes/1_2/keep_dims", "ea38ea7cc132d2e3"},
      {"QUANTIZE/int8/per_channel/axis/1", "972d0968eb4b72f4"},
      {"STRIDED_SLICE/bool/strides/negative", "86ab391dc0e76462"},
      {"GATHER/int32/batch_dims", "35c2e70be1565a33"},
      {"LSTM/int8/with/projection/norms", "959eb9ac9420d7b7"},
      {"pattern/inception/int8/batch/2/channels/8", "9df96d39918fdb35"},
      {"ADD/int8/ranks/3_and_4/1x1x1_with_1x1x4x1", "31f2c118650b7414"},
      {"SOFTMAX/float32/far/masked/-10000", "632fa2bd698e7b4d"},
      {"CONV_2D/int8/window/1x4/by_1x2/same/on_1x13", "822177f8cca2796c"},
      {"pattern/pair/int8/conv/relu/read_twice", "902a325233f2d292"},
      {"pattern/twins/int8/conv/input_scale", "eb5273929a0082ea"},
      {"pattern/merge/int8/margins/pad_value/every_third", "ce47b1cc3dcbf61d"},
      {"pattern/constant/int8/normalized_after/conv/shared_weights", "f47a30f9dab853b8"},
      {"pattern/view/int8/joined_again/axis/3/channels/3", "db851acaf0ffb270"},
      {"life/resize/uint8/inverted_residual/return", "43a0e560f3a6e3a8"},
      {"large/SOFTMAX/int8/row/1103", "206caffd1a202e75"},
      {"large/CONV_2D/uint8/sums/3x3/past_24_bits/cancelled", "381c26e5630ca4d1"},
      {"large/partition/int8/residual/inverted/5", "7ba410bda62523c1"},
      {"large/audio/float32/keyword_spotter", "8a77f4b5b651fd60"},
  };
  for (const auto& [name, digest] : pinned) EXPECT_EQ(digest_of(sample_named(name)), digest) << name;
  EXPECT_EQ(digest_of(cases::random_graph(1, 30)), "1c274534409de2b3");
  EXPECT_EQ(digest_of(cases::random_graph(2, 30)), "f00963eb9a0999e2");
}

TEST(Cases, HaveTheVersionsThatTheirFormsNeed) {
  const std::pair<const char*, int> versions[] = {{"CONV_2D/float32/wide", 1},
                                                  {"CONV_2D/int8/wide", 3},
                                                  {"CONV_2D/int8/groups/2/of_3_to_4", 6},
                                                  {"DEPTHWISE_CONV_2D/float32/dilation/1x2/same", 2},
                                                  {"TRANSPOSE_CONV/float32/activation/relu", 4},
                                                  {"FULLY_CONNECTED/float32/rank/3/keep_dims", 5},
                                                  {"BROADCAST_TO/float32/from/5", 2},
                                                  {"SPLIT/int32/rank/1/axis/0", 3},
                                                  {"SUB/float32/rank/5", 3}};
  for (const auto& [name, version] : versions) {
    EXPECT_EQ(sample_named(name).model->graphs[0].nodes.back().version, version) << name;
  }
}

TEST(Cases, LeaveOpenJustTheDimensionsThatTheyResize) {
  const Sample sample = sample_named("life/resize/float32/conv/grow");
  const Graph& graph = sample.model->graphs[0];
  EXPECT_THAT(graph.tensors[graph.inputs[0]].signature, testing::ElementsAre(1, -1, -1, 8));
  EXPECT_THAT(graph.tensors[graph.outputs[0]].signature, testing::ElementsAre(1, -1, -1, 9));
  EXPECT_EQ(sample.invokes.back()[0].shape, Shape({1, 16, 13, 8}));
}

TEST(Cases, DrawRunTimeWeightsAnewForEachTurn) {
  const Sample sample = sample_named("CONV_2D/int8/run_time/both");
  ASSERT_EQ(sample.invokes[0].size(), 3u);
  for (size_t i = 0; i < 3; ++i) EXPECT_NE(sample.invokes[0][i].bytes, sample.invokes[1][i].bytes);
}

TEST(RandomGraphs, RunOnTheReferenceAndMostlyTellSomething) {
  int outputs = 0;
  int flat = 0;
  for (int seed = 0; seed < 600; ++seed) {
    const int most_nodes = 1 + seed % 40;
    const Sample sample = cases::random_graph(seed, most_nodes);
    EXPECT_LE(std::ssize(sample.model->graphs[0].nodes), most_nodes);
    const Result<Histograms> histograms = run_on_reference(sample);
    ASSERT_OK(histograms) << "seed " << seed;
    outputs += static_cast<int>(histograms->size());
    flat += static_cast<int>(std::ranges::count_if(*histograms, is_flat));
  }
  EXPECT_GT(outputs, 1200);
  EXPECT_LT(flat * 20, outputs);
}

}  // namespace
}  // namespace deputy::test
