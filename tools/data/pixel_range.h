// What the pixels of a picture stand for in an input, and who says so.
#pragma once

#include "deputy/data/inputs.h"
#include "deputy/data/slot.h"

namespace deputy::data {

// stored = pixel * gain + offset
struct Scaling {
  double gain = 1;
  double offset = 0;
};

// A pixel p, from 0 to 255, is the real value (p - mean) / deviation.
struct PixelRange {
  enum class Origin {
    given,
    metadata,
    type,  // plain integers that can hold a pixel take it as it is
    guess,
  };

  std::vector<double> mean;  // one for all channels, or one for each
  std::vector<double> deviation;
  Origin origin = Origin::given;
  std::string why_guessed;
  std::string borrowed;  // "mean" or "deviation", if the user gave only the other and the metadata has this one

  Status check(int channels) const;
  Scaling scaling(const Tensor& tensor, int channel) const;

  // The real values of black and white, and the origin: "0 to 1, from the model's metadata".
  std::string describe(const Tensor& tensor) const;
};

std::string_view to_string(PixelRange::Origin origin);

// What the user gives, and the rest from the model's metadata. An error says why the model has none.
Result<PixelRange> find_pixel_range(const Slot& slot, const PictureOptions& options, int channels);

// The guess is all 256 levels of an 8-bit input, and -1 to 1 for any other.
PixelRange find_or_guess_pixel_range(const Slot& slot, const PictureOptions& options, int channels);

}  // namespace deputy::data
