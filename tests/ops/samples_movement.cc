#include "deputy/ops/blocks.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/generation.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/scatter.h"
#include "one_node.h"

namespace deputy::test {

using namespace ops;

void add_movement_samples(std::vector<OneNode>& all) {
  for (const Operand& scalar : {f32({}), u8({}, 0.5f, 3)}) {
    const auto like = [&](const Shape& shape) { return Operand{scalar.type, shape, scalar.quantization}; };
    const Operand x = like({4, 2, 3});
    const Operand places = integers({1, 0, 3, 1}, Shape{2, 2});
    all.push_back({Densify{}, {x}});
    all.push_back({Rank{}, {x}, {i32({})}});
    all.push_back({ReverseV2{}, {x, integers({1, 2})}});
    all.push_back({ReverseV2{}, {x, integers({0, -1})}});
    all.push_back({ReverseSequence{.seq_dim = 2, .batch_dim = 1}, {x, integers({3, 2})}});
    all.push_back({DepthToSpace{2}, {like({1, 2, 3, 4})}});
    all.push_back({SpaceToDepth{2}, {like({1, 2, 4, 3})}});
    all.push_back({BatchToSpaceNd{}, {x, integers({2}), integers({1, 0}, Shape{1, 2})}});
    all.push_back({SpaceToBatchNd{}, {x, integers({2}), integers({1, 1}, Shape{1, 2})}});
    all.push_back({SpaceToBatchNd{}, {x, integers({2, 3}), integers({1, 1, 0, 3}, Shape{2, 2})}});
    all.push_back({Tile{}, {x, integers({1, 3, 2})}});
    all.push_back({BroadcastTo{}, {like({3, 1}), integers({2, 3, 4})}});
    all.push_back({MirrorPad{}, {x, integers({3, 1, 0, 1, 2, 0}, Shape{3, 2})}});
    all.push_back({Dilate{}, {x, integers({1, 3, 2}), scalar}});
    all.push_back({StablehloPad{{-1, 0, 2}, {1, 2, -3}, {0, 1, 2}}, {x, scalar}});
    all.push_back({Fill{}, {integers({2, 3}), scalar}, {scalar}});
    all.push_back({ZerosLike{}, {x}});
    all.push_back({OneHot{.axis = 1}, {places, integers({3}, Shape()), scalar, scalar}, {scalar}});
    all.push_back({ScatterNd{}, {places, like({2, 3}), integers({4, 2, 3})}, {scalar}});
    all.push_back({SparseToDense{}, {places, integers({4, 2}), like({2}), scalar}, {scalar}});
    all.push_back({DynamicUpdateSlice{}, {x, like({2, 1, 3}), integers({3, 1, -1})}});
    all.push_back({MatrixDiag{}, {x}});
    all.push_back({MatrixSetDiag{}, {x, like({4, 2})}});
    all.push_back({StablehloGather{{1, 2}, {1}, {0, 1}, 1, {2, 1, 3}}, {x, places}});
    all.push_back({StablehloScatter{{1, 2}, {1}, {0, 1}, 1, 1}, {x, places, like({2, 2, 3})}});
    all.back().body = {.tensors = {{"old", x.type}, {"update", x.type}}, .inputs = {0, 1}, .outputs = {1}};
  }
  all.push_back({Range{}, {integers({9}, Shape()), integers({-2}, Shape()), integers({-3}, Shape())}});
  all.push_back({BroadcastArgs{}, {integers({2, 1, 4}), integers({3, 1})}});
}

}  // namespace deputy::test
