#include "deputy/conformance/fuzz/aim.h"

#include "deputy/conformance/fuzz/fuzz.h"
#include "planted_backend.h"

namespace deputy::test {
namespace {

using cases::Aim;
using conformance::parse_aim;

const Aim& narrow_aim() {
  static const Aim aim{{"int8", {"ADD", "CONV_2D", "DEPTHWISE_CONV_2D"}}};
  return aim;
}

void expect_on_aim(const cases::Sample& sample, const Aim& aim, int most_nodes) {
  const Graph& graph = sample.model->graphs[0];
  EXPECT_GT(graph.nodes.size(), 0u);
  EXPECT_LE(std::ssize(graph.nodes), most_nodes);
  for (const Node& node : graph.nodes) EXPECT_THAT(aim.begin()->second, testing::Contains(node.op_name()));
  EXPECT_OK(conformance::run_oracle(Registry(), sample.model, {sample.invokes[0]}));
}

TEST(AimedGraphs, HaveOnlyTheirOperatorsAndRunOnTheReference) {
  const char* factor = std::getenv("DEPUTY_FUZZ_ROUNDS");
  const int rounds = factor != nullptr ? std::stoi(factor) : 1;
  int seed = 0;
  for (const auto& [types, ops] : cases::widest_aim()) {
    for (int round = 0; round < rounds; ++round) {
      for (const std::string& op : ops) {
        SCOPED_TRACE(format("{}/{}, seed {}", op, types, ++seed));
        Aim aim{{types, {op}}};
        expect_on_aim(cases::aimed_graph(seed, 4, aim), aim, 4);
        for (const std::string& other : ops) {
          if ((seed + std::hash<std::string>()(other)) % 5 == 0) aim[types].insert(other);
        }
        expect_on_aim(cases::aimed_graph(seed, 10, aim), aim, 10);
      }
    }
  }
}

TEST(AimedGraphs, HaveResidualConnectionsAndSometimesLargeSizes) {
  int residual = 0, many_channels = 0, large_images = 0;
  for (int seed = 0; seed < 100; ++seed) {
    const cases::Sample sample = cases::aimed_graph(seed, 12, narrow_aim());
    const Graph& graph = sample.model->graphs[0];
    // A tensor that is added to a result, three or more nodes after another node read it.
    const auto closes_a_block = [&](const Node& node) {
      const auto reads_an_operand = [&](const Node& other) {
        return std::ranges::count(node.inputs, other.inputs[0]) > 0;
      };
      return node.code == OpCode::add && &node - &*std::ranges::find_if(graph.nodes, reads_an_operand) >= 3;
    };
    residual += std::ranges::any_of(graph.nodes, closes_a_block) ? 1 : 0;
    const Shape& image = graph.tensors[graph.inputs[0]].shape;
    many_channels += image[3] > 256 ? 1 : 0;
    large_images += image.elements() > 65536 ? 1 : 0;
  }
  EXPECT_GT(residual, 50);
  EXPECT_GT(many_channels, 0);
  EXPECT_GT(large_images, 0);
}

TEST(AimedGraphs, HaveOutputsThatTellSomethingHoweverDeep) {
  int outputs = 0, flat = 0;
  for (int seed = 0; seed < 12; ++seed) {
    const cases::Sample sample = cases::aimed_graph(seed, 40, narrow_aim());
    const conformance::Invokes results = must(conformance::run_oracle(Registry(), sample.model, sample.invokes));
    for (size_t i = 0; i < results[0].size(); ++i, ++outputs) {
      const auto &first = results[0][i].bytes, &second = results[1][i].bytes;
      size_t changed = 0;
      for (size_t k = 0; k < first.size(); ++k) changed += first[k] != second[k] ? 1 : 0;
      flat += changed * 10 < first.size() ? 1 : 0;
    }
  }
  EXPECT_LT(flat * 5, outputs) << "so many barely depend on the inputs";
}

TEST(Aim, IsReadFromListsAndWrittenBack) {
  EXPECT_EQ(must(parse_aim("CONV_2D, ADD,DEPTHWISE_CONV_2D", "int8")), narrow_aim());
  const Aim mixed = must(parse_aim("CONV_2D/int8,ADD,QUANTIZE", "float32,int8"));
  EXPECT_EQ(mixed, (Aim{{"float32", {"ADD"}}, {"int8", {"ADD", "CONV_2D", "QUANTIZE"}}}));
  EXPECT_EQ(conformance::flags_for(mixed), "--types float32,int8 --ops ADD,CONV_2D/int8,QUANTIZE");
  EXPECT_EQ(conformance::flags_for(must(parse_aim("", "uint8"))), "--types uint8");
  EXPECT_ERROR(parse_aim("CONV2D", ""), "--ops: fuzz has no operator 'CONV2D'; it has ADD, ");
  EXPECT_ERROR(parse_aim("ADD,", ""), "no operator ''");
  EXPECT_ERROR(parse_aim("ADD/int7", ""), "--ops: fuzz has no types 'int7'");
  EXPECT_ERROR(parse_aim("", "float"), "--types: fuzz has no types 'float'; it has float32, int16x8, int8, uint8");
  EXPECT_ERROR(parse_aim("QUANTIZE", "float32"), "no QUANTIZE among the types float32");
}

bool is_narrow(const sdk::NodeView& node) {
  return node.output().type == ElementType::int8 && node.output().shape[0] == 1 &&
         narrow_aim().at("int8").contains(std::string(node.node().op_name()));
}

TEST(Aim, CanBeWhatABackendClaims) {
  const PlantedBackend backend({.takes = is_narrow});
  EXPECT_EQ(must(conformance::claimed_part(backend.settings, must(parse_aim("", "int8,uint8")))), narrow_aim());
  EXPECT_ERROR(conformance::claimed_part(backend.settings, must(parse_aim("TANH", ""))), "claims no operator");
}

// Its table of scales ends at 256 channels, which the graphs without an aim never have.
TEST(Aim, FindsAFaultThatNeedsALargeSize) {
  const PlantedBackend backend(
      {.takes = is_narrow, .change_kernel = [](const sdk::NodeView& node, sdk::Kernel& kernel) {
         if (node.output().shape.back() <= 256) return;
         kernel.run = [right = kernel.run](const sdk::Call& call) {
           Status status = right(call);
           std::ranges::fill(call.write<int8_t>().subspan(256), 127);
           return status;
         };
       }});
  conformance::FuzzOptions options{.graphs = 60, .most_nodes = 2, .most_findings = 0};
  EXPECT_TRUE(must(conformance::fuzz(backend.settings, options)).findings.empty());
  options.aim = narrow_aim();
  EXPECT_FALSE(must(conformance::fuzz(backend.settings, options)).findings.empty());
}

}  // namespace
}  // namespace deputy::test
