// Both plugins on real drivers: what `conform` does not try. Compiling a kernel takes long, so the tests share a few.
#include <dlfcn.h>

#include <fstream>

#include "applications.h"
#include "deputy/format/writer.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/unary.h"
#include "deputy_delegate.h"
#include "meddler.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace deputy::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Floats = std::vector<float>;
namespace fs = std::filesystem;

const Floats kInput{1, 2, 3, 4};
const Floats kOutput{22, 11, 44, 33};

// Two kernels: 11 * x, and a reversal of each pair.
std::shared_ptr<const Model> two_kernels() {
  ops::Builder b;
  const int scaled = b.add(ops::Mul{}, {b.input(ElementType::float32, {2, 2}), b.constant<float>({}, {11})});
  b.output(b.add(ops::ReverseV2{}, {scaled, b.integers({1})}));
  return share(std::move(b));
}

// Sets $MEDDLE while it lives.
struct Meddling {
  explicit Meddling(const char* mode) { setenv("MEDDLE", mode, 1); }
  ~Meddling() { unsetenv("MEDDLE"); }
};

class Driver : public testing::TestWithParam<const char*> {
 protected:
  Driver() { setenv("XDG_CACHE_HOME", PRODUCT_PLUGINS "/../../tests/cache", 1); }

  std::unique_ptr<Interpreter> start(std::vector<BackendOption> options = {},
                                     std::shared_ptr<const Model> model = two_kernels()) const {
    const BackendList list{{GetParam(), std::move(options)}, {"cpu"}};
    auto interpreter = must(create_interpreter(std::move(model), {.backends = list, .on_event = [](const Event&) {}}));
    EXPECT_OK(interpreter->allocate_tensors());
    return interpreter;
  }

  static Floats compute(Interpreter& interpreter, const Floats& input = kInput) {
    return must(run(interpreter, {Array::of(input)}))[0].as<float>();
  }

  static Counts counts_of(const std::function<void()>& work) {
    meddler_counts() = {};
    work();
    return meddler_counts();
  }

  void expect_on_device(const Interpreter& interpreter) const {
    EXPECT_THAT(placement(interpreter), Each(GetParam()));
    EXPECT_THAT(interpreter.events(), IsEmpty());
  }

  static void expect_fallback(const Interpreter& interpreter, EventKind kind, const char* cause) {
    ASSERT_EQ(interpreter.events().size(), 1);
    EXPECT_EQ(interpreter.events()[0].kind, kind);
    EXPECT_THAT(interpreter.events()[0].message, HasSubstr(cause));
    EXPECT_THAT(placement(interpreter), Each(testing::Ne(GetParam())));
  }
};

TEST_P(Driver, RunsAPartitionInOneSubmissionAndAllocatesNothing) {
  const auto interpreter = start();
  const Counts counts = counts_of([&] { EXPECT_EQ(compute(*interpreter), kOutput); });
  EXPECT_EQ(counts.submissions, 1);
  EXPECT_EQ(counts.allocations, 0);
  expect_on_device(*interpreter);
}

TEST_P(Driver, TimesEachKernelOnTheDevice) {
  const auto interpreter = start();
  Profile profile;
  ASSERT_OK(interpreter->invoke(&profile));
  ASSERT_EQ(profile.size(), 2);
  EXPECT_EQ(profile[0].kernel, "map");
  EXPECT_THAT(profile[1].nodes, ElementsAre(1));
  EXPECT_LE(profile[0].begin_ns, profile[0].end_ns);
  EXPECT_LE(profile[0].end_ns, profile[1].end_ns);
  EXPECT_LT(profile[0].begin_ns, profile[1].end_ns);
}

TEST_P(Driver, HalfPrecisionRoundsOnlyWhatIsStored) {
  const auto interpreter = start({{"precision", "fp16"}});
  // 11 * 187 is odd and above 2048. 2500.25 is no half, but is an input; 11 times that lies between 27488 and 27504.
  EXPECT_THAT(compute(*interpreter, {187, 1, 2500.25f, 0}),
              ElementsAre(11, testing::AnyOf(2056, 2058), 0, testing::AnyOf(27488, 27504)));
  expect_on_device(*interpreter);
}

TEST_P(Driver, OutOfMemoryFallsBack) {
  const Meddling meddling("no_memory");
  const auto interpreter = start();
  EXPECT_EQ(compute(*interpreter), kOutput);
  expect_fallback(*interpreter, EventKind::compile_failed, "out of device memory");
}

