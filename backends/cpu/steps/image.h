// Steps over images that have no weights.
#pragma once

#include <functional>
#include <optional>

#include "deputy/cpu/step.h"
#include "deputy/ops/window.h"
#include "deputy/sdk/lowering/sampling.h"

namespace deputy::cpu {

// Pooling, and with a window as large as the image, a reduction. Pooling::max_with_tap has a side output.
class Pool final : public Step {
 public:
  struct Spec {
    Pooling pooling;
    bool averages;  // divides a sum by the pixels that it met
    int batch;
    ops::Window window;
    int channels;
    Encoding in;
    Encoding out;
    Clamp clamp;
    std::optional<FixedFactor> exact;  // from a sum of steps to the result, in place of the scales
    bool divides = false;              // by the area, in place of the scales
  };

  Pool(const Spec& spec, Value* in, Value* out) : Step({in}, out), spec_(spec) {}

  // A slightly enlarged scale rounds ties as the reference does. In a window this small it changes no other mean.
  static bool averages_exactly(Format format, double area) { return is_byte(format) && area <= 1024; }
  // The limit for Spec::divides. Up to this area, a float can tell every quotient from a tie.
  static bool divides_exactly(Format format, double area) { return is_byte(format) && area <= 32768; }

  // Past this many, a sum of integers could overflow.
  static int64_t most_summed(Format format) { return INT32_MAX / (format == Format::int16 ? 1 << 15 : 255); }

  const char* name() const override { return "pool"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  void run_row(int row, IndexRange channels) const;

  Spec spec_;
  PoolKernel kernel_ = nullptr;
  int threads_ = 1;
};

// Puts each value at its tap in a window of zeros. The windows tile the output.
class Unpool final : public Step {
 public:
  Unpool(Value* values, Value* taps, const Shape& in, int taps_y, int taps_x, Value* out)
      : Step({values, taps}, out), in_(in), taps_y_(taps_y), taps_x_(taps_x) {}

  const char* name() const override { return "unpool"; }
  Status prepare(const Setup& setup) override;
  Status prologue(const sdk::Run&) const override;
  void run(const Workspace& workspace) const override;

 private:
  Shape in_;
  int taps_y_;
  int taps_x_;
  bool is_parallel_ = false;
};

class Resize final : public Step {
 public:
  Resize(Value* in, const Shape& in_shape, Value* out, const Shape& out_shape, Format format, Sampler sampler,
         bool blends)
      : Step({in}, out),
        in_(in_shape),
        out_(out_shape),
        format_(format),
        sampler_(std::move(sampler)),
        blends_(blends) {}

  const char* name() const override { return "resize"; }
  Status prepare(const Setup& setup) override;
  void run(const Workspace& workspace) const override;

 private:
  Shape in_;
  Shape out_;
  Format format_;
  Sampler sampler_;
  bool blends_;
  std::vector<Blend> y_;
  std::vector<Blend> x_;
  ResizeKernel kernel_ = nullptr;
  bool is_parallel_ = false;
};

}  // namespace deputy::cpu
