#include <filesystem>
#include <set>

#include "../arguments/comparison.h"
#include "../arguments/inputs.h"
#include "../command.h"
#include "../outputs.h"
#include "../progress_bar.h"
#include "deputy/conformance/harness/reproducer.h"
#include "deputy/report/checks.h"
#include "deputy/report/html/page.h"
#include "deputy/report/reports.h"

namespace deputy::cli {
namespace {

namespace fs = std::filesystem;

// Culprits are saved as case.tflite, then case.2.tflite and so on.
std::string reproducer_path(const std::string& first, size_t number) {
  return number == 1 ? first : fs::path(first).replace_extension(format(".{}.tflite", number)).string();
}

// The number of culprits is not known yet, so this reserves every numbered name that a file already has.
Status reserve_reproducers(const std::string& first, OutputFiles& files) {
  std::set<size_t> numbers{1};
  const std::string prefix = fs::path(first).stem().string() + '.';
  std::error_code error;
  for (fs::directory_iterator entry(fs::absolute(first, error).parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    const size_t number = std::strtoul(&name[prefix.size()], nullptr, 10);
    const auto is_named = [&](const std::string& path) { return fs::path(path).filename() == name; };
    if (number > 1 && std::ranges::any_of(conformance::reproducer_files(reproducer_path(first, number)), is_named))
      numbers.insert(number);
  }
  for (const size_t number : numbers) {
    for (const std::string& path : conformance::reproducer_files(reproducer_path(first, number)))
      DEPUTY_TRY(files.reserve(path));
  }
  return {};
}

class DiffCommand final : public Command {
 public:
  explicit DiffCommand(CLI::App& app) : model_(app), inputs_(app), comparison_(app, 300) {
    const OptionGroup options(app);
    declare_signature(app, signature_);
    options.add("--original", "FILE.tflite", original_, "Compare a compiled model with the one that it was made from");
    options.add("--reproducer", "FILE.tflite", reproducer_, "Save each fault as a minimal model");
    options.add("--html", "FILE", html_, "Also write the report as a page for a browser");
  }

  Status check() const override {
    DEPUTY_TRY(comparison_.check());
    return inputs_.check();
  }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    inputs_.protect(files);
    comparison_.protect(files);
    protect_inputs({original_}, files);
    DEPUTY_TRY(reserve_outputs({html_}, files));
    return reproducer_.empty() ? Status() : reserve_reproducers(reproducer_, files);
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const conformance::CheckSettings options = DEPUTY_TRY(comparison_.options(model_.backends, registry));
    const auto model = DEPUTY_TRY(load_model(model_.path));
    const Signature* signature = DEPUTY_TRY(data::find_signature(*model, signature_));
    const auto original = original_.empty() ? nullptr : DEPUTY_TRY(load_model(original_));
    const auto& for_oracle = original ? original : model;
    const conformance::Arrays inputs =
        DEPUTY_TRY(read_inputs(for_oracle, DEPUTY_TRY(data::find_signature(*for_oracle, signature_)), registry));

    report::DiffReport report{model_.path, options.backends, *model, signature, {}, original_};
    {
      ProgressBar bar;
      const auto describe = [&](const Interpreter& interpreter, const Runner& runner) {
        return to_json(report::PlanReport{model_.path, interpreter, runner, signature});
      };
      const auto show = [&](int done, int total) { bar.show(done, total); };
      report.findings = DEPUTY_TRY(conformance::diff(options, model, inputs, {signature, describe, show, original}));
    }
    std::vector<conformance::Culprit>& culprits = report.findings.culprits;
    for (size_t i = 0; i < culprits.size() && !reproducer_.empty(); ++i)
      DEPUTY_TRY(conformance::save_culprit(culprits[i], reproducer_path(reproducer_, i + 1), files));
    if (!html_.empty()) DEPUTY_TRY(files.add(html_, report::to_html(report::Page::diff, to_json(report))));
    return Outcome{present(report), report.findings.verdict() != accuracy::Verdict::agree};
  }

 private:
  Result<conformance::Arrays> read_inputs(const std::shared_ptr<const Model>& model, const Signature* signature,
                                          const Registry& registry) const {
    const auto try_shapes = [&](const std::vector<Shape>& shapes) {
      return conformance::try_recording(registry, model, signature, shapes);
    };
    std::vector<data::Input> inputs = DEPUTY_TRY(inputs_.read(*model, signature, model_.shapes, try_shapes));
    tell_of_guessed_ranges(inputs);
    conformance::Arrays arrays;
    for (data::Input& input : inputs) arrays.push_back(std::move(input.array));
    return arrays;
  }

  ModelArguments model_;
  InputArguments inputs_;
  ComparisonArguments comparison_;
  std::string signature_;
  std::string original_;
  std::string reproducer_;
  std::string html_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command(CLI::App& app) { return std::make_unique<DiffCommand>(app); }

}  // namespace deputy::cli
