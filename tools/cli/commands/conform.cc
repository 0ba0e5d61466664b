#include <filesystem>

#include "../arguments/comparison.h"
#include "../command.h"
#include "../outputs.h"
#include "../progress_bar.h"
#include "../shared.h"
#include "deputy/bench/statistics.h"
#include "deputy/conformance/conformance.h"
#include "deputy/conformance/failure_list.h"
#include "deputy/conformance/known_failures.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/text_file.h"
#include "deputy/report/checks.h"
#include "deputy/report/html/page.h"
#include "deputy/report/matrix/matrix.h"

namespace deputy::cli {
namespace {

namespace fs = std::filesystem;
using conformance::Results;

Result<Results> merge_files(const std::vector<std::string>& paths) {
  std::vector<Results> shards;
  shards.reserve(paths.size());
  for (const std::string& path : paths)
    shards.push_back(DEPUTY_TRY(conformance::from_json(DEPUTY_TRY(read_text(path))).within("{}", path)));
  return merge(shards, paths);
}

class ConformCommand final : public Command {
 public:
  explicit ConformCommand(CLI::App& app) : tested_(app, /*is_required=*/false), comparison_(app, 30) {
    const OptionGroup cases(app, "Cases");
    cases.add("-f,--filter", "PATTERN", filters_, "Only these, as in CONV_2D/int8 or '*/float32/*'");
    cases.add("--exclude", "PATTERN", excluded_, "But not these");
    cases.add("--shard", "I/N", shard_, "Only part I of N [$GTEST_SHARD_INDEX of $GTEST_TOTAL_SHARDS]");
    cases.flag("--list", lists_, "Print their names, and run nothing");
    const OptionGroup results(app, "Results");
    results.add("--known-failures", "FILE", known_failures_, "Expect these to fail, and object if they pass");
    results.add("--save-failures", "FILE", save_failures_, "Write such a file, or bring one up to date");
    results.add("--max-reproducers", "N", most_reproducers_, "Let --reproducers save up to N cases [100]")
        ->check(at_least(1));
    results.add("--junit", "FILE.xml", junit_, "Also write them as JUnit XML");
    results.add("--html", "FILE", html_, "Also write them as a page for a browser");
    results.add("--markdown", "FILE.md", markdown_, "Also write a support matrix to publish");
    results.add("--csv", "FILE.csv", csv_, "Also write that matrix for a spreadsheet");
    results.add("--merge", "FILE.json...", merge_, "Run nothing, and join the --json of all shards")
        ->allow_extra_args();
  }

  Status check() const override {
    DEPUTY_REQUIRE(lists_ || tested_.backends.given.empty() != merge_.empty(),
                   "give a backend, or --merge and files, but not both (see deputy conform --help)");
    DEPUTY_REQUIRE(merge_.empty() || !comparison_.has_tolerances(),
                   "--merge compares nothing, so give --tolerances to the runs of the shards");
    return comparison_.check();
  }

  Status reserve_files(OutputFiles& files) const override {
    protect_inputs(merge_, files);
    tested_.backends.protect(files);
    comparison_.protect(files);
    // The two lists may be one file, which is then brought up to date. So it is reserved before it is protected.
    DEPUTY_TRY(reserve_outputs({save_failures_}, files));
    protect_inputs({known_failures_}, files);
    DEPUTY_TRY(reserve_outputs({html_, junit_, markdown_, csv_}, files));
    return tested_.reproducers.empty() ? Status() : files.reserve_folder(tested_.reproducers);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const auto shard = DEPUTY_TRY(conformance::parse_shard(shard_));
    const conformance::Selection selection{filters_, excluded_, shard};
    if (lists_) return list_cases(selection);
    std::optional<conformance::KnownFailures> known;
    if (!known_failures_.empty()) known = DEPUTY_TRY(conformance::KnownFailures::load(known_failures_));
    if (!save_failures_.empty()) DEPUTY_TRY(earlier_failures(files));

    Results results = DEPUTY_TRY(merge_.empty() ? run_selection(selection, registry, files) : merge_files(merge_));
    if (known) known->apply(results);
    if (!junit_.empty()) DEPUTY_TRY(files.add(junit_, to_junit(results)));
    if (!html_.empty()) DEPUTY_TRY(files.add(html_, report::to_html(report::Page::conform, to_json(results))));
    if (!markdown_.empty()) DEPUTY_TRY(files.add(markdown_, to_markdown(report::SupportMatrix(results))));
    if (!csv_.empty()) DEPUTY_TRY(files.add(csv_, to_csv(report::SupportMatrix(results))));
    Outcome outcome{json ? to_json(results) : report::to_text(results), !results.ok()};
    if (!save_failures_.empty()) {
      if (const auto folder = files.folder_of(save_failures_))
        outcome.lock = std::make_unique<FolderLock>(*folder, save_failures_);
      DEPUTY_TRY(files.add(save_failures_, DEPUTY_TRY(earlier_failures(files)).updated(results)));
    }
    return outcome;
  }

