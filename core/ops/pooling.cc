#include "deputy/ops/pooling.h"

#include <cstring>

namespace deputy::ops {
namespace {

struct PoolStruct {
  static constexpr int32_t kSame = 1;
  static constexpr int32_t kValid = 2;

  int32_t padding;
  int32_t stride_w;
  int32_t stride_h;
  int32_t filter_w;
  int32_t filter_h;
  int32_t activation;
};

// The windows are centred on the larger image.
Result<Slide> unpooling_slide(int pooled, int taps, int stride) {
  DEPUTY_REQUIRE(int64_t{pooled} * std::max(taps, stride) <= INT32_MAX, "its output is too large");
  Slide result = DEPUTY_TRY(slide(pooled * std::max(taps, 0), taps, stride, 1, Padding::valid));
  result.before = std::max(pooled - 1, 0) * std::max(stride - taps, 0) / 2;
  result.output = pooled;
  return result;
}

}  // namespace

template <OpCode Code>
Result<Window> Pool2D<Code>::window(const Operands& in) const {
  return Window{DEPUTY_TRY(slide(in[0].shape[1], filter_h, stride_h, 1, padding)),
                DEPUTY_TRY(slide(in[0].shape[2], filter_w, stride_w, 1, padding))};
}

template <OpCode Code>
Result<Shapes> Pool2D<Code>::infer(const Operands& in) const {
  DEPUTY_TRY(expect_rank(in[0], 4, "input"));
  const bool plain = in[0].quantization.empty() && in.output().quantization.empty();
  DEPUTY_TRY((plain ? expect_same_type : expect_same_arithmetic)(in.output(), in[0], "output"));
  DEPUTY_TRY(expect_clamp(activation));
  if (in[0].type != ElementType::float32 && activation != Activation::none) {
    DEPUTY_TRY(expect_per_tensor_quantization(in.output(), "the output of a fused activation"));
  }
  const auto [y, x] = DEPUTY_TRY(window(in));
  return Shapes{{in[0].shape[0], y.output, x.output, in[0].shape[3]}};
}

template struct Pool2D<OpCode::average_pool_2d>;
template struct Pool2D<OpCode::max_pool_2d>;
template struct Pool2D<OpCode::l2_pool_2d>;

Result<RawPoolOptions> RawPoolOptions::parse_raw(Bytes options) {
  PoolStruct raw{};
  DEPUTY_REQUIRE(options.size() >= sizeof raw, "its options have {}, but need {}", count_of(options.size(), "byte"),
                 sizeof raw);
  std::memcpy(&raw, options.data(), sizeof raw);
  DEPUTY_REQUIRE(raw.padding == raw.kSame || raw.padding == raw.kValid, "padding {} is neither SAME nor VALID",
                 raw.padding);
  return RawPoolOptions{{raw.padding == raw.kSame ? Padding::same : Padding::valid, raw.stride_h, raw.stride_w,
                         raw.filter_h, raw.filter_w, static_cast<Activation>(raw.activation)}};
}

std::vector<uint8_t> RawPoolOptions::serialize() const {
  const PoolStruct raw{pool.padding == Padding::same ? PoolStruct::kSame : PoolStruct::kValid,
                       pool.stride_w,
                       pool.stride_h,
                       pool.filter_w,
                       pool.filter_h,
                       static_cast<int32_t>(pool.activation)};
  std::vector<uint8_t> options(sizeof raw + 4 * sizeof(int32_t));  // the struct ends in room for the computed padding
  std::memcpy(options.data(), &raw, sizeof raw);
  return options;
}

Result<MaxPoolWithArgmax> MaxPoolWithArgmax::parse(Bytes options) {
  return MaxPoolWithArgmax{DEPUTY_TRY(parse_raw(options))};
}

Result<Shapes> MaxPoolWithArgmax::infer(const Operands& in) const {
  DEPUTY_TRY(expect_type(in[0], {ElementType::float32}, "input"));
  DEPUTY_TRY(expect_same_type(in.output(1), in[0], "second output"));
  return Shapes(2, DEPUTY_TRY(pool.infer(in))[0]);
}

Result<MaxUnpool> MaxUnpool::parse(Bytes options) { return MaxUnpool{DEPUTY_TRY(parse_raw(options))}; }

Result<Window> MaxUnpool::window(const Operands& in) const {
  return Window{DEPUTY_TRY(unpooling_slide(in[0].shape[1], pool.filter_h, pool.stride_h)),
                DEPUTY_TRY(unpooling_slide(in[0].shape[2], pool.filter_w, pool.stride_w))};
}

Result<Shapes> MaxUnpool::infer(const Operands& in) const {
  DEPUTY_TRY(expect_rank(in[0], 4, "input"));
  DEPUTY_TRY(expect_type(in[0], {ElementType::float32}, "input"));
  DEPUTY_TRY(expect_same_type(in[1], in[0], "the tensor of taps"));
  DEPUTY_TRY(expect_same_type(in.output(), in[0], "output"));
  DEPUTY_REQUIRE(in[1].shape == in[0].shape, "the taps have shape {}, the input {}", in[1].shape, in[0].shape);
  const auto [y, x] = DEPUTY_TRY(window(in));
  return Shapes{{in[0].shape[0], y.input, x.input, in[0].shape[3]}};
}

Definitions pooling_definitions() {
  return define_all<AveragePool2D, MaxPool2D, L2Pool2D, MaxPoolWithArgmax, MaxUnpool>();
}

// The three operators have the same attributes.
int64_t pool_reads(const Operands& in) {
  const Result<MaxPool2D> pool = decode<MaxPool2D>(in.node());
  if (!pool.ok()) return count::first_output(in);
  const int64_t window = int64_t{std::min(pool->filter_h, in[0].shape[1])} * std::min(pool->filter_w, in[0].shape[2]);
  return count::product(count::first_output(in), window);
}

}  // namespace deputy::ops
