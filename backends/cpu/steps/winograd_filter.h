// A 3 x 3 filter's side of kernels/winograd.h.
#pragma once

#include <array>

#include "deputy/cpu/kernels/winograd.h"

namespace deputy::cpu {

// The same tap of several filters, so that the compiler can transform them together.
template <class T>
struct Taps {
  static constexpr int kCount = 8;
  std::array<T, kCount> of;
};

// Integers come out doubled.
template <int Tile, class T>
std::array<Taps<T>, patch_size(Tile)> transform_filter_line(const Taps<T>& first, const Taps<T>& second,
                                                            const Taps<T>& third) {
  std::array<Taps<T>, patch_size(Tile)> points;
  for (int i = 0; i < Taps<T>::kCount; ++i) {
    const T a = first.of[i], b = second.of[i], c = third.of[i];
    if constexpr (Tile == 2) {
      constexpr T kEnds = std::is_integral_v<T> ? 2 : 1, kMiddle = kEnds / 2;
      points[0].of[i] = static_cast<T>(kEnds * a);
      points[1].of[i] = static_cast<T>(kMiddle * (a + c + b));
      points[2].of[i] = static_cast<T>(kMiddle * (a + c - b));
      points[3].of[i] = static_cast<T>(kEnds * c);
    } else {
      constexpr T kNear2 = kNearPoint * kNearPoint, kFar2 = kFarPoint * kFarPoint;
      constexpr T kNearFactor = 0.5f / (kNear2 * (kNear2 - kFar2)), kFarFactor = 0.5f / (kFar2 * (kFar2 - kNear2));
      points[0].of[i] = a * (1 / (kNear2 * kFar2));
      points[1].of[i] = (a + kNear2 * c + kNearPoint * b) * kNearFactor;
      points[2].of[i] = (a + kNear2 * c - kNearPoint * b) * kNearFactor;
      points[3].of[i] = (a + kFar2 * c + kFarPoint * b) * kFarFactor;
      points[4].of[i] = (a + kFar2 * c - kFarPoint * b) * kFarFactor;
      points[5].of[i] = c;
    }
  }
  return points;
}

// Calls put(plane, taps) for each plane, in the kernels' numbering.
template <int Tile, class T, class Put>
void transform_filter(const std::array<Taps<T>, 9>& taps, const Put& put) {
  constexpr int kSize = patch_size(Tile);
  const auto row = [&](int y) { return transform_filter_line<Tile>(taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]); };
  const auto top = row(0), middle = row(1), bottom = row(2);
  for (int x = 0; x < kSize; ++x) {
    const auto column = transform_filter_line<Tile>(top[x], middle[x], bottom[x]);
    for (int y = 0; y < kSize; ++y) put(x * kSize + y, column[y]);
  }
}

}  // namespace deputy::cpu
