// What the shared half of the backends asks of a driver, on a device that only takes notes.
#include "deputy/gpu/backend.h"
#include "deputy/gpu/lowering/tiling.h"
#include "deputy/gpu/step.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

using namespace gpu;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The least that Vulkan allows, but for its four buffers.
constexpr gpu::Limits kModest{128, 16384, kSlots, 1 << 27, 1 << 30, 256, 8};

struct Notes {
  gpu::Limits limits = kModest;
  int most_threads_that_compile = 1024;
  Schedule schedule;  // the last
  size_t allocated = 0;
};

class NotingDevice final : public Device {
 public:
  explicit NotingDevice(Notes& notes) : notes_(notes) {}

  gpu::Limits limits() const override { return notes_.limits; }
  bool has_clock() const override { return false; }
  Result<std::unique_ptr<Buffer>> borrow(void*, size_t) override { return Error("it has no application"); }

  Result<std::unique_ptr<Buffer>> allocate(size_t size) override {
    notes_.allocated += size;
    return std::make_unique<Buffer>();
  }

  Result<std::unique_ptr<Recording>> record(const Schedule& schedule, Timing) override {
    struct Idle : Recording {
      Status run(std::span<const void* const>, std::span<void* const>, std::span<Interval>) override { return {}; }
    };
    notes_.schedule = schedule;
    if (!schedule.launches.empty() && notes_.limits.group_size > notes_.most_threads_that_compile) {
      notes_.limits.group_size = notes_.most_threads_that_compile;
      return Error("too many threads");
    }
    return std::make_unique<Idle>();
  }

 private:
  Notes& notes_;
};

class Lowering : public testing::Test, protected ops::Builder {
 protected:
  const Plan& plan(std::shared_ptr<const Model> model, const std::string& options = "") {
    Registry registry;
    EXPECT_OK(registry.add_backend(&table_));
    interpreter_.reset();
    notes_.allocated = 0;
    interpreter_ = must(create_interpreter(
        std::move(model), {.backends = format("noting:{},cpu", options), .on_event = [](const Event&) {}}, registry));
    EXPECT_OK(interpreter_->allocate_tensors());
    return interpreter_->plan();
  }
  const Plan& plan(const std::string& options = "") { return plan(share(*this), options); }

  std::vector<std::string> kernels() const {
    std::vector<std::string> names;
    for (const Launch& launch : notes_.schedule.launches) names.emplace_back(name_of(launch.variant.kernel));
    return names;
  }

  int image() { return input(ElementType::float32, {1, 16, 16, 8}); }
  int convolve(int x, float weight = 1) {
    return add(ops::Conv2D{}, {x, constant({8, 3, 3, 8}, std::vector(8 * 9 * 8, weight))});
  }

  Notes notes_;

 private:
  sdk::BackendTable table_{describe({.name = "noting", .open = [this](const sdk::Config&) {
                                       return Result<std::unique_ptr<Device>>(std::make_unique<NotingDevice>(notes_));
                                     }})};
  std::unique_ptr<Interpreter> interpreter_;
};

TEST_F(Lowering, PaddingSwishAndAResidualJoinTheirConvolution) {
  const int x = image();
  const int padded = add(ops::Pad{}, {x, constant<int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})});
  const int y =
      add(ops::Conv2D{.padding = ops::Padding::valid}, {padded, constant({8, 3, 3, 8}, std::vector(576, 1.0f))});
  output(add(ops::Add{}, {x, add(ops::Mul{}, {y, add(ops::Logistic{}, {y})})}));
  plan();
  EXPECT_THAT(kernels(), ElementsAre("product"));
  plan("fuse=false");
  EXPECT_THAT(kernels(), ElementsAre("product", "map", "map", "map"));
}

TEST_F(Lowering, AValueThatOthersNeedIsStored) {
  const int y = convolve(image());
  output(y);
  output(add(ops::Relu{}, {y}));
  plan();
  EXPECT_THAT(kernels(), ElementsAre("product", "map"));
}

TEST_F(Lowering, OnlyALaunchThatDependsOnOthersWaits) {
  const int x = image();
  const int a = convolve(x);
  const int b = convolve(x);
  output(add(ops::Add{}, {a, b}));
  plan("fuse=false");
  std::vector<bool> waits;
  for (const Launch& launch : notes_.schedule.launches) waits.push_back(launch.waits);
  EXPECT_THAT(waits, ElementsAre(false, false, true));
}

TEST_F(Lowering, TheArenaIsReusedAndKeepsTheDevicesAlignment) {
  int x = input(ElementType::float32, {1, 5, 5, 8});
  for (int layer = 0; layer < 20; ++layer) x = convolve(x);
  output(x);
  plan();
  std::set<size_t> places;
  for (const Launch& launch : notes_.schedule.launches) {
    places.insert(launch.slices[kResult].offset);
    for (const Slice& slice : launch.slices) EXPECT_EQ(slice.offset % kModest.alignment, 0);
  }
  EXPECT_EQ(places.size(), 2);
}

TEST_F(Lowering, HalfPrecisionSparesTheBoundaryAndWeightsThatWouldOverflow) {
  output(convolve(convolve(image()), 1e5f));
  plan("precision=fp16");
  const auto types_of = [&](int launch) {
    const auto& spec_constants = notes_.schedule.launches[launch].variant.spec_constants;
    return std::array{spec_constants[FIRST_TYPE], spec_constants[SECOND_TYPE], spec_constants[RESULT_TYPE]};
  };
  EXPECT_THAT(types_of(0), ElementsAre(kFloat32, kFloat16, kFloat16));
  EXPECT_THAT(types_of(1), ElementsAre(kFloat16, kFloat32, kFloat32));
}

