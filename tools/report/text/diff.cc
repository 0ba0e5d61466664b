#include <algorithm>

#include "deputy/report/checks.h"
#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

using accuracy::ErrorFigures;
using conformance::Findings;

constexpr size_t kMostPartners = 5;
constexpr size_t kMostLayers = 200;

// The cells for signal to noise, mean error and largest error.
std::vector<std::string> figure_cells(const ErrorFigures& error) {
  if (error.largest == 0) return {"exact"};
  if (!std::isfinite(error.largest)) return {"no signal"};
  return {error.snr_db > -ErrorFigures::kMostDecibels ? format("{:.1f} dB", error.snr_db) : "no signal",
          format("{:+.2g}", error.mean), format("{:.3g}", error.largest)};
}

std::string outputs_table(const Findings& findings) {
  Table table({">output", "name", ">signal/noise", ">mean error", ">largest error"});
  for (size_t i = 0; i < findings.outputs.size(); ++i) {
    const conformance::OutputError& output = findings.outputs[i];
    std::vector<std::string> cells = output.error ? figure_cells(*output.error) : std::vector<std::string>{"no result"};
    cells.insert(cells.begin(), {format("{}", i), output.name});
    table.add(std::move(cells));
  }
  return findings.outputs.empty() ? "" : '\n' + line("End to end:") + table.render();
}

// A layer that is exact has nothing to show. Of a great many, those nearest to their bounds are listed.
std::string layers_table(const Model& model, const Findings& findings) {
  std::vector<const conformance::Layer*> shown;
  for (const conformance::Layer& layer : findings.layers) {
    if (layer.error.largest > 0) shown.push_back(&layer);
  }
  if (findings.layers.empty()) return "";
  if (shown.empty()) return '\n' + line("Each layer is exact, on the operands that it was given.");
  const size_t inexact = shown.size(), exact = findings.layers.size() - inexact;
  std::ranges::stable_sort(shown, std::greater(), &conformance::Layer::ratio);
  shown.resize(std::min(inexact, kMostLayers));
  std::ranges::sort(shown);

  Table table(
      {">subgraph", ">node", "operator", "backend", ">signal/noise", ">mean error", ">largest error", ">of its bound"});
  for (const conformance::Layer* layer : shown) {
    std::vector<std::string> cells = figure_cells(layer->error);
    cells.resize(3);
    cells.insert(cells.begin(), {layer->graph > 0 ? format("{}", layer->graph) : "", format("{}", layer->node),
                                 std::string(model.graphs[layer->graph].nodes[layer->node].op_name()), layer->backend});
    if (std::isfinite(layer->ratio)) cells.push_back(format("{:.0f}%", 100 * layer->ratio));
    table.add(std::move(cells));
  }
  std::string text = '\n' + line("Each layer, on the operands that it was given:") + table.render();
  if (inexact > shown.size())
    text += line("  and {} more with errors, which --json and --html list", inexact - shown.size());
  return exact > 0 ? text + line("  {} exact", count_of(exact, "other") + (exact == 1 ? " is" : " are")) : text;
}

std::string conclusion(const Model& model, const Findings& findings) {
  std::string text;
  for (const conformance::Culprit& culprit : findings.culprits) text += culprit_lines(model, culprit);
  if (!findings.culprits.empty())
    return text + '\n' + line("differ: found {}", count_of(findings.culprits.size(), "culprit"));
  if (!findings.fault.empty()) return line("differ: {}", findings.fault);
  for (const std::string& doubt : findings.doubts) text += line("inconclusive: {}", doubt);
  if (!text.empty()) return text;
  const auto is_exact = [](const conformance::OutputError& output) { return output.error->largest == 0; };
  const auto is_exact_layer = [](const conformance::Layer& layer) { return layer.error.largest == 0; };
  return line("all agree{}", std::ranges::all_of(findings.outputs, is_exact) && findings.notes.empty() &&
                                     std::ranges::all_of(findings.layers, is_exact_layer)
                                 ? ", to the bit"
                                 : "");
}

}  // namespace

std::string culprit_lines(const Model& model, const conformance::Culprit& culprit) {
  const Graph& graph = model.graphs[culprit.graph];
  const auto others = std::span(culprit.nodes).first(culprit.nodes.size() - 1);
  std::vector<std::string> partners;
  for (const int node : others) partners.push_back(graph.node_label(node));
  if (others.size() > kMostPartners) partners = {"nodes " + index_ranges(others)};
  std::string text =
      line("  {}{}{}{}", culprit.graph > 0 ? format("subgraph {}, ", culprit.graph) : "",
           graph.node_label(culprit.node()), culprit.verdict.backend.empty() ? "" : " on " + culprit.verdict.backend,
           partners.empty() ? "" : ", only together with " + join(partners));
  text += line("      {}", culprit.verdict.message);
  return culprit.reproducer.empty() ? text : text + line("      saved as {}", culprit.reproducer);
}

std::string to_text(const DiffReport& report) {
  const Findings& findings = report.findings;
  const std::string what = report.original_path.empty()
                               ? count_of(findings.layers.size(), "node") + " with the reference"
                               : format("its outputs with those of {} on the reference", report.original_path);
  std::string notes;
  for (const std::string& note : findings.notes) notes += line("note: {}", note);
  return line("{} on {}: compared {}", report.model_path, report.backends, what) +
         signature_line(data::coverage_of(report.model, report.signature)) + layers_table(report.model, findings) +
         outputs_table(findings) + '\n' + widened_lines(findings.facts) + notes + conclusion(report.model, findings);
}

}  // namespace deputy::report
