#include "deputy/conformance/fuzz/fuzz.h"

#include <algorithm>
#include <numeric>

#include "deputy/cases/cases.h"
#include "deputy/conformance/harness/reproducer.h"

namespace deputy::conformance {
namespace {

// A fault that needs earlier invokes is not found in any part, and keeps all of the nodes.
Result<Culprit> shrink(const CheckSettings& settings, const cases::Sample& sample, const Verdict& verdict) {
  const Arrays& inputs = sample.invokes.at(verdict.invoke);
  std::vector<Culprit> culprits = DEPUTY_TRY(diff(settings, sample.model, inputs)).culprits;
  if (!culprits.empty()) return std::move(culprits.front());
  auto right = DEPUTY_TRY(run_oracle(settings.registry, sample.model, {inputs}));
  Culprit whole{0,
                std::vector<int32_t>(sample.model->graphs[0].nodes.size()),
                verdict,
                {sample.model, inputs, std::move(right)[0]}};
  std::iota(whole.nodes.begin(), whole.nodes.end(), 0);
  return whole;
}

}  // namespace

Result<FuzzResults> fuzz(const CheckSettings& settings, const FuzzOptions& options, const Progress& progress) {
  const auto check_one = [&](const TestedBackends& tested, int index) {
    const cases::Sample sample = options.graph(options.seed + index);
    return check_model(tested, sample.model, sample.invokes, settings.threads).within("seed {}", options.seed + index);
  };
  FuzzResults results;
  int done = 0;
  DEPUTY_TRY(check_in_children(settings, options.graphs, check_one, [&](int index, const Verdict& verdict) {
    if (verdict.is_fault()) results.findings.push_back({options.seed + index, verdict});
    if (verdict.is_fault() || !verdict.backend.empty()) ++results.claimed;
    if (progress) progress(++done, options.graphs);
  }));

  std::ranges::sort(results.findings, {}, &Finding::seed);
  for (Finding& finding :
       std::span(results.findings).first(std::min<size_t>(results.findings.size(), options.most_findings))) {
    const cases::Sample sample = options.graph(finding.seed);
    finding.model = sample.model;
    finding.culprit = DEPUTY_TRY(shrink(settings, sample, finding.verdict).within("seed {}", finding.seed));
  }
  return results;
}

Status save_finding(Finding& finding, const FuzzOptions& options, const Registry& registry, const std::string& path,
                    OutputFiles& files) {
  if (!finding.culprit) return {};
  if (finding.culprit->submodel.model != finding.model) return save_culprit(*finding.culprit, path, files);
  Invokes invokes = options.graph(finding.seed).invokes;
  // A process that dies does not say in which invoke.
  if (finding.verdict.outcome != Outcome::crashed) invokes.resize(finding.verdict.invoke + 1);
  finding.culprit->reproducer = path;
  return save_invokes(path, registry, finding.model, invokes, files);
}

}  // namespace deputy::conformance
