#include "deputy/accuracy/groups.h"

#include <numeric>

#include "deputy/ops/binary.h"
#include "deputy/ops/unary.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

Nodes first(int count) {
  Nodes nodes(count);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// Each block is three nodes and the sum of their result with their input.
Graph residual_blocks(int count) {
  ops::Builder b;
  int x = b.input(ElementType::float32, {1});
  for (int block = 0; block < count; ++block)
    x = b.add(ops::Add{}, {x, b.add(ops::Neg{}, {b.add(ops::Abs{}, {b.add(ops::Neg{}, {x})})})});
  b.output(x);
  return std::move(b).finish().graphs[0];
}

TEST(Groups, BlocksAreShallowAndKeepEachResidualBlockWholeInOneCopy) {
  const Graph graph = residual_blocks(17);
  const std::array<Nodes, 2> copies = blocks_of(graph, first(68));
  for (const Nodes& copy : copies) EXPECT_LE(depth_of(graph, copy), 15);
  for (int block = 0; block < 17; ++block) {
    const Nodes members{4 * block, 4 * block + 1, 4 * block + 2, 4 * block + 3};
    EXPECT_TRUE(std::ranges::includes(copies[0], members) || std::ranges::includes(copies[1], members)) << block;
  }
  EXPECT_TRUE(blocks_of(graph, first(8))[0].empty());
}

TEST(Groups, BisectionFindsTheNodesThatAreNeededInFewTries) {
  int tries = 0;
  const Nodes needed{700, 703, 705};
  const auto shows = [&](const Nodes& nodes) {
    ++tries;
    return std::ranges::includes(nodes, needed);
  };
  EXPECT_EQ(bisect(first(2000), shows), needed);
  EXPECT_LE(tries, 32);
  EXPECT_EQ(bisect(first(100), [](const Nodes& nodes) { return nodes.size() > 64; }), first(65));
}

}  // namespace
}  // namespace deputy::accuracy
