// What several commands make of their arguments.
#pragma once

#include "arguments.h"
#include "deputy/data/inputs.h"

namespace deputy::cli {

void tell(std::string_view message);  // on standard error

template <class Report>
std::string present(const Report& report, const Arguments& arguments) {
  return arguments.json ? to_json(report) : to_text(report);
}

// At least one. Only `bench` takes more.
std::vector<std::string> backend_lists(const Arguments& arguments);

Result<std::vector<double>> parse_numbers(std::string_view option, std::string_view text);
Result<data::PictureOptions> picture_options(const Arguments& arguments);

// See InputOptions for `try_shapes`.
Result<std::vector<data::Input>> read_inputs(const Model& model, const Arguments& arguments,
                                             data::TryShapes try_shapes);

}  // namespace deputy::cli
