#include "deputy/conformance/diff/diff.h"

#include <algorithm>
#include <sstream>

#include "deputy/accuracy/groups.h"
#include "deputy/conformance/harness/reproducer.h"
#include "deputy/data/signature.h"

namespace deputy::conformance {
namespace {

struct Group {
  int graph = 0;
  std::vector<int32_t> nodes;  // ascending
};

class FaultSearch {
 public:
  FaultSearch(const CheckSettings& settings, std::shared_ptr<const Model> model, Recording recording,
              const Progress& progress)
      : settings_(settings), model_(std::move(model)), recording_(std::move(recording)), progress_(progress) {}

  Status find_partitions(const Signature* signature, const Arrays& inputs, const Describe& describe);
  Status check_nodes();
  Status check_groups();

  Findings findings;

 private:
  Result<std::vector<Verdict>> check_each(const std::vector<Group>& groups, bool show_progress = false) const;
  Status shrink(Group group, Verdict verdict);
  Status add_culprit(const Group& group, const Verdict& verdict);
  bool is_explained(const Group& group) const;

  const CheckSettings& settings_;
  std::shared_ptr<const Model> model_;
  Recording recording_;
  const Progress& progress_;
  std::vector<Group> partitions_;  // those that the backends run or may be offered, cut down to comparable nodes
  std::optional<Verdict> failure_of_whole_;
};

// Replies with the description, any failure, and a line for each partition: its subgraph, then its nodes.
Result<Message> plan_whole(const CheckSettings& settings, const std::shared_ptr<const Model>& model,
                           const Signature* signature, const Arrays& inputs, const Describe& describe) {
  const auto tested = DEPUTY_TRY(TestedBackends::load(settings));
  const auto interpreter = DEPUTY_TRY(tested->start(model, settings.threads));
  Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, signature));
  static_cast<void>(runner.allocate_tensors());  // as invoke_on() does
  for (int i = 0; i < runner.input_count(); ++i) DEPUTY_TRY(runner.resize_input(i, inputs.at(i).shape));
  DEPUTY_TRY(runner.allocate_tensors());
  const auto failure = std::ranges::find_if(
      interpreter->events(), [](const Event& event) { return event.kind != EventKind::claimed_nothing; });
  Message reply{describe ? describe(*interpreter, runner) : "",
                failure != interpreter->events().end() ? failure->message : ""};
  for (int graph = 0; graph < std::ssize(model->graphs); ++graph) {
    const Plan* plan = interpreter->subgraph_plan(graph);
    for (const PartitionSummary& partition :
         plan != nullptr ? std::span(plan->partitions) : std::span<const PartitionSummary>()) {
      if (tested->includes(partition.backend) || partition.dynamic)
        reply.push_back(format("{} {}", graph, join(partition.nodes, " ")));
    }
    if (plan == nullptr) reply.push_back(format("{}", graph));  // it is planned as it runs
  }
  return reply;
}

Status FaultSearch::find_partitions(const Signature* signature, const Arrays& inputs, const Describe& describe) {
  Reply reply;
  DEPUTY_TRY(run_in_children(
      1, 1, settings_.timeout_seconds, [&](int) { return plan_whole(settings_, model_, signature, inputs, describe); },
      [&](int, const Reply& received) { reply = received; }));
  Message& lines = reply.message;
  if (!reply.death.empty()) lines.resize(2);
  findings.description = lines[0];
  if (!reply.death.empty() || !lines[1].empty()) {  // any node may be the cause
    failure_of_whole_ = {reply.death.empty() ? Outcome::failed : Outcome::crashed, reply.death + lines[1]};
    lines.resize(2);
    for (size_t graph = 0; graph < model_->graphs.size(); ++graph) lines.push_back(format("{}", graph));
  }

  std::map<int, std::vector<int32_t>> comparable;
  for (const std::string& line : std::span(lines).subspan(2)) {
    std::istringstream words(line);
    Group partition;
    words >> partition.graph;
    if (!comparable.contains(partition.graph))
      comparable[partition.graph] = recording_.comparable_nodes(partition.graph);
    const std::vector<int32_t>& candidates = comparable[partition.graph];
    if (words.eof()) partition.nodes = candidates;
    for (int32_t node = 0; words >> node;) {
      if (std::ranges::binary_search(candidates, node)) partition.nodes.push_back(node);
    }
    std::ranges::sort(partition.nodes);
    if (!partition.nodes.empty()) partitions_.push_back(std::move(partition));
  }
  return {};
}

