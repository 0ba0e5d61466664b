#pragma once

#include "deputy/cpu/kernels/simd.h"

#define DEPUTY_QUOTE(word) #word
#define DEPUTY_NAME_OF(macro) DEPUTY_QUOTE(macro)

namespace deputy::cpu::DEPUTY_ISA {

inline constexpr Kernels kTable{
    .name = DEPUTY_NAME_OF(DEPUTY_ISA),
    .lanes = kLanes,
    .gemm = select_gemm,
    .winograd = select_winograd,
    .depthwise = select_depthwise,
    .map = select_map,
    .pool = select_pool,
    .resize = select_resize,
    .lstm = select_lstm,
    .row_dots = select_row_dots,
    .dots = dots,
    .widen = widen,
    .range = range,
    .quantize = quantize,
    .sum = sum,
    .index_of_largest = index_of_largest,
    .softmax = softmax,
    .magnitudes = magnitudes,
    .requantize = requantize,
    .unpool = unpool,
    .transpose = transpose,
    .select = select,
    .peak_benchmark = peak_benchmark,
};

}  // namespace deputy::cpu::DEPUTY_ISA