TEST_P(Driver, ALostDeviceFallsBackAndTheNextInterpreterGetsANewOne) {
  const auto interpreter = start();
  {
    const Meddling meddling("lost");
    EXPECT_EQ(compute(*interpreter), kOutput);
  }
  expect_fallback(*interpreter, EventKind::run_failed, "was lost");
  const auto next = start();
  EXPECT_EQ(compute(*next), kOutput);
  expect_on_device(*next);
}

TEST_P(Driver, ABadIndexIsAnError) {
  for (const int64_t bad : {int64_t{4}, int64_t{-1}, int64_t{1} << 32}) {
    ops::Builder b;
    b.output(b.add(ops::Gather{}, {b.constant<float>({4}, kInput), b.input(ElementType::int64, {2})}));
    const auto interpreter = start({{"required", "all"}}, share(std::move(b)));
    EXPECT_THAT(must(run(*interpreter, {Array::of<int64_t>({3, 0})}))[0].as<float>(), ElementsAre(4, 1));
    EXPECT_ERROR(run(*interpreter, {Array::of<int64_t>({1, bad})}), "node 0 has an index outside an axis of 4");
  }
}

TEST_P(Driver, SineAndCosineAreRightAtAnySize) {
  const Floats angles{0, 1e-20f, -0.004f, 0.99f, -3.1415927f, 100, 123456.79f, -7e10f, 1e20f, 3e38f, 6e-4f, 1.5707964f};
  ops::Builder b;
  const int x = b.input(ElementType::float32, {12});
  b.output(b.add(ops::Sin{}, {x}));
  b.output(b.add(ops::Cos{}, {x}));
  const Arrays outputs = must(run(*start({{"required", "all"}}, share(std::move(b))), {Array::of(angles)}));
  for (size_t i = 0; i < angles.size(); ++i) {
    EXPECT_NEAR(outputs[0].as<float>()[i], std::sin(double{angles[i]}), 4e-7) << angles[i];
    EXPECT_NEAR(outputs[1].as<float>()[i], std::cos(double{angles[i]}), 4e-7) << angles[i];
  }
}

TEST_P(Driver, KernelsComeFromTheCacheUnlessItIsDamaged) {
  const fs::path folder = fs::temp_directory_path() / format("deputy-cache-{}", getpid());
  const auto builds = [&] {
    const auto application = GpuApplication::start(GetParam());  // whose device has compiled nothing
    std::vector<BackendOption> options = application->options();
    options.push_back({"cache", folder});
    return counts_of([&] {
             const auto interpreter = start(options);
             EXPECT_EQ(compute(*interpreter), kOutput);
             expect_on_device(*interpreter);
           })
        .builds_from_source;
  };
  EXPECT_EQ(builds(), 2);
  EXPECT_EQ(builds(), 0);
  const fs::path victim = *fs::directory_iterator(folder);
  std::fstream(victim).seekp(-4, std::ios::end) << "junk";
  EXPECT_EQ(builds(), 1);
  EXPECT_EQ(builds(), 0);
  fs::remove_all(folder);
}

TEST_P(Driver, ComputesBetweenAnApplicationsBuffersWithNoCopy) {
  const auto application = GpuApplication::start(GetParam());
  const auto interpreter = start(application->options());
  const std::array inputs{application->create(kInput), application->create({0, 0, 1, 0})};
  const DeviceBuffer output = application->create(Floats(4));
  ASSERT_OK(interpreter->bind_output(0, output));
  for (int frame = 0; frame < 4; ++frame) {
    ASSERT_OK(interpreter->bind_input(0, inputs[frame % 2]));
    const Counts counts = counts_of([&] { EXPECT_OK(interpreter->invoke()); });
    EXPECT_EQ(application->read(output), frame % 2 == 0 ? kOutput : Floats({0, 0, 0, 11}));
    if (frame < 2) {  // each buffer's first turn is recorded, and the default check reads the results
      std::ranges::fill(interpreter->output(0).as<float>(), 0);
      continue;
    }
    EXPECT_EQ(counts.copies, 0);
    EXPECT_EQ(counts.allocations, 0);
    EXPECT_EQ(counts.submissions, 1);
  }
  EXPECT_THAT(interpreter->output(0).as<float>(), Each(0));

  ASSERT_OK(interpreter->bind_input(0, std::nullopt));
  ASSERT_OK(interpreter->bind_output(0, std::nullopt));
  EXPECT_EQ(compute(*interpreter), kOutput);
  expect_on_device(*interpreter);
}

