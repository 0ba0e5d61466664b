#include "deputy/accuracy/judge.h"

#include "deputy/accuracy/elements.h"
#include "deputy/accuracy/garbage.h"
#include "deputy/accuracy/truth.h"
#include "deputy/ops/work.h"

namespace deputy::accuracy {
namespace {

using enum Noise::Kind;

// The noise only samples the errors that are allowed, and a backend's own may fall somewhat worse. Those of a deep
// group have a longer tail.
constexpr double kSafetyFactor = 2, kSafetyFactorIfDeep = 3;
constexpr int kDeep = 16;

// An error that is still this far outside its bound after some noise is not worth more runs of the oracle.
constexpr double kHopeless = 30;

// An error in a few elements may be a threshold that was crossed, which only some samples of noise cross too.
bool is_widespread(const arrays::Array& expected, const arrays::Array& actual) {
  constexpr double kManyElements = 16;
  const Distance error = distance(expected, actual);
  return error.largest > 0 &&
         std::pow(error.rms / error.largest, 2) * static_cast<double>(expected.shape.elements()) >= kManyElements;
}

// Every node could err in the same direction, but a bound for that admits anything after a few dozen. Where the
// backend's own node-by-node results are known, they show what it really does.
std::vector<Noise::Kind> samples_for(int depth, bool has_own) {
  if (depth == 1) return {full, full, up, down, full, full};
  if (!has_own) return {typical, typical, full, full, up, down};
  if (depth > kDeep) return {typical, typical, typical, typical, typical, typical};
  return {typical, typical, typical, full, full, full};
}

// Such a node rounds its float input to 8 bits, in a way of its backend's choosing, or not at all.
bool has_dynamic_range(const ops::Operands& node) {
  if (!node.has(0) || node[0].type != ElementType::float32 || node.output().type != ElementType::float32) return false;
  for (int i = 1; i < node.size(); ++i) {
    if (node.has(i) && bit_width(node[i].type) <= 8 && (!node[i].quantization.empty() || node[i].quantization.blocks))
      return true;
  }
  return false;
}

// An overflow is a fault and no rounding, so a float that is too large stays as it is.
Values in_16_bits(Values values) {
  for (auto& [tensor, value] : values) {
    for (int64_t i = 0; value.type == ElementType::float32 && i < value.shape.elements(); ++i) {
      const float stored = to_float(to_float16(static_cast<float>(arrays::get(value, i))));
      if (std::isfinite(stored)) arrays::set(value, i, stored);
    }
  }
  return values;
}

template <class Map>
std::vector<int32_t> keys_of(const Map& map) {
  std::vector<int32_t> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace

Judge::Judge(Testbed& testbed, const Accuracy& accuracy, const Nodes& nodes) : testbed_(testbed), accuracy_(accuracy) {
  const Graph& graph = testbed.graph();
  for (const int node : nodes) {
    for (const int tensor : graph.nodes[node].outputs) writers_[tensor] = node;
    for (const int tensor : graph.nodes[node].inputs) {
      if (tensor != kAbsent && graph.tensors[tensor].is_variable) writers_[tensor] = node;
    }
  }
}

int64_t Judge::terms(int node) const {
  const ops::TensorList shapes(testbed_.tensors());
  return ops::terms_of({testbed_.graph().nodes[node], shapes});
}

Bound Judge::bound(int tensor) const {
  const Tensor& result = testbed_.tensors()[tensor];
  const auto writer = writers_.find(tensor);
  if (writer == writers_.end()) return accuracy_.bound(result);
  return accuracy_.bound(result, testbed_.graph().nodes[writer->second].op_name(), terms(writer->second));
}

bool Judge::is_excused_by_tolerance(int tensor, const arrays::Array& expected, const arrays::Array& actual) const {
  if (accuracy_.tolerances.empty()) return false;
  const Tensor& details = testbed_.tensors()[tensor];
  return is_near(tensor, expected, actual) && !compare(expected, actual, accuracy_.bound(details)).ok() &&
         measure(details, expected, actual).is_garbage();
}

Noise::Amount Judge::amount_for(int node, int tensor, bool is_computed, Noise::Kind kind) const {
  const ops::TensorList shapes(testbed_.tensors());
  const auto count = static_cast<double>(terms(node));
  const double summing = count > 1 ? 4 * Accuracy().roundoff() * std::sqrt(count) : 0;
  Noise::Amount amount{.relative = summing + (accuracy_.half ? 2 * accuracy_.roundoff() : 0),
                       .of_range = has_dynamic_range({testbed_.graph().nodes[node], shapes}) ? 1.0 / 254 : 0};
  // A loop's counter is exact on any device, and noise in it would excuse any answer from a comparison.
  const std::vector<int32_t>& outputs = testbed_.graph().nodes[node].outputs;
  const bool is_comparison = !outputs.empty() && testbed_.tensors()[outputs[0]].type == ElementType::boolean;
  amount.spares_counts = is_comparison || (!is_computed && count == 1 && amount.of_range == 0);
  if (is_computed) amount.bound = bound(tensor);
  // A small float16 is far more precise than its bound says.
  if (kind == typical) amount.bound.share = std::min(amount.bound.share, Accuracy().bound(Tensor()).share);
  return amount;
}

Result<Values> Judge::run_oracle(const Nodes& nodes, const Values& operands, Noise* noise) const {
  const Graph& graph = testbed_.graph();
  Values written;
  for (const int node : nodes) {
    Values own;
    for (const int tensor : partition_of(graph, node).inputs) {
      const bool is_computed = written.contains(tensor);
      if (!is_computed && !operands.contains(tensor)) continue;  // a constant
      arrays::Array& value = own[tensor] = (is_computed ? written : operands).at(tensor);
      if (noise != nullptr)
        noise->disturb(value,
                       amount_for(node, tensor, is_computed || graph.tensors[tensor].is_variable, noise->kind()));
    }
    for (auto& [tensor, value] : DEPUTY_TRY(testbed_.run_on_oracle(node, own))) written[tensor] = std::move(value);
  }
  return written;
}

std::vector<double> Judge::truth_of(int index, int tensor, const Values& operands) const {
  const Node& node = testbed_.graph().nodes[index];
  const auto output = std::ranges::find(node.outputs, tensor);
  if (accuracy_.exact || output == node.outputs.end()) return {};
  const auto value_of = [&](int operand) -> Result<arrays::Array> {
    if (operands.contains(operand)) return operands.at(operand);
    return testbed_.constant(operand);
  };
  return true_result(node, testbed_.tensors(), value_of, static_cast<int>(output - node.outputs.begin()),
                     [&] { return testbed_.make_oracle(); });
}

Result<Judgement> Judge::judge(const Nodes& nodes, const Values& operands, const Values& results,
                               const Known& known) const {
  const Graph& graph = testbed_.graph();
  std::map<int32_t, Allowance> open;  // the results that have not yet been found right
  for (const auto& [tensor, value] : results) {
    if (operands.contains(tensor) && !graph.tensors[tensor].is_variable)
      return Judgement{format("it wrote to its input, {}", graph.tensor_label(tensor)), "", kInfinity};
    if (known.own == nullptr || !is_near(tensor, known.own->at(tensor), value)) open[tensor];
  }
  const Nodes needed = ancestors(graph, nodes, keys_of(open));
  const Values computed = known.right == nullptr ? DEPUTY_TRY(run_oracle(needed, operands)) : Values();
  const Values& right = known.right != nullptr ? *known.right : computed;

  Judgement judgement;
  const auto difference_of = [&](const auto& entry) {
    return compare(right.at(entry.first), results.at(entry.first), bound(entry.first), entry.second);
  };
  double worst = 0;
  std::map<int32_t, Distance> slacks;  // that results have needed
  const auto close_those_that_fit = [&] {
    worst = 0;
    std::erase_if(open, [&](const auto& entry) {
      const auto& [tensor, allowance] = entry;
      const double ratio = difference_of(entry).ratio;
      worst = std::max(worst, ratio);
      if (ratio > 1) return false;
      judgement.ratio = std::max(judgement.ratio, ratio);
      if (is_excused_by_tolerance(tensor, right.at(tensor), results.at(tensor)))
        judgement.doubt = format("{} is garbage, which only its widened bound admits", graph.tensor_label(tensor));
      if (allowance.slack.largest == 0) return true;
      slacks[tensor] = allowance.slack;
      if (const char* garbage =
              garbage_admitted(graph.tensors[tensor], right.at(tensor), bound(tensor), allowance.slack))
        judgement.doubt = format("rounding moves {} so far that {} would pass", graph.tensor_label(tensor), garbage);
      return true;
    });
  };
  close_those_that_fit();

  const auto blame = [&](const auto& entry) {
    const int tensor = entry.first;
    const std::string how = explain(right.at(tensor), results.at(tensor), bound(tensor), entry.second);
    return Judgement{format("{} {}", graph.tensor_label(tensor), how), "", difference_of(entry).ratio};
  };
  // However wide a deep group's bound gets, no rounding turns a signal into one value.
  const int depth = depth_of(graph, needed);
  for (const auto& entry : open) {
    const arrays::Array &expected = right.at(entry.first), &actual = results.at(entry.first);
    if (depth > kDeep && is_uniform(actual) && !is_uniform(expected) && is_widespread(expected, actual))
      return blame(entry);
  }

  std::map<int32_t, std::vector<double>> truths;
  for (auto& [tensor, allowance] : open) {
    if (needed.size() == 1) allowance.truth = truths[tensor] = truth_of(needed[0], tensor, operands);
  }
  const double factor = depth > kDeep ? kSafetyFactorIfDeep : kSafetyFactor;
  const auto widen = [&](const Values& sample) {
    for (auto& [tensor, allowance] : open) allowance.slack.widen(distance(right.at(tensor), sample.at(tensor)), factor);
    close_those_that_fit();
  };
  widen(known.own != nullptr ? *known.own : right);

  std::vector<Noise::Kind> samples = samples_for(depth, known.own != nullptr);
  const auto is_inexact = [&](const auto& operand) {
    return graph.tensors[operand.first].quantization.empty() || graph.tensors[operand.first].is_variable;
  };
  if (depth == 1 && std::ranges::none_of(operands, is_inexact)) samples.clear();
  for (int i = 0; i < std::ssize(samples) && !open.empty(); ++i) {
    if (worst > kHopeless && i >= (depth == 1 ? 1 : 2) && (depth == 1 || known.own != nullptr)) {
      const int tensor = open.begin()->first;
      if (depth > kDeep || (open.size() == 1 && is_widespread(right.at(tensor), results.at(tensor)))) break;
    }
    Noise noise(samples[i], i);
    judgement.is_marginal = samples[i] != typical;
    // Noise can make an index invalid, and then tells nothing.
    if (const auto moved = run_oracle(ancestors(graph, needed, keys_of(open)), operands, &noise); moved.ok())
      widen(*moved);
  }
  // Noise only scales an operand, but 16 bits also round a very small one to zero.
  if (!open.empty() && depth == 1 && accuracy_.half && !accuracy_.is_half_assumed) {
    const Result<Values> stored = run_oracle(needed, in_16_bits(operands));
    std::erase_if(open, [&](const auto& entry) {
      return stored.ok() &&
             compare(stored->at(entry.first), results.at(entry.first), bound(entry.first), entry.second).ok();
    });
  }
  if (open.empty()) {
    // A stale answer is stale as a whole, so one result that tells the two apart is enough.
    const auto admits_other = [&](const auto& result) {
      const int tensor = result.first;
      return compare(right.at(tensor), known.other->at(tensor), bound(tensor), {slacks[tensor]}).ok();
    };
    if (known.other != nullptr && !slacks.empty() && std::ranges::all_of(results, admits_other))
      judgement.doubt = "rounding moves the results so far that another input's answer would pass";
    return judgement;
  }
  return blame(*std::ranges::max_element(open, {}, [&](const auto& entry) { return difference_of(entry).ratio; }));
}

}  // namespace deputy::accuracy
