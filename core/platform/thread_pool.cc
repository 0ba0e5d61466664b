#include "deputy/platform/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <system_error>

#include "deputy/base/immortal.h"
#include "deputy/platform/denormals.h"
#include "deputy/platform/quota.h"

namespace deputy {
namespace {

// Waking a sleeping thread takes longer than many whole layers, so workers stay awake across the gaps within an
// invoke and between invokes that follow each other closely.
constexpr auto kSpinTime = std::chrono::microseconds(500);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Whether `done` came true within the spin time.
template <class Done>
bool spin_until(const Done& done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      relax();
    }
    std::this_thread::yield();  // the thread that we wait for may need this processor
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(std::max(threads, 1)) { start_workers(); }

void ThreadPool::start_workers() {
  try {
    for (int thread = 1; thread < size(); ++thread) workers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error&) {
    // The system has no more threads to give. Those that exist take over the shares of the missing ones.
  }
}

// The parent's threads can be neither joined nor detached, since a thread of the child's may have the same handle.
void ThreadPool::forget_workers() {
  for (std::thread& worker : workers_) std::construct_at(&worker);
  workers_.clear();
  sleepers_ = 0;
  stamp_ = {};
}

ThreadPool::~ThreadPool() {
  if (stamp_.is_inherited()) forget_workers();
  stopping_ = true;
  ++alarm_;
  alarm_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

int ThreadPool::available_processors() {
  const std::optional<int>& quota = immortal([] { return processor_quota(); });
  cpu_set_t set;
  const int allowed = sched_getaffinity(0, sizeof set, &set) == 0
                          ? CPU_COUNT(&set)
                          : std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  return std::min(allowed, quota.value_or(allowed));
}

// Finding the quota takes several files, and a tenth of a small model's start.
int ThreadPool::fitting_size(int wanted) { return wanted <= 1 ? 1 : std::min(wanted, available_processors()); }

void ThreadPool::run(int tasks, const Loop& loop) {
  if (stamp_.is_inherited()) {
    forget_workers();
    start_workers();
  }
  const auto boundary = [&](int64_t thread) { return static_cast<int32_t>((thread * tasks + size() - 1) / size()); };
  for (int thread = size() - 1; thread >= 0; --thread) {
    Share& share = shares_[thread];
    const Range range{boundary(thread), boundary(thread + 1)};
    share.loop = loop;
    share.unfinished.store(range.end - range.begin, std::memory_order_relaxed);
    share.range.store(range, std::memory_order_release);
  }
  // A write, so that a worker which is falling asleep either is counted or sees its share.
  if (sleepers_.fetch_add(0) > 0) {
    ++alarm_;
    alarm_.notify_all();
  }

  work(0);
  for (const Share& share : shares_) {
    while (!spin_until([&] { return share.unfinished.load(std::memory_order_acquire) == 0; })) {
    }
  }
}

// A thread takes from the front of its own share and from the back of the others'. It reads a share's loop only while
// it holds one of its tasks, and so while that loop cannot end.
void ThreadPool::work(int thread) {
  for (int distance = 0; distance < size(); ++distance) {
    Share& share = shares_[(thread + distance) % size()];
    Range range = share.range.load(std::memory_order_relaxed);
    int finished = 0;
    while (range.begin < range.end) {
      const Range rest = distance == 0 ? Range{range.begin + 1, range.end} : Range{range.begin, range.end - 1};
      if (!share.range.compare_exchange_weak(range, rest, std::memory_order_acquire, std::memory_order_relaxed))
        continue;
      share.loop.call(share.loop.body, distance == 0 ? range.begin : rest.end, thread);
      ++finished;
      range = rest;
    }
    if (finished > 0) share.unfinished.fetch_sub(finished, std::memory_order_release);
  }
}

void ThreadPool::serve(int thread) {
  const FlushDenormals flush;
  const auto is_wanted = [&] {
    const Range range = shares_[thread].range.load(std::memory_order_relaxed);
    return range.begin < range.end || stopping_;
  };
  while (!stopping_) {
    if (!spin_until(is_wanted)) {
      const uint32_t seen = alarm_;
      ++sleepers_;
      if (!is_wanted()) alarm_.wait(seen);
      --sleepers_;
    }
    work(thread);
  }
}

}  // namespace deputy
