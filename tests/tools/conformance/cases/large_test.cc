// The large cases can tell a wrong backend from a right one. Only `LargeOutputs` runs them all.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>

#include "deputy/cases/cases.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using Stored = std::vector<double>;

std::vector<cases::Case> cases_under(const std::string& prefix) {
  std::vector<cases::Case> chosen = cases::all_cases();
  std::erase_if(chosen, [&](const cases::Case& c) { return !(c.name() + "/").starts_with(prefix + "/"); });
  return chosen;
}

// Evenly spaced elements, at a step that is no multiple of a count of channels.
Stored some_of(const data::Array& array, int64_t most) {
  int64_t step = 1 + array.shape.elements() / most;
  while (std::gcd(step, array.shape.elements()) > 1) ++step;
  Stored numbers;
  for (int64_t i = 0; i < array.shape.elements(); i += step)
    numbers.push_back(static_cast<double>(data::get(array, i)));
  return numbers;
}

// By output, and then by invoke.
std::vector<std::vector<Stored>> oracle_outputs(const cases::Sample& sample, int64_t most = 500) {
  const auto interpreter = must(create_interpreter(sample.model, {.backends = "reference"}));
  std::vector<std::vector<Stored>> all(sample.model->graphs[0].outputs.size());
  for (const std::vector<data::Array>& invoke : sample.invokes) {
    Arrays inputs;
    for (const data::Array& input : invoke) inputs.push_back({input.type, input.shape, input.bytes});
    Arrays outputs = must(run(*interpreter, inputs));
    for (size_t i = 0; i < all.size(); ++i)
      all[i].push_back(some_of({outputs[i].type, outputs[i].shape, std::move(outputs[i].bytes)}, most));
  }
  return all;
}

double deviation_of(const Stored& numbers) {
  double sum = 0, squares = 0;
  for (const double number : numbers) {
    sum += number;
    squares += number * number;
  }
  const auto count = static_cast<double>(numbers.size());
  return std::sqrt(squares / count - sum * sum / count / count);
}

// As a share of the first's deviation. It is about 1.4 if the two are unrelated.
double change_between(const Stored& a, const Stored& b) {
  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(squares / static_cast<double>(a.size())) / deviation_of(a);
}

// A RELU's zeros are at the lowest stored number, but are not saturated.
double saturated_share(const Tensor& tensor, const Stored& numbers) {
  if (tensor.quantization.empty()) return 0;
  const int levels = 1 << bit_width(tensor.type), lowest = tensor.type == ElementType::uint8 ? 0 : -levels / 2;
  const auto is_at_an_end = [&](double number) {
    return number != tensor.quantization.zero_point() && (number == lowest || number == lowest + levels - 1);
  };
  return static_cast<double>(std::ranges::count_if(numbers, is_at_an_end)) / static_cast<double>(numbers.size());
}

void expect_telling(const cases::Case& c) {
  SCOPED_TRACE(c.name());
  cases::Sample sample = c.make();
  const Graph& graph = sample.model->graphs[0];
  const bool is_network = std::islower(c.subject[std::string_view("large/").size()]) != 0;
  if (!is_network) {
    EXPECT_EQ("large/" + std::string(graph.nodes.back().op_name()), c.subject);
  } else if (sample.invokes.size() == 1) {
    sample.invokes.push_back(sample.invokes[0]);
    for (data::Array& input : sample.invokes[1]) {
      const auto shift = static_cast<int64_t>(data::byte_size(input.type, {101}));
      std::rotate(input.bytes.begin(), input.bytes.begin() + shift, input.bytes.end());
    }
  }
  // Nearly all of a long softmax is zero, so it is read whole, and need only have several levels.
  const bool is_sparse = graph.nodes.back().code == OpCode::softmax && c.variant.find("rows/") == std::string::npos;
  const auto outputs = oracle_outputs(sample, is_sparse ? INT32_MAX : 500);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.outputs[i]];
    Stored numbers;
    for (const Stored& invoke : outputs[i]) numbers.insert(numbers.end(), invoke.begin(), invoke.end());
    ASSERT_TRUE(std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }));
    if (is_sparse) {
      const double floor = tensor.quantization.empty() ? 0.01 : tensor.quantization.zero_point() + 3;
      EXPECT_GE(std::ranges::count_if(numbers, [&](double number) { return number > floor; }), 5);
      continue;
    }
    std::map<double, size_t> counts;
    size_t commonest = 0;
    for (const double number : numbers) commonest = std::max(commonest, ++counts[number]);
    EXPECT_TRUE(numbers.size() < 4 || commonest * 3 < numbers.size() * 2) << commonest << " of " << numbers.size();
    EXPECT_TRUE(saturated_share(tensor, numbers) < 0.15) << "saturated " << saturated_share(tensor, numbers);
    if (is_network) {
      const double steps = deviation_of(numbers), least = tensor.quantization.empty() ? 0.1 : 12;
      EXPECT_TRUE(steps > least) << "deviation " << steps;
    }
    // The largest of evenly spaced values are always the same, but their indices are not.
    if (outputs[i].size() > 1 && (graph.nodes.back().code != OpCode::topk_v2 || i == 1)) {
      const double change = change_between(outputs[i][0], outputs[i][1]);
      EXPECT_TRUE(change > (c.subject == "large/partition" ? 1 : 0.1)) << "change " << change;
    }
  }
}