TEST_P(Driver, AnotherBackendReachesAnApplicationsBuffers) {
  const auto application = GpuApplication::start(GetParam());
  std::vector<BackendOption> options = application->options();
  options.push_back({"min_nodes", "3"});
  const auto interpreter = start(options);
  const DeviceBuffer output = application->create(Floats(4));
  ASSERT_OK(interpreter->bind_input(0, application->create(kInput)));
  ASSERT_OK(interpreter->bind_output(0, output));
  ASSERT_OK(interpreter->invoke());
  EXPECT_EQ(application->read(output), kOutput);
  EXPECT_THAT(placement(*interpreter), Each(testing::Ne(GetParam())));
}

TEST_P(Driver, RefusesABufferOfAnotherDevice) {
  const auto application = GpuApplication::start(GetParam());
  const auto interpreter = start();
  ASSERT_OK(interpreter->bind_input(0, application->create(kInput)));
  EXPECT_ERROR(interpreter->invoke(), "the option ");
}

TEST_P(Driver, BufferHandlesWorkThroughTheCApi) {
  const auto application = GpuApplication::start(GetParam());
  void* plugin = dlopen(format(PRODUCT_PLUGINS "/libdeputy_{}.so", GetParam()).c_str(), RTLD_NOW | RTLD_NODELETE);
#define EXPORTED(name) reinterpret_cast<decltype(&(name))>(dlsym(plugin, #name))
  const std::vector<BackendOption> own = application->options();
  std::vector<DeputyDelegateOption> options;
  for (const BackendOption& option : own) options.push_back({option.name.c_str(), nullptr, option.handle});
  const std::shared_ptr<TfLiteDelegate> delegate(
      EXPORTED(deputy_delegate_create)(options.data(), options.size(), nullptr),
      EXPORTED(tflite_plugin_destroy_delegate));
  ASSERT_NE(delegate, nullptr);

  const AlignedBuffer file = must(write_model(*two_kernels()));
  const std::shared_ptr<TfLiteModel> model(TfLiteModelCreate(file.data(), file.size()), TfLiteModelDelete);
  const std::shared_ptr<TfLiteInterpreterOptions> settings(TfLiteInterpreterOptionsCreate(),
                                                           TfLiteInterpreterOptionsDelete);
  TfLiteInterpreterOptionsAddDelegate(settings.get(), delegate.get());
  const std::shared_ptr<TfLiteInterpreter> owner(TfLiteInterpreterCreate(model.get(), settings.get()),
                                                 TfLiteInterpreterDelete);
  TfLiteInterpreter* interpreter = owner.get();
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteOk);

  const auto bind = [&](const TfLiteTensor* tensor, const DeviceBuffer& buffer) {
    const TfLiteBufferHandle handle =
        EXPORTED(deputy_delegate_add_buffer)(delegate.get(), buffer.handle(), buffer.size());
    EXPECT_EQ(TfLiteInterpreterSetBufferHandle(interpreter, const_cast<TfLiteTensor*>(tensor), handle, delegate.get()),
              kTfLiteOk);
    return handle;
  };
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  const auto on_host = [&] { return Floats(output->data.f, output->data.f + 4); };
  const DeviceBuffer result = application->create(Floats(4));
  bind(TfLiteInterpreterGetInputTensor(interpreter, 0), application->create(kInput));
  bind(output, result);
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter), kTfLiteOk);
  EXPECT_EQ(application->read(result), kOutput);
  EXPECT_EQ(on_host(), kOutput);

  TfLiteSetAllowBufferHandleOutput(interpreter, true);
  const TfLiteBufferHandle second =
      bind(TfLiteInterpreterGetInputTensor(interpreter, 0), application->create({1, 0, 0, 0}));
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter), kTfLiteOk);
  EXPECT_THAT(application->read(result), ElementsAre(0, 11, 0, 0));
  EXPECT_EQ(on_host(), kOutput);
  EXPECT_EQ(
      TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, TfLiteInterpreterGetOutputTensorIndex(interpreter, 0)),
      kTfLiteOk);
  EXPECT_THAT(on_host(), ElementsAre(0, 11, 0, 0));

  EXPORTED(deputy_delegate_remove_buffer)(delegate.get(), second);
  testing::internal::CaptureStderr();
  EXPECT_NE(TfLiteInterpreterInvoke(interpreter), kTfLiteOk);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("has been removed"));
}

INSTANTIATE_TEST_SUITE_P(Each, Driver, testing::Values("vulkan", "opencl"),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace deputy::test
