// The arguments that give a model's inputs their values.
#pragma once

#include "../options.h"
#include "deputy/data/inputs.h"
#include "deputy/platform/output_file.h"

namespace deputy::cli {

class PictureArguments {
 public:
  void declare(CLI::App& app);
  Result<data::PictureOptions> options() const;

 private:
  std::string resize_ = "stretch";
  std::string range_;
  std::string mean_;
  std::string deviation_;
};

class InputArguments {
 public:
  explicit InputArguments(CLI::App& app);
  Status check() const { return picture_.options().status(); }
  void protect(OutputFiles& files) const;

  // If files are given but miss an input, it says so. See data::InputOptions for the other parameters.
  Result<std::vector<data::Input>> read(const Model& model, const Signature* signature,
                                        const std::vector<std::string>& shapes, data::TryShapes try_shapes) const;

 private:
  std::vector<std::string> files_;
  uint32_t seed_ = 0;
  PictureArguments picture_;
};

// For the commands whose report does not show where each input came from.
void tell_of_guessed_ranges(const std::vector<data::Input>& inputs);

}  // namespace deputy::cli
