#include "shared.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "deputy/base/log.h"
#include "deputy/data/text.h"
#include "deputy/registry/options.h"

namespace deputy::cli {

Result<std::vector<double>> parse_numbers(std::string_view option, std::string_view text) {
  std::vector<double> numbers;
  if (text.empty()) return numbers;
  for (const std::string_view part : data::split(text, ",")) {
    const char* end = part.data() + part.size();
    const auto parsed = std::from_chars(part.data(), end, numbers.emplace_back());
    DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(numbers.back()),
                   "{}: '{}' is not a number", option, part);
  }
  return numbers;
}

Result<data::PictureOptions> picture_options(const Arguments& arguments) {
  data::PictureOptions options{.fit = arguments.resize == "crop" ? data::Fit::crop : data::Fit::stretch};
  options.mean = DEPUTY_TRY(parse_numbers("--mean", arguments.mean));
  options.deviation = DEPUTY_TRY(parse_numbers("--std", arguments.deviation));
  DEPUTY_REQUIRE(std::ranges::count(options.deviation, 0) == 0, "--std cannot be 0");
  const std::vector<double> range = DEPUTY_TRY(parse_numbers("--range", arguments.range));
  if (range.empty()) return options;
  DEPUTY_REQUIRE(range.size() == 2 && range[0] != range[1], "--range takes two different numbers, as in 0,1");
  options.deviation = {255 / (range[1] - range[0])};
  options.mean = {-range[0] * options.deviation[0]};
  return options;
}

void tell(std::string_view message) { log_line(data::printable(message)); }

std::vector<std::string> backend_lists(const Arguments& arguments) {
  if (!arguments.backends.empty()) return arguments.backends;
  const char* list = std::getenv("DEPUTY_BACKENDS");
  return {list && !data::trim(list).empty() ? list : "cpu"};
}

Result<std::vector<data::Input>> read_inputs(const Model& model, const Arguments& arguments,
                                             data::TryShapes try_shapes) {
  const data::PictureOptions picture = DEPUTY_TRY(picture_options(arguments));
  const Limits limits = DEPUTY_TRY(default_limits());
  auto values = DEPUTY_TRY(data::make_inputs(
      model, {arguments.inputs, arguments.shapes, picture, arguments.seed, limits, std::move(try_shapes)}));
  for (size_t i = 0; i < values.size() && !arguments.inputs.empty(); ++i) {
    const Graph& graph = model.graphs[0];
    const std::string label = format("input {} ('{}')", i, graph.tensors[graph.inputs[i]].name);
    if (values[i].seeded) tell(format("no file gives {}, so it has {}", label, values[i].source));
    // The report of `run` shows every source anyway.
    if (values[i].guesses_range && arguments.command != Command::run) tell(format("{} is {}", label, values[i].source));
  }
  return values;
}

}  // namespace deputy::cli
