// The mutant plugin does what its options say. tests/peer/sweep_mutation.py relies on that.
#include "deputy/ops/binary.h"
#include "deputy/ops/unary.h"
#include "network.h"

namespace deputy::test {
namespace {

class Mutant : public testing::Test {
 protected:
  // The tensor t2 is the convolution's result. cpu declines ATAN2, so both kinds of kernel take part.
  static std::shared_ptr<const Model> block(bool shows_t2 = false) {
    Network n;
    const int x = n.pointwise(n.floats_in({1, 3, 3, 4}), 4);
    const int sum = n.add(ops::Add{}, {x, n.add(ops::Atan2{}, {n.add(ops::Tanh{}, {x}), n.constant<float>({}, {2})})});
    return shows_t2 ? n.ending_in({sum, x}) : n.ending_in({sum});
  }

  // The outputs of three invokes with different inputs.
  static std::vector<Arrays> invokes(const std::string& backend, const std::shared_ptr<const Model>& model = block()) {
    const auto interpreter = must(create_interpreter(model, {.backends = backend}));
    std::vector<Arrays> outputs;
    for (int seed = 0; seed < 3; ++seed) outputs.push_back(must(run(*interpreter, random_inputs(*model, seed))));
    return outputs;
  }

  static std::string mutant(const char* mutation) {
    return unchecked(MUTANT_PLUGIN, format("mutation={}:tensor=t2", mutation));
  }

  static constexpr double kFarOff = 1e4;  // a tenth of a float

  const std::vector<Arrays> right_ = invokes(mutant("none"));
  const Arrays zeros_{{ElementType::float32, {1, 3, 3, 4}, std::vector<std::byte>(36 * sizeof(float))}};
};

TEST_F(Mutant, IsRightWithoutAMutation) {
  const std::vector<Arrays> expected = invokes("reference");
  for (int i = 0; i < 3; ++i) EXPECT_LE(distance(right_[i], expected[i]), 1);
}

TEST_F(Mutant, ReturnsZerosOrEarlierOutputs) {
  EXPECT_EQ(invokes(mutant("zeros")), (std::vector{zeros_, zeros_, zeros_}));
  EXPECT_EQ(invokes(mutant("stale")), (std::vector{zeros_, right_[0], right_[1]}));
  EXPECT_EQ(invokes(mutant("lagging")), (std::vector{right_[0], right_[0], right_[1]}));
}

TEST_F(Mutant, HidesAWrongTensorOnlyIfAsked) {
  const Arrays shown = invokes("reference", block(true))[0];
  EXPECT_GT(distance(invokes(mutant("interior"))[0], right_[0]), kFarOff);
  EXPECT_GT(distance({invokes(mutant("interior"), block(true))[0][1]}, {shown[1]}), kFarOff);
  EXPECT_EQ(invokes(mutant("hidden")), invokes(mutant("interior")));
  EXPECT_LE(distance(invokes(mutant("hidden"), block(true))[0], shown), 1);
}

TEST_F(Mutant, SpoilsAQuantizedTensorOfEqualValues) {
  Network n;
  const auto model = n.ending_in({n.pointwise(n.bytes_in({1, 2, 2, 4}), 4)});
  const Arrays inputs{Array::of(std::vector<int8_t>(16))};
  EXPECT_THAT(must(run(model, inputs, mutant("interior")))[0].as<int8_t>(), testing::Each(64));
}

TEST_F(Mutant, NeedsTheNameOfTheTensor) {
  EXPECT_ERROR(run(block(), random_inputs(*block(), 0), unchecked(MUTANT_PLUGIN, "mutation=hidden")), "tensor=NAME");
}

}  // namespace
}  // namespace deputy::test
