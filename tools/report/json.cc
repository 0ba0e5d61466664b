// Every report's JSON, in one file because the library is slow to compile.
#include <nlohmann/json.hpp>

#include "deputy/conformance/facts_json.h"
#include "deputy/report/checks.h"
#include "deputy/report/reports.h"

namespace deputy::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostListed = 16;

std::string dump(const Json& value, int indent = 2) {
  return value.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

template <class Range, class Convert>
Json list(const Range& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

double milliseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

Json option_json(const OptionInfo& option) {
  return {{"name", option.name},
          {"type", option.type},
          {"default", option.default_value},
          {"choices", option.choices},
          {"help", option.help}};
}

Json backend_json(const BackendInfo& backend) {
  return {{"name", backend.name},
          {"version", backend.version},
          {"description", backend.description},
          {"origin", backend.origin},
          {"available", backend.available},
          {"reason", backend.problem},
          {"devices", backend.devices},
          {"options", list(backend.options, option_json)}};
}

Json event_json(const Event& event) {
  return {{"backend", event.backend}, {"kind", to_string(event.kind)}, {"message", event.message},
          {"subgraph", event.graph},  {"nodes", event.nodes},          {"successors", event.successors}};
}

Json refusals_json(const std::vector<Refusal>& refusals) {
  Json reasons = Json::object();
  for (const Refusal& refusal : refusals) reasons[refusal.backend] = refusal.reason;
  return reasons;
}

Json copy_json(const BufferCopy& copy) {
  return {{"tensor", copy.tensor}, {"bytes", copy.size}, {"reason", copy.reason}};
}

Json node_json(const Graph& graph, const NodePlacement& placement, size_t index) {
  Json node{{"index", index},
            {"op", graph.nodes[index].op_name()},
            {"backend", placement.backend},
            {"partition", placement.partition < 0 ? Json() : Json(placement.partition)},
            {"declined", refusals_json(placement.declined)},
            {"inputs", graph.nodes[index].inputs},
            {"outputs", graph.nodes[index].outputs}};
  if (placement.is_inlined) node["inlined"] = {{"declined_whole", refusals_json(placement.declined_whole)}};
  return node;
}

Json partition_json(const PartitionSummary& partition) {
  return {{"backend", partition.backend},
          {"nodes", partition.nodes},
          {"inputs", partition.inputs},
          {"outputs", partition.outputs},
          {"dynamic", partition.dynamic}};
}

Json planned_tensors_json(const Graph& graph, const Plan& plan) {
  Json tensors = Json::array();
  for (size_t index = 0; index < graph.tensors.size(); ++index) {
    const Tensor& tensor = graph.tensors[index];
    tensors.push_back({{"name", tensor.name},
                       {"type", to_string(tensor.type)},
                       {"shape", plan.shapes[index].dims()},
                       {"constant", tensor.data.has_value()}});
  }
  for (const PartitionSummary& partition : plan.partitions) {
    if (!partition.dynamic) continue;
    for (const int32_t node : partition.nodes)
      for (const int32_t output : graph.nodes[node].outputs) tensors[output]["shape"] = nullptr;
  }
  return tensors;
}

Json measurement_json(const deputy::Measurement& each) {
  return {{"backend", each.backend},
          {"nodes", each.nodes},
          {"ms", milliseconds(each.ns)},
          {"baseline_ms", milliseconds(each.baseline_ns)},
          {"kept", each.kept}};
}

Json plan_json(const Graph& graph, const Plan& plan) {
  Json nodes = Json::array();
  for (size_t index = 0; index < plan.nodes.size(); ++index)
    nodes.push_back(node_json(graph, plan.nodes[index], index));
  return {{"nodes", nodes},
          {"partitions", list(plan.partitions, partition_json)},
          {"tensors", planned_tensors_json(graph, plan)},
          {"inputs", graph.inputs},
          {"outputs", graph.outputs},
          {"arena_bytes", plan.arena_size},
          {"copies", list(plan.copies, copy_json)},
          {"measurements", list(plan.measurements.all, measurement_json)},
          {"measurements_are_cached", plan.measurements.are_cached}};
}

Json coverage_json(const data::SignatureCoverage& coverage) {
  return {{"signature", coverage.key ? Json(*coverage.key) : Json()},
          {"other_signatures", coverage.others},
          {"subgraph", coverage.graph}};
}

// A signature has its own order and names for a graph's inputs and outputs.
Json ports_json(const Runner& runner) {
  Json inputs = Json::array(), input_names = Json::array(), outputs = Json::array(), output_names = Json::array();
  for (int i = 0; i < runner.input_count(); ++i) {
    inputs.push_back(runner.input_tensor(i));
    input_names.push_back(runner.input_name(i));
  }
  for (int i = 0; i < runner.output_count(); ++i) {
    outputs.push_back(runner.output_tensor(i));
    output_names.push_back(runner.output_name(i));
  }
  return {{"inputs", inputs}, {"outputs", outputs}, {"input_names", input_names}, {"output_names", output_names}};
}

Json tensor_json(const std::string& name, const Tensor& tensor, const Shape& shape) {
  Json json = {{"name", name}, {"tensor", tensor.name}, {"type", to_string(tensor.type)}, {"shape", shape.dims()}};
  if (!tensor.quantization.empty()) {
    json["quantization"] = {{"scales", tensor.quantization.scales}, {"zero_points", tensor.quantization.zero_points}};
  }
  return json;
}

Json score_json(const Score& score) { return {{"class", score.index}, {"score", score.value}, {"label", score.label}}; }

Json output_json(const Output& output) {
  Json json = tensor_json(output.name, *output.tensor, output.array.shape);
  if (!data::is_numeric(output.array.type)) return json;
  const Range range = output.range();
  json.update({{"min", range.min}, {"max", range.max}, {"mean", range.mean}, {"nans", range.nans}});
  json["first_values"] = list(output.first_values(kMostListed), [&](data::Number value) {
    if (!output.is_integral()) return Json(static_cast<double>(value));
    return value < 0 ? Json(static_cast<int64_t>(value)) : Json(static_cast<uint64_t>(value));
  });
  if (!output.top.empty()) json["top"] = list(output.top, [](const auto& scores) { return list(scores, score_json); });
  return json;
}

Json latency_json(const bench::Latency& latency) {
  return {{"runs", latency.runs},
          {"min_ms", milliseconds(latency.min_ns)},
          {"median_ms", milliseconds(latency.median_ns)},
          {"p90_ms", milliseconds(latency.p90_ns)},
          {"p99_ms", milliseconds(latency.p99_ns)},
          {"max_ms", milliseconds(latency.max_ns)},
          {"mean_ms", milliseconds(latency.mean_ns)}};
}

Json operator_json(const bench::OperatorTime& time) {
  return {{"op", time.ops}, {"kernels", time.kernels}, {"total_ms", milliseconds(time.total_ns)}};
}

Json kernel_json(const bench::Kernel& kernel) {
  return {{"backend", kernel.backend},
          {"kernel", kernel.name},
          {"partition", kernel.partition},
          {"nodes", kernel.nodes},
          {"op", kernel.ops},
          {"input_shapes", kernel.inputs},
          {"output_shape", kernel.output},
          {"multiply_adds", kernel.multiply_adds},
          {"bytes", kernel.bytes},
          {"median_ms", milliseconds(kernel.median_ns())}};
}

Json entry_json(const BenchReport::Entry& entry) {
  const bench::Measurement& measurement = entry.measurement;
  return {{"backends", entry.backends},
          {"load_ms", milliseconds(measurement.load.duration_ns())},
          {"prepare_ms", milliseconds(measurement.prepare.duration_ns())},
          {"first_invoke_ms", milliseconds(measurement.first_invoke.duration_ns())},
          {"latency", latency_json(measurement.latency)},
          {"peak_memory_bytes", measurement.peak_memory},
          {"arena_bytes", measurement.arena_size},
          {"operators", list(by_operator(measurement.kernels), operator_json)},
          {"kernels", list(measurement.kernels, kernel_json)},
          {"events", list(measurement.events, event_json)}};
}

// One list's events in a trace, whose times are in microseconds. A viewer nests those that lie within others.
void add_trace_events(Json& events, const BenchReport::Entry& entry, int process) {
  const auto add = [&](std::string_view name, std::string_view category, bench::Interval interval) -> Json& {
    return events.emplace_back(Json{{"name", name},
                                    {"cat", category},
                                    {"ph", "X"},
                                    {"pid", process},
                                    {"tid", process},
                                    {"ts", static_cast<double>(interval.begin_ns) / 1e3},
                                    {"dur", static_cast<double>(interval.duration_ns()) / 1e3}});
  };
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", process}, {"args", {{"name", entry.backends}}}});
  const bench::Measurement& measurement = entry.measurement;
  add("load", "start-up", measurement.load);
  add("prepare", "start-up", measurement.prepare);
  add("first invoke", "start-up", measurement.first_invoke);
  for (const bench::Interval& invoke : measurement.profiled_invokes) add("invoke", "invoke", invoke);
  for (const bench::Kernel& kernel : measurement.kernels) {
    const Json details = {{"backend", kernel.backend}, {"kernel", kernel.name}, {"nodes", kernel.nodes}};
    for (const bench::Interval& run : kernel.runs) add(kernel.ops, "kernel", run)["args"] = details;
  }
}

Json culprit_json(const Model& model, const conformance::Culprit& culprit) {
  return {{"subgraph", culprit.graph},
          {"index", culprit.node()},
          {"op", model.graphs[culprit.graph].nodes[culprit.node()].op_name()},
          {"backend", culprit.verdict.backend},
          {"kind", culprit.verdict.outcome == conformance::Outcome::crashed ? "crashed" : "wrong"},
          {"nodes", culprit.nodes},
          {"message", culprit.verdict.message},
          {"reproducer", culprit.reproducer.empty() ? Json() : Json(culprit.reproducer)}};
}

}  // namespace

std::string to_json(const BackendsReport& report) {
  return dump({{"backends", list(report.backends, backend_json)},
               {"runtime_options", list(report.runtime_options, option_json)}});
}

std::string to_json(const PlanReport& report) {
  const Interpreter& interpreter = report.interpreter;
  Json json = {{"model", report.model_path}};
  json.update(coverage_json(data::coverage_of(interpreter.model(), report.signature)));
  json.update(plan_json(report.runner.graph(), report.runner.plan()));
  json.update(ports_json(report.runner));
  json["subgraphs"] = Json::array();
  for (int index = 0; index < std::ssize(interpreter.model().graphs); ++index) {
    const Plan* plan = interpreter.subgraph_plan(index);
    if (plan == nullptr || index == report.runner.graph_index()) continue;
    const Graph& graph = interpreter.model().graphs[index];
    json["subgraphs"].push_back({{"index", index}, {"name", graph.name}});
    json["subgraphs"].back().update(plan_json(graph, *plan));
  }
  json["total_arena_bytes"] = interpreter.arena_size();
  json["events"] = list(interpreter.events(), event_json);
  return dump(json);
}

std::string to_json(const RunReport& report) {
  Json inputs = Json::array();
  for (int i = 0; i < std::ssize(report.inputs); ++i) {
    inputs.push_back(
        tensor_json(report.runner.input_name(i), *report.runner.input(i).info, report.inputs[i].array.shape));
    inputs.back()["source"] = report.inputs[i].source;
  }
  Json json = coverage_json(data::coverage_of(report.interpreter.model(), report.signature));
  json.update({{"inputs", inputs},
               {"outputs", list(report.outputs, output_json)},
               {"latency", latency_json(report.latency)},
               {"events", list(report.interpreter.events(), event_json)}});
  return dump(json);
}

std::string to_json(const BenchReport& report) {
  Json json{{"model", report.model_path}, {"threads", report.threads}, {"results", list(report.entries, entry_json)}};
  json.update(coverage_json(report.coverage));
  if (const auto& best = report.ceilings) {
    json["ceilings"] = {{"threads", best->threads},
                        {"float_gmac_per_s", best->float_products},
                        {"integer_gmac_per_s", best->integer_products},
                        {"memory_gb_per_s", best->bytes}};
  }
  return dump(json);
}

std::string to_json(const DiffReport& report) {
  const conformance::Findings& findings = report.findings;
  const auto layer_json = [&](const conformance::Layer& layer) -> Json {
    return {{"subgraph", layer.graph},
            {"index", layer.node},
            {"op", report.model.graphs[layer.graph].nodes[layer.node].op_name()},
            {"backend", layer.backend},
            {"error", layer.error.largest},
            {"ratio", layer.ratio},
            {"ok", layer.ratio <= 1},
            {"snr_db", layer.error.snr_db},
            {"mean_error", layer.error.mean}};
  };
  const auto end_to_end_json = [](const conformance::OutputError& output) -> Json {
    const auto& error = output.error;
    return {{"name", output.name},
            {"snr_db", error ? Json(error->snr_db) : Json()},
            {"mean_error", error ? Json(error->mean) : Json()},
            {"error", error ? Json(error->largest) : Json()}};
  };
  Json json = {{"model", report.model_path}};
  json.update(coverage_json(data::coverage_of(report.model, report.signature)));
  json.update(
      {{"backends", report.backends},
       {"original", report.original_path.empty() ? Json() : Json(report.original_path)},
       {"verdict", to_string(findings.verdict())},
       {"fault", findings.fault.empty() ? Json() : Json(findings.fault)},
       {"doubts", findings.doubts},
       {"notes", findings.notes},
       {"outputs", list(findings.outputs, end_to_end_json)},
       {"checked", findings.layers.size()},
       {"culprits", list(findings.culprits, [&](const auto& culprit) { return culprit_json(report.model, culprit); })},
       {"layers", list(findings.layers, layer_json)},
       {"plan", findings.description.empty() ? Json() : Json::parse(findings.description)}});
  json.update(to_json(findings.facts));
  return dump(json);
}

std::string to_json(const FuzzReport& report) {
  const auto finding_json = [](const conformance::Finding& finding) -> Json {
    return {{"seed", finding.seed},
            {"message", finding.verdict.message},
            {"culprit", finding.culprit ? culprit_json(*finding.model, *finding.culprit) : Json()}};
  };
  Json root({{"backends", report.backends},
             {"seed", report.options.seed},
             {"graphs", report.options.graphs},
             {"aim", report.options.aim.empty() ? Json() : Json(report.options.aim)},
             {"claimed", report.results.claimed},
             {"findings", list(report.results.findings, finding_json)}});
  root.update(to_json(report.facts));
  return dump(root);
}

std::string to_trace(const BenchReport& report) {
  Json events = Json::array();
  int process = 0;
  for (const BenchReport::Entry& entry : report.entries) add_trace_events(events, entry, ++process);
  return dump({{"displayTimeUnit", "ns"}, {"traceEvents", events}}, /*indent=*/-1);
}

}  // namespace deputy::report
