#include "deputy/ops/rotation.h"

#include "deputy/ops/custom_options.h"

namespace deputy::ops {
namespace {

constexpr auto kRotationOptions = std::tuple{Field{"hadamard_size", &HadamardRotation::size}};

}  // namespace

Result<HadamardRotation> HadamardRotation::parse(Bytes options) {
  return parse_options<HadamardRotation>(options, kRotationOptions);
}

std::vector<uint8_t> HadamardRotation::serialize() const { return write_options(options_of(*this, kRotationOptions)); }

Result<Shapes> HadamardRotation::infer(const Operands& in) const {
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  DEPUTY_REQUIRE(size > 0 && (size & (size - 1)) == 0, "hadamard_size is {}, but must be a power of 2", size);
  DEPUTY_REQUIRE(in[0].shape.rank() > 0 && in[0].shape.back() % size == 0,
                 "input has shape {}, whose rows do not divide into runs of {}", in[0].shape, size);
  return Shapes{in[0].shape};
}

Definitions rotation_definitions() { return define_all<HadamardRotation>(); }

}  // namespace deputy::ops
