#include "deputy/conformance/fuzz.h"

#include <algorithm>
#include <numeric>

#include "deputy/cases/cases.h"

namespace deputy::conformance {
namespace {

using namespace verify;

Result<Culprit> shrink(const Trial& trial, const cases::Sample& sample, const Verdict& verdict) {
  const Arrays& inputs = sample.turns.at(verdict.turn);
  std::vector<Culprit> culprits = DEPUTY_TRY(diff(trial, sample.model, inputs)).culprits;
  if (!culprits.empty()) return std::move(culprits.front());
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
  return results;
}

}  // namespace deputy::conformance
