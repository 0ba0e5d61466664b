// Models past the 2 GiB at which a FlatBuffer ends.
#include <unistd.h>

#include <fstream>

#include "deputy/format/writer.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/output_file.h"
#include "from_json.h"

namespace deputy::test {
namespace {

using ::testing::ElementsAre;

// A table of 4.8 GB, and after it the terms that are added to the rows looked up there.
constexpr int32_t kRows = 600'000'000;
constexpr size_t kRowBytes = 2 * sizeof(float);
constexpr size_t kTableAt = 4096;
constexpr size_t kTermsAt = kTableAt + kRows * kRowBytes;

File lookup_model() {
  return file_from_json(format(R"({{
    version: 3,
    operator_codes: [{{builtin_code: 36}}, {{builtin_code: 0}}],
    buffers: [{{}}, {{offset: {}, size: {}}}, {{offset: {}, size: 8}}],
    subgraphs: [{{
      tensors: [{{shape: [{}, 2], buffer: 1}}, {{shape: [3], type: INT32}}, {{shape: [3, 2]}},
                {{shape: [2], buffer: 2}}, {{shape: [3, 2]}}],
      operators: [{{inputs: [0, 1], outputs: [2]}}, {{opcode_index: 1, inputs: [2, 3], outputs: [4]}}],
      inputs: [1], outputs: [4]}}]}})",
                               kTableAt, kRows * kRowBytes, kTermsAt, kRows));
}

TEST(LargeModel, RunsWithConstantsFromAfterTheFlatBuffer) {
  const std::string path = format("{}deputy-large-{}.tflite", ::testing::TempDir(), getpid());
  ASSERT_OK(write_file(path, lookup_model()));
  {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto put = [&](size_t offset, std::array<float, 2> row) {  // what it skips is a hole, which takes no room
      file.seekp(static_cast<std::streamoff>(offset)).write(reinterpret_cast<const char*>(row.data()), sizeof row);
    };
    put(kTableAt, {1, 2});
    put(kTableAt + kRows / 2 * kRowBytes, {3, 4});
    put(kTableAt + (kRows - 1) * kRowBytes, {5, 6});
    put(kTermsAt, {10, 20});
  }
  const auto model = load_model(path);
  std::filesystem::remove(path);
  ASSERT_OK(model);
  EXPECT_EQ((*model)->graphs[0].tensors[3].data.value().data(), (*model)->file->bytes().data() + kTermsAt);

  for (const char* backend : {"reference", "cpu"}) {
    const Arrays sums = must(run(*model, {Array::of<int32_t>({kRows - 1, 0, kRows / 2})}, backend));
    EXPECT_THAT(sums[0].as<float>(), ElementsAre(15, 26, 11, 22, 13, 24)) << backend;
  }
}

TEST(LargeModel, IsWrittenWithItsConstantsAfterTheFlatBuffer) {
  if (*DEPUTY_SANITIZERS != 0) GTEST_SKIP() << "a sanitizer would take several times the 2 GiB that this needs";
  constexpr int32_t kCount = 1 << 29;
  const AlignedBuffer values = must(AlignedBuffer::allocate(kCount * sizeof(float)));
  values.as<float>()[kCount - 1] = 7;
  const Model model{.graphs = {{.tensors = {{.shape = {kCount}, .data = values.bytes()}}}}};

  const AlignedBuffer file = must(write_model(model));
  const Bytes read = must(read_model(file.bytes()))->graphs[0].tensors[0].data.value();
  ASSERT_EQ(read.size(), values.size());
  EXPECT_EQ(reinterpret_cast<const float*>(read.data())[kCount - 1], 7);
}

}  // namespace
}  // namespace deputy::test
