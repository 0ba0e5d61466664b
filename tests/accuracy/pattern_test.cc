#include "deputy/accuracy/pattern.h"

#include <cstring>

#include "deputy/runtime/plan/trial.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

// The wrong elements have different values, unless they are filled with one byte.
Pattern pattern_where(const Shape& shape, const std::function<bool(int64_t)>& is_wrong,
                      std::optional<std::byte> fill = {}) {
  arrays::Array actual = arrays::Array::seeded(ElementType::float32, shape, 0, 0);
  std::vector<int64_t> wrong;
  for (int64_t i = 0; i < shape.elements(); ++i) {
    if (!is_wrong(i)) continue;
    wrong.push_back(i);
    if (fill) std::memset(&actual.bytes[4 * i], static_cast<int>(*fill), 4);
  }
  return find_pattern(actual, wrong);
}

TEST(Pattern, NamesThePlaceThatWrongElementsShare) {
  EXPECT_EQ(pattern_where({1, 2, 2, 600}, [](int64_t i) { return i % 600 >= 512; }).text, "all in channels 512 and up");
  EXPECT_EQ(pattern_where({1, 2, 2, 600}, [](int64_t i) { return i % 600 >= 513; }).text, "all in channels 512 and up");
  EXPECT_EQ(pattern_where({3, 4, 4, 3}, [](int64_t i) { return i / 48 == 1; }).text, "all in batch 1");
  EXPECT_EQ(pattern_where({9, 32}, [](int64_t i) { return i % 4 == 3; }).text, "all in channels 3, 7, 11 and so on");
  EXPECT_EQ(pattern_where({1, 9, 9, 3}, [](int64_t i) { return i / 27 == 0 || i / 3 % 9 == 8; }).text,
            "all on the image's border");
  EXPECT_EQ(pattern_where({1, 3000}, [](int64_t i) { return i >= 1024; }).text,
            "all in channels 1024 and up and all from byte 4096 on");
}

TEST(Pattern, SeesNoneInChance) {
  EXPECT_EQ(pattern_where({4, 8, 8, 16}, [](int64_t i) { return i * i % 37 == 1; }).text, "");
  EXPECT_EQ(pattern_where({4, 8, 8, 16}, [](int64_t i) { return i == 100 || i == 101; }).text, "");
}

TEST(Pattern, TellsUnwrittenFromZeros) {
  const auto all = [](int64_t) { return true; };
  for (const std::byte poison : kPoisons) EXPECT_TRUE(pattern_where({8}, all, poison).is_unwritten);
  const Pattern zeros = pattern_where({8}, all, std::byte{0});
  EXPECT_FALSE(zeros.is_unwritten);
  EXPECT_EQ(zeros.text, "all equal to 0");
}

}  // namespace
}  // namespace deputy::accuracy
