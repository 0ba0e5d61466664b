#include "deputy/conformance/diff/diff.h"

#include <algorithm>
#include <set>

#include "deputy/conformance/diff/cut_testbed.h"
#include "deputy/conformance/diff/other_inputs.h"
#include "deputy/conformance/harness/reproducer.h"
#include "deputy/data/signature.h"

namespace deputy::conformance {
namespace {

using accuracy::Effort;
using accuracy::Invoke;

// The model that the oracle runs: the one that is being checked, or its original.
struct Reference {
  std::shared_ptr<const Model> model;
  const Signature* signature = nullptr;
  Invokes invokes;
  Recording recording;  // of the first invoke
};

// "int8[1, 10] (scale 0.5, zero point 3)" for each, in their order.
std::vector<std::string> kinds_of(const Graph& graph, std::span<const int32_t> tensors) {
  std::vector<std::string> kinds;
  for (const int index : tensors) {
    const Tensor& tensor = graph.tensors[index];
    const Quantization& scales = tensor.quantization;
    kinds.push_back(
        type_and_shape(tensor) +
        (scales.empty() ? "" : format(" (scale {:.6g}, zero point {})", scales.scale(), scales.zero_point())));
  }
  return kinds;
}

// Inputs and outputs are paired by their position, as compilers seldom keep their names.
Status check_same_ports(const Model& model, const Signature* signature, const Reference& original) {
  const auto ports_of = [](const Model& owner, const Signature* key, bool are_inputs) {
    const Graph& graph = owner.graphs[data::graph_of(key)];
    if (key == nullptr) return kinds_of(graph, are_inputs ? graph.inputs : graph.outputs);
    std::vector<int32_t> tensors;
    for (const Signature::Port& port : are_inputs ? key->inputs : key->outputs) tensors.push_back(port.tensor);
    return kinds_of(graph, tensors);
  };
  for (const bool are_inputs : {true, false}) {
    const auto ours = ports_of(model, signature, are_inputs),
               theirs = ports_of(*original.model, original.signature, are_inputs);
    DEPUTY_REQUIRE(ours == theirs, "the model's {} are {}, but the original's are {}",
                   are_inputs ? "inputs" : "outputs", join(ours), join(theirs));
  }
  return {};
}

class Diff {
 public:
  Diff(const CheckSettings& settings, Facts facts, Reference reference, const std::shared_ptr<const Model>& model,
       const DiffOptions& options)
      : registry_(settings.registry),
        reference_(std::move(reference)),
        options_(options),
        process_(settings, {model, options.signature, reference_.invokes, reference_.recording, options.describe}),
        findings_{.facts = std::move(facts)} {}

  Result<Findings> run() &&;

 private:
  void measure_outputs(const WholeRun& whole);
  Status check_partitions(std::vector<WholeRun::Partition> partitions);
  Result<accuracy::Report> check(WholeRun::Partition partition);
  void doubt_poor_outputs(const WholeRun& whole);
  Status check_against_original(const WholeRun& whole);
  Result<Submodel> reproducer_of(const RecordedGraph& recorded, const accuracy::Culprit& culprit) const;

