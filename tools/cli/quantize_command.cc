#include "quantize_command.h"

#include "deputy/conformance/conformance.h"
#include "deputy/data/text.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/quantize/calibrator.h"
#include "deputy/quantize/flags.h"
#include "deputy/report/html/page.h"
#include "deputy/report/quantization.h"
#include "progress_bar.h"
#include "shared.h"

namespace deputy::cli {
namespace {

using quantize::Calibrator;
using quantize::Specs;

constexpr int kComparedSamples = 32;

Result<std::string> read_text(const std::string& path) {
  return data::decode_text(DEPUTY_TRY(MappedFile::open(path))->bytes()).within("{}", path);
}

Status add_input_ranges(const std::vector<std::string>& ranges, Specs& specs) {
  if (!ranges.empty()) specs.input_ranges.clear();
  for (const std::string& text : ranges) {
    const std::vector<double> ends = DEPUTY_TRY(parse_numbers("--input-range", text));
    DEPUTY_REQUIRE(ends.size() == 2, "--input-range takes two numbers, as in 0,1");
    specs.input_ranges.emplace_back(ends[0], ends[1]);
  }
  return {};
}

// The file first, then the flags.
Result<Specs> make_specs(const Arguments& arguments) {
  const Arguments::Quantize& given = arguments.quantize;
  Specs specs;
  if (!given.spec.empty()) DEPUTY_TRY(apply_json(DEPUTY_TRY(read_text(given.spec)), specs).within("{}", given.spec));
  if (!given.mode.empty()) DEPUTY_TRY(specs.set_mode(given.mode));
  if (!given.signature.empty()) specs.target_func = given.signature;
  if (!given.method.empty())
    specs.ranges.method = DEPUTY_TRY(quantize::parse_range_method(given.method).within("--method"));
  if (given.percentile)
    specs.ranges = {given.method.empty() ? quantize::RangeMethod::percentile : specs.ranges.method, *given.percentile};
  if (!given.input_type.empty()) {
    specs.inference_output_type = specs.output_type();
    specs.inference_input_type = DEPUTY_TRY(quantize::parse_type(given.input_type).within("--input-type"));
  }
  if (!given.output_type.empty())
    specs.inference_output_type = DEPUTY_TRY(quantize::parse_type(given.output_type).within("--output-type"));
  DEPUTY_TRY(add_input_ranges(given.input_ranges, specs));
  specs.ops_blocklist.insert(given.float_operators.begin(), given.float_operators.end());
  specs.nodes_blocklist.insert(given.float_nodes.begin(), given.float_nodes.end());
  DEPUTY_TRY(parse_custom_op_specs(given.custom_operators, quantize::CustomOpUpdate::input_indices, specs.custom_map)
                 .within("--custom-op"));
  specs.allow_float = specs.allow_float && !given.integer_only;
  specs.disable_per_channel = specs.disable_per_channel || given.per_tensor;
  if (given.max_error) specs.max_error = given.max_error;
  for (const std::string& setting : given.settings) DEPUTY_TRY(apply_setting(setting, specs).within("--set"));
  return specs;
}

quantize::Environment make_environment(const Arguments& arguments, const Registry& registry, ProgressBar& bar) {
  const auto show = [&bar](std::string_view stage, int done, int total) {
    bar.show(done, total, stage);
    return Status();
  };
  return {
      .registry = registry, .backends = backend_lists(arguments)[0], .threads = arguments.threads, .progress = show};
}

// Reads the saved statistics, and then the data.
Status gather(const Arguments& arguments, const std::string& signature, Calibrator& calibrator) {
  const Arguments::Quantize& given = arguments.quantize;
  for (const std::string& path : given.statistics)
    DEPUTY_TRY(calibrator.merge(DEPUTY_TRY(quantize::parse_statistics(DEPUTY_TRY(read_text(path))).within("{}", path)))
                   .within("{}", path));
  if (given.data.empty()) return {};
  const conformance::Shard shard =
      arguments.shard.empty() ? conformance::Shard() : DEPUTY_TRY(conformance::parse_shard(arguments.shard));
  calibrator.reset_state_for_each_sample(given.resets_state);
  auto picture = DEPUTY_TRY(picture_options(arguments));
  return calibrator.feed_files({given.data, arguments.shapes, std::move(picture)}, signature,
                               {shard.index, shard.count, given.samples.value_or(INT32_MAX)});
}

}  // namespace

Result<Outcome> calibrate_command(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const Arguments::Quantize& given = arguments.quantize;
  DEPUTY_REQUIRE(!given.data.empty() || !given.statistics.empty(), "there are no samples: give --data or --statistics");
  Specs specs = DEPUTY_TRY(make_specs(arguments));
  DEPUTY_TRY(specs.set_mode("int8"));
  DEPUTY_TRY(specs.check());
  const bool writes_model = arguments.output.ends_with(".tflite");
  DEPUTY_REQUIRE(writes_model || (given.method.empty() && !given.percentile),
                 "statistics serve every method, so give that to deputy quantize");

  ProgressBar bar;
  const AlignedBuffer file =
      DEPUTY_TRY(quantize::add_intermediate_tensors(DEPUTY_TRY(MappedFile::open(arguments.model))->bytes())
                     .within("{}", arguments.model));
  const auto calibrator = DEPUTY_TRY(Calibrator::create(file.bytes(), make_environment(arguments, registry, bar)));
  DEPUTY_TRY(gather(arguments, given.signature, *calibrator));
  const quantize::Statistics& statistics = calibrator->statistics();
  if (specs.ranges.method == quantize::RangeMethod::automatic) specs.ranges.method = quantize::RangeMethod::min_max;
  DEPUTY_TRY(writes_model ? files.add(arguments.output, DEPUTY_TRY(calibrator->calibrate(specs.ranges)))
                          : files.add(arguments.output, to_json(statistics)));
  const quantize::CalibrationReport report{arguments.output, writes_model, statistics.samples,
                                           statistics.tensors.size(), calibrator->pixel_ranges()};
  return Outcome{arguments.json ? to_json(report) : report::to_text(report)};
}

Result<Outcome> quantize_command(const Arguments& arguments, const Registry& registry, OutputFiles& files) {
  const Arguments::Quantize& given = arguments.quantize;
  const quantize::Request request{.specs = DEPUTY_TRY(make_specs(arguments)),
                                  .measures_layers = given.reports || !arguments.html.empty()};
  DEPUTY_TRY(request.specs.check());
  const bool compares = request.measures_layers || request.specs.max_error;
  DEPUTY_REQUIRE(!compares || !given.data.empty(), "--report, --html and --max-error need --data");

  const auto file = DEPUTY_TRY(MappedFile::open(arguments.model));
  quantize::Quantized result = DEPUTY_TRY([&]() -> Result<quantize::Quantized> {
    ProgressBar bar;
    const quantize::Environment environment = make_environment(arguments, registry, bar);
    DEPUTY_TRY(read_model(file->bytes()).within("{}", arguments.model));
    if (given.data.empty() && given.statistics.empty())
      return quantize::quantize(file->bytes(), request, {}, environment);
    const auto calibrator = DEPUTY_TRY(Calibrator::create(file->bytes(), environment));
    calibrator->keep_samples(compares ? given.compared.value_or(kComparedSamples) : 0);
    DEPUTY_TRY(gather(arguments, request.specs.target_func, *calibrator));
    return calibrator->quantize(request);
  }());

  quantize::Report& report = result.report;
  report.model = arguments.model;
  report.output = arguments.output;
  DEPUTY_TRY(files.add(arguments.output, std::move(result.file)));
  if (!given.save_spec.empty()) DEPUTY_TRY(files.add(given.save_spec, to_json(request.specs)));
  if (!arguments.html.empty())
    DEPUTY_TRY(files.add(arguments.html, report::to_html(report::Page::quantize, to_json(report))));
  return Outcome{arguments.json ? to_json(report) : report::to_text(report, arguments.all),
                 report.budget && !report.budget->met};
}

}  // namespace deputy::cli
