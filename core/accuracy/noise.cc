#include "deputy/accuracy/noise.h"

#include <cmath>

namespace deputy::accuracy {
namespace {

// Such a node rounds its float input to 8 bits, in a way of its backend's choosing, or not at all.
bool has_dynamic_range(const ops::Operands& node) {
  if (!node.has(0) || node[0].type != ElementType::float32 || node.output().type != ElementType::float32) return false;
  for (int i = 1; i < node.size(); ++i) {
    if (node.has(i) && bit_width(node[i].type) <= 8 && (!node[i].quantization.empty() || node[i].quantization.blocks))
      return true;
  }
  return false;
}

}  // namespace

Noise::Amount Noise::amount_for(const ops::Operands& node, int64_t terms, int64_t terms_before) const {
  const double summing = terms > 1 ? 4 * Accuracy().roundoff() * std::sqrt(static_cast<double>(terms)) : 0;
  return {terms_before, summing + (accuracy_.half ? 2 * accuracy_.roundoff() : 0),
          has_dynamic_range(node) ? 1.0 / 254 : 0};
}

// All up and all down come third and fourth: they find what a random pattern averages away.
int Noise::sign() { return pattern_ == 2 ? 1 : pattern_ == 3 ? -1 : (random_() & 0x100) != 0 ? 1 : -1; }

void Noise::disturb(const Tensor& tensor, arrays::Array& array, const Amount& amount) {
  if (!arrays::is_numeric(array.type)) return;
  const bool is_float = arrays::is_floating(array.type);
  const int64_t count = array.shape.elements();
  double range = 0;
  for (int64_t i = 0; is_float && amount.of_range > 0 && i < count; ++i)
    range = std::max(range, std::abs(static_cast<double>(arrays::get(array, i))));
  for (int64_t i = 0; i < count; ++i) {
    const arrays::Number value = arrays::get(array, i);
    const double size = std::abs(static_cast<double>(value));
    double change = amount.terms_before > 0 ? accuracy_.bound(tensor, size, amount.terms_before) : 0;
    if (is_float) change += amount.relative * size + amount.of_range * range;
    if (change > 0 && std::isfinite(change)) arrays::set(array, i, value + sign() * change);
  }
}

}  // namespace deputy::accuracy
