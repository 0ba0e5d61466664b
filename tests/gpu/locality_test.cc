// Compiling a kernel takes long, so these are the cases whose kernels fill tiles, quads or windows with zeros.
#include "../tools/conformance/cases/locality.h"

namespace deputy::test {
namespace {

class GpuLocality : public testing::TestWithParam<const char*> {
 protected:
  GpuLocality() { setenv("XDG_CACHE_HOME", PRODUCT_PLUGINS "/../../tests/cache", 1); }
};

TEST_P(GpuLocality, HoldsWhereKernelsPadWithZeros) {
  const std::array backends{format("{}:required=all", GetParam())};
  for (const char* prefix :
       {"TRANSPOSE_CONV/float32/input_channels/3", "TRANSPOSE_CONV/float32/uneven_output/stride/2",
        "CONV_2D/float32/groups/3/of_3_to_1", "DEPTHWISE_CONV_2D/float32/multiplier/3/channels/3",
        "BATCH_MATMUL/float32/adj_both/broadcast", "AVERAGE_POOL_2D/float32/channels/17", "SOFTMAX/float32/row/63"}) {
    int64_t compared = 0;
    for (const Probe& probe : float_cases(prefix)) compared += expect_local(probe, backends, 6);
    EXPECT_GT(compared, 0) << prefix;
  }
}

INSTANTIATE_TEST_SUITE_P(Both, GpuLocality, testing::Values("vulkan", "opencl"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace deputy::test
