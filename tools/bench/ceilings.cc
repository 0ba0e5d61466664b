#include "deputy/bench/ceilings.h"

#include <algorithm>
#include <atomic>

#include "deputy/bench/statistics.h"
#include "deputy/cpu/isa.h"
#include "deputy/platform/thread_pool.h"

namespace deputy::bench {
namespace {

constexpr size_t kPastAnyCache = size_t{256} << 20;

// The best rate of several rounds, in each of which every thread does work(thread) and says how much that was.
template <class Work>
double best_rate(ThreadPool& pool, int rounds, const Work& work) {
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    std::atomic<int64_t> total = 0;
    const Stopwatch watch;
    pool.parallel_for(pool.size(), [&](int task, int) { total += work(task); });
    best = std::max(best, static_cast<double>(total) / static_cast<double>(std::max<int64_t>(watch.elapsed_ns(), 1)));
  }
  return best;
}

double rate_of(int64_t amount, const Kernel& kernel) {
  return static_cast<double>(amount) / static_cast<double>(std::max<int64_t>(kernel.median_ns(), 1));
}

}  // namespace

double Ceilings::share_of_arithmetic(const Kernel& kernel) const {
  return rate_of(kernel.multiply_adds, kernel) / (kernel.has_integer_weights ? integer_products : float_products);
}

double Ceilings::share_of_memory(const Kernel& kernel) const { return rate_of(kernel.bytes, kernel) / bytes; }

std::optional<Ceilings> measure_ceilings(int threads) {
  const std::vector<cpu::InstructionSet> sets = cpu::instruction_sets();
  const auto set = std::ranges::find_if(sets, &cpu::InstructionSet::supported);
  if (set == sets.end()) return std::nullopt;
  const cpu::Kernels& kernels = *set->kernels;
  ThreadPool pool(ThreadPool::fitting_size(threads));
  const auto products = [&](cpu::Format format) {
    return best_rate(pool, 30, [&](int) { return kernels.peak_benchmark(format, 500'000); });
  };
  const auto share = static_cast<ptrdiff_t>(kPastAnyCache / sizeof(float) / pool.size());
  const std::vector<float> memory(share * pool.size() + kernels.lanes, 1);
  const double bytes = best_rate(pool, 4, [&](int thread) {
    kernels.sum(&memory[thread * share], share);
    return share * ptrdiff_t{sizeof(float)};
  });
  return Ceilings{pool.size(), products(cpu::Format::f32), products(cpu::Format::int16), bytes};
}

}  // namespace deputy::bench
