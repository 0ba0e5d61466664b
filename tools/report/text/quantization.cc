#include "deputy/report/quantization.h"

#include <cmath>
#include <map>

#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

using quantize::Deviation;
using quantize::Layer;

constexpr size_t kWorstLayers = 8;

std::string decibels(const Deviation& deviation) {
  return deviation.noise == 0 ? "exact" : format("{:.1f} dB", deviation.snr_db());
}

std::string percent(double share) { return format("{:.3g}%", 100 * share); }

std::string index_of(const Layer& layer) {
  return layer.place.graph == 0 ? std::to_string(layer.place.index)
                                : format("{}:{}", layer.place.graph, layer.place.index);
}

std::string pixel_range(const quantize::InputPixels& pixels) {
  return format("'{}' has {}", pixels.input, pixels.description);
}

std::string summary(const quantize::Report& report) {
  std::vector<std::string> forms;
  for (const Layer& layer : report.layers) forms.emplace_back(to_string(layer.form));
  Table table({"", ""});
  for (const quantize::InputPixels& pixels : report.pixel_ranges) table.add({"pixel range", pixel_range(pixels)});
  table.add({"size", format("{}, from {}", memory(report.file_bytes.after), memory(report.file_bytes.before))});
  table.add({"layers", forms.empty() ? "none to quantize" : tally(forms, forms.size())});
  if (const int64_t integer = report.integer_multiply_adds(); integer > 0) {
    const double share = static_cast<double>(integer) / static_cast<double>(report.multiply_adds());
    table.add({"multiply-adds", format("{:.1f}% in integers", std::floor(1000 * share) / 10)});
  }
  if (const auto& budget = report.budget) {
    table.add({"budget", format("{}: the {} is {:.4g} with {} raised, from {:.4g}; the bound is {:.4g}",
                                budget->met ? "met" : "NOT MET", budget->is_metric ? "metric" : "error", budget->after,
                                count_of(budget->raised_layers, "layer"), budget->before, budget->bound)});
  }
  for (const quantize::OutputError& output : report.outputs)
    table.add({"signal to noise", format("{} in '{}'", decibels(output.deviation), output.name)});
  return table.render();
}

// Reasons that differ only in the tensor that they name are one.
std::string exceptions(const quantize::Report& report) {
  std::map<std::tuple<int, quantize::Form, std::string>, std::vector<const Layer*>> groups;
  for (const Layer& layer : report.layers) {
    const size_t name_end = layer.reason.starts_with("tensor ") ? layer.reason.rfind("') ") : std::string::npos;
    const std::string reason =
        name_end == std::string::npos ? layer.reason : "a tensor" + layer.reason.substr(name_end + 2);
    if (!reason.empty()) groups[{layer.place.graph, layer.form, reason}].push_back(&layer);
  }
  Table table({"nodes", "operators", "form", "why"});
  for (const auto& [key, layers] : groups) {
    const auto& [graph, form, reason] = key;
    std::vector<int32_t> indices;
    std::vector<std::string> operators;
    for (const Layer* layer : layers) {
      indices.push_back(layer->place.index);
      operators.push_back(layer->op);
    }
    table.add({format("{}{}", graph == 0 ? "" : format("subgraph {}: ", graph), index_ranges(indices, 3)),
               tally(operators, 3), std::string(to_string(form)), layers.size() == 1 ? layers[0]->reason : reason});
  }
  return groups.empty() ? "" : format("\nNot {}:\n{}", report.mode, table.render());
}

std::string layer_table(const quantize::Report& report, bool every_layer) {
  std::vector<const Layer*> shown;
  for (const Layer& layer : report.layers) {
    if (every_layer || (layer.own && layer.own->noise > 0)) shown.push_back(&layer);
  }
  if (!every_layer) {
    std::ranges::stable_sort(shown, std::less(), [](const Layer* layer) { return layer->own->snr_db(); });
    shown.resize(std::min(shown.size(), kWorstLayers));
  }
  Table table({">node", "operator", "form", ">own SNR", ">SNR so far", ">clipped", ">range use", "output"});
  for (const Layer* layer : shown) {
    table.add({index_of(*layer), layer->op, std::string(to_string(layer->form)),
               layer->own ? decibels(*layer->own) : "", layer->accumulated ? decibels(*layer->accumulated) : "",
               layer->range_use ? percent(layer->own->clipped_share()) : "",
               layer->range_use ? percent(*layer->range_use) : "",
               layer->name.size() > 48
                   ? layer->name.substr(0, layer->name.find_first_of(";/", 32)).substr(0, 45) + "..."
                   : layer->name});
  }
  return shown.empty() ? ""
                       : format("\n{}:\n{}", every_layer ? "Layers" : "The layers with the most noise of their own",
                                table.render());
}

}  // namespace

std::string to_text(const quantize::Report& report, bool every_layer) {
  std::string text = line("{} is {}{}", report.output.empty() ? "The model" : report.output, report.mode,
                          report.samples > 0 ? format(", from {}", count_of(report.samples, "sample")) : "");
  text += summary(report) + exceptions(report);
  for (const bool repaired : {true, false}) {
    std::string lines;
    for (const quantize::Finding& finding : report.findings)
      lines += finding.repaired == repaired ? line("  {}", finding.message) : "";
    if (!lines.empty()) text += format("\n{}:\n{}", repaired ? "Repaired" : "Warnings", lines);
  }
  return text + layer_table(report, every_layer);
}

std::string to_text(const quantize::CalibrationReport& report) {
  std::string text = line("{} has the {} of {}, from {}", report.output, report.is_model ? "ranges" : "statistics",
                          count_of(report.tensors, "tensor"), count_of(report.samples, "sample"));
  for (const quantize::InputPixels& pixels : report.pixel_ranges)
    text += line("  pixel range  {}", pixel_range(pixels));
  return text;
}

}  // namespace deputy::report
