#include "../arguments/inputs.h"
#include "../arguments/model.h"
#include "../command.h"
#include "../outputs.h"
#include "deputy/data/feed.h"
#include "deputy/data/npz.h"
#include "deputy/report/reports.h"

namespace deputy::cli {
namespace {

constexpr int kDefaultTop = 5;

// NumPy has no type for some outputs, such as strings. That is known before the run.
Status check_can_save(const Runner& runner) {
  for (int i = 0; i < runner.output_count(); ++i)
    DEPUTY_TRY(data::encode_npy({runner.output(i).info->type, {0}}).within("'{}'", runner.output_name(i)));
  return {};
}

Status save_outputs(const std::string& path, const std::vector<report::Output>& outputs, OutputFiles& files) {
  std::vector<data::NamedArray> arrays;
  arrays.reserve(outputs.size());
  for (const report::Output& output : outputs) arrays.push_back({output.name, output.array});
  return files.add(path, DEPUTY_TRY(data::encode_npz(arrays).within("cannot write {}", path)));
}

class RunCommand final : public Command {
 public:
  explicit RunCommand(CLI::App& app) : model_(app), inputs_(app) {
    const OptionGroup options(app);
    declare_signature(app, signature_);
    options.add("-o,--output", "FILE.npz", output_, "Save the last run's outputs");
    options.add("--runs", "N", runs_, "Invoke N times; a model's state carries over [1]")->check(at_least(1));
    options.add("--labels", "FILE", labels_, "The names of a classifier's classes, one a line");
    options.add("--top", "K", top_, "Show the K best classes [5 with --labels]")->check(at_least(1));
  }

  Status check() const override { return inputs_.check(); }

  Status reserve_files(OutputFiles& files) const override {
    model_.protect(files);
    inputs_.protect(files);
    protect_inputs({labels_}, files);
    DEPUTY_TRY(reserve_outputs({output_}, files));
    DEPUTY_REQUIRE(!output_.ends_with(".npy"), "--output writes an archive of all outputs, so name it .npz");
    return {};
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& files) const override {
    const auto interpreter = DEPUTY_TRY(model_.open(registry));
    const Signature* signature = DEPUTY_TRY(data::find_signature(interpreter->model(), signature_));
    Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, signature));
    if (!output_.empty()) DEPUTY_TRY(check_can_save(runner).within("cannot write {}", output_));
    std::optional<data::Labels> labels;
    if (!labels_.empty()) labels = DEPUTY_TRY(data::Labels::load(labels_));
    const auto try_shapes = [&](const std::vector<Shape>& shapes) { return data::allocate_for(runner, shapes); };
    auto inputs = DEPUTY_TRY(inputs_.read(interpreter->model(), signature, model_.shapes, try_shapes));
    DEPUTY_TRY(data::feed(runner, inputs));

    std::vector<int64_t> samples_ns;
    while (std::ssize(samples_ns) < runs_) {
      const bench::Stopwatch watch;
      DEPUTY_TRY(runner.invoke());
      samples_ns.push_back(watch.elapsed_ns());
    }

    std::vector<report::Output> outputs = report::copy_outputs(runner);
    if (labels || top_)
      DEPUTY_TRY(rank_classes(outputs, top_.value_or(kDefaultTop), labels).within("{}", labels ? labels_ : "--top"));
    if (!output_.empty()) DEPUTY_TRY(save_outputs(output_, outputs, files));
    return Outcome{present(report::RunReport{*interpreter, runner, signature, std::move(inputs), std::move(outputs),
                                             bench::summarize(samples_ns)})};
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  std::string signature_;
  std::string output_;
  int runs_ = 1;
  std::string labels_;
  std::optional<int> top_;
};

}  // namespace

std::unique_ptr<Command> make_run_command(CLI::App& app) { return std::make_unique<RunCommand>(app); }

}  // namespace deputy::cli
