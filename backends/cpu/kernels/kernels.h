// The inner loops. Everything else in this folder is compiled once for each instruction set, and reached only through
// the table at the end of this file.
//
// A kernel may read up to one vector past the end of any operand, and never writes past the end of its output.
// Strides count elements.
#pragma once

#include "deputy/cpu/kernels/formats.h"
#include "deputy/cpu/kernels/recurrent.h"
#include "deputy/cpu/kernels/winograd.h"

namespace deputy::cpu {

// ---- Matrix product: out = clamp(prelu(a * b + bias + residual)) ----
//
// A row of `a` is gathered from segments, which makes a convolution a matrix product with no copy: a row is an output
// pixel, and a segment is one line of its window.
//
// `b` comes in panels of two vectors' width. For integers, two consecutive depths lie side by side in each column,
// which is what one 16-bit multiply-add consumes; so their segments have an even length. With Packing::byte_dot it is
// four depths of signed bytes, and `a` has unsigned ones.
//
// The result may be Format::int32, the plain sum. For Format::int16 the sum has 48 bits, and `a` may use all of its 16.

// How the panels are stored. With four bits, the low halves of the bytes are a depth's first vector and the high halves
// its second. The blocks go with a float `a`: a block is a segment, and starts with a float scale for each column.
enum class Packing { f32, int16, int8, byte_dot, int4, int8_blocks, int4_blocks };

// The size of the unit in which the panels' strides are counted.
constexpr int size_of(Packing packing) { return packing == Packing::f32 ? 4 : packing == Packing::int16 ? 2 : 1; }

inline constexpr int kTileRows = 6;  // 12 sums, 2 vectors of `b` and 1 of `a` fill 15 of AVX2's 16 registers

// The scale and zero point of a run of floats that was quantized at run time.
struct RunEncoding {
  float scale;
  int32_t zero_point;  // adding it gives unsigned bytes
};

struct GemmArgs {
  const void* a;
  const int32_t* row_offsets;
  int rows;
  const int32_t* segment_offsets;
  int segments;
  int segment_length;

  const void* b;
  ptrdiff_t panel_stride;
  ptrdiff_t depth_stride;  // from one depth, or pair of depths, to the next
  int columns;

  const void* bias;          // by column: int32 for integer results, else float
  const int32_t* high_bias;  // for int16 results: all but the low 16 bits, which are in `bias`
  const float* scales;       // by column, for integer sums
  ExactFactors exact;
  const RunEncoding* runs;  // for integer sums with float results: how the rows were quantized
  int run_stride;
  const int32_t* column_sums;  // of the weights, for Packing::byte_dot with float results
  const float* residual;       // laid out like `out`, for float results; may be null
  const float* slopes;         // by column, for float results below zero; may be null
  float zero_point;
  Clamp clamp;

  void* out;
  ptrdiff_t out_stride;

  RunEncoding run_of(ptrdiff_t row) const { return runs[row * run_stride]; }
};

using GemmKernel = void (*)(const GemmArgs&);

// ---- Dot products: out[row, column] is that of a[row] and b[column], which are dense rows of floats ----

struct DotsArgs {
  const float* a;
  const float* b;
  int rows;
  int columns;
  int depth;
  float* out;
  ptrdiff_t out_stride;
};

// ---- Depthwise convolution: one row of the output, or two ----

inline constexpr int kMaxDepthwiseTaps = 256;

struct DepthwiseArgs {
  const void* const* rows;  // one for each vertical tap of the rows; `padding` where it falls outside
  const void* padding;      // a row that stands for zero
  int taps_y;
  int taps_x;
  int stride;
  int dilation;
  int before;
  int in_width;
  int out_width;
  int channels;
  // For each vector of channels: offsets, scales, then the taps. out = sum * scale * input_scale + offset.
  // For int16 results the taps are the low halves of int32, and the offsets are int32 that start the sums.
  const float* weights;
  float input_scale;
  ExactFactors exact;  // with these too, the offsets are int32
  float zero_point;    // is added only with those
  Clamp clamp;
  void* out;
  ptrdiff_t second_row;  // from the first
};

struct DepthwiseWindow {
  int taps_y;
  int taps_x;
  int stride;
  int dilation;
  int out_width;
  bool has_second_row;  // whose window is `stride` taps lower
};

using DepthwiseKernel = void (*)(const DepthwiseArgs&);

// ---- Elementwise functions over a block of rows ----

enum class Function {
  // These take one operand.
  identity,
  abs,
  ceil,
  cos,
  count_steps,  // x / MapParams::alpha, rounded with ties away from zero; 0 for a NaN
  elu,
  exp,
  floor,
  gelu,
  gelu_tanh,
  hard_swish,
  leaky_relu,
  log,
  logistic,
  neg,
  round,
  rsqrt,
  sin,
  sqrt,
  square,
  swish,
  tanh,
  lookup,
  // These take two operands.
  add,
  sub,
  mul,
  div,
  maximum,
  minimum,
  prelu,
  squared_difference,
  // These round as TFLite's integer kernels do, by MapParams::fixed.
  fixed_add,
  fixed_sub,
  fixed_mul,
  // These give 0 or 1.
  equal,
  not_equal,
  less,
  less_equal,
};

struct MapOperand {
  const void* data;
  ptrdiff_t row_stride;
  bool varies;  // along a row; if not, its first element stands for all
};

struct MapParams {
  static constexpr int kSpareBits = 20;

