#include "commands.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "checks.h"
#include "deputy/data/feed.h"
#include "deputy/data/npz.h"
#include "deputy/data/slot.h"
#include "deputy/data/text.h"
#include "deputy/report/html/page.h"
#include "deputy/report/reports.h"
#include "deputy/serve/serve.h"
#include "quantize_command.h"
#include "shared.h"
#include "test_command.h"

namespace deputy::cli {
namespace {

constexpr int kDefaultTop = 5;

Result<Registry> make_registry(const Arguments& arguments) {
  Registry registry;
  for (const std::string& path : arguments.libraries) DEPUTY_TRY(Registry::load_library(path));
  for (const std::string& symbol : arguments.registerers) DEPUTY_TRY(registry.add_registerer_by_name(symbol));
  return registry;
}

InterpreterOptions interpreter_options(const Arguments& arguments, const std::string& backends) {
  return {.backends = backends, .threads = arguments.threads, .on_event = [](const Event& e) { tell(to_string(e)); }};
}

Result<std::unique_ptr<Interpreter>> open_model(const Arguments& arguments, const Registry& registry) {
  const InterpreterOptions options = interpreter_options(arguments, backend_lists(arguments)[0]);
  return create_interpreter(DEPUTY_TRY(load_model(arguments.model)), options, registry);
}

Result<std::string> backends(const Arguments& arguments, const Registry& registry) {
  report::BackendsReport report{.runtime_options = runtime_options()};
  for (const std::string& name : arguments.backends.empty() ? registry.backend_names() : arguments.backends) {
    if (!registry.knows(name)) DEPUTY_TRY(registry.find_backend(name));
    report.backends.push_back(registry.describe(name));
  }
  return present(report, arguments);
}

Result<std::string> plan(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const auto interpreter = DEPUTY_TRY(open_model(arguments, registry));
  const auto slots = DEPUTY_TRY(data::make_slots(interpreter->model(), arguments.shapes));
  for (const data::Slot& slot : slots) DEPUTY_TRY(interpreter->resize_input(slot.index, slot.shape));
  DEPUTY_TRY(interpreter->allocate_tensors());
  const report::PlanReport report{arguments.model, *interpreter, arguments.all};
  if (!arguments.html.empty())
    DEPUTY_TRY(files.add(arguments.html, report::to_html(report::Page::plan, to_json(report))));
  return present(report, arguments);
}

Status save_outputs(const std::string& path, const std::vector<report::Output>& outputs, OutputFiles& files) {
  std::vector<data::NamedArray> arrays;
  arrays.reserve(outputs.size());
  for (const report::Output& output : outputs) arrays.push_back({output.tensor->name, output.array});
  return files.add(path, DEPUTY_TRY(data::encode_npz(arrays).within("cannot write {}", path)));
}

// NumPy has no type for some outputs, such as strings. That is known before the run.
Status check_can_save(const Interpreter& interpreter) {
  for (int i = 0; i < interpreter.output_count(); ++i)
    DEPUTY_TRY(data::encode_npy({interpreter.output(i).info->type, {0}}).within("'{}'", interpreter.output_name(i)));
  return {};
}

Result<std::string> run(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  DEPUTY_REQUIRE(!arguments.output.ends_with(".npy"), "--output writes an archive of all outputs, so name it .npz");
  const auto interpreter = DEPUTY_TRY(open_model(arguments, registry));
  if (!arguments.output.empty()) DEPUTY_TRY(check_can_save(*interpreter).within("cannot write {}", arguments.output));
  std::optional<data::Labels> labels;
  if (!arguments.labels.empty()) labels = DEPUTY_TRY(data::Labels::load(arguments.labels));
  const auto try_shapes = [&](const std::vector<Shape>& shapes) { return data::allocate_for(*interpreter, shapes); };
  std::vector<data::Input> values = DEPUTY_TRY(read_inputs(interpreter->model(), arguments, try_shapes));
  DEPUTY_TRY(data::feed(*interpreter, values));

  std::vector<int64_t> samples_ns;
  while (std::ssize(samples_ns) < arguments.runs.value_or(1)) {
    const bench::Stopwatch watch;
    DEPUTY_TRY(interpreter->invoke());
    samples_ns.push_back(watch.elapsed_ns());
  }

  std::vector<report::Output> outputs = report::copy_outputs(*interpreter);
  if (labels || arguments.top) {
    DEPUTY_TRY(rank_classes(outputs, arguments.top.value_or(kDefaultTop), labels)
                   .within("{}", labels ? arguments.labels : "--top"));
  }
  if (!arguments.output.empty()) DEPUTY_TRY(save_outputs(arguments.output, outputs, files));
  return present(report::RunReport{*interpreter, std::move(values), std::move(outputs), bench::summarize(samples_ns)},
                 arguments);
}

Result<bench::Job> make_job(const Arguments& arguments, const Registry& registry) {
  bench::Effort effort;
  effort.warmup = arguments.warmup.value_or(effort.warmup);
  effort.runs = arguments.runs.value_or(effort.runs);
  effort.seconds = arguments.seconds.value_or(effort.seconds);
  DEPUTY_REQUIRE(std::isfinite(effort.seconds) && effort.seconds > 0, "--seconds must be above 0");
  const auto model = DEPUTY_TRY(load_model(arguments.model));
  std::error_code ignored;
  DEPUTY_REQUIRE(std::filesystem::is_regular_file(arguments.model, ignored),
                 "{} is not a regular file, and each measurement loads the model anew", arguments.model);
  const auto try_shapes = [&](const std::vector<Shape>& shapes) -> Status {
    for (const std::string& list : backend_lists(arguments)) {
      InterpreterOptions options = interpreter_options(arguments, list);
      options.on_event = [](const Event&) {};  // the measurement tells of them
      DEPUTY_TRY(bench::allocate_isolated(model, options, shapes, registry).within("on {}", list));
    }
    return {};
  };
  auto values = DEPUTY_TRY(read_inputs(*model, arguments, try_shapes));
  return bench::Job{.model_path = arguments.model, .inputs = std::move(values), .effort = effort};
}

Result<std::string> benchmark(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  using Detail = report::BenchReport::Detail;
  bench::Job job = DEPUTY_TRY(make_job(arguments, registry));
  report::BenchReport report{.model_path = arguments.model, .threads = arguments.threads};
  if (arguments.profile != "operators") report.detail = arguments.profile == "nodes" ? Detail::nodes : Detail::none;

  for (const std::string& list : backend_lists(arguments)) {
    if (isatty(STDERR_FILENO)) tell(format("measuring {}", list));
    job.options = interpreter_options(arguments, list);
    auto measured = DEPUTY_TRY(bench::measure_isolated(job, registry).within("on {}", list));
    report.entries.push_back({list, std::move(measured)});
  }
  if (report.detail == Detail::nodes) report.ceilings = bench::measure_ceilings(arguments.threads);
  if (!arguments.trace.empty()) DEPUTY_TRY(files.add(arguments.trace, to_trace(report)));
  return present(report, arguments);
}

}  // namespace

Result<Outcome> execute(const Arguments& arguments, OutputFiles& files) {
  const Registry registry = DEPUTY_TRY(make_registry(arguments));
  switch (arguments.command) {
    case Command::conform: return conform(arguments, registry, files);
    case Command::diff: return diff(arguments, registry, files);
    case Command::fuzz: return fuzz(arguments, registry, files);
    case Command::backends: return Outcome{DEPUTY_TRY(backends(arguments, registry))};
    case Command::plan: return Outcome{DEPUTY_TRY(plan(arguments, registry, files))};
    case Command::run: return Outcome{DEPUTY_TRY(run(arguments, registry, files))};
    case Command::bench: return Outcome{DEPUTY_TRY(benchmark(arguments, registry, files))};
    case Command::test:
      return test(arguments, interpreter_options(arguments, backend_lists(arguments)[0]), registry, files);
    case Command::calibrate: return calibrate_command(arguments, registry, files);
    case Command::quantize: return quantize_command(arguments, registry, files);
    case Command::worker:
      DEPUTY_TRY(worker::serve_standard_streams(arguments.shares_memory, registry));
      return Outcome{};
    case Command::help: break;
  }
  return Outcome{arguments.help};
}

}  // namespace deputy::cli