// Each is invoked twice, since some faults spare the first invoke.
Result<std::vector<Verdict>> FaultSearch::check_each(const std::vector<Group>& groups, bool show_progress) const {
  const auto check_one = [&](const TestedBackends& tested, int index) -> Result<Verdict> {
    const Submodel submodel = DEPUTY_TRY(recording_.extract(groups[index].graph, groups[index].nodes));
    const Invokes expected(2, submodel.outputs);
    return check_model(tested, submodel.model, Invokes(2, submodel.inputs), settings_.threads,
                       {submodel.has_state ? nullptr : &expected, groups[index].nodes.size() > 1});
  };
  std::vector<Verdict> verdicts(groups.size());
  const int count = static_cast<int>(groups.size());
  int done = 0;
  DEPUTY_TRY(check_in_children(settings_, count, check_one, [&](int index, const Verdict& verdict) {
    verdicts[index] = verdict;
    if (show_progress && progress_) progress_(++done, count);
  }));
  return verdicts;
}

Status FaultSearch::add_culprit(const Group& group, const Verdict& verdict) {
  auto submodel = DEPUTY_TRY(recording_.extract(group.graph, group.nodes));
  findings.culprits.push_back({group.graph, group.nodes, verdict, std::move(submodel)});
  return {};
}

Status FaultSearch::check_nodes() {
  std::vector<Group> singles;
  for (const Group& partition : partitions_) {
    for (const int node : partition.nodes) singles.push_back({partition.graph, {node}});
  }
  std::ranges::sort(singles, {}, [](const Group& group) { return std::pair(group.graph, group.nodes[0]); });
  const std::vector<Verdict> verdicts = DEPUTY_TRY(check_each(singles, true));
  for (size_t i = 0; i < singles.size(); ++i) {
    if (verdicts[i].outcome != Outcome::declined)
      findings.layers.push_back({singles[i].graph, singles[i].nodes[0], verdicts[i]});
    if (verdicts[i].is_fault()) DEPUTY_TRY(add_culprit(singles[i], verdicts[i]));
  }
  return {};
}

bool FaultSearch::is_explained(const Group& group) const {
  return std::ranges::any_of(findings.culprits, [&](const Culprit& culprit) {
    return culprit.graph == group.graph && std::ranges::includes(group.nodes, culprit.nodes);
  });
}

// Delta debugging: removes ever shorter runs of nodes, for as long as the rest still shows a fault.
Status FaultSearch::shrink(Group group, Verdict verdict) {
  for (size_t run = group.nodes.size() / 2; run > 0;) {
    std::vector<Group> smaller;
    for (accuracy::Nodes& nodes : accuracy::without_runs(group.nodes, run))
      smaller.push_back({group.graph, std::move(nodes)});
    const std::vector<Verdict> verdicts = DEPUTY_TRY(check_each(smaller));
    const auto faulty = std::ranges::find_if(verdicts, &Verdict::is_fault);
    if (faulty != verdicts.end()) {
      group = smaller[faulty - verdicts.begin()];
      verdict = *faulty;
    }
    run = faulty != verdicts.end() ? std::min(run, group.nodes.size() / 2) : run / 2;
  }
  return is_explained(group) ? Status() : add_culprit(group, verdict);
}

Status FaultSearch::check_groups() {
  std::vector<Group> groups, wholes;
  for (Group partition : partitions_) {
    std::erase_if(partition.nodes, [&](int node) { return is_explained({partition.graph, {node}}); });
    for (accuracy::Nodes& nodes : accuracy::neighbourhoods(model_->graphs[partition.graph], partition.nodes))
      groups.push_back({partition.graph, std::move(nodes)});
    if (partition.nodes.size() > 1) wholes.push_back(std::move(partition));
  }
  groups.insert(groups.end(), wholes.begin(), wholes.end());
  const std::vector<Verdict> verdicts = DEPUTY_TRY(check_each(groups, true));
  for (size_t i = 0; i < groups.size(); ++i) {
    if (verdicts[i].is_fault() && !is_explained(groups[i])) DEPUTY_TRY(shrink(groups[i], verdicts[i]));
  }
  std::ranges::stable_sort(findings.culprits, {},
                           [](const Culprit& culprit) { return std::pair(culprit.graph, culprit.node()); });
  DEPUTY_REQUIRE(!failure_of_whole_ || !findings.culprits.empty(),
                 "the whole model could not be planned, though no part of it shows a fault: {}",
                 failure_of_whole_->message);
  return {};
}

}  // namespace

Result<Findings> diff(const CheckSettings& settings, const std::shared_ptr<const Model>& model, const Arrays& inputs,
                      const Describe& describe, const Progress& progress, const Signature* signature) {
  FaultSearch search(
      settings, model,
      DEPUTY_TRY(Recording::make(settings.registry, model, signature, inputs).within("the reference backend")),
      progress);
  DEPUTY_TRY(search.find_partitions(signature, inputs, describe));
  DEPUTY_TRY(search.check_nodes());
  DEPUTY_TRY(search.check_groups());
  return std::move(search.findings);
}

Status save_culprit(Culprit& culprit, const std::string& path, OutputFiles& files) {
  DEPUTY_TRY(save_reproducer(path, *culprit.submodel.model, culprit.submodel.inputs, culprit.submodel.outputs, files));
  culprit.reproducer = path;
  return {};
}

}  // namespace deputy::conformance
