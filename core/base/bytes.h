#pragma once

#include <cstddef>
#include <span>

namespace deputy {

using Bytes = std::span<const std::byte>;

inline constexpr size_t kCacheLine = 64;

}  // namespace deputy