  Affine decode[2];  // from stored integers to real values
  Affine encode;     // and back
  Clamp clamp;
  float alpha;
  FixedFactor fixed[3];  // for each operand, after kSpareBits; and for the result
  uint8_t table[256];    // for Function::lookup, by the operand's bits
};

struct MapArgs {
  MapOperand in[2];
  void* out;  // may be an operand that varies
  ptrdiff_t out_stride;
  int rows;
  int columns;
  const MapParams* params;
};

using MapKernel = void (*)(const MapArgs&);

// ---- Pooling: neighbouring pixels of the output, whose windows have one size ----

enum class Pooling { sum, max, min, max_with_tap };

struct PoolArgs {
  const void* in;
  int rows;
  int columns;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
  int channels;
  int pixels;
  ptrdiff_t window_stride;   // from one pixel's window to the next; the pixels themselves are column_stride apart
  Affine finish;             // of a sum
  const FixedFactor* exact;  // if present, a sum of bytes first becomes (sum + exact_start) * this
  int32_t exact_start;
  float divisor;  // unless 0, a sum of bytes is first divided by it, and rounded with ties away from zero
  Clamp clamp;
  void* out;

  // For Pooling::max_with_tap: the number of the tap that holds each maximum, plus a margin.
  float* taps;
  int first_tap;
  int taps_x;
  float tap_margin;
};

using PoolKernel = void (*)(const PoolArgs&);

// The reverse of Pooling::max_with_tap, for windows that do not overlap: one row of the input.
struct UnpoolArgs {
  const float* values;
  const float* taps;
  int width;
  int channels;
  int taps_y;
  int taps_x;
  float* out;
};

// ---- Bilinear resampling: one row of the output ----

struct Blend {
  int32_t first;  // offsets of the two neighbours
  int32_t second;
  float weight;  // of the second
};

struct ResizeArgs {
  const void* in;
  Blend y;
  const Blend* x;
  int width;
  int channels;
  void* out;
};

using ResizeKernel = void (*)(const ResizeArgs&);

// ---- Softmax of each row, after a product with `factor` ----

struct SoftmaxArgs {
  const float* in;
  int rows;
  int columns;
  float factor;
  float beta;
  float* out;
};

// Selectors return null for what they do not have.
struct Kernels {
  const char* name;
  int lanes;  // floats in a vector

  GemmKernel (*gemm)(Packing weights, Format out);
  WinogradKernels (*winograd)(Format format, int tile);
  DepthwiseKernel (*depthwise)(Format in, Format out, DepthwiseWindow window);
  MapKernel (*map)(Function function, Format in, Format out);
  PoolKernel (*pool)(Pooling pooling, Format format);
  ResizeKernel (*resize)(Format format);
  LstmKernel (*lstm)(Format format);
  RowDotsKernel (*row_dots)(Format format);

  void (*dots)(const DotsArgs& args);
  // out = in - zero_point. An exception to the rule: it may write up to one vector past the end.
  void (*widen)(Format format, const void* in, int zero_point, int16_t* out, ptrdiff_t count);
  // out = in + offset, which may write as far. Null unless the product takes Packing::byte_dot.
  void (*to_unsigned)(Format format, const void* in, int offset, uint8_t* out, ptrdiff_t count) = nullptr;
  // Returns the smallest range that holds all values and 0.
  Clamp (*range)(const float* in, ptrdiff_t count);
  // out = clamp(round(in * scale + offset)) - offset, with ties away from zero.
  void (*quantize)(const float* in, Affine encode, Clamp clamp, int16_t* out, ptrdiff_t count);
  float (*sum)(const float* in, ptrdiff_t count);
  // Returns the first index at which value * sign is largest. A NaN is chosen only if it is the first value.
  int (*index_of_largest)(const float* in, float sign, int count);
  void (*softmax)(const SoftmaxArgs& args);
  // Computes the absolute values of complex numbers.
  void (*magnitudes)(const float* in, float* out, int count);
  // Rescales sums to int8 or int16.
  void (*requantize)(const int32_t* sums, Requantization to, Format format, void* out, int count);
  void (*unpool)(const UnpoolArgs& args);

  // Transposes elements of four bytes. The matrix has at least 4 rows and 4 columns, and the strides count bytes.
  void (*transpose)(const void* in, ptrdiff_t in_stride, void* out, ptrdiff_t out_stride, int rows, int columns);
  // Selects between elements of one or four bytes, whatever their type.
  void (*select)(const uint8_t* condition, MapOperand if_true, MapOperand if_false, size_t element_size, void* out,
                 int count);

  // Measures peak throughput: it only multiplies and adds, in floats or in the narrowest integers that it can. It
  // returns the number of products.
  int64_t (*peak_benchmark)(Format format, int64_t steps);
};

}  // namespace deputy::cpu
