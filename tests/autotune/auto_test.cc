// The clock here moves only as the backends say, so nothing depends on the machine's speed.
#include <bit>
#include <fstream>
#include <random>

#include "../core/graphs.h"
#include "deputy/autotune/autotuner.h"
#include "deputy/platform/disk_cache.h"
#include "deputy/testing/puppet.h"

namespace deputy::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Auto : public testing::Test {
 protected:
  struct Costs {
    int entry_us = 0;
    std::vector<int> node_us;
  };

  Auto() { charge(cpu_, {0, std::vector(16, 100)}); }
  ~Auto() override { fs::remove_all(folder_); }

  void charge(Puppet& puppet, const Costs& costs) {
    puppet.on_run = [=, this](int node, bool is_first) {
      now_ += 1000 * (costs.node_us.at(node) + (is_first ? costs.entry_us : 0));
    };
  }

  static Result<std::shared_ptr<Backend>> instance(const DeputyBackend& table, const BackendPolicy& policy = {}) {
    return Backend::create(table, {sizeof(DeputyConfig), 1}, policy);
  }

  // The first letter of each node's backend.
  std::string choose(int nodes, const std::vector<Puppet*>& candidates) {
    InterpreterSetup setup;
    autotune::SearchSpace space{.clock = [this] { return now_; }};
    const auto add = [&](std::vector<autotune::Candidate>& list, const Puppet* puppet, const BackendPolicy& policy) {
      list.push_back({setup.backends.emplace_back(must(instance(puppet->table, policy))).get(),
                      [=] { return instance(puppet->table); }});
    };
    for (const Puppet* puppet : candidates) add(space.candidates, puppet, policy_);
    add(space.baseline, &cpu_, {});
    setup.backends.push_back(must(instance(*reference::backend())));
    setup.autotuner = autotune::make_autotuner(space, conditions_, cache_);
    interpreter_ = must(Interpreter::create(chain_of(nodes), setup));
    must(interpreter_->allocate_tensors());
    const int64_t before = now_;
    EXPECT_EQ(run_chain(*interpreter_), (1 << nodes) - 1);
    invoke_us_ = (now_ - before) / 1000;
    EXPECT_TRUE(interpreter_->events().empty());
    std::string letters;
    for (const std::string& name : placement(*interpreter_)) letters += name[0];
    return letters;
  }

  std::string reason(int node, int backend = 0) const {
    return interpreter_->plan().nodes[node].declined.at(backend).reason;
  }
  const Measurements& measurements() const { return interpreter_->plan().measurements; }

  Puppet npu_{"npu"}, gpu_{"gpu"}, cpu_{"cpu"};
  BackendPolicy policy_{.is_autotuned = true};
  const fs::path folder_ = fs::temp_directory_path() / format("deputy-choices-{}", getpid());
  std::string cache_ = "off", conditions_ = "driver 1";
  int64_t now_ = 0, invoke_us_ = 0;
  std::unique_ptr<Interpreter> interpreter_;
};

