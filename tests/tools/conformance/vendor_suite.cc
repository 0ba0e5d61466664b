// vendor_suite BACKEND [KNOWN_FAILURES] [GoogleTest's flags]
#include "deputy/conformance/gtest.h"

int main(int count, char** words) {
  using namespace deputy::conformance;
  testing::InitGoogleTest(&count, words);
  register_tests({.backends = count > 1 ? words[1] : "cpu"},
                 count > 2 ? KnownFailures::load(words[2]).value() : KnownFailures());
  return RUN_ALL_TESTS();
}