 private:
  Result<Outcome> list_cases(const conformance::Selection& selection) const {
    std::vector<std::string> names;
    for (const cases::Case& chosen : DEPUTY_TRY(select_cases(selection)))
      names.push_back(json ? format("\"{}\"", chosen.name()) : chosen.name());
    return Outcome{json ? format("{{\"cases\": [\n{}\n]}}\n", join(names, ",\n")) : join(names, "\n") + '\n'};
  }

  Result<Results> run_selection(const conformance::Selection& selection, const Registry& registry,
                                OutputFiles& files) const {
    const conformance::CheckSettings options = DEPUTY_TRY(comparison_.options(tested_.backends, registry));
    const std::vector<cases::Case> chosen = DEPUTY_TRY(select_cases(selection));
    // This file tells a runner that shards GoogleTest programs that this one takes part.
    const char* status_file = std::getenv("GTEST_SHARD_STATUS_FILE");
    if (std::error_code ignored; status_file && !fs::exists(status_file, ignored))
      DEPUTY_TRY(write_file(status_file, {}));

    Results results{options.backends, selection.shard};
    // This starts the driver too, and one that logs to a file should end with the log of the cases. Where both fail,
    // the cases have the better message.
    const Result<conformance::Facts> facts = conformance::ask_for_facts(options);
    const bench::Stopwatch watch;
    int done = 0, faults = 0;
    ProgressBar bar;
    results.cases = DEPUTY_TRY(conformance::run_cases(options, chosen, [&](const conformance::CaseResult& result) {
      faults += result.is_fault() ? 1 : 0;
      bar.show(++done, static_cast<int>(chosen.size()), faults > 0 ? count_of(faults, "fault") : "");
    }));
    results.seconds = static_cast<double>(watch.elapsed_ns()) / 1e9;
    results.facts = DEPUTY_TRY(facts);

    if (!tested_.reproducers.empty()) DEPUTY_TRY(save_reproducers(registry, chosen, results, files));
    return results;
  }

  // There is a limit, since all files stay in memory until the command ends.
  Status save_reproducers(const Registry& registry, const std::vector<cases::Case>& chosen, const Results& results,
                          OutputFiles& files) const {
    const std::vector<size_t> saved = conformance::choose_faults(results.cases, most_reproducers_);
    for (const size_t index : saved) {
      const conformance::CaseResult& result = results.cases[index];
      // A process that dies does not say in which invoke.
      const auto invoke = result.outcome == conformance::Outcome::crashed ? std::nullopt : std::optional(result.invoke);
      DEPUTY_TRY(conformance::save_case(registry, chosen[index], invoke, tested_.reproducers, files));
    }
    const auto faults = std::ranges::count_if(results.cases, &conformance::CaseResult::is_fault);
    if (faults > std::ssize(saved)) {
      tell(
          format("--reproducers saves {} of the {} faults, taken in turn from each operator and type; "
                 "--max-reproducers {} saves all, and --filter chooses others",
                 saved.size(), faults, faults));
    }
    return {};
  }

  // The lists are read before the run, to refuse a bad one early. They are read again after it, since another shard may
  // have saved its failures meanwhile.
  Result<conformance::FailureList> earlier_failures(const OutputFiles& files) const {
    conformance::FailureList list;
    if (files.folder_of(save_failures_)) {  // a stream has no earlier contents
      // A file that --known-failures has accepted is a list, however it looks.
      if (std::error_code ignored; !fs::equivalent(save_failures_, known_failures_, ignored))
        DEPUTY_TRY(conformance::FailureList::check_replaceable(save_failures_));
      DEPUTY_TRY(list.read(save_failures_));
    }
    DEPUTY_TRY(list.read(known_failures_));
    return list;
  }

  TestedBackendArguments tested_;
  ComparisonArguments comparison_;
  std::vector<std::string> filters_;
  std::vector<std::string> excluded_;
  std::string shard_;
  bool lists_ = false;
  std::string known_failures_;
  std::string save_failures_;
  int most_reproducers_ = 100;
  std::string junit_;
  std::string html_;
  std::string markdown_;
  std::string csv_;
  std::vector<std::string> merge_;
};

}  // namespace

std::unique_ptr<Command> make_conform_command(CLI::App& app) { return std::make_unique<ConformCommand>(app); }

}  // namespace deputy::cli
