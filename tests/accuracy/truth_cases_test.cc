// The oracle's integer kernels and its float ones are written apart, so each is a check of the other.
#include <set>

#include "deputy/accuracy/truth.h"
#include "deputy/base/abi_config.h"
#include "deputy/cases/cases.h"
#include "deputy/reference/backend.h"
#include "deputy/runtime/host/backend.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

constexpr int kOneCaseIn = 7;
constexpr int64_t kMostElements = 10'000;

TEST(TruthOfCases, IsWithinAStepOfTheOracleOnBytes) {
  int position = 0;
  std::set<std::string> operators;
  for (const cases::Case& each : cases::all_cases()) {
    const bool is_on_bytes = each.types == "int8" || each.types == "uint8" || each.types == "int8x4";
    if (!is_on_bytes || each.subject.find('/') != std::string::npos || position++ % kOneCaseIn != 0) continue;
    const cases::Sample sample = each.make();
    const Graph& graph = sample.model->graphs[0];
    const auto is_large = [](const Tensor& tensor) { return tensor.shape.elements() > kMostElements; };
    if (graph.nodes.size() != 1 || std::ranges::any_of(graph.tensors, is_large)) continue;

    const auto value_of = [&](int index) -> Result<arrays::Array> {
      const Tensor& tensor = graph.tensors[index];
      const auto input = std::ranges::find(graph.inputs, index);
      if (input != graph.inputs.end()) return sample.invokes[0][input - graph.inputs.begin()];
      DEPUTY_REQUIRE(tensor.data, "it has no value");
      return arrays::Array{tensor.type, tensor.shape, {tensor.data->begin(), tensor.data->end()}};
    };
    const auto make_oracle = [] { return Backend::create(*reference::backend(), HostConfig(1, 0, {}, nullptr), {}); };
    const std::vector<double> truth = true_result(graph.nodes[0], graph.tensors, value_of, 0, make_oracle);
    if (truth.empty()) continue;
    operators.insert(each.subject);

    test::Arrays inputs;
    for (const arrays::Array& input : sample.invokes[0]) inputs.push_back({input.type, input.shape, input.bytes});
    const test::Array output = test::must(test::run(sample.model, inputs))[0];
    const arrays::Array stored{output.type, output.shape, output.bytes};
    ASSERT_EQ(std::ssize(truth), stored.shape.elements()) << each.name();
    double farthest = 0;
    for (size_t i = 0; i < truth.size(); ++i)
      farthest = std::max(farthest, std::abs(truth[i] - static_cast<double>(arrays::get(stored, i))));
    EXPECT_LE(farthest, 1.01) << each.name();
  }
  EXPECT_GE(operators.size(), 50);
}

}  // namespace
}  // namespace deputy::accuracy
