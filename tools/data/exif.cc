#include "deputy/data/exif.h"

#include <algorithm>
#include <array>

#include "deputy/data/bytes.h"

namespace deputy::data {
namespace {

constexpr uint64_t kApp1 = 0xe1;
constexpr uint64_t kStartOfScan = 0xda;
constexpr std::string_view kExifPrefix("Exif\0\0", 6);
constexpr uint64_t kOrientationTag = 0x112;
constexpr uint64_t kTagSize = 12;

// By the tag's value, from 1.
constexpr auto kOrientations = std::to_array<Orientation>({
    {},
    {.flip_x = true},
    {.flip_x = true, .flip_y = true},
    {.flip_y = true},
    {.transpose = true},
    {.transpose = true, .flip_y = true},
    {.transpose = true, .flip_x = true, .flip_y = true},
    {.transpose = true, .flip_x = true},
});

// EXIF data is a TIFF file within one of the segments before the pixels.
Bytes find_tiff(Bytes file) {
  for (size_t at = 2; at + 4 <= file.size() && integer_at(file, at, 1) == 0xff;) {
    const uint64_t marker = integer_at(file, at + 1, 1);
    if (marker == kStartOfScan) break;
    const Bytes rest = file.subspan(at + 4);
    if (marker == kApp1 && as_text(rest).starts_with(kExifPrefix)) return rest.subspan(kExifPrefix.size());
    at += marker == 0xff ? 1 : 2 + integer_at(file, at + 2, 2, std::endian::big);  // 0xff is filler
  }
  return {};
}

}  // namespace

Orientation jpeg_orientation(Bytes file) {
  const Bytes tiff = find_tiff(file);
  const std::endian order = as_text(tiff).starts_with("MM") ? std::endian::big : std::endian::little;
  const uint64_t directory = integer_at(tiff, 4, 4, order);
  for (uint64_t i = 0; i < integer_at(tiff, directory, 2, order); ++i) {
    const uint64_t tag = directory + 2 + i * kTagSize;
    if (integer_at(tiff, tag, 2, order) != kOrientationTag) continue;
    const uint64_t value = integer_at(tiff, tag + 8, 2, order);
    if (value >= 1 && value <= kOrientations.size()) return kOrientations[value - 1];
  }
  return {};
}

}  // namespace deputy::data
