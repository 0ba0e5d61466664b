#include "deputy/report/scores.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace deputy::report {
namespace {

// The length of each list of scores in [classes], [batch, classes], [batch, 1, 1, classes] and the like; else 0.
size_t class_count(const Output& output) {
  const Shape& shape = output.array.shape;
  if (!data::is_numeric(output.array.type) || shape.rank() == 0 || shape.elements() == 0) return 0;
  const int64_t per_item = shape.elements(shape.rank() > 1 ? 1 : 0, shape.rank());
  return std::ranges::find(shape, per_item) != shape.end() ? per_item : 0;
}

std::vector<Score> best_of(const Output& output, size_t first, const std::vector<std::string>& names, size_t count) {
  std::vector<Score> scores;
  scores.reserve(names.size());
  for (int i = 0; i < std::ssize(names); ++i) scores.push_back({i, static_cast<double>(output.real(first + i))});
  std::ranges::stable_sort(scores, std::greater(), [](const Score& score) {
    return std::isnan(score.value) ? -std::numeric_limits<double>::infinity() : score.value;
  });
  scores.resize(std::min(count, scores.size()));
  for (Score& score : scores) score.label = names[score.index];
  return scores;
}

Error explain_mismatch(const std::vector<Output>& outputs, const std::optional<data::Labels>& labels) {
  std::vector<std::string> found;
  std::string_view advice;
  for (const Output& output : outputs) {
    const size_t classes = class_count(output);
    found.push_back(classes > 1 ? format("'{}' has {} classes", output.name, classes)
                                : format("'{}' is {}{}", output.name, output.array.type, output.array.shape));
    if (!labels || classes <= 1) continue;
    if (classes == labels->count() + 1) advice = "; if class 0 is the background, add a first line for it";
    if (classes == labels->count() - 1) advice = "; if the first line is a heading or the background, remove it";
  }
  if (!labels) return Error("no output is a list of scores: {}", join(found));
  return Error("the file has {}, but output {}{}", count_of(labels->count(), "label"), join(found), advice);
}

}  // namespace

bool Output::is_integral() const { return !data::is_floating(array.type) && tensor->quantization.empty(); }

data::Number Output::real(size_t index) const {
  const Quantization& quantization = tensor->quantization;
  const data::Number stored = data::get(array, index);
  if (quantization.empty() || data::is_floating(array.type)) return stored;
  size_t channel = 0;
  if (quantization.per_channel()) {
    channel = index / array.shape.elements(quantization.axis + 1, array.shape.rank()) % quantization.scales.size();
  }
  return (stored - quantization.zero_points[channel]) * quantization.scales[channel];
}

std::vector<data::Number> Output::first_values(size_t most) const {
  std::vector<data::Number> values;
  while (values.size() < std::min<size_t>(most, array.shape.elements())) values.push_back(real(values.size()));
  return values;
}

Range Output::range() const {
  Range range{NAN, NAN, 0};
  for (int64_t i = 0; i < array.shape.elements(); ++i) {
    const auto value = static_cast<double>(real(i));
    range.min = std::fmin(range.min, value);
    range.max = std::fmax(range.max, value);
    range.mean += std::isnan(value) ? 0 : value;
    range.nans += std::isnan(value);
  }
  const int64_t numbers = array.shape.elements() - range.nans;
  range.mean = numbers > 0 ? range.mean / static_cast<double>(numbers) : NAN;
  return range;
}

std::vector<Output> copy_outputs(const Runner& runner) {
  std::vector<Output> outputs;
  for (int i = 0; i < runner.output_count(); ++i) {
    const TensorView view = runner.output(i);
    outputs.push_back(
        {runner.output_name(i), view.info, {view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}}});
  }
  return outputs;
}

Status rank_classes(std::vector<Output>& outputs, size_t count, const std::optional<data::Labels>& labels) {
  bool ranked = false;
  for (Output& output : outputs) {
    const size_t classes = class_count(output);
    if (classes == 0 || (!labels && (classes == 1 || output.is_integral()))) continue;
    const auto names = labels ? labels->names_for(classes) : std::vector<std::string>(classes);
    if (!names) continue;
    const auto elements = static_cast<size_t>(output.array.shape.elements());
    for (size_t first = 0; first < elements; first += classes) {
      output.top.push_back(best_of(output, first, *names, count));
    }
    ranked = true;
  }
  if (!ranked) return explain_mismatch(outputs, labels);
  return {};
}

}  // namespace deputy::report
