#include "deputy/conformance/fuzz/fuzz.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deputy/cases/cases.h"

namespace deputy::conformance {
namespace {

// What a new interpreter gives for the last of these turns.
Result<Arrays> last_outputs(const Subject& subject, const cases::Sample& sample, int first, int last) {
  const auto interpreter = DEPUTY_TRY(subject.start(sample.model, subject.trial().threads));
  for (int turn = first; turn < last; ++turn) DEPUTY_TRY(invoke_on(*interpreter, sample.turns[turn]));
  return invoke_on(*interpreter, sample.turns[last]);
}

// For a turn on which diff finds every node right. The oracle's noise only samples how far rounding may grow, so this
// is rounding if it needs no earlier invoke, and is the same when the nodes run apart.
Result<bool> is_grown_rounding(const Trial& trial, const cases::Sample& sample, int turn) {
  const auto judge_again = [&](const Subject& subject, int) -> Result<Verdict> {
    const Result<Arrays> alone = last_outputs(subject, sample, turn, turn),
                         after = last_outputs(subject, sample, 0, turn);
    if (!alone.ok() || !after.ok() || *alone != *after) return Verdict{Outcome::failed};
    return judge(subject, sample.model, {sample.turns[turn]}, trial.threads, {.nodes_are_right = true});
  };
  bool is_rounding = false;
  DEPUTY_TRY(
      judge_in_children(trial, 1, judge_again, [&](int, const Verdict& again) { is_rounding = !again.is_fault(); }));
  return is_rounding;
}

// Without nodes if there is no fault after all.
Result<Culprit> shrink(const Trial& trial, const cases::Sample& sample, const Verdict& verdict) {
  const Arrays& inputs = sample.turns.at(verdict.turn);
  std::vector<Culprit> culprits = DEPUTY_TRY(diff(trial, sample.model, inputs)).culprits;
  if (!culprits.empty()) return std::move(culprits.front());
  // A finite error is one of values: not a crash, a hang or a failed invoke.
  if (std::isfinite(verdict.error) && DEPUTY_TRY(is_grown_rounding(trial, sample, verdict.turn))) return Culprit{};
  auto right = DEPUTY_TRY(run_oracle(trial.registry, sample.model, {inputs}));
  Culprit whole{0,
                std::vector<int32_t>(sample.model->graphs[0].nodes.size()),
                verdict,
                {sample.model, inputs, std::move(right)[0]}};
  std::iota(whole.nodes.begin(), whole.nodes.end(), 0);
  return whole;
}

}  // namespace

Result<FuzzResults> fuzz(const Trial& trial, const FuzzOptions& options, const Progress& progress) {
  const auto judge_one = [&](const Subject& subject, int index) {
    const cases::Sample sample = cases::random_graph(options.seed + index, options.most_nodes);
    return judge(subject, sample.model, sample.turns, trial.threads).within("seed {}", options.seed + index);
  };
  FuzzResults results;
  int done = 0;
  DEPUTY_TRY(judge_in_children(trial, options.graphs, judge_one, [&](int index, const Verdict& verdict) {
    if (verdict.is_fault()) results.findings.push_back({options.seed + index, verdict});
    if (verdict.is_fault() || !verdict.backend.empty()) ++results.claimed;
    if (progress) progress(++done, options.graphs);
  }));

  std::ranges::sort(results.findings, {}, &Finding::seed);
  for (Finding& finding :
       std::span(results.findings).first(std::min<size_t>(results.findings.size(), options.most_findings))) {
    const cases::Sample sample = cases::random_graph(finding.seed, options.most_nodes);
    finding.model = sample.model;
    finding.culprit = DEPUTY_TRY(shrink(trial, sample, finding.verdict).within("seed {}", finding.seed));
  }
  std::erase_if(results.findings, [](const Finding& each) { return each.culprit && each.culprit->nodes.empty(); });
  return results;
}

}  // namespace deputy::conformance
