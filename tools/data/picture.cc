#include "deputy/data/picture.h"

#include <optional>

namespace deputy::data {
namespace {

struct Layout {
  int height_axis;  // the width's follows it
  int channels = 1;
  bool planar = false;  // the channels come before the rows
};

bool counts_channels(const Slot& slot, int axis) {
  return slot.pattern[axis] == 1 || slot.pattern[axis] == 3 || slot.pattern[axis] == 4;
}

std::optional<Layout> find_layout(const Slot& slot) {
  const Shape& shape = slot.shape;
  const int rank = shape.rank();
  if (rank < 2 || rank > 4 || shape.elements() == 0 || (rank == 4 && shape[0] != 1)) return std::nullopt;
  if (rank == 2) return shape[0] > 1 ? std::optional(Layout{0}) : std::nullopt;
  if (rank == 3 && shape[0] == 1) return Layout{1};
  if (counts_channels(slot, rank - 1)) return Layout{rank - 3, shape.back()};
  if (counts_channels(slot, rank - 3)) return Layout{rank - 2, shape[rank - 3], true};
  return std::nullopt;
}

Result<Layout> picture_layout(const Slot& slot) {
  const ElementType type = slot.tensor->type;
  const std::optional<Layout> layout = find_layout(slot);
  DEPUTY_REQUIRE(layout && is_numeric(type) && type != ElementType::boolean,
                 "the file is a picture, but {} takes {}{}, not numbers in a shape like [1, height, width, 1, 3 or 4]",
                 slot.label(), type, slot.shape);
  return *layout;
}

}  // namespace

Result<int> picture_channels(const Slot& slot) { return DEPUTY_TRY(picture_layout(slot)).channels; }

int channel_axis(const Slot& slot) {
  const int last = slot.shape.rank() - 1;
  const bool is_planar =
      last >= 2 && !counts_channels(slot, last) && counts_channels(slot, last - 2) && slot.pattern[last - 2] > 1;
  return is_planar ? last - 2 : last;
}

Result<Shape> picture_shape(const Slot& slot, Bytes file) {
  const int axis = DEPUTY_TRY(picture_layout(slot)).height_axis;
  const Image image = DEPUTY_TRY(measure_image(file));
  // Converters write 1 for a size that they leave open. The picture then keeps its own.
  Shape shape = slot.shape;
  if (slot.pattern[axis] == -1 && shape[axis] == 1) shape[axis] = image.height;
  if (slot.pattern[axis + 1] == -1 && shape[axis + 1] == 1) shape[axis + 1] = image.width;
  return Shape::checked(shape.dims());
}

Result<Input> read_picture(const Slot& slot, Bytes file, Fit fit, const PixelRange& range) {
  const Tensor& tensor = *slot.tensor;
  const Layout layout = DEPUTY_TRY(picture_layout(slot));
  const int channels = layout.channels;
  DEPUTY_TRY(range.check(channels));
  const Shape shape = DEPUTY_TRY(picture_shape(slot, file));
  const int height = shape[layout.height_axis], width = shape[layout.height_axis + 1];
  const Image image = DEPUTY_TRY(decode_image(file, channels));

  const std::vector<float> pixels = resample(image, width, height, fit);
  const size_t area = pixels.size() / channels;
  Array array = Array::zeros(tensor.type, shape);
  for (int channel = 0; channel < channels; ++channel) {
    const Scaling scaling = range.scaling(tensor, channel);
    for (size_t i = 0; i < area; ++i) {
      const size_t from = i * channels + channel;
      set(array, layout.planar ? channel * area + i : from, pixels[from] * scaling.gain + scaling.offset);
    }
  }

  std::string source = format("{}x{}", image.width, image.height);
  if (image.width != width || image.height != height) {
    source += format(" {} to {}x{}", fit == Fit::crop ? "cropped" : "stretched", width, height);
  }
  return Input{.array = std::move(array),
               .source = format("{}, pixels as {}", source, range.describe(tensor)),
               .guesses_range = range.origin == PixelRange::Origin::guess};
}

}  // namespace deputy::data
