#include "deputy/accuracy/screen.h"

#include "deputy/accuracy/garbage.h"
#include "deputy/accuracy/noise.h"
#include "deputy/accuracy/trial_testbed.h"

namespace deputy::accuracy {
namespace {

// A float result passes if its errors are within these shares of its root mean square and of its largest element.
constexpr double kShareOfRms = 0x1p-7, kShareOfPeak = 0x1p-6;

// The least change to a quantized network's input makes every later node round differently, just as another device
// does. So runs on dithered operands show how far such a device may be. With so few samples, it needs a wide margin.
constexpr int kDitheredRuns = 2;
constexpr double kMargin = 3;

bool rounds_to_integers(const Graph& graph, const Partition& partition) {
  const auto is_quantized = [&](int tensor) {
    return tensor != kAbsent &&
           (!graph.tensors[tensor].quantization.empty() || graph.tensors[tensor].quantization.blocks);
  };
  return std::ranges::any_of(partition.nodes,
                             [&](int node) { return std::ranges::any_of(graph.nodes[node].inputs, is_quantized); });
}

// A float moves by a step of 8 bits if it will be rounded to that, and else by what 64 roundings to 16 bits add up to.
Values dithered(const Graph& graph, const ObservedRun& run, const Accuracy& accuracy, int seed) {
  const bool is_coarse = rounds_to_integers(graph, run.step.partition);
  Noise noise(Noise::Kind::typical, seed);
  Values operands = run.operands;
  for (auto& [tensor, value] : operands) {
    noise.disturb(value, {.bound = {.steps = accuracy.bound(graph.tensors[tensor]).steps},
                          .relative = 0x1p-8,
                          .of_range = is_coarse ? 0x1p-8 : 0});
  }
  return operands;
}

}  // namespace

Result<Screening> screen(Trial& trial, Backend& fast, const Accuracy& accuracy, const ObservedRun& run) {
  const Graph& graph = trial.graph();
  const std::array backends{&fast, &trial.oracle()};
  const Placed placed = DEPUTY_TRY(trial.compile(backends, run.step.partition.nodes, {}, run.step.partition.outputs));
  Screening screening{.expected = DEPUTY_TRY(run_steps(trial, placed.steps, run.operands))};
  std::erase_if(screening.expected, [&](const auto& value) { return !run.results.contains(value.first); });
  if (screening.expected.size() < run.results.size()) return screening;  // it has changed an input

  const bool has_slack = !accuracy.exact || !rounds_to_integers(graph, run.step.partition);
  const auto bound_of = [&](int tensor) { return Bound{.steps = accuracy.bound(graph.tensors[tensor]).steps}; };
  std::map<int32_t, Distance> open;  // the slack of each result that has not yet passed
  for (const auto& [tensor, expected] : screening.expected) {
    screening.is_telling = screening.is_telling || !admits_zeros(graph.tensors[tensor], expected, bound_of(tensor));
    if (expected == run.results.at(tensor)) continue;
    Distance& slack = open[tensor];
    if (!has_slack || !arrays::is_floating(expected.type)) continue;
    const Distance size = distance(expected, arrays::Array::zeros(expected.type, expected.shape));
    slack = {kShareOfPeak * size.largest, kShareOfRms * size.rms};
  }
  const auto passes = [&](const auto& entry) {
    const auto& [tensor, slack] = entry;
    const arrays::Array& expected = screening.expected.at(tensor);
    return compare(expected, run.results.at(tensor), bound_of(tensor), {slack}).ok() &&
           !admits_zeros(graph.tensors[tensor], expected, bound_of(tensor), slack);
  };
  std::erase_if(open, passes);
  for (int seed = 0; has_slack && !run.is_suspect && seed < kDitheredRuns && !open.empty(); ++seed) {
    const Result<Values> moved = run_steps(trial, placed.steps, dithered(graph, run, accuracy, seed));
    if (!moved.ok()) break;
    for (auto& [tensor, slack] : open) slack.widen(distance(screening.expected.at(tensor), moved->at(tensor)), kMargin);
    std::erase_if(open, passes);
  }
  screening.is_passed = open.empty();
  return screening;
}

}  // namespace deputy::accuracy
