#include "deputy/ops/audio.h"
#include "deputy/ops/features.h"
#include "deputy/ops/random.h"
#include "one_node.h"

namespace deputy::test {
namespace {

using namespace ops;
using enum ElementType;

template <class Op>
Op seeded() {
  Op op;
  op.seed = 7;
  return op;
}

Operand text(std::string_view sentence) {
  Array array{string, {1}, std::vector<std::byte>(must(encoded_size({&sentence, 1})))};
  encode_strings({&sentence, 1}, array.bytes);
  return {string, array.shape, {}, array};
}

}  // namespace

void add_feature_samples(std::vector<OneNode>& all) {
  all.push_back({AudioSpectrogram{.window_size = 3, .stride = 2}, {f32({9, 2})}});
  const Operand powers{float32, {1, 1, 5}, {}, Array::of<float>({1, 4, 0, 9, 2})};
  all.push_back({Mfcc{1, 40, 4, 3}, {powers, integers({100})}});

  all.push_back({seeded<RandomUniform>(), {integers({2, 3})}, {f32({})}});
  all.push_back({seeded<RandomStandardNormal>(), {integers({3})}, {f32({})}});
  all.push_back({seeded<Multinomial>(), {f32({2, 3}), integers({5}, Shape())}, {i32({})}});
  all.push_back({RngBitGenerator{}, {{uint64, {3}}}, {{uint64}, i32({})}});
  all.push_back({RngBitGenerator{RngBitGenerator::Algorithm::threefry}, {{uint64, {2}}}, {{uint64}, {int64}}});

  all.push_back({HashtableLookup{}, {integers({4, 0}), integers({1, 4, 5}), f32({3})}, {f32({}), {uint8}}});
  all.push_back({HashtableLookup{}, {integers({4, 0}), integers({1, 4, 5}), f32({3, 2})}, {f32({}), {uint8}}});
  all.push_back({LshProjection{LshProjection::Type::sparse}, {f32({3, 2}), i32({4, 2}), f32({4})}, {i32({})}});
  all.push_back({SkipGram{.ngram_size = 2, .max_skip_size = 1}, {text("one two three")}});
}

}  // namespace deputy::test
