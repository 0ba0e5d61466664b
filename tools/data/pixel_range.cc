#include "deputy/data/pixel_range.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "deputy/data/metadata.h"

namespace deputy::data {
namespace {

using Origin = PixelRange::Origin;

bool is_quantized(const Tensor& tensor) { return !is_floating(tensor.type) && !tensor.quantization.empty(); }

std::optional<Scaling> own_levels(const Tensor& tensor) {
  if (tensor.type == ElementType::int8) return Scaling{.offset = -128};
  return tensor.type == ElementType::uint8 ? std::optional(Scaling()) : std::nullopt;
}

double real_value(const PixelRange& range, const Tensor& tensor, size_t channel, double pixel) {
  if (const std::optional<Scaling> levels = own_levels(tensor); levels && range.origin == Origin::guess) {
    const double stored = pixel + levels->offset;
    return is_quantized(tensor) ? (stored - tensor.quantization.zero_point()) * tensor.quantization.scale() : stored;
  }
  const double centred = pixel - range.mean[channel % range.mean.size()];
  return centred == 0 ? 0 : centred / range.deviation[channel % range.deviation.size()];  // never "-0"
}

// Plain integers take no range from the metadata, and so no half of one either.
PixelRange complete_given_range(const Slot& slot, const PictureOptions& options) {
  PixelRange range{options.mean, options.deviation};
  if (!range.mean.empty() && !range.deviation.empty()) return range;
  PixelRange rest{{0}, {1}};
  const Result<PixelRange> stated = range_from_metadata(slot);
  if (stated.ok() && (is_floating(slot.tensor->type) || is_quantized(*slot.tensor))) {
    rest = *stated;
    range.borrowed = range.mean.empty() ? "mean" : "deviation";
  }
  if (range.mean.empty()) range.mean = rest.mean;
  if (range.deviation.empty()) range.deviation = rest.deviation;
  return range;
}

}  // namespace

std::string_view to_string(Origin origin) {
  return std::to_array<std::string_view>({"given", "metadata", "type", "guess"})[static_cast<size_t>(origin)];
}

Status PixelRange::check(int channels) const {
  if (!borrowed.empty())
    return PixelRange{mean, deviation}.check(channels).within("with the {} from the model's metadata", borrowed);
  for (const std::vector<double>* values : {&mean, &deviation}) {
    DEPUTY_REQUIRE(values->size() == 1 || std::ssize(*values) == channels, "{} given as mean or deviation, for {}",
                   count_of(values->size(), "value"), count_of(channels, "channel"));
    DEPUTY_REQUIRE(std::ranges::all_of(*values, [](double value) { return std::isfinite(value); }),
                   "a mean or deviation is not finite");
  }
  DEPUTY_REQUIRE(std::ranges::count(deviation, 0) == 0, "a deviation is 0");
  return {};
}

Scaling PixelRange::scaling(const Tensor& tensor, int channel) const {
  const std::optional<Scaling> levels = own_levels(tensor);
  if (levels && origin == Origin::guess) return *levels;
  const bool quantized = is_quantized(tensor);
  const double step = deviation[channel % deviation.size()] * (quantized ? tensor.quantization.scale() : 1);
  const Scaling exact{1 / step,
                      (quantized ? tensor.quantization.zero_point() : 0) - mean[channel % mean.size()] / step};

  // Such an input was made to take the pixels as they are, and only the rounding of its scale says otherwise.
  const auto is_near = [&](double pixel) {
    return std::abs(pixel * (exact.gain - 1) + exact.offset - levels->offset) <= 1.01;
  };
  return levels && origin == Origin::metadata && is_near(0) && is_near(255) ? *levels : exact;
}

std::string PixelRange::describe(const Tensor& tensor) const {
  std::vector<std::string> ranges;
  for (size_t channel = 0; channel < std::max(mean.size(), deviation.size()); ++channel) {
    std::string range =
        format("{:.4g} to {:.4g}", real_value(*this, tensor, channel, 0), real_value(*this, tensor, channel, 255));
    if (ranges.empty() || ranges.back() != range) ranges.push_back(std::move(range));
  }
  const std::string values = join(ranges, " / ");
  if (!borrowed.empty()) return format("{}, as given, with the {} from the model's metadata", values, borrowed);
  if (origin == Origin::given) return values + ", as given";
  if (origin == Origin::metadata) return values + ", from the model's metadata";
  if (origin == Origin::type) return values + ", as the input has plain integers";
  return format("{}, a guess ({}; --range sets it)", values, why_guessed);
}

Result<PixelRange> find_pixel_range(const Slot& slot, const PictureOptions& options, int channels) {
  if (options.has_range()) return complete_given_range(slot, options);
  const Tensor& tensor = *slot.tensor;
  if (!is_floating(tensor.type) && !is_quantized(tensor)) {
    DEPUTY_REQUIRE(tensor.type != ElementType::int8, "int8 without a scale cannot hold pixels as they are");
    return PixelRange{{0}, {1}, Origin::type};
  }
  PixelRange range = DEPUTY_TRY(range_from_metadata(slot));
  DEPUTY_TRY(range.check(channels).within("the model's metadata is wrong"));
  return range;
}

PixelRange find_or_guess_pixel_range(const Slot& slot, const PictureOptions& options, int channels) {
  const Result<PixelRange> found = find_pixel_range(slot, options, channels);
  return found.ok() ? *found : PixelRange{{127.5}, {127.5}, Origin::guess, found.error().message()};
}

}  // namespace deputy::data
