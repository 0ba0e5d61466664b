#include "deputy/ops/conversion.h"

#include "deputy/reference/elements.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

using namespace ops;

template <class Op, class T>
Status cast(const Op&, const Call& call) {
  return map_elements<T>(call, [](T value) { return value; });
}

Status copy_bytes(const Bitcast&, const Call& call) {
  std::ranges::copy(call.read<std::byte>(0), call.write<std::byte>().begin());
  return {};
}

// Calls visit(index, scale, zero point) for each element, with those that it has in `quantized`.
template <class Visit>
Status for_each_element(const Call& call, const Tensor& quantized, Visit visit) {
  const Quantization& quantization = quantized.quantization;
  const Shape& shape = call[0].shape;
  const auto in_runs = [&](int64_t length, auto scale_of, auto zero_of) {
    const int64_t runs = shape.elements() / length;
    for (int run = 0; run < runs; ++run) {
      const float scale = scale_of(run);
      const double zero = zero_of(run);  // that of a block may be a fraction
      for (int64_t i = run * length; i < (run + 1) * length; ++i) visit(i, scale, zero);
    }
    return Status();
  };
  if (!quantization.blocks) {
    const auto channels = static_cast<int>(quantization.scales.size());
    return in_runs(
        shape.elements(quantization.per_channel() ? quantization.axis + 1 : 0, shape.rank()),
        [&](int run) { return quantization.scale(run % channels); },
        [&](int run) { return quantization.zero_point(run % channels); });
  }

  const BlockQuantization& blocks = *quantization.blocks;
  const Bytes scale_bytes = DEPUTY_TRY(call.bytes_at(blocks.scales));
  const Reader<float> scales(call.tensor_at(blocks.scales).type, scale_bytes.data());
  const auto scale_of = [&](int run) { return scales[run]; };
  if (blocks.zero_points == kAbsent) return in_runs(blocks.block_size, scale_of, [](int) { return 0; });
  const Bytes zero_bytes = DEPUTY_TRY(call.bytes_at(blocks.zero_points));
  const Reader<double> zeros(call.tensor_at(blocks.zero_points).type, zero_bytes.data());
  return in_runs(blocks.block_size, scale_of, [&](int run) { return zeros[run]; });
}

// Here and in requantize(), integers are written as doubles so that they saturate.
Status quantize(const Quantize&, const Call& call) {
  const Reader<float> input(call, 0);
  const Writer<double> output(call);
  return for_each_element(call, call.output(), [&](int64_t i, float scale, double zero) {
    const double whole = std::floor(zero);
    output.set(i, static_cast<double>(nearest(input[i] / scale + static_cast<float>(zero - whole))) + whole);
  });
}

Status requantize(const Quantize&, const Call& call) {
  const Affine from(call[0]);
  const Affine to(call.output());
  const Multiplier rescale = Multiplier::of(double{from.scale} / to.scale);
  return map_elements<int64_t>(call, [&](int64_t x) { return static_cast<double>(rescale(x - from.zero)) + to.zero; });
}

Status dequantize(const Dequantize& op, const Call& call) {
  if (call[0].type == ElementType::float16) {  // a model's weights, before it can start
    to_floats(call.read<Float16>(0), call.write<float>().data());
    return {};
  }
  if (widens_to<float>(call[0].type)) return cast<Dequantize, float>(op, call);
  const Reader<int64_t> input(call, 0);
  const std::span<float> output = call.write<float>();
  return for_each_element(call, call[0], [&](int64_t i, float scale, double zero) {
    output[i] = scale * static_cast<float>(static_cast<double>(input[i]) - zero);
  });
}

Entry reading_blocks(Entry entry) {
  entry.reads_blocks = true;
  return entry;
}

bool takes_dequantizable(const Operands& in) { return takes_stored<float>(in) || takes_stored<int64_t>(in); }

Status verify(const NumericVerify& op, const Call& call) {
  DEPUTY_TRY(dequantize({}, call));
  const Quantization& quantization = call[0].quantization;
  const float limit = quantization.scales.size() == 1 ? op.tolerance * quantization.scale() : 0;
  const std::span<const float> expected = call.read<float>(1);
  const std::span<float> output = call.write<float>();
  for (size_t i = 0; i < output.size(); ++i) {
    const float difference = output[i] - expected[i];
    const bool fails = op.is_strict() && std::abs(difference) > limit;
    DEPUTY_REQUIRE(!fails, "element {} is {}, which is more than {} from the expected {}", i, output[i], limit,
                   expected[i]);
    output[i] = difference;
  }
  return {};
}

Status fake_quantize(const FakeQuant& op, const Call& call) {
  const float lowest = op.narrow_range ? 1 : 0;
  const auto highest = static_cast<float>((1 << op.num_bits) - 1);
  const float scale = (op.max - op.min) / (highest - lowest);
  const float zero = std::round(std::clamp(lowest - op.min / scale, lowest, highest));
  const float min = (lowest - zero) * scale;
  const float max = (highest - zero) * scale;
  return map_elements<float>(
      call, [&](float x) { return std::round((std::clamp(x, min, max) - min) * (1 / scale)) * scale + min; });
}

}  // namespace

Entries conversion_kernels() {
  return {
      entry<Cast>({
          {takes_stored<float>, cast<Cast, float>},
          {takes_stored<double>, cast<Cast, double>},
          {takes_stored<int64_t>, cast<Cast, int64_t>},
          {takes_stored<uint64_t>, cast<Cast, uint64_t>},
          {takes_stored<Complex128>, cast<Cast, Complex128>},
      }),
      entry<Bitcast>({{takes_whole_bytes, copy_bytes}}),
      reading_blocks(entry<Quantize>({{takes_stored<float>, quantize}, {takes_stored<int64_t>, requantize}})),
      reading_blocks(entry<Dequantize>({{takes_dequantizable, dequantize}})),
      entry<NumericVerify>({{takes_dequantizable, verify}}),
      entry<FakeQuant>({{takes<float(float)>, fake_quantize}}),
  };
}

}  // namespace deputy::reference
