#include "deputy/gpu/cache.h"

#include <fstream>

#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

namespace fs = std::filesystem;
using gpu::KernelCache;

Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

class Cache : public testing::Test {
 protected:
  Cache() { cache_.store(variant_, bytes_of("code"), bytes_of("binary")); }
  ~Cache() override { fs::remove_all(folder_); }

  bool hits() const {
    const auto found = cache_.load(variant_, bytes_of("code"));
    return found && std::ranges::equal(*found, bytes_of("binary"));
  }

  const fs::path folder_ = fs::temp_directory_path() / format("deputy-cache-{}", getpid());
  const KernelCache cache_{folder_, "driver 1"};
  const gpu::Variant variant_{gpu::Kernel::map, {64}};
};

TEST_F(Cache, IsKeyedByCodeConstantsAndDriver) {
  EXPECT_TRUE(hits());
  EXPECT_FALSE(cache_.load(variant_, bytes_of("other code")));
  EXPECT_FALSE(cache_.load({gpu::Kernel::map, {128}}, bytes_of("code")));
  EXPECT_FALSE(KernelCache(folder_, "driver 2").load(variant_, bytes_of("code")));
}

TEST_F(Cache, NoChangedByteAndNoOtherLengthIsBelieved) {
  const fs::path file = *fs::directory_iterator(folder_);
  std::ifstream stream(file);
  const std::string whole{std::istreambuf_iterator<char>(stream), {}};
  std::vector<std::string> damaged{whole + "x"};
  for (size_t i = 0; i < whole.size(); ++i) {
    damaged.push_back(whole.substr(0, i));
    damaged.emplace_back(whole)[i] ^= 1;
  }
  for (const std::string& contents : damaged) {
    std::ofstream(file) << contents;
    EXPECT_FALSE(cache_.load(variant_, bytes_of("code"))) << contents;
  }
  cache_.store(variant_, bytes_of("code"), bytes_of("binary"));
  EXPECT_TRUE(hits());
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(Cache, OneThatCannotBeWrittenSaysSoOnce) {
  const KernelCache blocked(fs::directory_iterator(folder_)->path() / "below a file", "driver 1");
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) blocked.store(variant_, bytes_of("code"), bytes_of("binary"));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("deputy: compiled kernels are not being cached: [^\n]*Not a directory\n"));
  EXPECT_FALSE(blocked.load(variant_, bytes_of("code")));
}

}  // namespace
}  // namespace deputy::test
