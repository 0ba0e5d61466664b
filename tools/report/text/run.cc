#include <algorithm>

#include "deputy/report/reports.h"
#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

constexpr size_t kMostValues = 10;
constexpr size_t kMostItems = 8;  // of a batch

std::string value_lines(const Output& output) {
  std::vector<std::string> values;
  for (const data::Number value : output.first_values(kMostValues)) {
    values.push_back(output.is_integral() ? format("{:.0f}", value) : format("{:.4g}", static_cast<double>(value)));
  }
  if (values.empty()) return {};
  if (std::ssize(values) == output.array.shape.elements()) return line("  {}", join(values, " "));
  const Range range = output.range();
  return line("  {} ...", join(values, " ")) + line("  min {:.4g}, max {:.4g}, mean {:.4g}{}", range.min, range.max,
                                                    range.mean, range.nans > 0 ? format(", {} NaN", range.nans) : "");
}

std::string score_table(const Output& output) {
  Table table({">item", ">class", ">score", "label"});
  for (size_t item = 0; item < std::min(output.top.size(), kMostItems); ++item) {
    std::string heading = output.top.size() > 1 ? format("{}", item) : "";
    for (const Score& score : output.top[item]) {
      table.add({heading, format("{}", score.index), format("{:.4f}", score.value), score.label});
      heading.clear();
    }
  }
  const bool cut = output.top.size() > kMostItems;
  return table.render() + (cut ? line("  ... and {} more; --json has all", output.top.size() - kMostItems) : "");
}

}  // namespace

std::string to_text(const RunReport& report) {
  std::string text = signature_line(data::coverage_of(report.interpreter.model(), report.signature));
  for (int i = 0; i < std::ssize(report.inputs); ++i) {
    const data::Array& array = report.inputs[i].array;
    text += line("input {} '{}': {}{}", i, report.runner.input_name(i), array.type, array.shape);
    text += line("  {}", report.inputs[i].source);
  }
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    const Output& output = report.outputs[i];
    const bool numeric = data::is_numeric(output.array.type);
    const bool dequantized = numeric && !data::is_floating(output.array.type) && !output.is_integral();
    text += line("output {} '{}': {}{}{}", i, output.name, output.array.type, output.array.shape,
                 dequantized ? ", shown dequantized" : "");
    if (numeric) text += output.top.empty() ? value_lines(output) : score_table(output);
  }

  std::vector<std::string> backends;
  for (const NodePlacement& node : report.runner.plan().nodes) backends.push_back(node.backend);
  text += line("{}{} {}{}", count_of(report.latency.runs, "run"), report.latency.runs > 1 ? ", median" : " in",
               duration(report.latency.median_ns), backends.empty() ? "" : "; nodes: " + tally(backends, SIZE_MAX));
  return text;
}

}  // namespace deputy::report
