#include "deputy/cpu/isa.h"

#define DEPUTY_DECLARE_KERNELS(isa) \
  namespace isa {                   \
  extern const Kernels kKernels;    \
  }

namespace deputy::cpu {

#if defined(DEPUTY_ONLY_ISA)

DEPUTY_DECLARE_KERNELS(DEPUTY_ONLY_ISA)

std::vector<InstructionSet> instruction_sets() { return {{&DEPUTY_ONLY_ISA::kKernels, true}}; }

#elif defined(__x86_64__)

DEPUTY_DECLARE_KERNELS(avx512)
DEPUTY_DECLARE_KERNELS(avx2)
DEPUTY_DECLARE_KERNELS(sse4)
namespace avx512 {
extern const Kernels kVnniKernels;
}

// The features are those that Highway switches on for each target. The checks cover the system's support too.
std::vector<InstructionSet> instruction_sets() {
  __builtin_cpu_init();
  const bool has_sse4 = __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.2");
  const bool has_avx2 = has_sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  const bool has_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
  return {{&avx512::kVnniKernels, has_vnni},
          {&avx512::kKernels, has_avx512},
          {&avx2::kKernels, has_avx2},
          {&sse4::kKernels, has_sse4}};
}

#elif defined(__aarch64__)

DEPUTY_DECLARE_KERNELS(neon)

std::vector<InstructionSet> instruction_sets() { return {{&neon::kKernels, true}}; }

#else

std::vector<InstructionSet> instruction_sets() { return {}; }

#endif

}  // namespace deputy::cpu