TEST_F(Lowering, WhatExceedsALimitIsDeclinedWithTheReason) {
  output(convolve(image()));
  const auto reason_with = [&]<class T>(T gpu::Limits::*limit, std::type_identity_t<T> value) {
    notes_.limits = kModest;
    notes_.limits.*limit = value;
    const std::string reason = plan().nodes[0].declined.at(0).reason;
    EXPECT_EQ(notes_.allocated, 0);
    return reason;
  };
  EXPECT_EQ(reason_with(&gpu::Limits::slice_bytes, 8000), "an operand has 8192 bytes, and the device's limit is 8000");
  EXPECT_THAT(reason_with(&gpu::Limits::buffer_bytes, 4096), HasSubstr("the device's limit is 4096"));
  EXPECT_EQ(reason_with(&gpu::Limits::buffers, 4), "the kernels use 7 buffers, and the device's limit is 4");
  EXPECT_EQ(reason_with(&gpu::Limits::group_size, 8), "the kernels need groups of 16 threads, and the limit is 8");
}

TEST_F(Lowering, ALoopThatADriverMightCutShortIsDeclined) {
  output(add(ops::Sum{}, {input(ElementType::float32, {1 << 22}), integers({0})}));
  EXPECT_EQ(plan().nodes[0].declined.at(0).reason, "a thread would loop 32768 times, and the limit is 16384");
}

TEST_F(Lowering, AKernelThatCannotHaveAllThreadsIsCompiledAgainWithFewer) {
  output(convolve(image()));
  notes_.most_threads_that_compile = 48;
  EXPECT_EQ(plan().nodes[0].backend, "noting");
  EXPECT_EQ(notes_.schedule.launches.at(0).variant.spec_constants[GROUP_SIZE], 32);
}

// `./dev conform` holds the real drivers to this, on the whole suite.
TEST_F(Lowering, PublicModelsAreOnePartitionOnAModestDevice) {
  SKIP_WITHOUT_SHARED_FOLDER();
  for (const char* name :
       {"deeplabv3_257_f32", "dtln_stage1_f32", "mlperf_kws_dscnn_int8", "mobilenet_v1_025_128_uint8",
        "movenet_lightning_int8", "mp_face_landmark_fp16", "mp_selfie_segmentation_fp16", "ssd_mobilenet_v3_int8"}) {
    const Plan& made = plan(must(load_model(shared_folder() / format("models/real/{}.tflite", name))));
    ASSERT_EQ(made.partitions.size(), 1) << name;
    EXPECT_EQ(made.partitions[0].backend, "noting") << name;
  }
}

TEST(Tiling, FitsEveryDeviceAndSplitsTheSumsOfASmallResult) {
  for (int threads = 16; threads <= 256; threads *= 2) {
    const gpu::Limits limits{.group_size = threads, .shared_bytes = 16384, .compute_units = 64};
    const Tiling large = choose_tiling({1, 50000, 576, 256}, limits);
    const Tiling small = choose_tiling({1, 1, 2048, 1000}, limits);
    EXPECT_GT(large.rows * large.columns, small.rows * small.columns);
    EXPECT_GT(small.splits, large.splits);
    for (const Tiling& tiling : {large, small}) {
      EXPECT_EQ(tiling.rows / 4 * (tiling.columns / 4) * tiling.splits, threads);
      EXPECT_LE(tiling.shared_quads * kQuadBytes, limits.shared_bytes);
    }
  }
}

TEST(Divisor, IsExactForEveryIndex) {
  for (const int64_t value : {1, 2, 3, 7, 224, 641, 65535, 65537, (1 << 30) + 1, INT32_MAX}) {
    const Divisor by = divisor(value);
    const int64_t last = INT32_MAX / value * value;
    for (const int64_t n : {int64_t{0}, value - 1, value, last - 1, last, int64_t{INT32_MAX}}) {
      const uint64_t product = static_cast<uint64_t>(2 * n) * static_cast<uint32_t>(by.multiplier);
      EXPECT_EQ(product >> 32 >> by.shift, n / value) << n << " / " << value;
    }
  }
}

TEST(Devices, AreChosenByIndexByNameOrByKind) {
  const std::vector<DeviceName> devices{{"llvmpipe (LLVM 15)", DeviceKind::software},
                                        {"Intel UHD 770", DeviceKind::integrated},
                                        {"Intel Arc A770", DeviceKind::discrete}};
  EXPECT_EQ(must(choose_device(devices, "auto")), 2);
  EXPECT_EQ(must(choose_device({devices[0], devices[1]}, "auto")), 1);
  EXPECT_EQ(must(choose_device(devices, "0")), 0);
  EXPECT_EQ(must(choose_device(devices, "uhd")), 1);
  EXPECT_EQ(must(choose_device(devices, "770")), 2);
  EXPECT_ERROR(choose_device(devices, "5"),
               "there is no device '5'; the devices, from 0, are llvmpipe (LLVM 15) (software); ");
  EXPECT_EQ(choose_device(devices, "Radeon").error().code(), ErrorCode::unavailable);
}

}  // namespace
}  // namespace deputy::test
