#include "deputy/data/image.h"

#include <stb/stb_image.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "deputy/data/bytes.h"
#include "deputy/data/exif.h"

namespace deputy::data {
namespace {

constexpr int64_t kMaxPixels = 1 << 27;
constexpr int kRgba = 4;
constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1a\n";

// stb reads zeros past the end of a file, and may call the result a picture. This notices.
struct Source {
  Bytes rest;
  bool overrun = false;

  static int read(void* self, char* target, int size) {
    auto& source = *static_cast<Source*>(self);
    const size_t count = std::min<size_t>(size, source.rest.size());
    source.overrun |= count == 0 && size > 0;
    std::memcpy(target, source.rest.data(), count);
    source.rest = source.rest.subspan(count);
    return static_cast<int>(count);
  }

  static void skip(void* self, int size) {
    Bytes& rest = static_cast<Source*>(self)->rest;
    rest = rest.subspan(std::min<size_t>(size, rest.size()));
  }

  static int at_end(void* self) { return static_cast<Source*>(self)->rest.empty(); }
};

constexpr stbi_io_callbacks kCallbacks = {Source::read, Source::skip, Source::at_end};

// stb skips checksums, and would make other pixels of damaged data. A chunk is a length, a type, data and a checksum.
Status check_png_chunks(Bytes file) {
  for (Bytes rest = file.subspan(kPngMagic.size());;) {
    const size_t size = integer_at(rest, 0, 4, std::endian::big);
    DEPUTY_REQUIRE(size + 12 <= rest.size(), "the PNG is cut short");
    const Bytes chunk = rest.subspan(4, 4 + size);
    const uint64_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
    DEPUTY_REQUIRE(checksum == integer_at(rest, size + 8, 4, std::endian::big),
                   "the PNG is damaged: a chunk does not match its checksum");
    if (as_text(chunk).starts_with("IEND")) return {};
    rest = rest.subspan(size + 12);
  }
}

void convert_pixel(const uint8_t* rgba, int channels, uint8_t* target) {
  if (channels == kRgba) {
    std::copy_n(rgba, kRgba, target);
    return;
  }
  std::array<int, 3> rgb;
  for (int c = 0; c < 3; ++c) rgb[c] = (rgba[c] * rgba[3] + 255 * (255 - rgba[3]) + 127) / 255;
  if (channels == 1) {
    *target = (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;  // the luma of ITU-R BT.601
  } else {
    std::ranges::copy(rgb, target);
  }
}

Image upright(const uint8_t* rgba, int width, int height, Orientation orientation, int channels) {
  Image image{orientation.transpose ? height : width, orientation.transpose ? width : height, channels};
  image.pixels.resize(static_cast<size_t>(width) * height * channels);
  uint8_t* target = image.pixels.data();
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x, target += channels) {
      size_t column = orientation.transpose ? y : x;
      size_t row = orientation.transpose ? x : y;
      if (orientation.flip_x) column = width - 1 - column;
      if (orientation.flip_y) row = height - 1 - row;
      convert_pixel(rgba + (row * width + column) * kRgba, channels, target);
    }
  }
  return image;
}

}  // namespace

std::string_view image_format(Bytes file) {
  if (as_text(file).starts_with("\xff\xd8\xff")) return "JPEG";
  if (as_text(file).starts_with(kPngMagic)) return "PNG";
  if (as_text(file).starts_with("BM")) return "BMP";
  return {};
}

Result<Image> measure_image(Bytes file) {
  const std::string_view kind = image_format(file);
  DEPUTY_REQUIRE(!kind.empty(), "not a JPEG, PNG or BMP picture");
  int width = 0;
  int height = 0;
  Source header{file};
  DEPUTY_REQUIRE(stbi_info_from_callbacks(&kCallbacks, &header, &width, &height, nullptr),
                 "the {}'s header is damaged, or of a kind that cannot be read", kind);
  const int64_t pixels = std::abs(int64_t{width} * height);  // a BMP that is stored top down has a negative height
  DEPUTY_REQUIRE(pixels > 0 && pixels <= kMaxPixels, "the {} is {}x{}; from 1 to {} pixels can be read", kind, width,
                 height, kMaxPixels);
  DEPUTY_REQUIRE(kind != "BMP" || pixels / 8 <= std::ssize(file), "the BMP is cut short: {} bytes cannot hold {}x{}",
                 file.size(), width, height);
  if (kind == "JPEG" && jpeg_orientation(file).transpose) std::swap(width, height);
  return Image{std::abs(width), std::abs(height)};
}

Result<Image> decode_image(Bytes file, int channels) {
  DEPUTY_TRY(measure_image(file));
  const std::string_view kind = image_format(file);
  if (kind == "PNG") DEPUTY_TRY(check_png_chunks(file));
  int width = 0;
  int height = 0;
  Source source{file};
  const std::unique_ptr<uint8_t, void (*)(void*)> rgba(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, nullptr, kRgba), stbi_image_free);
  DEPUTY_REQUIRE(!source.overrun, "the {} is cut short", kind);
  const char* reason = stbi_failure_reason();
  DEPUTY_REQUIRE(rgba, "the {} is damaged, or of a kind that cannot be read ({})", kind, reason ? reason : "no cause");
  return upright(rgba.get(), width, height, kind == "JPEG" ? jpeg_orientation(file) : Orientation{}, channels);
}

}  // namespace deputy::data
