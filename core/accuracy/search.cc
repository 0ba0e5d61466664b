#include "deputy/accuracy/search.h"

#include <set>

#include "deputy/accuracy/garbage.h"
#include "deputy/accuracy/private_formats.h"

namespace deputy::accuracy {
namespace {

// No fusion reaches further back than this many nodes.
constexpr ptrdiff_t kLongestFusion = 8;

// Each costs a bisection, and by then the report has made its point.
constexpr int kMostGroupsAtFault = 32;
constexpr size_t kMostSuspects = 3;

// A result that is within its bound, and has this much signal to noise, needs no search.
constexpr double kClearDecibels = 20;

// A group's runs on the backend, on its own node-by-node results.
struct Probe {
  std::vector<Values> results;  // by run; none if the backend did not run the group
  std::string failure;
  bool has_crashed = false;
};

class Search {
 public:
  Search(Testbed& testbed, const Accuracy& accuracy, const Nodes& nodes, std::span<const Invoke> invokes, Effort effort)
      : testbed_(testbed),
        nodes_(nodes),
        invokes_(invokes),
        is_thorough_(effort == Effort::thorough),
        is_observed_(invokes[0].results.has_value()),
        judge_(testbed, accuracy, nodes),
        right_(invokes.size()),
        apart_(testbed, judge_, invokes, right_, is_thorough_) {}

  Result<Report> run() &&;

 private:
  using Found = Result<std::optional<Culprit>>;

  bool is_plainly_right() const;
  void excuse_private_formats();
  Status find_groups_at_fault();
  Found find_group_at_fault(const Nodes& group, const Probe& whole);
  Found judge_first_difference(const Nodes& group, const Probe& seen);
  Found judge_and_shrink(const Nodes& group, const Probe& seen);
  Found judge(const Nodes& group, const Probe& seen, bool only_its_end = false);
  std::optional<Culprit> compare_with_new_instance(const Nodes& group, const Probe& seen, bool with_floats);
  const Probe& probe(const Nodes& group);
  bool differs(const Probe& seen, bool by_a_bit = false) const;
  std::string find_garbage() const;
  std::string find_blind_spot() const;

