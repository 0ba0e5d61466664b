// The conformance cases as tests of a vendor's own GoogleTest program:
//
//   int main(int count, char** words) {
//     testing::InitGoogleTest(&count, words);
//     deputy::conformance::register_tests({.backends = "./libmine.so"});
//     return RUN_ALL_TESTS();
//   }
//
// Each runs in a child process, so the program must have no other thread while they do.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>

#include "deputy/conformance/conformance.h"
#include "deputy/conformance/known_failures.h"

namespace deputy::conformance {
namespace detail {

struct TestSetup {
  CheckSettings settings;
  KnownFailures known;
  int ran = 0;
  int claimed = 0;
};

class CaseTest : public testing::Test {
 public:
  CaseTest(std::shared_ptr<TestSetup> setup, cases::Case chosen) : setup_(std::move(setup)), case_(std::move(chosen)) {}

  void TestBody() override {
    const Result<std::vector<CaseResult>> results = run_cases(setup_->settings, {case_});
    ASSERT_TRUE(results.ok()) << results.error().message();
    const CaseResult& result = results->front();
    ++setup_->ran;
    if (result.outcome == Outcome::declined) GTEST_SKIP() << "declined: " << result.message;
    ++setup_->claimed;
    if (result.outcome == Outcome::inconclusive) GTEST_SKIP() << "inconclusive: " << result.message;
    if (result.is_fault() && setup_->known.expects(result.name)) GTEST_SKIP() << "known failure: " << result.message;
    EXPECT_FALSE(result.is_fault()) << result.message;
    EXPECT_FALSE(setup_->known.names(result.name)) << "it is listed as a known failure, but passes";
  }

 private:
  std::shared_ptr<TestSetup> setup_;
  cases::Case case_;
};

class ClaimsSomething final : public testing::Environment {
 public:
  explicit ClaimsSomething(std::shared_ptr<TestSetup> setup) : setup_(std::move(setup)) {}
  void TearDown() override {
    EXPECT_TRUE(setup_->ran == 0 || setup_->claimed > 0) << "the backend declined every case";
  }

 private:
  std::shared_ptr<TestSetup> setup_;
};

class PrintsWidenings final : public testing::Environment {
 public:
  explicit PrintsWidenings(std::shared_ptr<TestSetup> setup) : setup_(std::move(setup)) {}
  void SetUp() override {
    const Result<Facts> facts = ask_for_facts(setup_->settings);
    if (!facts.ok()) return;  // each case then fails with the cause
    for (const std::string& widening : widenings(facts->accuracy)) std::printf("widened: %s\n", widening.c_str());
  }

 private:
  std::shared_ptr<TestSetup> setup_;
};

}  // namespace detail

// The tests are named SUITE.CASE, as in Conformance.CONV_2D/int8/stride/3. A declined or inconclusive case is skipped.
inline void register_tests(CheckSettings settings, KnownFailures known = {}, const char* suite = "Conformance") {
  const auto setup = std::make_shared<detail::TestSetup>(detail::TestSetup{std::move(settings), std::move(known)});
  for (const cases::Case& chosen : cases::all_cases()) {
    testing::RegisterTest(suite, chosen.name().c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [=] { return new detail::CaseTest(setup, chosen); });
  }
  testing::AddGlobalTestEnvironment(new detail::ClaimsSomething(setup));
  testing::AddGlobalTestEnvironment(new detail::PrintsWidenings(setup));
}

}  // namespace deputy::conformance
