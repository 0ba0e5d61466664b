#include "../../fuzz/mutator.h"
#include "deputy/cases/cases.h"
#include "deputy/format/writer.h"
#include "networks.h"

namespace deputy::quantize {
namespace {

// Default ranges take each model through the integer passes without running it. $DEPUTY_FUZZ_ROUNDS multiplies the
// work.
TEST(Damage, AModelIsRefusedOrQuantizedIntoOneThatReads) {
  setenv("DEPUTY_LIMITS", "tensor_bytes=64K:memory_bytes=4M", 1);
  const char* factor = std::getenv("DEPUTY_FUZZ_ROUNDS");
  std::vector<cases::Case> all = cases::all_cases();
  std::erase_if(all,
                [](const cases::Case& one) { return one.types != "float32" || one.subject.starts_with("large/"); });
  int refused = 0, written = 0;
  for (int round = 0; round < 200 * (factor != nullptr ? std::stoi(factor) : 1); ++round) {
    fuzz::Dice dice(round);
    Model model = *all[static_cast<size_t>(round) * 7919 % all.size()].make().model;
    fuzz::mutate(model, dice);
    const Result<AlignedBuffer> file = write_model(model);
    if (!file.ok() || file->size() > 65536) continue;
    for (const char* specs :
         {R"({"inference_type": "int8", "default_ranges": [-4, 4], "verify_numeric": true})",
          R"({"inference_type": "uint8", "default_ranges": [0, 4], "inference_input_type": "uint8"})",
          R"({"mode": "int4", "minimum_elements_for_weights": 0})", R"({"mode": "fp16"})"}) {
      Request request;
      ASSERT_OK(apply_json(specs, request.specs));
      const Result<Quantized> result = quantize(file->bytes(), request);
      ++(result.ok() ? written : refused);
      if (!result.ok()) continue;
      EXPECT_EQ(test::message_of(read_model(result->file.bytes())), "ok") << round << specs;
    }
  }
  unsetenv("DEPUTY_LIMITS");
  EXPECT_GT(std::min(refused, written), 100);
}

}  // namespace
}  // namespace deputy::quantize
