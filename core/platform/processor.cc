#include "deputy/platform/processor.h"

#include <fstream>

namespace deputy {

ProcessorFeatures processor_features() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return {.ssse3 = __builtin_cpu_supports("ssse3") != 0,
          .sse4_2 = __builtin_cpu_supports("sse4.2") != 0,
          .avx2 = __builtin_cpu_supports("avx2") != 0,
          .fma = __builtin_cpu_supports("fma") != 0,
          .bmi = __builtin_cpu_supports("bmi") != 0,
          .bmi2 = __builtin_cpu_supports("bmi2") != 0,
          .avx512f = __builtin_cpu_supports("avx512f") != 0,
          .avx512vl = __builtin_cpu_supports("avx512vl") != 0,
          .avx512dq = __builtin_cpu_supports("avx512dq") != 0,
          .avx512bw = __builtin_cpu_supports("avx512bw") != 0,
          .avx512vnni = __builtin_cpu_supports("avx512vnni") != 0};
#else
  return {};
#endif
}

std::string processor_description() {
  std::ifstream info("/proc/cpuinfo");
  std::string facts;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* key : {"model", "flags", "CPU part", "Features"}) facts += line.starts_with(key) ? line : "";
  }
  return facts;
}

}  // namespace deputy
