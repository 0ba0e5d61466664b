#include "deputy/conformance/diff/other_inputs.h"

#include <algorithm>

#include "deputy/data/signature.h"

namespace deputy::conformance {
namespace {

// The answer must differ by far more than any rounding, or a bound for that would admit it.
constexpr double kMostAlikeDecibels = 15;

enum class Change { sort, blank, reverse, seed, count };

// Moving an input's own values about keeps them in the range that the model expects, as indices must be. Sorted ones
// make a smooth picture, to which a network answers quite differently than to noise. Small counts come last,
// for a loop that would not run at all on zeros and ones.
data::Array changed(data::Array array, Change change, uint32_t index) {
  if (!arrays::is_numeric(array.type)) return array;
  if (change == Change::seed) return data::Array::seeded(array.type, array.shape, 1, index);
  std::vector<arrays::Number> values(array.shape.elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = arrays::get(array, i);
  const auto is_less = [](arrays::Number a, arrays::Number b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  if (change == Change::reverse) std::ranges::reverse(values);
  if (change == Change::sort) std::ranges::sort(values, is_less);
  if (change == Change::blank && !values.empty()) {
    const arrays::Number least = std::ranges::min(values, is_less);
    for (size_t i = 0; i < values.size() / 2; ++i) values[i] = least;
  }
  for (size_t i = 0; change == Change::count && i < values.size(); ++i)
    values[i] = static_cast<arrays::Number>(2 + i % 5);
  for (size_t i = 0; i < values.size(); ++i) arrays::set(array, i, values[i]);
  return array;
}

// The signal to noise of the output that is most unlike its counterpart.
double likeness(const Runner& runner, const Arrays& first, const Arrays& second) {
  double least = accuracy::ErrorFigures::kMostDecibels;
  for (int i = 0; i < runner.output_count(); ++i) {
    const Tensor& tensor = *runner.output(i).info;
    if (!compare(first[i], second[i], Accuracy{.half = true}.bound(tensor)).ok())
      least = std::min(least, accuracy::measure(tensor, first[i], second[i]).snr_db);
  }
  return least;
}

}  // namespace

// The fast backend is good enough to choose among them.
Arrays other_inputs(const Registry& registry, const std::shared_ptr<const Model>& model, const Signature* signature,
                    const Arrays& inputs) {
  const auto interpreter = create_interpreter(model, {.backends = "cpu", .on_event = [](const Event&) {}}, registry);
  Result<Runner> runner = interpreter.ok() ? data::runner_for(**interpreter, signature) : interpreter.error();
  Arrays best = inputs;
  double least = std::numeric_limits<double>::infinity();
  for (const Change change : {Change::sort, Change::blank, Change::reverse, Change::seed, Change::count}) {
    if (!runner.ok() || least <= kMostAlikeDecibels || !(*interpreter)->reset_variables().ok()) break;
    Arrays candidate;
    for (const data::Array& input : inputs) candidate.push_back(changed(input, change, candidate.size()));
    const Result<Arrays> first = invoke_on(*runner, inputs), second = invoke_on(*runner, candidate);
    if (!first.ok() || !second.ok() || likeness(*runner, *first, *second) >= least) continue;
    least = likeness(*runner, *first, *second);
    best = std::move(candidate);
  }
  return best;
}

}  // namespace deputy::conformance
