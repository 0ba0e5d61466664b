#include "deputy/accuracy/noise.h"

#include <array>

#include "deputy/accuracy/elements.h"

namespace deputy::accuracy {
namespace {

constexpr double kMostInFloat16 = 2048;  // up to which it has every whole number

template <class T>
T nearest(double value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::clamp<double>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

// It takes the top bits of Knuth's 64-bit congruential generator, which is quick and the same on every machine.
int Noise::direction(bool is_sparse) {
  if (kind_ == Kind::up || kind_ == Kind::down) return kind_ == Kind::up ? 1 : -1;
  state_ = state_ * 6364136223846793005U + 1442695040888963407U;
  constexpr std::array kSparse{1, -1, 0, 0, 0, 0, 0, 0};
  return is_sparse ? kSparse[state_ >> 61] : static_cast<int>(state_ >> 63) * 2 - 1;
}

template <class T>
void Noise::disturb_as(arrays::Array& array, const Amount& amount) {
  constexpr bool kIsFloat = !std::is_integral_v<T>;
  if (!kIsFloat && amount.bound.steps < 1) return;
  const size_t count = array.bytes.size() / sizeof(T);
  double range = 0;
  for (size_t i = 0; kIsFloat && amount.of_range > 0 && i < count; ++i) {
    const double size = std::abs(static_cast<double>(element_at<T>(array, i)));
    if (std::isfinite(size)) range = std::max(range, size);
  }
  const double steps = std::floor(amount.bound.steps), cap = amount.bound.cap_for(array);
  for (size_t i = 0; i < count; ++i) {
    const auto value = static_cast<double>(element_at<T>(array, i));
    const double change =
        kIsFloat ? std::min(amount.bound.at(value), cap) + amount.relative * std::abs(value) + amount.of_range * range
                 : steps;
    const bool is_count =
        kIsFloat && amount.spares_counts && std::abs(value) <= kMostInFloat16 && value == std::round(value);
    if (is_count || !std::isfinite(change)) continue;
    const T moved = nearest<T>(value + direction(!kIsFloat && kind_ == Kind::typical) * change);
    std::memcpy(&array.bytes[i * sizeof(T)], &moved, sizeof(T));
  }
}

void Noise::disturb(arrays::Array& array, const Amount& amount) {
  const ElementType type = array.type == ElementType::complex64 ? ElementType::float32 : array.type;
  visit_type<float, double, Float16, int8_t, uint8_t, int16_t, uint16_t, int32_t>(
      type, [&]<class T>(T) { disturb_as<T>(array, amount); });
}

}  // namespace deputy::accuracy
