#include <atomic>
#include <bit>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>

#include "deputy/base/arena_planner.h"
#include "deputy/graph/numbers.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/output_file.h"
#include "deputy/platform/quota.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

namespace fs = std::filesystem;

TEST(ArenaPlanner, AChainNeedsTwoBuffers) {
  std::vector<ArenaRequest> chain;
  chain.reserve(200);
  for (int step = 0; step < 200; ++step) chain.push_back({1024, step, step + 1});
  EXPECT_EQ(plan_arena(chain, MemoryReuse::on).size, 2 * 1024);
  EXPECT_EQ(plan_arena(chain, MemoryReuse::off).size, 200 * 1024);
}

TEST(ArenaPlanner, BuffersThatLiveTogetherStayTheirGapApart) {
  std::mt19937 random(1);
  std::vector<ArenaRequest> requests(500);
  for (ArenaRequest& request : requests) {
    request.size = 1 + random() % 5000;
    request.first_step = static_cast<int>(random() % 400);
    request.last_step = request.first_step + static_cast<int>(random() % (random() % 8 == 0 ? 300 : 4));
  }
  for (const size_t gap : {0, 64}) {
    const ArenaLayout layout = plan_arena(requests, MemoryReuse::on, gap);
    const auto end_of = [&](size_t r) { return layout.offsets[r] + requests[r].size + gap; };
    for (size_t a = 0; a < requests.size(); ++a) {
      ASSERT_EQ(layout.offsets[a] % AlignedBuffer::kAlignment, 0);
      ASSERT_LE(end_of(a), layout.size);
      for (size_t b = 0; b < a; ++b) {
        if (requests[a].last_step < requests[b].first_step || requests[b].last_step < requests[a].first_step) continue;
        ASSERT_TRUE(end_of(a) <= layout.offsets[b] || end_of(b) <= layout.offsets[a]);
      }
    }
  }
}

TEST(ThreadPool, RunsEveryTaskOnceAndNeverTwoOnOneThreadNumber) {
  ThreadPool pool(4);
  std::array<std::atomic<int>, 4> busy{};
  std::atomic<int> clashes = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<int> runs(round % 23);
    pool.parallel_for(round % 23, [&](int task, int thread) {
      clashes += busy.at(thread)++;
      ++runs[task];
      --busy[thread];
    });
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
  EXPECT_EQ(clashes, 0);
}

TEST(ThreadPool, TakesABodyOfAnySize) {
  ThreadPool pool(2);
  std::array<int, 40> values{}, copies{};
  std::iota(values.begin(), values.end(), 1);
  pool.parallel_for(40, [values, &copies](int task, int) { copies.at(task) = values.at(task); });
  EXPECT_EQ(copies, values);
}

TEST(BufferPool, DealsZeroedBuffersThatDoNotOverlap) {
  for (const size_t expected : {0, 100'000, 3'000'000}) {
    BufferPool pool(expected);
    std::vector<AlignedBuffer> buffers;
    for (const size_t size : {0, 1, 64, 70'000, 13'000'000, 5}) {
      const AlignedBuffer& buffer = buffers.emplace_back(pool.allocate(size).value());
      EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % AlignedBuffer::kAlignment, 0);
      const std::span with_spare(buffer.data(), size + AlignedBuffer::kAlignment);
      EXPECT_EQ(std::ranges::count(with_spare, std::byte{0}), with_spare.size());
      std::ranges::fill(with_spare, std::byte{1});
    }
    EXPECT_FALSE(pool.allocate(SIZE_MAX - 100).ok());
  }
}

TEST(ThreadPool, WakesAWorkerThatFellAsleep) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  std::array<int, 2> threads{};
  pool.parallel_for(2, [&](int task, int thread) {  // ends only if both tasks run at once
    threads[task] = thread;
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_NE(threads[0], threads[1]);
}

TEST(Float16, KnownValuesAndTies) {
  EXPECT_EQ(to_float(Float16{0x3c00}), 1.f);
  EXPECT_EQ(to_float(Float16{0xfbff}), -65504.f);
  EXPECT_EQ(to_float(Float16{0x0001}), 0x1p-24f);
  EXPECT_EQ(to_float(Float16{0x7c00}), INFINITY);
  EXPECT_TRUE(std::isnan(to_float(to_float16(NAN))));
  EXPECT_EQ(to_float16(2049.f), to_float16(2048.f));
  EXPECT_EQ(to_float16(2051.f), to_float16(2052.f));
  EXPECT_EQ(to_float16(65520.f), Float16{0x7c00});
}

TEST(Float16, ARunConvertsAsEachNumberDoes) {
  std::vector<Float16> halves;
  for (int bits = 1; bits < 1 << 16; ++bits) halves.push_back(static_cast<Float16>(bits));
  std::vector<float> floats(halves.size());
  to_floats(halves, floats.data());
  for (size_t i = 0; i < halves.size(); ++i)
    ASSERT_EQ(std::bit_cast<uint32_t>(floats[i]), std::bit_cast<uint32_t>(to_float(halves[i])));
}

TEST(Float16, EveryNumberSurvivesARoundTrip) {
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    const float value = to_float(static_cast<Float16>(bits));
    if (std::isnan(value)) continue;
    ASSERT_EQ(static_cast<uint32_t>(to_float16(value)), bits);
  }
}

TEST(Shape, RefusesWhatCouldOverflow) {
  EXPECT_ERROR(Shape::checked(std::vector<int64_t>{65536, 65536}), "above the limit of 2147483647 elements");
  EXPECT_ERROR(Shape::checked(std::vector<int64_t>{0, 65536, 65536}), "above the limit");
  EXPECT_ERROR(Shape::checked(std::vector<int64_t>{2, -1}), "negative dimension");
  EXPECT_ERROR(Shape::checked(std::vector<int64_t>(9, 1)), "rank 9 is above the limit of 8");
}

TEST(OutputFile, ReplacesTheTargetOfALinkAndKeepsItsPermissions) {
  const fs::path folder = fs::path(testing::TempDir()) / format("deputy-output-{}", getpid());
  fs::create_directories(folder);
  std::ofstream(folder / "old") << "old contents";
  fs::permissions(folder / "old", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("old", folder / "link");

  ASSERT_OK(write_file(folder / "link", std::as_bytes(std::span("new", 3))));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(must(MappedFile::open(folder / "old"))->bytes().size(), 3);
  EXPECT_EQ(fs::status(folder / "old").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_ERROR(write_file(folder / "absent" / "file", {}), "No such file or directory");
  EXPECT_EQ(fs::remove_all(folder), 3) << "a draft was left behind";
}

TEST(Quota, IsTheLeastOfTheGroupsAbove) {
  const std::filesystem::path root = std::filesystem::temp_directory_path() / format("deputy-groups-{}", getpid());
  const auto put = [&](const std::string& path, const std::string& text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  put("proc/self/cgroup", "4:cpuset:/\n2:cpu,cpuacct:/hidden/from/a/container\n0::/pod/app\n");
  put("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(processor_quota(root), std::nullopt);
  put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(processor_quota(root), 3);
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(processor_quota(root), 2);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace deputy::test
