#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <thread>
#include <type_traits>
#include <vector>

#include "deputy/platform/fork.h"

namespace deputy {

// Runs the iterations of a loop on several threads, the caller's among them, without allocating.
//
// Each thread starts on its own share of the tasks, so that from one loop to the next it tends to meet the data that
// is still in its cache, and then helps with the others'. The caller waits for tasks, never for threads: one that is
// asleep or descheduled delays nothing. In a forked child, the first loop starts new threads.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(shares_.size()); }

  // Calls body(task, thread) for every task below `tasks`, with `thread` below size(). One caller at a time.
  template <class Body>
  void parallel_for(int tasks, const Body& body, bool worth_sharing = true) {
    if (!worth_sharing || tasks <= 1 || size() == 1) {
      for (int task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    if constexpr (sizeof(Body) <= sizeof(Loop::body) && std::is_trivially_copyable_v<Body>) {
      run(tasks, Loop::of(body));
    } else {
      run(tasks, Loop::of([&body](int task, int thread) { body(task, thread); }));
    }
  }

  // The processors that this process may run on.
  static int available_processors();
  // As many of the wanted threads as those can run, and at least one.
  static int fitting_size(int wanted);

 private:
  // A copy of a body, and the way to call it.
  struct Loop {
    void (*call)(const void* body, int task, int thread);
    alignas(void*) std::byte body[5 * sizeof(void*)];

    template <class Body>
    static Loop of(const Body& body) {
      static_assert(alignof(Body) <= alignof(void*));
      Loop loop{[](const void* self, int task, int thread) { (*static_cast<const Body*>(self))(task, thread); }, {}};
      std::memcpy(loop.body, &body, sizeof body);
      return loop;
    }
  };

  struct alignas(8) Range {
    int32_t begin;
    int32_t end;
  };

  // All that passes between the caller and a thread is in one cache line. Moving a line takes up to 250 ns.
  struct alignas(64) Share {
    std::atomic<Range> range;
    std::atomic<int> unfinished;
    Loop loop;
  };

  void start_workers();
  void forget_workers();
  void run(int tasks, const Loop& loop);
  void work(int thread);
  void serve(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  ProcessStamp stamp_;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<uint32_t> alarm_ = 0;
};

}  // namespace deputy
