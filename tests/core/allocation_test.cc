// An invoke allocates nothing when shapes are static, not even the first.
#include <atomic>

#include "stateful_graphs.h"

namespace {

std::atomic<int> allocations = 0;

}  // namespace

// glibc lets a program replace these, and operator new goes through them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

DEPUTY_EXPORT void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

DEPUTY_EXPORT void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)

namespace deputy::test {
namespace {

void expect_no_allocation(const std::string& path, const std::string& backends) {
  const int before_loading = allocations;
  const auto interpreter = must(create_interpreter(must(load_model(path)), {.backends = backends, .threads = 2}));
  ASSERT_OK(interpreter->allocate_tensors());
  const int before = allocations;
  ASSERT_GT(before, before_loading) << "allocations are not being counted";
  const bool ran = interpreter->invoke().ok() && interpreter->invoke().ok();
  EXPECT_EQ(allocations - before, 0) << path << " on " << backends;
  EXPECT_TRUE(ran);
}

TEST(Allocation, NoneOnTheDemoModel) {
  for (const char* backends : {"example:verify=0,cpu", "cpu", "reference"})
    expect_no_allocation("demo/digits.tflite", backends);
}

TEST(Allocation, NoneAfterTheInvokeThatIsCheckedByDefault) {
  const auto model = must(load_model("demo/digits.tflite"));
  const auto interpreter = must(create_interpreter(model, {.backends = "example:verify_cache=off,cpu"}));
  ASSERT_OK(run(*interpreter, random_inputs(*model, 1)));
  const int before = allocations;
  interpreter->input(0).as<float>()[100] += 1;
  const bool ran = interpreter->invoke().ok() && interpreter->invoke().ok();
  EXPECT_EQ(allocations - before, 0);
  EXPECT_TRUE(ran);
}

// The first invoke gives the variables their memory, and finds where the subgraphs' operands lie.
TEST(Allocation, NoneWithStateAndControlFlowAfterBothBranchesHaveRun) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    const auto interpreter = must(create_interpreter(StatefulGraphs(dice, {.dynamic_shapes = false}).build(),
                                                     {.backends = seed % 2 == 0 ? "reference" : "cpu"}));
    const std::array buffers{must(TensorBuffer::allocate(StatefulGraphs::kBytes)),
                             must(TensorBuffer::allocate(StatefulGraphs::kBytes))};
    ASSERT_OK(interpreter->allocate_tensors());
    int before = 0;
    for (int turn = 0; turn < 6; ++turn) {
      if (turn == 2) before = allocations;
      const TensorBuffer& state = buffers[turn / 2 % 2];
      const bool ran = interpreter->bind_input(1, state).ok() && interpreter->bind_output(0, state).ok() &&
                       interpreter->set_input(0, std::array{turn % 2 * StatefulGraphs::kRows, 0}).ok() &&
                       interpreter->invoke().ok();
      ASSERT_TRUE(ran);
    }
    EXPECT_EQ(allocations - before, 0) << "seed " << seed;
  }
}

TEST(Allocation, NoneOnRealModels) {
  SKIP_WITHOUT_SHARED_FOLDER();
  const auto path = [](const std::string& name) { return shared_folder() / "models/real" / (name + ".tflite"); };
  for (const char* name :
       {"mlperf_kws_dscnn_hybrid", "mlperf_vww_int8", "dtln_stage1_f32", "mp_face_detect_short_fp16"}) {
    for (const char* backends : {"cpu", "reference"}) expect_no_allocation(path(name), backends);
  }
  for (const char* name :
       {"ssd_mobilenet_v1_coco_uint8", "movenet_lightning_int8", "mp_selfie_segmentation_fp16", "arm_kws_dscnn_16x8",
        "qwen_fc_blockwise_int4", "recommend_rnn", "tflm_keyword_svdf_int8", "tflm_mnist_lstm_int8"}) {
    expect_no_allocation(path(name), "cpu");
  }
}

}  // namespace
}  // namespace deputy::test
