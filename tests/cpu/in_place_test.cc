// Updates of a slice: that they are right, and that their target stays where it is.
#include <sys/mman.h>

#include <numeric>

#include "cases.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

using namespace ops;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;

// What `cpu` has told its host.
struct Told {
  std::vector<std::tuple<int, int, size_t, size_t>> offers;  // input, output, ranges and bytes
  std::vector<std::pair<size_t, size_t>> ranges;             // offset and size
  size_t scratch_size = 0;
};

thread_local Told told;

const DeputyBackend* overheard_cpu() {
  static const DeputyBackend* const cpu = must(Registry().find_backend("cpu"));
  static thread_local decltype(DeputyCompile::offer_in_place) offer_in_place;
  static thread_local decltype(DeputyRun::will_overwrite) will_overwrite;
  static const DeputyBackend table = [] {
    DeputyBackend overheard = *cpu;
    overheard.compile = [](void* instance, DeputyCompile* compile, void** program, DeputyError* error) {
      offer_in_place = std::exchange(compile->offer_in_place, [](DeputyCompile* self, const DeputyInPlace* offer) {
        told.offers.emplace_back(offer->input, offer->output, offer->range_count, offer->byte_count);
        offer_in_place(self, offer);
      });
      const DeputyStatus status = cpu->compile(instance, compile, program, error);
      told.scratch_size = compile->scratch_size;
      return status;
    };
    overheard.run = [](void* program, DeputyRun* run, DeputyError* error) {
      will_overwrite = std::exchange(
          run->will_overwrite, [](DeputyRun* self, int32_t output, size_t offset, size_t size, DeputyError* sink) {
            told.ranges.emplace_back(offset, size);
            return will_overwrite(self, output, offset, size, sink);
          });
      return cpu->run(program, run, error);
    };
    return overheard;
  }();
  return &table;
}

// In these graphs, input 0 is a cache of floats, input 1 is a position, and output 0 is the new cache.
class InPlace : public testing::Test, protected Builder {
 protected:
  void begin(const Shape& shape) {
    cache = input(ElementType::float32, shape);
    position = input(ElementType::int32, {2});
  }

  int put(int target, const Shape& part, float value, int at) {
    return add(DynamicUpdateSlice{}, {target, constant(part, std::vector<float>(part.elements(), value)), at});
  }
  int put(int target) { return put(target, {1, 2}, 7, position); }
  int reshaped(int tensor, const std::vector<int32_t>& dims) { return add(Reshape{}, {tensor, integers(dims)}); }

  void start(const TensorBuffer& buffer) {
    Registry registry;
    must(registry.add_backend(overheard_cpu()));
    told = {};
    interpreter = must(create_interpreter(share(*this), {.backends = "cpu:required=all:verify=0"}, registry));
    must(interpreter->bind_input(0, buffer));
    must(interpreter->bind_output(0, buffer));
    must(interpreter->allocate_tensors());
    ASSERT_EQ(interpreter->plan().partitions.size(), 1);
  }

  // Updates a cache that counts from 1, and expects every output to be the reference's.
  void invoke_at(const std::vector<int32_t>& place) {
    std::vector<float> values(tensor(cache).shape.elements());
    std::iota(values.begin(), values.end(), 1.f);
    const TensorBuffer buffer = must(TensorBuffer::allocate(tensor(cache).byte_size()));
    std::ranges::copy(values, buffer.as<float>().begin());
    start(buffer);
    must(interpreter->set_input(1, place));
    must(interpreter->invoke());
    const Arrays wanted = must(run(share(*this), {Array::of(values), Array::of(place)}));
    for (int i = 0; i < interpreter->output_count(); ++i)
      EXPECT_THAT(wanted[i].as<float>(), testing::ElementsAreArray(must(interpreter->get_output<float>(i)))) << i;
  }

  int cache = kAbsent;
  int position = kAbsent;
  std::unique_ptr<Interpreter> interpreter;
};

TEST_F(InPlace, ThroughReshapesAndAChainWhoseResultIsReadAgain) {
  begin({12});
  const int once = put(reshaped(cache, {3, 4}));
  const int result = reshaped(put(reshaped(once, {4, 3}), {2, 1}, 9, integers({0, 0})), {12});
  output(result);
  output(add(Neg{}, {result}));
  invoke_at({1, 100});
  EXPECT_THAT(told.offers, ElementsAre(FieldsAre(cache, result, 3, 16)));
  EXPECT_THAT(told.ranges, ElementsAre(Pair(24, 8), Pair(0, 4), Pair(12, 4)));
  EXPECT_THAT(interpreter->plan().copies, IsEmpty());
}