  const Registry& registry_;
  Reference reference_;
  const DiffOptions& options_;
  BackendProcess process_;
  Findings findings_;
};

void Diff::measure_outputs(const WholeRun& whole) {
  const Recording& recording = reference_.recording;
  const Graph& graph = reference_.model->graphs[data::graph_of(reference_.signature)];
  for (size_t i = 0; i < recording.outputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[recording.output_tensors[i]];
    findings_.outputs.push_back(
        {reference_.signature != nullptr ? reference_.signature->outputs[i].name : tensor.name});
    if (whole.failure.empty())
      findings_.outputs.back().error = accuracy::measure(tensor, recording.outputs[i], whole.outputs[0][i]);
  }
}

// A fault may need the resize, so the file's shapes are kept if the nodes can run with them.
Result<Submodel> Diff::reproducer_of(const RecordedGraph& recorded, const accuracy::Culprit& culprit) const {
  const auto outputs = culprit.nodes.size() > 1 ? accuracy::Outputs::needed : accuracy::Outputs::all;
  Cut cut = DEPUTY_TRY(cut_out(reference_.model, recorded, culprit.nodes, outputs, InputShapes::of_file));
  const auto declared = DEPUTY_TRY(create_interpreter(cut.model, {.backends = "reference"}, registry_));
  if (!declared->allocate_tensors().ok())
    cut = DEPUTY_TRY(cut_out(reference_.model, recorded, culprit.nodes, outputs, InputShapes::recorded));
  Submodel submodel{cut.model};
  for (const int input : cut.model->graphs[0].inputs)
    submodel.inputs.push_back(culprit.operands.at(cut.tensors[input]));
  submodel.outputs = DEPUTY_TRY(run_oracle(registry_, cut.model, {submodel.inputs}))[0];
  return submodel;
}

Result<accuracy::Report> Diff::check(WholeRun::Partition partition) {
  const RecordedGraph& recorded = reference_.recording.graphs.at(partition.graph);
  const auto is_beyond_compare = [&](int node) { return !std::ranges::binary_search(recorded.comparable, node); };
  if (const auto node = std::ranges::find_if(partition.nodes, is_beyond_compare); node != partition.nodes.end()) {
    findings_.doubts.push_back(
        format("{} is random or has strings, and was not compared", recorded.graph->node_label(*node)));
    std::erase_if(partition.nodes, is_beyond_compare);
    partition.invokes.clear();
  }
  if (partition.nodes.empty()) return accuracy::Report();

  // The constants that were folded for the recording may not suit other shapes.
  const auto is_resized = [&](const auto& operand) {
    return operand.second.shape != recorded.tensors[operand.first].shape;
  };
  std::erase_if(partition.invokes,
                [&](const Invoke& invoke) { return std::ranges::any_of(invoke.operands, is_resized); });
  if (partition.invokes.empty()) partition.invokes.push_back({recorded.operands_of(partition.nodes)});

  CutTestbed testbed(registry_, reference_.model, recorded, {&process_, partition.backend});
  accuracy::Report report =
      DEPUTY_TRY(search(testbed, findings_.facts.accuracy, partition.nodes, partition.invokes, Effort::thorough));
  DEPUTY_TRY(testbed.status());
  for (const accuracy::Layer& layer : report.layers)
    findings_.layers.push_back({layer, partition.graph, testbed.backend_of(layer.node)});
  for (const accuracy::Culprit& culprit : report.culprits) {
    const Verdict verdict{culprit.has_crashed ? Outcome::crashed : Outcome::failed, culprit.message,
                          testbed.backend_of(culprit.nodes.back())};
    findings_.culprits.push_back(
        {partition.graph, culprit.nodes, verdict, DEPUTY_TRY(reproducer_of(recorded, culprit))});
    std::ranges::sort(findings_.culprits.back().nodes);
  }
  for (const accuracy::Culprit& alone : report.excused) {
    findings_.notes.push_back(format("{} is right inside its partition, but not alone: {}",
                                     recorded.graph->node_label(alone.nodes[0]), alone.message));
  }
  if (!report.doubt.empty()) findings_.doubts.push_back(report.doubt);
  return report;
}

// Some partitions have dull results by nature, such as a mask. It is enough if each backend has one that tells.
Status Diff::check_partitions(std::vector<WholeRun::Partition> partitions) {
  std::erase_if(partitions, [&](const auto& each) { return !reference_.recording.graphs.contains(each.graph); });
  std::map<std::string, std::string> blind_spots;  // by backend
  int done = 0;
  for (WholeRun::Partition& partition : partitions) {
    const std::string backend = partition.backend;
    const accuracy::Report report = DEPUTY_TRY(check(std::move(partition)));
    if (!blind_spots.contains(backend) || report.blind_spot.empty()) blind_spots[backend] = report.blind_spot;
    if (options_.progress) options_.progress(++done, static_cast<int>(partitions.size()));
  }
  for (const auto& [backend, garbage] : blind_spots) {
    if (garbage.empty()) continue;
    findings_.doubts.push_back(
        format("on these inputs, {} would pass for the results of {}; give real ones with --input", garbage, backend));
  }
  std::ranges::sort(findings_.layers, {}, [](const Layer& layer) { return std::pair(layer.graph, layer.node); });
  std::ranges::stable_sort(findings_.culprits, {},
                           [](const Culprit& each) { return std::pair(each.graph, each.node()); });
  return {};
}

// Right partitions can still give a poor output if the model is unstable. But it may also come from losses that add up
// from one partition to the next, or from a run that was not compared.
void Diff::doubt_poor_outputs(const WholeRun& whole) {
  constexpr double kPoorDecibels = 20;
  const Recording& recording = reference_.recording;
  const RecordedGraph& entry = recording.graphs.at(data::graph_of(reference_.signature));
  const bool has_losses = accuracy::are_lossy(findings_.layers);
  for (size_t i = 0; i < recording.outputs.size(); ++i) {
    const accuracy::Bound bound = findings_.facts.accuracy.bound(entry.tensors[recording.output_tensors[i]]);
    if (compare(recording.outputs[i], whole.outputs[0][i], bound).ok()) continue;
    const accuracy::ErrorFigures& error = *findings_.outputs[i].error;
    if (has_losses && error.is_garbage()) {
      findings_.doubts.push_back(
          format("no node is outside its bound, but the error of output {} has grown as large as its signal", i));
    } else if (whole.has_dropped_runs && error.snr_db < kPoorDecibels) {
      findings_.doubts.push_back(
          format("output {} is far from the reference's, and not every round of a loop was compared", i));
    }
  }
}

// All of the original's nodes count as one partition, of which only the outputs are known.
Status Diff::check_against_original(const WholeRun& whole) {
  const int index = data::graph_of(reference_.signature);
  const RecordedGraph& recorded = reference_.recording.graphs.at(index);
  const Recording second = DEPUTY_TRY(record(registry_, reference_.model, reference_.signature, reference_.invokes));
  std::vector<Invoke> invokes;
  for (const Recording* recording : {&std::as_const(reference_.recording), &second}) {
    const Arrays& outputs = whole.outputs[invokes.size()];
    Invoke& invoke =
        invokes.emplace_back(Invoke{recording->graphs.at(index).operands_of(recorded.comparable), Values()});
    for (size_t i = 0; i < outputs.size(); ++i) {
      const int tensor = recording->output_tensors[i];
      if (std::ranges::binary_search(recorded.comparable, recorded.writers[tensor])) {
        (*invoke.results)[tensor] = outputs[i];
      } else if (!compare(recording->outputs[i], outputs[i], findings_.facts.accuracy.bound(recorded.tensors[tensor]))
                      .ok()) {
        findings_.doubts.push_back(format("output {} differs, and no bound is known for the node that makes it", i));
      }
    }
  }
  if (recorded.comparable.empty()) return {};
  CutTestbed testbed(registry_, reference_.model, recorded, {});
  const accuracy::Report report =
      DEPUTY_TRY(search(testbed, findings_.facts.accuracy, recorded.comparable, invokes, Effort::results));
  if (!report.doubt.empty()) findings_.doubts.push_back(report.doubt);
  if (!report.blind_spot.empty())
    findings_.doubts.push_back(
        format("on these inputs, {} would pass; give real ones with --input", report.blind_spot));
  if (report.culprits.empty()) return {};

  const std::string message = "against the original, " + report.culprits[0].message;
  if (std::ranges::count(recorded.is_folded, false) == std::ssize(recorded.comparable)) {
    findings_.fault = message;
  } else {
    findings_.doubts.push_back(message + "; but that bound leaves out the rounding in its control flow and resources");
  }
  return {};
}

Result<Findings> Diff::run() && {
  WholeRun whole = DEPUTY_TRY(process_.run_whole());
  findings_.description = whole.description;
  findings_.doubts = whole.idle;
  measure_outputs(whole);
  if (whole.failure.empty() && whole.partitions.empty() && whole.idle.empty())
    findings_.doubts.emplace_back("the backends ran no node");
  if (options_.original) {
    findings_.fault = whole.failure;
    if (whole.failure.empty()) DEPUTY_TRY(check_against_original(whole));
    return std::move(findings_);
  }
  // After a failure it is not known who would have run what, and any node may be the cause.
  for (const auto& [graph, recorded] : reference_.recording.graphs) {
    if (!whole.failure.empty()) whole.partitions.push_back({graph, "", recorded.comparable});
  }
  DEPUTY_TRY(check_partitions(std::move(whole.partitions)));
  if (findings_.culprits.empty() && !whole.failure.empty())
    findings_.fault = "no part of the model shows it, but on the whole of it " + whole.failure;
  if (whole.failure.empty() && findings_.doubts.empty()) doubt_poor_outputs(whole);
  if (findings_.layers.empty() && findings_.doubts.empty()) findings_.doubts.emplace_back("no node was compared");
  return std::move(findings_);
}

}  // namespace

accuracy::Verdict Findings::verdict() const {
  if (!culprits.empty() || !fault.empty()) return accuracy::Verdict::differ;
  return doubts.empty() ? accuracy::Verdict::agree : accuracy::Verdict::inconclusive;
}

Result<Findings> diff(const CheckSettings& settings, const std::shared_ptr<const Model>& model, const Arrays& inputs,
                      const DiffOptions& options) {
  Reference reference{options.original ? options.original : model, options.signature};
  if (options.original && options.signature != nullptr)
    reference.signature =
        DEPUTY_TRY(data::find_signature(*options.original, options.signature->key).within("the original"));
  if (options.original) DEPUTY_TRY(check_same_ports(*model, options.signature, reference));
  reference.recording = DEPUTY_TRY(
      record(settings.registry, reference.model, reference.signature, {inputs}).within("the reference backend"));
  reference.invokes = {inputs, other_inputs(settings.registry, reference.model, reference.signature, inputs)};
  return Diff(settings, DEPUTY_TRY(ask_for_facts(settings)), std::move(reference), model, options).run();
}

Status save_culprit(Culprit& culprit, const std::string& path, OutputFiles& files) {
  DEPUTY_TRY(save_reproducer(path, *culprit.submodel.model, culprit.submodel.inputs, culprit.submodel.outputs, files));
  culprit.reproducer = path;
  return {};
}

}  // namespace deputy::conformance
