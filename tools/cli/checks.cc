#include "checks.h"

#include <cmath>
#include <filesystem>

#include "deputy/conformance/conformance.h"
#include "deputy/conformance/diff/recording.h"
#include "deputy/conformance/failure_list.h"
#include "deputy/conformance/harness/reproducer.h"
#include "deputy/conformance/known_failures.h"
#include "deputy/data/text.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/report/checks.h"
#include "deputy/report/html/page.h"
#include "deputy/report/reports.h"
#include "outputs.h"
#include "progress_bar.h"
#include "shared.h"

namespace deputy::cli {
namespace {

namespace fs = std::filesystem;
using conformance::Results;

constexpr int kMostSavedCases = 100;

Result<conformance::Trial> make_trial(const Arguments& arguments, const Registry& registry, double default_timeout) {
  const double timeout = arguments.timeout.value_or(default_timeout);
  DEPUTY_REQUIRE(std::isfinite(timeout) && timeout > 0, "--timeout must be above 0");
  return conformance::Trial{registry,          backend_lists(arguments)[0],
                            arguments.threads, {arguments.exact, arguments.half},
                            timeout,           arguments.jobs.value_or(ThreadPool::available_processors())};
}

Result<Results> merge_files(const std::vector<std::string>& paths) {
  std::vector<Results> shards;
  for (const std::string& path : paths) {
    const auto file = DEPUTY_TRY(MappedFile::open(path));
    shards.push_back(DEPUTY_TRY(
        conformance::from_json(DEPUTY_TRY(data::decode_text(file->bytes()).within("{}", path))).within("{}", path)));
  }
  return merge(shards, paths);
}

Result<Results> run_selection(const Arguments& arguments, const Registry& registry,
                              const conformance::Selection& selection, OutputFiles& files) {
  const conformance::Trial trial = DEPUTY_TRY(make_trial(arguments, registry, 30));
  const std::vector<cases::Case> chosen = DEPUTY_TRY(select_cases(selection));
  // So a runner that shards GoogleTest programs knows that this one takes part.
  const char* status_file = std::getenv("GTEST_SHARD_STATUS_FILE");
  if (std::error_code ignored; status_file && !fs::exists(status_file, ignored))
    DEPUTY_TRY(write_file(status_file, {}));

  Results results{trial.backends, selection.shard};
  const bench::Stopwatch watch;
  int done = 0, faults = 0;
  ProgressBar bar;
  results.cases = DEPUTY_TRY(conformance::run_cases(trial, chosen, [&](const conformance::CaseResult& result) {
    faults += result.is_fault() ? 1 : 0;
    bar.show(++done, static_cast<int>(chosen.size()), faults > 0 ? count_of(faults, "fault") : "");
  }));
  results.seconds = static_cast<double>(watch.elapsed_ns()) / 1e9;

  for (int i = 0, saved = 0; !arguments.reproducer.empty() && i < std::ssize(chosen) && saved < kMostSavedCases; ++i) {
    if (!results.cases[i].is_fault()) continue;
    DEPUTY_TRY(conformance::save_case(registry, chosen[i], results.cases[i].turn, arguments.reproducer, files));
    ++saved;
  }
  return results;
}

// They are read before the run, to refuse them early, and again after it, as another shard may have saved its own.
Result<conformance::FailureList> earlier_failures(const Arguments& arguments, const OutputFiles& files) {
  conformance::FailureList list;
  if (files.folder_of(arguments.save_failures)) {  // a stream has no earlier contents
    // What --known-failures has accepted is a list, however it looks.
    if (std::error_code ignored; !fs::equivalent(arguments.save_failures, arguments.known_failures, ignored))
      DEPUTY_TRY(conformance::FailureList::check_replaceable(arguments.save_failures));
    DEPUTY_TRY(list.read(arguments.save_failures));
  }
  DEPUTY_TRY(list.read(arguments.known_failures));
  return list;
}

Result<Outcome> list_cases(const Arguments& arguments, const conformance::Selection& selection) {
  std::vector<std::string> names;
  for (const cases::Case& chosen : DEPUTY_TRY(select_cases(selection)))
    names.push_back(arguments.json ? format("\"{}\"", chosen.name()) : chosen.name());
  return Outcome{arguments.json ? format("{{\"cases\": [\n{}\n]}}\n", join(names, ",\n")) : join(names, "\n") + '\n'};
}

Status save(conformance::Culprit& culprit, const std::string& path, OutputFiles& files) {
  DEPUTY_TRY(
      conformance::save_reproducer(path, *culprit.piece.model, culprit.piece.inputs, culprit.piece.outputs, files));
  culprit.reproducer = path;
  return {};
}

}  // namespace

Result<Outcome> conform(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const auto shard = DEPUTY_TRY(conformance::parse_shard(arguments.shard));
  const conformance::Selection selection{arguments.filters, arguments.excluded, shard};
  if (arguments.list) return list_cases(arguments, selection);
  DEPUTY_REQUIRE(arguments.backends.empty() != arguments.merge.empty(),
                 "give a backend, or --merge and files, but not both (see deputy conform --help)");
  std::optional<conformance::KnownFailures> known;
  if (!arguments.known_failures.empty()) known = DEPUTY_TRY(conformance::KnownFailures::load(arguments.known_failures));
  if (!arguments.save_failures.empty()) DEPUTY_TRY(earlier_failures(arguments, files));

  Results results = DEPUTY_TRY(arguments.merge.empty() ? run_selection(arguments, registry, selection, files)
                                                       : merge_files(arguments.merge));
  if (known) known->apply(results);
  if (!arguments.junit.empty()) DEPUTY_TRY(files.add(arguments.junit, to_junit(results)));
  if (!arguments.html.empty())
    DEPUTY_TRY(files.add(arguments.html, report::to_html(report::Page::conform, to_json(results))));
  Outcome outcome{arguments.json ? to_json(results) : report::to_text(results), !results.ok()};
  if (!arguments.save_failures.empty()) {
    if (const auto folder = files.folder_of(arguments.save_failures))
      outcome.lock = std::make_unique<FolderLock>(*folder, arguments.save_failures);
    DEPUTY_TRY(files.add(arguments.save_failures, DEPUTY_TRY(earlier_failures(arguments, files)).updated(results)));
  }
  return outcome;
}

Result<Outcome> diff(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const conformance::Trial trial = DEPUTY_TRY(make_trial(arguments, registry, 300));
  const auto model = DEPUTY_TRY(load_model(arguments.model));
  const auto try_shapes = [&](const std::vector<Shape>& shapes) {
    return conformance::Recording::try_shapes(registry, model, shapes).within("the reference backend");
  };
  conformance::Arrays values;
  for (data::Input& input : DEPUTY_TRY(read_inputs(*model, arguments, try_shapes)))
    values.push_back(std::move(input.array));

  report::DiffReport report{arguments.model, trial.backends, *model};
  {
    ProgressBar bar;
    const auto describe = [&](const Interpreter& interpreter) {
      return to_json(report::PlanReport{arguments.model, interpreter});
    };
    report.findings = DEPUTY_TRY(
        conformance::diff(trial, model, values, describe, [&](int done, int total) { bar.show(done, total); }));
  }
  std::vector<conformance::Culprit>& culprits = report.findings.culprits;
  for (size_t i = 0; i < culprits.size() && !arguments.reproducer.empty(); ++i)
    DEPUTY_TRY(save(culprits[i], reproducer_path(arguments.reproducer, i + 1), files));
  if (!arguments.html.empty())
    DEPUTY_TRY(files.add(arguments.html, report::to_html(report::Page::diff, to_json(report))));
  return Outcome{present(report, arguments), !culprits.empty()};
}

Result<Outcome> fuzz(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const conformance::Trial trial = DEPUTY_TRY(make_trial(arguments, registry, 30));
  report::FuzzReport report{trial.backends, {.seed = arguments.seed}};
  report.options.graphs = arguments.graphs.value_or(report.options.graphs);
  report.options.most_nodes = arguments.nodes.value_or(report.options.most_nodes);
  {
    ProgressBar bar;
    report.results =
        DEPUTY_TRY(conformance::fuzz(trial, report.options, [&](int done, int total) { bar.show(done, total); }));
  }
  for (conformance::Finding& finding : report.results.findings) {
    if (!finding.culprit || arguments.reproducer.empty()) continue;
    DEPUTY_TRY(save(*finding.culprit, fs::path(arguments.reproducer) / format("seed-{}.tflite", finding.seed), files));
  }
  return Outcome{present(report, arguments), !report.results.findings.empty() || report.results.claimed == 0};
}

}  // namespace deputy::cli
