// The kinds of fault that the fuzzer has found, each in a small model.
#include "../ops/one_node.h"
#include "deputy/format/writer.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/unary.h"
#include "exercise.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;

Status exercise(const Model& model) { return fuzz::exercise(DEPUTY_TRY(write_model(model)).bytes()); }
Status exercise(const OneNode& node) { return exercise(*node.model()); }

TEST(Findings, StringsCountAgainstTheLimitBeforeTheyAreMade) {
  EXPECT_OK(exercise({Tile{}, {{string, {1}}, integers({4})}}));
  EXPECT_ERROR(exercise({Tile{}, {{string, {1}}, integers({INT32_MAX})}}), "past the limit tensor_bytes");
}

TEST(Findings, AnIntermediateTensorIsNotLookedForAmongTheBuffers) {
  Builder b;
  const std::vector<int32_t> dynamic = b.add_node(encode(Unique{}), {b.input(float32, {3})}, {{float32}, {int32}});
  Node node = encode(Neg{});
  node.intermediates = {dynamic[0]};
  b.output(b.add_node(node, {b.input(float32, {3})}, {{float32}})[0]);
  EXPECT_OK(exercise(*share(b)));
}

}  // namespace
}  // namespace deputy::test
