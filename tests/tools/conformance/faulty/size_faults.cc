// Faults of a field, table or register that is too small. One node shows them, if it is large enough.
#include "float_kernel.h"

namespace deputy::faulty {
namespace {

constexpr size_t kTableChannels = 512;
constexpr size_t kLengthLimit = 1 << 20;
constexpr int kBindings = 8;

void wrap_channel_table(const Site& site) {
  std::vector<float>& scales = site.tensor(site.node().inputs[1]).quantization.scales;
  for (size_t channel = kTableChannels; channel < scales.size(); ++channel)
    scales[channel] = scales[channel % kTableChannels];
}

// Only the results whose sums do not fit differ from the reference's by more than rounding.
Step narrow_accumulator(const Site& site, Step right) {
  if (!has_weights(site.node()) || !is_quantized_node(site.view)) return right;
  return [kernel = std::make_shared<FloatKernel>(site)](const Call& call) -> Status {
    kernel->load(call);
    DEPUTY_TRY(kernel->run());
    const std::span<float> sums = kernel->results();
    for (int i = 0; i < std::ssize(sums); ++i) {
      const double range = (1 << 24) * sum_scale(call, i % call.output().shape.back());
      sums[i] = static_cast<float>(std::remainder(sums[i], range));
    }
    kernel->store(call, to_nearest);
    return {};
  };
}

int longest_side(const Shape& shape) { return shape.rank() == 0 ? 1 : *std::ranges::max_element(shape); }

// Writes the share of the output that is left when `count` has lost all but its low bits.
Status count_in_bits(int bits, int64_t count, const Call& call, const Step& right) {
  return write_only_up_to(call.output().byte_size() / count * (count % (1 << bits)), call, right);
}

int64_t rows_of(const ops::Operands& in) { return in.output().shape.elements(0, in.output().shape.rank() - 1); }

// The inputs that have no binding read as zeros.
void drop_unbound_inputs(const Call& call) {
  const Shape& shape = call.output().shape;
  const AttributeValue* axis = call.node().attributes.find("axis");
  const int64_t given = axis != nullptr ? std::get<int64_t>(*axis) : 0;
  const int64_t rows = shape.elements(0, static_cast<int>(given < 0 ? given + shape.rank() : given));
  size_t bound = 0;
  for (int input = 0; input < kBindings; ++input) bound += call[input].byte_size();
  const std::span<std::byte> output = call.write<std::byte>();
  for (int64_t row = 0; row < rows; ++row) {
    const size_t row_size = output.size() / rows;
    std::ranges::fill(output.subspan(row * row_size, row_size).subspan(bound / rows), std::byte{});
  }
}

}  // namespace

std::vector<Fault> size_faults() {
  return {
      misread(
          "table_of_512_channels", [](const Site& site) { return has_weights(site.node()); }, wrap_channel_table),
      around(
          "length_wraps_at_1_mib",
          [](const Site& site) {
            return site.partition.is_output(site.node().outputs[0]) && site.view.output().byte_size() >= kLengthLimit;
          },
          [](const Call& call, const Step& right) {
            return write_only_up_to(call.output().byte_size() % kLengthLimit, call, right);
          }),
      {.name = "accumulator_of_24_bits", .wrap = narrow_accumulator},
      around(
          "rows_in_8_bits", [](const Site& site) { return site.is(fully_connected) && rows_of(site.view) > UINT8_MAX; },
          [](const Call& call, const Step& right) { return count_in_bits(8, rows_of(call), call, right); }),
      around(
          "dimension_in_16_bits", [](const Site& site) { return longest_side(site.view.output().shape) > UINT16_MAX; },
          [](const Call& call, const Step& right) {
            return count_in_bits(16, longest_side(call.output().shape), call, right);
          }),
      after(
          "eight_bindings", [](const Site& site) { return site.is(concatenation) && site.view.size() > kBindings; },
          drop_unbound_inputs),
  };
}

}  // namespace deputy::faulty
