#include "../arguments/model.h"
#include "../command.h"
#include "../outputs.h"
#include "deputy/data/slot.h"
#include "deputy/report/html/page.h"
#include "deputy/report/reports.h"

namespace deputy::cli {
namespace {

class PlanCommand final : public Command {
 public:
  explicit PlanCommand(CLI::App& app) : model_(app) {
    const OptionGroup options(app);
    declare_signature(app, signature_);
    options.flag("--all", all_, "A line for every node, even of a large model");
    options.add("--html", "FILE", html_, "Also write the report as a page for a browser");
  }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    return reserve_outputs({html_}, files);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const auto interpreter = DEPUTY_TRY(model_.open(registry));
    const Signature* signature = DEPUTY_TRY(data::find_signature(interpreter->model(), signature_));
    Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, signature));
    const auto slots = DEPUTY_TRY(data::make_slots_for(interpreter->model(), signature, model_.shapes));
    for (const data::Slot& slot : slots) DEPUTY_TRY(runner.resize_input(slot.index, slot.shape));
    DEPUTY_TRY(runner.allocate_tensors());
    const report::PlanReport report{model_.path, *interpreter, runner, signature, all_};
    if (!html_.empty()) DEPUTY_TRY(files.add(html_, report::to_html(report::Page::plan, to_json(report))));
    return Outcome{present(report)};
  }

 private:
  ModelArguments model_;
  std::string signature_;
  bool all_ = false;
  std::string html_;
};

}  // namespace

std::unique_ptr<Command> make_plan_command(CLI::App& app) { return std::make_unique<PlanCommand>(app); }

}  // namespace deputy::cli
