// What the processor is and can do.
#pragma once

#include <string>

namespace deputy {

// A feature is true only if the system supports it too. Those of another architecture are false.
struct ProcessorFeatures {
  bool ssse3, sse4_2;
  bool avx2, fma, bmi, bmi2;
  bool avx512f, avx512vl, avx512dq, avx512bw, avx512vnni;
};

ProcessorFeatures processor_features();

// The first processor's model and features, as text for a cache's key.
std::string processor_description();

}  // namespace deputy
