#include "deputy/quantize/json.h"
#include "deputy/quantize/report.h"

namespace deputy::quantize {
namespace {

// JSON has no infinity, so the ratios of exact and of ruined results stop here.
double decibels(const Deviation& deviation) { return std::clamp(deviation.snr_db(), -200.0, 200.0); }

Json layer_json(const Layer& layer) {
  const auto own = [&](const auto& figure) { return layer.own ? Json(std::invoke(figure, *layer.own)) : Json(); };
  return {{"subgraph", layer.place.graph},
          {"index", layer.place.index},
          {"op", layer.op},
          {"name", layer.name},
          {"form", to_string(layer.form)},
          {"reason", layer.reason},
          {"multiply_adds", layer.multiply_adds},
          {"quantized_index", layer.written >= 0 ? Json(layer.written) : Json()},
          {"snr_db", own(decibels)},
          {"accumulated_snr_db", layer.accumulated ? Json(decibels(*layer.accumulated)) : Json()},
          {"mean_error", own(&Deviation::mean_error)},
          {"largest_error", own(&Deviation::largest_error)},
          {"clipped", own(&Deviation::clipped_share)},
          {"range_use", layer.range_use ? Json(*layer.range_use) : Json()}};
}

Json finding_json(const Finding& finding) {
  return {{"subgraph", finding.node ? Json(finding.node->graph) : Json()},
          {"index", finding.node ? Json(finding.node->index) : Json()},
          {"kind", finding.kind},
          {"message", finding.message},
          {"repaired", finding.repaired}};
}

Json output_json(const OutputError& output) {
  return {{"subgraph", output.graph}, {"name", output.name}, {"snr_db", decibels(output.deviation)}};
}

Json pixels_json(const InputPixels& pixels) {
  return {{"subgraph", pixels.graph}, {"input", pixels.input},   {"mean", pixels.mean},
          {"std", pixels.deviation},  {"source", pixels.source}, {"description", pixels.description}};
}

Json budget_json(const BudgetOutcome& budget) {
  return {{"measure", budget.is_metric ? "metric" : "error"},
          {"bound", budget.bound},
          {"before", budget.before},
          {"after", budget.after},
          {"met", budget.met},
          {"raised_layers", budget.raised_layers},
          {"evaluations", budget.evaluations}};
}

template <class T>
Json list_json(const std::vector<T>& items, Json (*write)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(write(item));
  return list;
}

}  // namespace

std::string to_json(const Report& report) {
  return dump({{"model", report.model},
               {"output", report.output},
               {"mode", report.mode},
               {"samples", report.samples},
               {"compared_samples", report.compared_samples},
               {"pixel_ranges", list_json(report.pixel_ranges, pixels_json)},
               {"file_bytes", {{"before", report.file_bytes.before}, {"after", report.file_bytes.after}}},
               {"constant_bytes", {{"before", report.constant_bytes.before}, {"after", report.constant_bytes.after}}},
               {"multiply_adds", {{"all", report.multiply_adds()}, {"integer", report.integer_multiply_adds()}}},
               {"layers", list_json(report.layers, layer_json)},
               {"findings", list_json(report.findings, finding_json)},
               {"outputs", list_json(report.outputs, output_json)},
               {"budget", report.budget ? budget_json(*report.budget) : Json()}});
}

std::string to_json(const CalibrationReport& report) {
  return dump({{"samples", report.samples},
               {"tensors", report.tensors},
               {"pixel_ranges", list_json(report.pixel_ranges, pixels_json)}});
}

}  // namespace deputy::quantize