  Testbed& testbed_;
  const Nodes& nodes_;
  std::span<const Invoke> invokes_;
  bool is_thorough_;
  bool is_observed_;
  Judge judge_;
  std::vector<Values> right_;  // by invoke
  NodeByNode apart_;
  bool has_own_results_ = false;  // the backend ran the nodes one by one
  PrivateFormats private_formats_;
  bool was_marginal_ = false;  // some judgement, since this was last cleared
  Probe observed_;
  std::map<Nodes, Probe> probes_;
  Report report_;
};

// A backend need not manage the groups that we make up, so long as it ran the partition that it was really given.
const Probe& Search::probe(const Nodes& group) {
  const auto [entry, is_new] = probes_.try_emplace(group);
  if (!is_new || private_formats_.are_split_by(group)) return entry->second;
  Attempt attempt = testbed_.run_on_backend(group, Outputs::needed, apart_.operands_of(group));
  if (attempt.failure.empty() && !attempt.taken.empty()) {
    entry->second.results = std::move(attempt.results);
  } else if (!is_observed_ || (is_thorough_ && attempt.has_crashed)) {
    entry->second = {{}, attempt.failure, attempt.has_crashed};
  }
  return entry->second;
}

// From the node-by-node results. One step of an integer counts, since later nodes can make anything of it.
bool Search::differs(const Probe& seen, bool by_a_bit) const {
  for (size_t run = 0; run < seen.results.size(); ++run) {
    const Values& own = apart_.results(run);
    for (const auto& [tensor, value] : seen.results[run]) {
      if (!own.contains(tensor)) return true;
      const bool has_room = !by_a_bit && arrays::is_floating(value.type);
      if (has_room ? !judge_.is_near(tensor, own.at(tensor), value) : value != own.at(tensor)) return true;
    }
  }
  return !seen.failure.empty();
}

Search::Found Search::judge(const Nodes& group, const Probe& seen, bool only_its_end) {
  if (!seen.failure.empty())
    return std::optional(Culprit{group, seen.failure, apart_.operands_of(group)[0], seen.has_crashed});
  Nodes rounding = group;  // the nodes whose rounding may explain a difference
  std::erase_if(rounding, [&, left = std::ssize(group)](int node) mutable {
    const auto is_result = [&](int tensor) { return seen.results[0].contains(tensor); };
    const Node& details = testbed_.graph().nodes[node];
    return only_its_end && left-- > kLongestFusion && std::ranges::none_of(details.outputs, is_result) &&
           std::ranges::none_of(details.inputs, is_result);
  });
  const std::vector<Values> operands = apart_.operands_of(rounding);
  const bool is_whole = rounding == nodes_;
  for (size_t run = 0; run < seen.results.size(); ++run) {
    if (run >= invokes_.size() && seen.results[run] == seen.results[0]) continue;
    const size_t invoke = apart_.invoke_of(run), other = apart_.invoke_of(run + 1);
    const Judge::Known known{.right = is_whole ? &right_[invoke] : nullptr,
                             .own = has_own_results_ ? &apart_.results(run) : nullptr,
                             .other = is_whole && other != invoke ? &right_[other] : nullptr};
    const Judgement judgement = DEPUTY_TRY(judge_.judge(rounding, operands[run], seen.results[run], known));
    if (&seen == &observed_ && report_.doubt.empty()) report_.doubt = judgement.doubt;
    was_marginal_ = was_marginal_ || judgement.is_marginal;
    if (judgement.fault.empty()) continue;
    return std::optional(Culprit{group, on_run(run) + judgement.fault, apart_.operands_of(group)[run]});
  }
  return std::optional<Culprit>();
}

Search::Found Search::judge_first_difference(const Nodes& group, const Probe& seen) {
  const Nodes part = bisect(group, [&](const Nodes& nodes) { return differs(probe(nodes)); });
  if (differs(probe(part))) {
    // If all is the same to the bit without the last node, then no error has had a long way to grow.
    bool only_its_end = std::ssize(part) > kLongestFusion && !probe(part).results.empty();
    if (only_its_end) {
      const Probe& shorter = probe({part.begin(), part.end() - 1});
      only_its_end = !shorter.results.empty() && !differs(shorter, /*by_a_bit=*/true);
    }
    return judge(part, probe(part), only_its_end);
  }
  return compare_with_new_instance(group, seen, /*with_floats=*/false);
}

// Floats may depend on the kernels that an instance has chosen, or on the order in which threads finish. Integers do
// not.
std::optional<Culprit> Search::compare_with_new_instance(const Nodes& group, const Probe& seen, bool with_floats) {
  const Probe& fresh = probe(group);
  for (size_t run = 0; run < std::min(seen.results.size(), fresh.results.size()); ++run) {
    for (const auto& [tensor, value] : seen.results[run]) {
      const auto again = fresh.results[run].find(tensor);
      if (again == fresh.results[run].end() || (!with_floats && arrays::is_floating(value.type))) continue;
      if (judge_.is_near(tensor, again->second, value)) continue;
      const std::string message = format("{} {}, as it is on a new instance", testbed_.graph().tensor_label(tensor),
                                         explain(again->second, value, judge_.bound(tensor)));
      return Culprit{group, message, apart_.operands_of(group)[run]};
    }
  }
  return std::nullopt;
}

// A fault that a new instance does not repeat comes from this one's past, and no node can be cleared of it.
Search::Found Search::judge_and_shrink(const Nodes& group, const Probe& seen) {
  was_marginal_ = false;
  const std::optional<Culprit> whole = DEPUTY_TRY(judge(group, seen));
  if (!whole) return was_marginal_ ? judge_first_difference(group, seen) : whole;
  const auto fault_in = [&](const Nodes& nodes) {
    const Found found = judge(nodes, probe(nodes));
    return found.ok() ? *found : std::nullopt;
  };
  if (!fault_in(group)) return whole;
  return fault_in(bisect(group, [&](const Nodes& nodes) { return fault_in(nodes).has_value(); }));
}

Search::Found Search::find_group_at_fault(const Nodes& group, const Probe& whole) {
  if (!is_thorough_ && !differs(whole)) return std::optional<Culprit>();
  // Among floats alone errors grow little, so the first difference is worth its compilations only in a marginal case.
  const Graph& graph = testbed_.graph();
  const bool is_quantized = std::ranges::any_of(group, [&](int node) {
    return std::ranges::any_of(graph.nodes[node].outputs,
                               [&](int t) { return !graph.tensors[t].quantization.empty(); });
  });
  std::vector<std::pair<Nodes, const Probe*>> differing;
  if (differs(whole)) differing.emplace_back(group, &whole);
  if (is_quantized && !differing.empty()) {
    if (auto culprit = DEPUTY_TRY(judge_first_difference(group, whole))) return culprit;
  }

  // The first difference may be an honest fusion, behind which a fault would hide. Short blocks still show that.
  std::vector<Nodes> parts;
  const std::set<int32_t> members(group.begin(), group.end());
  for (const Nodes& suspect : apart_.suspects()) {
    const bool is_left = std::ranges::all_of(suspect, [&](int node) { return members.contains(node); });
    if (is_left && parts.size() < kMostSuspects) parts.push_back(suspect);
  }
  for (Nodes& blocks : blocks_of(graph, group)) {
    if (!blocks.empty()) parts.push_back(std::move(blocks));
  }
  for (const Nodes& part : parts) {
    if (!differs(probe(part))) continue;
    if (is_quantized && differing.empty()) {
      if (auto culprit = DEPUTY_TRY(judge_first_difference(part, probe(part)))) return culprit;
    }
    differing.emplace(differing.begin(), part, &probe(part));
  }
  for (const auto& [nodes, seen] : differing) {
    if (auto culprit = DEPUTY_TRY(judge_and_shrink(nodes, *seen))) return culprit;
  }
  // An unstable model has room for a stale answer in its bounds.
  if (&whole == &observed_ && differs(whole) && (invokes_[0].is_suspect || !report_.doubt.empty()))
    return compare_with_new_instance(group, whole, /*with_floats=*/true);
  return std::optional<Culprit>();
}

// Nodes that are wrong alone are no culprits if their readers are right together with them.
void Search::excuse_private_formats() {
  if (!is_observed_ || report_.culprits.empty()) return;
  PrivateFormats formats = PrivateFormats::suspect(testbed_.graph(), judge_, apart_, nodes_, observed_.results[0]);
  // A reader may have failed alone, on the oracle's form of the tensor.
  const auto is_involved = [&](const Culprit& culprit) { return formats.involve(culprit.nodes[0]); };
  if (!std::ranges::all_of(report_.culprits, is_involved)) return;
  Nodes group = nodes_;
  std::erase_if(group, [&](int node) { return !formats.involve(node); });

  // They get no room for rounding errors to grow, or a small fault would hide in that.
  const Probe& together = probe(group);
  if (together.results.empty()) return;
  for (size_t run = 0; run < together.results.size(); ++run) {
    for (const auto& [tensor, value] : together.results[run]) {
      const Values& own = apart_.results(run);
      if (!own.contains(tensor) || !judge_.is_near(tensor, own.at(tensor), value)) return;
    }
  }
  private_formats_ = std::move(formats);
  report_.excused = std::exchange(report_.culprits, {});
  std::erase_if(report_.layers, [](const Layer& layer) { return layer.ratio > 1; });
}

Status Search::find_groups_at_fault() {
  for (int found = 0; found < kMostGroupsAtFault; ++found) {
    std::set<int32_t> wrong;
    for (const Culprit& culprit : report_.culprits) wrong.insert(culprit.nodes.begin(), culprit.nodes.end());
    Nodes rest = nodes_;
    std::erase_if(rest, [&](int node) { return wrong.contains(node); });
    const bool is_whole = is_observed_ && wrong.empty();
    if (rest.size() < 2 && !is_whole) break;
    auto culprit = DEPUTY_TRY(find_group_at_fault(rest, is_whole ? observed_ : probe(rest)));
    if (!culprit) break;
    report_.culprits.push_back(std::move(*culprit));
  }
  return {};
}

bool Search::is_plainly_right() const {
  for (size_t invoke = 0; invoke < observed_.results.size(); ++invoke) {
    for (const auto& [tensor, value] : observed_.results[invoke]) {
      const auto right = right_[invoke].find(tensor);
      if (right == right_[invoke].end() || !judge_.is_near(tensor, right->second, value)) return false;
      if (measure(testbed_.graph().tensors[tensor], right->second, value).snr_db < kClearDecibels) return false;
    }
  }
  return is_observed_;
}

std::string Search::find_garbage() const {
  if (has_own_results_ && !are_lossy(report_.layers)) return "";
  for (size_t invoke = 0; invoke < observed_.results.size() && nodes_.size() > 1; ++invoke) {
    for (const auto& [tensor, value] : observed_.results[invoke]) {
      const arrays::Array& right = right_[invoke].at(tensor);
      const Tensor& details = testbed_.graph().tensors[tensor];
      if (judge_.is_near(tensor, right, value) || !measure(details, right, value).is_garbage()) continue;
      if (distance(right, value).rms <= judge_.bound(tensor).steps) continue;  // it had next to no signal
      return format("no node is outside its bound, but the error of {} has grown as large as its signal",
                    testbed_.graph().tensor_label(tensor));
    }
  }
  return "";
}

std::string Search::find_blind_spot() const {
  bool are_zeros = true, are_constant = invokes_.size() > 1;
  for (size_t invoke = 0; invoke < observed_.results.size(); ++invoke) {
    for (const auto& [tensor, value] : observed_.results[invoke]) {
      const Tensor& details = testbed_.graph().tensors[tensor];
      if (details.is_variable) continue;
      const arrays::Array& right = right_[invoke].at(tensor);
      are_zeros = are_zeros && admits_zeros(details, right, judge_.bound(tensor));
      are_constant = are_constant && judge_.is_near(tensor, right, right_[0].at(tensor));
    }
  }
  if (!is_observed_) return "";
  return are_zeros ? "zeros" : are_constant ? "another input's answer" : "";
}

Result<Report> Search::run() && {
  for (size_t invoke = 0; invoke < invokes_.size(); ++invoke) {
    right_[invoke] = DEPUTY_TRY(judge_.run_oracle(nodes_, invokes_[invoke].operands).within("the oracle fails"));
    if (is_observed_) observed_.results.push_back(*invokes_[invoke].results);
  }
  if (is_thorough_ || !is_plainly_right()) {
    DEPUTY_TRY(apart_.run(nodes_, report_));
    has_own_results_ = !is_observed_ || report_.layers.size() == nodes_.size();
    excuse_private_formats();
    DEPUTY_TRY(find_groups_at_fault());
  }
  if (report_.culprits.empty()) {
    if (report_.doubt.empty()) report_.doubt = find_garbage();
    report_.blind_spot = find_blind_spot();
  }
  report_.right = std::move(right_[0]);
  return std::move(report_);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 3> kNames{"agree", "differ", "inconclusive"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdict Report::verdict() const {
  if (!culprits.empty()) return Verdict::differ;
  return doubt.empty() && blind_spot.empty() ? Verdict::agree : Verdict::inconclusive;
}

Result<Report> search(Testbed& testbed, const Accuracy& accuracy, const Nodes& nodes, std::span<const Invoke> invokes,
                      Effort effort) {
  return Search(testbed, accuracy, nodes, invokes, effort).run();
}

}  // namespace deputy::accuracy
