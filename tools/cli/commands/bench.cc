#include <cmath>
#include <filesystem>

#include "../arguments/inputs.h"
#include "../arguments/model.h"
#include "../command.h"
#include "../outputs.h"
#include "../shared.h"
#include "deputy/platform/standard_streams.h"
#include "deputy/report/reports.h"

namespace deputy::cli {
namespace {

class BenchCommand final : public Command {
 public:
  explicit BenchCommand(CLI::App& app) : model_(app, /*compares_lists=*/true), inputs_(app) {
    const OptionGroup options(app);
    declare_signature(app, signature_);
    CLI::Option* runs = options.add("--runs", "N", repetitions_.runs, "Time N invokes")->check(at_least(1));
    options.add("--seconds", "S", repetitions_.seconds, "Or time as many as take S seconds [1]")->excludes(runs);
    options.add("--warmup", "N", repetitions_.warmup, "Invokes between the first and the timed ones [3]")
        ->check(at_least(0));
    options.add("--profile", "DETAIL", profile_, "none, operators, or nodes for every kernel [operators]")
        ->check(CLI::IsMember({"none", "operators", "nodes"}));
    options.add("--trace", "FILE.json", trace_, "Write a trace that Perfetto opens");
  }

  Status check() const override {
    DEPUTY_REQUIRE(std::isfinite(repetitions_.seconds) && repetitions_.seconds > 0, "--seconds must be above 0");
    return inputs_.check();
  }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    inputs_.protect(files);
    return reserve_outputs({trace_}, files);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    using Detail = report::BenchReport::Detail;
    report::BenchReport report{.model_path = model_.path, .threads = model_.backends.threads};
    if (profile_ != "operators") report.detail = profile_ == "nodes" ? Detail::nodes : Detail::none;
    bench::Job job{.model_path = model_.path, .signature = signature_, .repetitions = repetitions_};
    {  // The model is closed again before the measurements, each of which loads it anew.
      const auto model = DEPUTY_TRY(load_model(model_.path));
      std::error_code ignored;
      DEPUTY_REQUIRE(std::filesystem::is_regular_file(model_.path, ignored),
                     "{} is not a regular file, and each measurement loads the model anew", model_.path);
      const Signature* signature = DEPUTY_TRY(data::find_signature(*model, signature_));
      report.coverage = data::coverage_of(*model, signature);
      job.inputs = DEPUTY_TRY(read_inputs(model, signature, registry));
    }
    tell_of_guessed_ranges(job.inputs);

    for (const std::string& list : model_.backends.lists()) {
      if (is_terminal(kStandardError)) tell(format("measuring {}", list));
      job.options = model_.backends.interpreter_options(list);
      auto measured = DEPUTY_TRY(bench::measure_isolated(job, registry).within("on {}", list));
      report.entries.push_back({list, std::move(measured)});
    }
    if (report.detail == Detail::nodes) report.ceilings = bench::measure_ceilings(report.threads);
    if (!trace_.empty()) DEPUTY_TRY(files.add(trace_, to_trace(report)));
    return Outcome{present(report)};
  }

 private:
  Result<std::vector<data::Input>> read_inputs(const std::shared_ptr<const Model>& model, const Signature* signature,
                                               const Registry& registry) const {
    const auto try_shapes = [&](const std::vector<Shape>& shapes) -> Status {
      for (const std::string& list : model_.backends.lists()) {
        InterpreterOptions options = model_.backends.interpreter_options(list);
        options.on_event = [](const Event&) {};  // the measurement reports them
        DEPUTY_TRY(bench::allocate_isolated(model, signature, options, shapes, registry).within("on {}", list));
      }
      return {};
    };
    return inputs_.read(*model, signature, model_.shapes, try_shapes);
  }

  ModelArguments model_;
  InputArguments inputs_;
  std::string signature_;
  bench::Repetitions repetitions_;
  std::string profile_ = "operators";
  std::string trace_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command(CLI::App& app) { return std::make_unique<BenchCommand>(app); }

}  // namespace deputy::cli
