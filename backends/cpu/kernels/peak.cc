#include "deputy/cpu/kernels/peak.h"

DEPUTY_KERNELS_BEGIN

int64_t peak_benchmark(Format format, int64_t steps) {
  return format == Format::f32 ? multiply_add_loop<FloatProduct>(steps) : multiply_add_loop<IntegerProduct<16>>(steps);
}

DEPUTY_KERNELS_END
