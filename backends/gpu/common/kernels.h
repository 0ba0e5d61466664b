// The kernels as the host sees them.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

namespace deputy::gpu {

enum class Kernel {
#define DEPUTY_KERNEL(name, Parameters) name,
#include "deputy/gpu/kernels/list.inc"
#undef DEPUTY_KERNEL
};

inline const char* name_of(Kernel kernel) {
  constexpr std::array kNames{
#define DEPUTY_KERNEL(name, Parameters) #name,
#include "deputy/gpu/kernels/list.inc"
#undef DEPUTY_KERNEL
  };
  return kNames[static_cast<size_t>(kernel)];
}

#define CONSTANT inline constexpr
#define STRUCT(name) struct alignas(16) name
#define SPEC_CONSTANT(id, name) inline constexpr int name = id
#include "deputy/gpu/kernels/interface.kernel"
#undef CONSTANT
#undef STRUCT
#undef SPEC_CONSTANT

inline constexpr int kSpecConstants = TILE_DEPTH_QUADS + 1;
inline constexpr int kQuadBytes = 16;

// A kernel's buffers.
enum Slot { kResult, kFirst, kSecond, kTable, kOperand0, kSlots = kOperand0 + kStages };

// What a driver compiles.
struct Variant {
  Kernel kernel{};
  std::array<int32_t, kSpecConstants> spec_constants{};

  auto operator<=>(const Variant&) const = default;
};

}  // namespace deputy::gpu
