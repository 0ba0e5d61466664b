#include "deputy/cpu/kernels/table.h"

namespace deputy::cpu::DEPUTY_ISA {

extern constexpr Kernels kKernels = kTable;

}  // namespace deputy::cpu::DEPUTY_ISA