TEST_F(Auto, KeepsAWinnerAndExplainsALoser) {
  charge(npu_, {50, {10, 10, 10}});
  EXPECT_EQ(choose(3, {&npu_}), "nnn");
  charge(npu_, {500, {10, 10, 10}});
  EXPECT_EQ(choose(3, {&npu_}), "ccc");
  EXPECT_EQ(reason(1), "its partition of 3 nodes takes 0.53 ms, against 0.3 ms on cpu");
  ASSERT_EQ(measurements().all.size(), 1);
  EXPECT_EQ(measurements().all[0].ns, 530'000);
  EXPECT_FALSE(measurements().all[0].kept);
}

// It bridges a node that costs less than another entry, and leaves a fast one that would not pay for its own.
TEST_F(Auto, FindsTheMixedPlanThatBeatsBoth) {
  charge(npu_, {150, {0, 0, 200, 0, 0, 900, 0, 900, 0, 0, 0}});
  EXPECT_EQ(choose(11, {&npu_}), "nnnnncccnnn");
  EXPECT_EQ(invoke_us_, 800);
  EXPECT_EQ(measurements().all.back().backend, "auto");
  EXPECT_EQ(measurements().all.back().baseline_ns, 1'100'000);
}

TEST_F(Auto, FindsTheBestOfAllPlansForAChain) {
  std::minstd_rand random;
  for (int trial = 0; trial < 30; ++trial) {
    Costs costs{static_cast<int>(random() % 4) * 50, {}};
    for (int node = 0; node < 8; ++node) costs.node_us.push_back(static_cast<int>(random() % 5) * 50);
    charge(npu_, costs);
    int best = INT_MAX;
    for (int plan = 0; plan < 256; ++plan) {
      int total = costs.entry_us * std::popcount(static_cast<unsigned>(plan & ~(plan << 1)));
      for (int node = 0; node < 8; ++node) total += (plan >> node & 1) != 0 ? costs.node_us[node] : 100;
      best = std::min(best, total);
    }
    choose(8, {&npu_});
    EXPECT_EQ(invoke_us_, best) << costs.entry_us << ": " << join(costs.node_us);
  }
}

TEST_F(Auto, MaxPartitionsKeepsThoseThatGainMost) {
  charge(npu_, {0, {90, 90, 90, 0, 10}});
  npu_.declined = {3};
  policy_.max_partitions = 1;
  EXPECT_EQ(choose(5, {&npu_}), "ccccn");
  EXPECT_THAT(reason(0), HasSubstr("but is past max_partitions=1"));
  EXPECT_EQ(reason(3), "not this one");
}

TEST_F(Auto, DividesAGraphAmongSeveral) {
  charge(npu_, {0, {50, 50, 900, 50}});
  charge(gpu_, {0, {0, 0, 900, 900}});
  EXPECT_EQ(choose(4, {&npu_, &gpu_}), "ggcn");
  EXPECT_THAT(reason(0), HasSubstr("gpu gains more"));
}

TEST_F(Auto, LeavesOutWhatIsFastButWrong) {
  charge(npu_, {0, {0, 0, 0, 0}});
  npu_.wrong = {1};
  EXPECT_EQ(choose(4, {&npu_}), "ncnn");
  EXPECT_THAT(reason(1), HasSubstr("gave a wrong result"));
}

TEST_F(Auto, DropsAWinThatCostsTheBaselineMore) {
  charge(cpu_, {80, {100, 100, 100}});
  charge(npu_, {0, {0, 120, 0}});
  npu_.declined = {0, 2};
  EXPECT_EQ(choose(3, {&npu_}), "ccc");
  EXPECT_EQ(reason(1), "its partition wins alone, but with it the graph takes 0.48 ms, against 0.38 ms on cpu");
}

TEST_F(Auto, RemembersItsChoiceUntilSomethingChanges) {
  cache_ = folder_;
  charge(npu_, {0, {0, 0, 0}});
  EXPECT_EQ(choose(2, {&npu_}), "nn");
  charge(npu_, {900, {0, 0, 0}});
  EXPECT_EQ(choose(2, {&npu_}), "nn");
  EXPECT_TRUE(measurements().are_cached);
  EXPECT_EQ(choose(3, {&npu_}), "ccc");
  conditions_ = "driver 2";
  EXPECT_EQ(choose(2, {&npu_}), "cc");
}

TEST_F(Auto, ADamagedCacheCostsARebuild) {
  cache_ = folder_;
  charge(npu_, {0, {0, 900}});
  choose(2, {&npu_});
  const fs::path file = *fs::directory_iterator(folder_);
  std::ifstream stream(file);
  const std::string whole{std::istreambuf_iterator<char>(stream), {}};
  for (size_t at = 0; at < whole.size(); at += 7) {
    for (const std::string& damaged :
         {whole.substr(0, at), std::string(whole).replace(at, 1, 1, static_cast<char>(~whole[at]))}) {
      std::ofstream(file) << damaged;
      EXPECT_EQ(choose(2, {&npu_}), "nc");
      EXPECT_FALSE(measurements().are_cached);
    }
  }
  cache_ = file / "unwritable";
  EXPECT_EQ(choose(2, {&npu_}), "nc");
}

TEST(DiskCache, StaysWithinItsSize) {
  static DiskCache::Kind kind{"test 1", ".entry", "entries", 16 * 4096};
  const fs::path folder = fs::temp_directory_path() / format("deputy-entries-{}", getpid());
  const DiskCache cache(kind, folder);
  for (int i = 0; i < 50; ++i) cache.store(format("{}", i), std::vector<std::byte>(10));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 16);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace deputy::test