constexpr int kShards = 4;
using LargeOutputs = testing::TestWithParam<int>;

TEST_P(LargeOutputs, VaryAndAreNotSaturated) {
  const std::vector<cases::Case> all = cases_under("large");
  ASSERT_GT(all.size(), 5000u);
  for (size_t i = GetParam(); i < all.size(); i += kShards) expect_telling(all[i]);
}

INSTANTIATE_TEST_SUITE_P(Each, LargeOutputs, testing::Range(0, kShards));

TEST(LargeCases, CarryAFaultFromAnyDepthToTheOutput) {
  for (const char* variant :
       {"chain/conv/1100", "chain/add/1100", "chain/depthwise/300", "residual/inverted/270", "nested_skips/10"}) {
    cases::Sample sample = cases_under(format("large/partition/int8/{}", variant)).at(0).make();
    sample.invokes.resize(1);
    const Graph& graph = sample.model->graphs[0];
    ASSERT_EQ(graph.outputs.size(), 1u);
    const Stored right = oracle_outputs(sample)[0][0];
    for (const size_t node : {size_t{0}, size_t{1}, (graph.nodes.size() / 8) * 4 + 2}) {
      const auto model = std::make_shared<Model>(*sample.model);
      Tensor& weights = model->graphs[0].tensors[graph.nodes[node].inputs[1]];
      ASSERT_TRUE(weights.data) << variant << node;
      const std::vector<std::byte> zeros(weights.data->size());
      weights.data = zeros;
      EXPECT_GT(change_between(right, oracle_outputs({model, sample.invokes})[0][0]), 0.3)
          << variant << ", node " << node;
    }
  }
}

// The lowest and the highest accumulator of a FULLY_CONNECTED with one row.
std::pair<double, double> range_of_sums(const cases::Sample& sample) {
  const Graph& graph = sample.model->graphs[0];
  const auto operand = [&](int i) -> const Tensor& { return graph.tensors[graph.nodes[0].inputs[i]]; };
  const auto constant = [&](int i) {
    return data::Array{operand(i).type, operand(i).shape, {operand(i).data->begin(), operand(i).data->end()}};
  };
  const Stored weights = some_of(constant(1), INT32_MAX), bias = some_of(constant(2), INT32_MAX);
  const int input_zero = operand(0).quantization.zero_point(), weight_zero = operand(1).quantization.zero_point();
  Stored sums;
  for (const std::vector<data::Array>& invoke : sample.invokes) {
    const Stored x = some_of(invoke[0], INT32_MAX);
    for (size_t unit = 0; unit < bias.size(); ++unit) {
      double& sum = sums.emplace_back(bias[unit]);
      for (size_t i = 0; i < x.size(); ++i) sum += (x[i] - input_zero) * (weights[unit * x.size() + i] - weight_zero);
    }
  }
  return {std::ranges::min(sums), std::ranges::max(sums)};
}

TEST(LargeCases, HaveTheSumsThatTheyName) {
  const std::pair<const char*, double> magnitudes[] = {
      {"past_16_bits", 0x1p16}, {"past_24_bits", 0x1p24}, {"near_31_bits", 0x1.8p30}};
  int checked = 0;
  for (const cases::Case& c : cases_under("large/FULLY_CONNECTED")) {
    if (c.types == "dynamic8" || c.variant.ends_with("cancelled") || c.variant.ends_with("returning")) continue;
    for (const auto& [name, least] : magnitudes) {
      if (!c.variant.starts_with("sums/") || c.variant.find(name) == std::string::npos) continue;
      const auto [lowest, highest] = range_of_sums(c.make());
      EXPECT_GT(std::min(-lowest, highest), least) << c.name();
      EXPECT_LT(std::max(-lowest, highest), 0x1p31) << c.name();
      ++checked;
    }
  }
  EXPECT_EQ(checked, 27);
}

}  // namespace
}  // namespace deputy::test
