// Small help for reading binary files.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "deputy/platform/memory.h"

namespace deputy::data {

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// An unsigned integer of `width` bytes, or 0 where it would pass the end.
inline uint64_t integer_at(Bytes bytes, uint64_t offset, size_t width, std::endian order = std::endian::little) {
  if (offset > bytes.size() || width > bytes.size() - offset) return 0;
  uint64_t value = 0;
  for (size_t i = 0; i < width; ++i) {
    value = value << 8 | std::to_integer<uint64_t>(bytes[offset + (order == std::endian::big ? i : width - 1 - i)]);
  }
  return value;
}

}  // namespace deputy::data
