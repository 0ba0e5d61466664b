#include "inputs.h"

#include <algorithm>

#include "../outputs.h"
#include "../shared.h"
#include "deputy/registry/options.h"

namespace deputy::cli {

void PictureArguments::declare(CLI::App& app) {
  const OptionGroup pictures(app, "Pictures");
  pictures.add("--resize", "HOW", resize_, "stretch, or crop to keep the proportions [stretch]")
      ->check(CLI::IsMember({"stretch", "crop"}));
  CLI::Option* range =
      pictures.add("--range", "LO,HI", range_, "The real values of black and white [from the model's metadata]");
  pictures.add("--mean", "M[,M,M]", mean_, "Subtract this from pixels of 0 to 255")->excludes(range);
  pictures.add("--std", "S[,S,S]", deviation_, "Then divide by this")->excludes(range);
}

Result<data::PictureOptions> PictureArguments::options() const {
  data::PictureOptions picture{.fit = resize_ == "crop" ? data::Fit::crop : data::Fit::stretch};
  picture.mean = DEPUTY_TRY(parse_numbers("--mean", mean_));
  picture.deviation = DEPUTY_TRY(parse_numbers("--std", deviation_));
  DEPUTY_REQUIRE(std::ranges::count(picture.deviation, 0) == 0, "--std cannot be 0");
  const std::vector<double> range = DEPUTY_TRY(parse_numbers("--range", range_));
  if (range.empty()) return picture;
  DEPUTY_REQUIRE(range.size() == 2 && range[0] != range[1], "--range takes two different numbers, as in 0,1");
  picture.deviation = {255 / (range[1] - range[0])};
  picture.mean = {-range[0] * picture.deviation[0]};
  return picture;
}

InputArguments::InputArguments(CLI::App& app) {
  const OptionGroup options(app);
  options.add("-i,--input", "[NAME=]FILE", files_, "A .npy, .npz, JPEG, PNG, BMP or raw file");
  options.add("--seed", "N", seed_, "For the inputs that no file gives [0]")->check(at_least(0));
  picture_.declare(app);
}

void InputArguments::protect(OutputFiles& files) const { protect_data(files_, files); }

Result<std::vector<data::Input>> InputArguments::read(const Model& model, const Signature* signature,
                                                      const std::vector<std::string>& shapes,
                                                      data::TryShapes try_shapes) const {
  const data::PictureOptions picture = DEPUTY_TRY(picture_.options());
  const Limits limits = DEPUTY_TRY(default_limits());
  auto inputs =
      DEPUTY_TRY(data::make_inputs(model, {files_, shapes, picture, seed_, limits, std::move(try_shapes), signature}));
  for (const data::Input& input : inputs) {
    if (input.seeded && !files_.empty()) tell(format("no file gives {}, so it has {}", input.label, input.source));
  }
  return inputs;
}

void tell_of_guessed_ranges(const std::vector<data::Input>& inputs) {
  for (const data::Input& input : inputs) {
    if (input.guesses_range) tell(format("{} is {}", input.label, input.source));
  }
}

}  // namespace deputy::cli
