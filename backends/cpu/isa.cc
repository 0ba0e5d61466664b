#include "deputy/cpu/isa.h"
#include "deputy/platform/processor.h"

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

// The features are those that Highway switches on for each target.
std::vector<InstructionSet> instruction_sets() {
  const ProcessorFeatures has = processor_features();
  const bool has_sse4 = has.ssse3 && has.sse4_2;
  const bool has_avx2 = has_sse4 && has.avx2 && has.fma && has.bmi && has.bmi2;
  const bool has_avx512 = has_avx2 && has.avx512f && has.avx512vl && has.avx512dq && has.avx512bw;
  const bool has_vnni = has_avx512 && has.avx512vnni;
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