TEST_F(InPlace, AfterTheOldValueIsRead) {
  begin({3, 4});
  const int negated = add(Neg{}, {cache});
  output(put(cache));
  output(negated);
  invoke_at({1, 1});
  EXPECT_THAT(told.ranges, ElementsAre(Pair(20, 8)));
}

TEST_F(InPlace, NotIfTheOldValueIsReadLater) {
  begin({3, 4});
  output(put(cache));
  output(add(Neg{}, {cache}));
  invoke_at({1, 1});
  EXPECT_THAT(told.offers, IsEmpty());
}

// The product is fused into the softmax, which runs after the update.
TEST_F(InPlace, NotIfFusionDelaysARead) {
  begin({3, 4});
  const int scaled = add(Mul{}, {cache, constant<float>({}, {1000})});
  output(put(cache, {1, 2}, 100, position));
  output(add(Softmax{}, {scaled}));
  invoke_at({1, 1});
  EXPECT_THAT(told.offers, IsEmpty());
}

TEST_F(InPlace, NotIfAReshapeOfTheOldValueIsAnOutput) {
  begin({3, 4});
  const int flat = reshaped(cache, {12});
  output(put(cache));
  output(flat);
  invoke_at({1, 1});
  EXPECT_THAT(told.offers, ElementsAre(FieldsAre(cache, flat, 0, 0)));
}

TEST_F(InPlace, AChainEndsAtAnOutput) {
  begin({3, 4});
  const int once = put(cache);
  output(once);
  output(put(once, {1, 1}, 9, integers({0, 0})));
  invoke_at({1, 1});
  EXPECT_THAT(told.offers, ElementsAre(FieldsAre(cache, once, 1, 8)));
}

TEST_F(InPlace, AValueThatDiesIsUpdatedWhereItLies) {
  begin({64, 64});
  output(add(Neg{}, {put(put(add(Neg{}, {cache})), {2, 2}, 9, integers({3, 3}))}));
  invoke_at({1, 1});
  EXPECT_LT(told.scratch_size, 2 * tensor(cache).byte_size());
}

TEST_F(InPlace, AValueThatBecomesAnOutputIsComputedThere) {
  begin({64, 64});
  output(put(add(Neg{}, {cache})));
  invoke_at({1, 1});
  EXPECT_LT(told.scratch_size, tensor(cache).byte_size());
  EXPECT_THAT(told.ranges, IsEmpty());
}

// Any access to the rest of the buffer would fault.
class Untouched : public InPlace {
 protected:
  static constexpr int kRow = 16 << 10;  // floats, which fill the largest page

  void invoke_with_one_row_accessible() {
    constexpr size_t kRowSize = kRow * sizeof(float), kSize = 4 * kRowSize;
    void* const pages = mmap(nullptr, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(pages, MAP_FAILED);
    const std::shared_ptr<void> owner(pages, [](void* start) { munmap(start, kSize); });
    ASSERT_EQ(mprotect(static_cast<std::byte*>(pages) + kRowSize, kRowSize, PROT_READ | PROT_WRITE), 0);
    start(TensorBuffer({static_cast<std::byte*>(pages), kSize}, owner));
    must(interpreter->set_input(1, std::array{1, 0}));
    must(interpreter->invoke());
  }
};

TEST_F(Untouched, ByAnUpdate) {
  begin({3, kRow});
  output(put(cache));
  invoke_with_one_row_accessible();
  EXPECT_EQ(interpreter->output(0).as<float>()[kRow + 1], 7);
}

TEST_F(Untouched, ByAReshape) {
  begin({3, kRow});
  const int flat = reshaped(cache, {-1});
  output(flat);
  invoke_with_one_row_accessible();
  EXPECT_THAT(told.offers, ElementsAre(FieldsAre(cache, flat, 0, 0)));
}

TEST(Update, AnyPartAtAnyStart) {
  sweep(kActivationKinds, 40, [](Case& c) {
    Shape whole, part;
    std::vector<int64_t> start;
    for (int axis = c.between(1, 5); axis > 0; --axis) {
      whole.push_back(c.between(1, 6));
      part.push_back(c.one_of({whole.back(), c.between(1, whole.back())}));
      start.push_back(c.one_of<int64_t>({c.between(-2, 7), c.between(0, 3), INT64_MIN, (int64_t{1} << 32) + 1}));
    }
    const int at = c.between(0, 1) == 0 ? c.given({whole.rank()}, start)
                                        : c.given({whole.rank()}, std::vector<int32_t>(start.begin(), start.end()));
    const int target = c.between(0, 2) == 0 ? c.fixed(whole) : c.data(whole);
    const int update = c.input(c.type(), part, c.tensor(target).quantization);
    c.expect_exactly_like_reference(c.add(DynamicUpdateSlice{}, {target, update, at}));
  });
}

}  // namespace
}  // namespace deputy::test
