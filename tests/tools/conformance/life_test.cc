// A planted fault for each check of bound buffers, runs in place, cancellation and growth.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <thread>

#include "deputy/platform/process_memory.h"
#include "planted_backend.h"

namespace deputy::test {
namespace {

using testing::HasSubstr;
using KernelRun = std::function<Status(const sdk::Call&)>;

// The case's message if it failed, or else its outcome.
std::string result_of(const Plant& plant, const std::string& name) {
  const conformance::CaseResult result = PlantedBackend(plant).run_case(name);
  return result.outcome == conformance::Outcome::failed ? result.message : std::string(to_string(result.outcome));
}

TEST(Life, AnHonestBackendPasses) {
  const PlantedBackend honest({.run = [](PlantedProgram& program, const sdk::Run& run) -> Status {
    DEPUTY_REQUIRE(!run.is_cancelled(), "cancelled");
    DEPUTY_TRY(program.right->run(run));
    DEPUTY_REQUIRE(!run.is_cancelled(), "cancelled");
    return {};
  }});
  const auto chosen =
      must(conformance::select_cases({{"life/rebind/float32", "life/shared/int8", "life/cancel/*/update*",
                                       "life/cancel/*/state", "life/steady/*/add"}}));
  for (const conformance::CaseResult& result : must(conformance::run_cases(honest.settings, chosen)))
    EXPECT_EQ(result.outcome, conformance::Outcome::passed) << result.name << ": " << result.message;
}

TEST(BoundBuffers, ShowAnInputsAddressThatIsRemembered) {
  const Plant plant{.change_kernel = [](const sdk::NodeView&, sdk::Kernel& kernel) {
    kernel.run = [first = std::span<const float>()](const sdk::Call& call) mutable {
      if (first.empty()) first = call.read<float>(0);
      std::ranges::transform(first, call.write<float>().begin(), [](float x) { return std::max(x, 0.f); });
      return Status();
    };
  }};
  EXPECT_EQ(result_of(plant, "life/repeat/float32/relu"), "passed");
  EXPECT_THAT(result_of(plant, "life/rebind/float32/relu"),
              HasSubstr("on invoke 2, with other buffers bound: output 0"));
}

TEST(BoundBuffers, ShowAWriteToAnEarlierOutputOrScratchMemory) {
  for (const bool is_scratch : {false, true}) {
    const Plant plant{.run = [=](PlantedProgram& program, const sdk::Run& run) {
      if (program.runs == 1) program.address = is_scratch ? run.scratch() : bytes_in(run, program.output).data();
      *program.address = {};
      return program.right->run(run);
    }};
    EXPECT_EQ(result_of(plant, "life/repeat/int8/inception"), "passed");
    EXPECT_THAT(result_of(plant, "life/rebind/int8/inception"),
                HasSubstr(is_scratch ? "it wrote to where its scratch memory was" : "it wrote to where tensor"));
  }
}

// As a driver does that imports each buffer once, and forgets to select it when it comes back.
TEST(BoundBuffers, ShowAnAddressThatReturns) {
  const Plant plant{.change_kernel = [](const sdk::NodeView&, sdk::Kernel& kernel) {
    kernel.run = [imported = std::vector<const float*>()](const sdk::Call& call) mutable {
      const std::span<const float> input = call.read<float>(0);
      if (std::ranges::count(imported, input.data()) == 0) imported.push_back(input.data());
      for (size_t i = 0; i < input.size(); ++i) call.write<float>()[i] = std::max(imported.back()[i], 0.f);
      return Status();
    };
  }};
  EXPECT_THAT(result_of(plant, "life/rebind/float32/relu"), HasSubstr("on invoke 3, with other buffers bound"));
}

Plant update_with(const std::function<Status(const sdk::Call&, const KernelRun& right)>& run) {
  return {.change_kernel = [=](const sdk::NodeView&, sdk::Kernel& kernel) {
    kernel.run = [=, right = kernel.run](const sdk::Call& call) { return run(call, right); };
  }};
}

void flip(std::byte& value) { value = ~value; }

TEST(InPlace, IsHeldToWhatWasAnnounced) {
  const Plant silent = update_with([](const sdk::Call& call, const KernelRun& right) {
    if (!call.is_in_place()) return right(call);
    flip(call.write<std::byte>()[7]);
    return Status();
  });
  const Plant late = update_with([](const sdk::Call& call, const KernelRun& right) {
    if (!call.is_in_place()) return right(call);
    flip(call.write<std::byte>()[7]);
    return call.will_overwrite(4, 4);
  });
  const Plant greedy = update_with([](const sdk::Call& call, const KernelRun& right) -> Status {
    DEPUTY_TRY(call.will_overwrite(0, call.output().byte_size()));
    return right(call);
  });
  for (const char* name : {"DYNAMIC_UPDATE_SLICE/int8/update/4x1x6", "life/shared/float32/update"}) {
    EXPECT_THAT(result_of(silent, name), HasSubstr("without a call of will_overwrite"));
    EXPECT_THAT(result_of(late, name), HasSubstr("before its call of will_overwrite"));
    EXPECT_THAT(result_of(greedy, name), HasSubstr("but had offered at most"));
  }
}

TEST(InPlace, IsTriedWithTheSameAndWithDifferentBuffers) {
  const Plant never_copies = update_with([](const sdk::Call&, const KernelRun&) { return Status(); });
  const Plant clears_first = update_with([](const sdk::Call& call, const KernelRun& right) {
    std::ranges::fill(call.write<std::byte>(), std::byte{});
    return right(call);
  });
  EXPECT_THAT(result_of(never_copies, "RESHAPE/int8"), HasSubstr("is unwritten"));
  EXPECT_THAT(result_of(clears_first, "RESHAPE/int8"), HasSubstr("in place: it changed byte"));
}

// It takes two runs in place in a row to mean that the update is already there.
TEST(InPlace, IsRepeatedOnABufferThatIsInputAndOutput) {
  const Plant plant{.run = [](PlantedProgram& program, const sdk::Run& run) {
    std::byte* const shared = run.buffer(program.input).data == run.buffer(program.output).data
                                  ? bytes_in(run, program.input).data()
                                  : nullptr;
    const bool is_resident = std::exchange(program.address, shared) == shared && shared != nullptr;
    return is_resident ? Status() : program.right->run(run);
  }};
  EXPECT_EQ(result_of(plant, "DYNAMIC_UPDATE_SLICE/int8/update/4x1x6"), "passed");
  EXPECT_THAT(result_of(plant, "life/shared/int8/update"),
              HasSubstr("on invoke 2, with one buffer as input and output"));
}

TEST(Life, ShowsWhatTwoModelsShare) {
  auto first = std::make_shared<std::vector<std::byte>>();
  const Plant plant{.run = [first](PlantedProgram& program, const sdk::Run& run) {
    Status status = program.right->run(run);
    const std::span<std::byte> output = bytes_in(run, program.output);
    if (program.runs == 1 && first->empty()) first->assign(output.begin(), output.end());
    if (program.runs == 1) std::ranges::copy(*first, output.begin());
    return status;
  }};
  EXPECT_EQ(result_of(plant, "life/repeat/int8/conv"), "passed");
  EXPECT_THAT(result_of(plant, "life/neighbour/int8/conv"), HasSubstr("is wrong"));
}

TEST(Cancellation, ShowsASuccessThatWroteNothing) {
  const Plant plant{.run = [](PlantedProgram& program, const sdk::Run& run) {
    return run.is_cancelled() ? Status() : program.right->run(run);
  }};
  EXPECT_THAT(result_of(plant, "life/cancel/int8/relu"), HasSubstr("on invoke 1, which was cancelled: output 0"));
}

// Only a cancellation at the last of its polls leaves a result in its queue.
TEST(Cancellation, ShowsWhatALateOneLeavesBehind) {
  const Plant plant{.run = [](PlantedProgram& program, const sdk::Run& run) -> Status {
    for (int tile = 0; tile < 5; ++tile) DEPUTY_REQUIRE(!run.is_cancelled(), "cancelled");
    DEPUTY_TRY(program.right->run(run));
    const std::span<std::byte> output = bytes_in(run, program.output);
    if (run.is_cancelled()) {
      program.bytes.assign(output.begin(), output.end());
      return Error("cancelled");
    }
    std::ranges::copy(std::exchange(program.bytes, {}), output.begin());
    return {};
  }};
  EXPECT_THAT(result_of(plant, "life/cancel/int8/relu"), HasSubstr("on invoke 4, after a cancelled one: output 0"));
}

TEST(Cancellation, ShowsADeviceThatStaysBusyAndAStrayWrite) {
  const Plant stays_busy{.run = [](PlantedProgram& program, const sdk::Run& run) -> Status {
    DEPUTY_REQUIRE(program.address == nullptr, "the device is busy");
    if (!run.is_cancelled()) return program.right->run(run);
    program.address = run.scratch();
    return Error("cancelled");
  }};
  const Plant spoils_input{.run = [](PlantedProgram& program, const sdk::Run& run) -> Status {
    if (!run.is_cancelled()) return program.right->run(run);
    flip(bytes_in(run, program.input)[0]);
    return Error("cancelled");
  }};
  EXPECT_THAT(result_of(stays_busy, "life/cancel/int8/relu"), HasSubstr("the device is busy"));
  EXPECT_THAT(result_of(spoils_input, "life/cancel/int8/relu"), HasSubstr("it changed its input"));
}

Plant on_each(std::string_view wanted, const std::function<void()>& act) {
  return {.on_call = [=](std::string_view call) {
    if (call == wanted) act();
  }};
}

void* map_a_page() { return mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

// The system joins neighbours with the same rights, so only the size of the mappings shows that leak.
TEST(Growth, ShowsMappedMemory) {
  if (heap_in_use() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  EXPECT_THAT(result_of(on_each("compile", map_a_page), "life/cycles/int8/relu"),
              HasSubstr("bytes of mapped memory for each interpreter"));
  EXPECT_THAT(result_of(on_each("run", map_a_page), "life/steady/int8/relu"),
              HasSubstr("bytes of mapped memory for each invoke"));
}

TEST(Growth, ShowsMappingsThatSplitAReservedRange) {
  if (heap_in_use() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  const auto open_next_page = [] {
    static auto* next =
        static_cast<char*>(mmap(nullptr, size_t{1} << 28, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    next += 2 * ptrdiff_t{getpagesize()};
    mprotect(next, 1, PROT_READ);
  };
  EXPECT_EQ(result_of(on_each("compile", open_next_page), "life/cycles/int8/relu"),
            "it leaks about 2.0 memory mappings for each interpreter");
}

TEST(Growth, ShowsAListThatGrowsWithEachInvoke) {
  if (heap_in_use() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  const Plant plant{.run = [](PlantedProgram& program, const sdk::Run& run) {
    program.bytes.insert(program.bytes.end(), 64, std::byte{});
    return program.right->run(run);
  }};
  EXPECT_THAT(result_of(plant, "life/steady/int8/relu"), HasSubstr("bytes for each invoke"));
}

TEST(Growth, ShowsDescriptorsAndThreads) {
  const auto open_one = [] { static_cast<void>(open("/dev/null", O_RDONLY)); };
  const auto start_one = [] { std::thread(pause).detach(); };
  EXPECT_EQ(result_of(on_each("create", open_one), "life/cycles/int8/relu"),
            "it leaks about 1.0 file descriptors for each interpreter");
  EXPECT_EQ(result_of(on_each("create", start_one), "life/cycles/int8/relu"),
            "it leaks about 1.0 threads for each interpreter");
}

TEST(Growth, ShowsALeakThatHasReachedItsLimit) {
  const auto open_one_of_few = [] {
    const rlimit few{64, 64};
    setrlimit(RLIMIT_NOFILE, &few);
    static_cast<void>(open("/dev/null", O_RDONLY));
  };
  EXPECT_THAT(result_of(on_each("run", open_one_of_few), "life/steady/int8/relu"), HasSubstr("has used up all"));
}

TEST(Growth, LetsACacheFillUp) {
  std::deque<void*> cache;
  const auto remember = [&] {
    cache.push_back(map_a_page());
    if (cache.size() <= 64) return;
    munmap(cache.front(), 4096);
    cache.pop_front();
  };
  EXPECT_EQ(result_of(on_each("compile", remember), "life/cycles/int8/relu"), "passed");
}

TEST(Life, ShowsACounterThatWraps) {
  const Plant plant{.run = [](PlantedProgram& program, const sdk::Run& run) {
    return program.runs % 256 == 0 ? Status() : program.right->run(run);
  }};
  EXPECT_THAT(result_of(plant, "life/steady/int8/relu"), HasSubstr("on invoke 256: output 0"));
}

}  // namespace
}  // namespace deputy::test
