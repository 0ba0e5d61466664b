#include "deputy/cpu/kernels/peak.h"

DEPUTY_KERNELS_BEGIN

int64_t multiply_in_vain(Format format, int64_t steps) {
  return format == Format::f32 ? keep_busy<FloatProduct>(steps) : keep_busy<IntegerProduct<16>>(steps);
}

DEPUTY_KERNELS_END
