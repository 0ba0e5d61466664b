#include <filesystem>

#include "../arguments/comparison.h"
#include "../command.h"
#include "../progress_bar.h"
#include "deputy/conformance/fuzz/aim.h"
#include "deputy/report/checks.h"

namespace deputy::cli {
namespace {

class FuzzCommand final : public Command {
 public:
  explicit FuzzCommand(CLI::App& app) : tested_(app, /*is_required=*/true), comparison_(app, 30) {
    const OptionGroup options(app);
    options.add("--seed", "N", fuzzing_.seed, "The first graph's; the others count on from it [0]")->check(at_least(0));
    options.add("--graphs", "N", fuzzing_.graphs, "Try N graphs [1000]")->check(at_least(1));
    options.add("--nodes", "N", fuzzing_.most_nodes, "Of up to N nodes each [12]")->check(at_least(1));
    const OptionGroup aim(app, "Aim");
    aim.add("--ops", "LIST", ops_, "Only these operators, as in CONV_2D,ADD or CONV_2D/int8,ADD");
    aim.add("--types", "LIST", types_, "Only these of float32, int8, uint8 and int16x8");
    aim.flag("--claimed", only_claimed_, "Only the operators and types that the backend claims");
  }

  Status check() const override {
    DEPUTY_TRY(conformance::parse_aim(ops_, types_));
    return comparison_.check();
  }

  Status reserve_files(OutputFiles& files) const override {
    tested_.backends.protect(files);
    comparison_.protect(files);
    return tested_.reproducers.empty() ? Status() : files.reserve_folder(tested_.reproducers);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const conformance::CheckSettings options = DEPUTY_TRY(comparison_.options(tested_.backends, registry));
    report::FuzzReport report{options.backends, fuzzing_};
    cases::Aim& aim = report.options.aim;
    if (!ops_.empty() || !types_.empty() || only_claimed_) aim = DEPUTY_TRY(conformance::parse_aim(ops_, types_));
    if (only_claimed_) aim = DEPUTY_TRY(conformance::claimed_part(options, aim));
    {
      ProgressBar bar;
      const auto show = [&](int done, int total) { bar.show(done, total); };
      report.results = DEPUTY_TRY(conformance::fuzz(options, report.options, show));
    }
    report.facts = DEPUTY_TRY(conformance::ask_for_facts(options));
    for (conformance::Finding& finding : report.results.findings) {
      if (!finding.culprit || tested_.reproducers.empty()) continue;
      const std::string path = std::filesystem::path(tested_.reproducers) / format("seed-{}.tflite", finding.seed);
      DEPUTY_TRY(conformance::save_finding(finding, report.options, registry, path, files));
    }
    return Outcome{present(report), !report.results.findings.empty() || report.results.claimed == 0};
  }

 private:
  TestedBackendArguments tested_;
  ComparisonArguments comparison_;
  conformance::FuzzOptions fuzzing_;
  std::string ops_;
  std::string types_;
  bool only_claimed_ = false;
};

}  // namespace

std::unique_ptr<Command> make_fuzz_command(CLI::App& app) { return std::make_unique<FuzzCommand>(app); }

}  // namespace deputy::cli
