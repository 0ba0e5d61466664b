#include "shared.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "deputy/base/log.h"
#include "deputy/io/text.h"

namespace deputy::cli {

Result<std::vector<double>> parse_numbers(std::string_view option, std::string_view text) {
  std::vector<double> numbers;
  if (text.empty()) return numbers;
  for (const std::string_view part : io::split(text, ",")) {
    const char* end = part.data() + part.size();
    const auto parsed = std::from_chars(part.data(), end, numbers.emplace_back());
    DEPUTY_REQUIRE(parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(numbers.back()),
                   "{}: '{}' is not a number", option, part);
  }
  return numbers;
}

Result<inputs::PictureOptions> picture_options(const Arguments& arguments) {
  inputs::PictureOptions options{.fit = arguments.resize == "crop" ? io::Fit::crop : io::Fit::stretch};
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

void tell(std::string_view message) { log_line(io::printable(message)); }

std::vector<std::string> backend_lists(const Arguments& arguments) {
  if (!arguments.backends.empty()) return arguments.backends;
  const char* list = std::getenv("DEPUTY_BACKENDS");
  return {list && !io::trim(list).empty() ? list : "cpu"};
}

Result<std::vector<inputs::Input>> read_inputs(const Model& model, const Arguments& arguments) {
  const inputs::PictureOptions picture = DEPUTY_TRY(picture_options(arguments));
  auto values = DEPUTY_TRY(inputs::make_inputs(model, {arguments.inputs, arguments.shapes, picture, arguments.seed}));
  for (size_t i = 0; i < values.size() && !arguments.inputs.empty(); ++i) {
    const Graph& graph = model.graphs[0];
    if (!values[i].seeded) continue;
    tell(format("no file gives input {} ('{}'), so it has {}", i, graph.tensors[graph.inputs[i]].name,
                values[i].source));
  }
  return values;
}

Status check_not_the_model(const std::string& path, const Arguments& arguments) {
  std::error_code ignored;
  DEPUTY_REQUIRE(!std::filesystem::equivalent(path, arguments.model, ignored), "cannot write {}: it is the model",
                 path);
  return {};
}

Status check_writable(const Arguments& arguments, std::initializer_list<std::string> paths) {
  namespace fs = std::filesystem;
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    DEPUTY_TRY(check_not_the_model(path, arguments));
    std::error_code ignored;
    const fs::path folder = fs::absolute(path, ignored).parent_path();
    DEPUTY_REQUIRE(fs::is_directory(folder, ignored), "cannot write {}: there is no folder {}", path, folder.string());
    DEPUTY_REQUIRE(!fs::is_directory(path, ignored), "cannot write {}: it is a folder", path);
  }
  return {};
}

}  // namespace deputy::cli
