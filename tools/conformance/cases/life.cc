// Ordinary graphs, used for long, resized, cancelled, on bound buffers, from several threads, and made again and again.
#include "deputy/cases/blocks.h"
#include "deputy/cases/catalog.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/scatter.h"

namespace deputy::cases {
namespace {

using BuildNetwork = void (*)(CaseBuilder&, const Shape& image);

struct Network {
  const char* name;
  BuildNetwork build;
  bool keeps_size = false;  // its output can have the buffer of its input
};

constexpr Network kNetworks[] = {
    {"conv",
     [](CaseBuilder& g, const Shape& image) {
       conv(g, g.input(image), {9, {.stride = {2}}, Activation::relu});
     }},
    {"depthwise", [](CaseBuilder& g, const Shape& image) { depthwise(g, g.input(image), {}); }, true},
    {"dense", [](CaseBuilder& g, const Shape& image) { dense(g, g.input(image), {.channels = 9}); }},
    {"pool",
     [](CaseBuilder& g, const Shape& image) {
       pool(g, OpCode::average_pool_2d, g.input(image), {{3}, {2}});
     }},
    {"mean",
     [](CaseBuilder& g, const Shape& image) {
       reduce(g, OpCode::mean, g.input(image), {1, 2}, true);
     }},
    {"relu", [](CaseBuilder& g, const Shape& image) { unary(g, OpCode::relu, g.input(image)); }, true},
    {"add",
     [](CaseBuilder& g, const Shape& image) {
       const List terms{g.input(image), g.input(image)};
       binary(g, OpCode::add, terms[0], terms[1]);
     },
     true},
    {"softmax",
     [](CaseBuilder& g, const Shape& image) {
       softmax(g, reshape(g, g.input(image, {-3, 3}), {-1, image[3]}));
     }},
    {"inception", [](CaseBuilder& g, const Shape& image) { inception(g, g.input(image)); }},
    {"inverted_residual", [](CaseBuilder& g, const Shape& image) { inverted_residual(g, g.input(image)); }, true},
};

// Writes one row of pixels, as a decoder updates its cache.
int update_row(CaseBuilder& g, int cache) {
  Shape row = g.shape(cache);
  const Values starts = Values::plain(ElementType::int32, 0, row[1] - 1);
  row[1] = 1;
  return g.move(encode(ops::DynamicUpdateSlice{}), {cache, g.input(row, g.like(cache)), g.input({4}, starts)});
}

// The first output of each is as large as its first input, and a backend may offer to run it in place.
constexpr Network kInPlaceNetworks[] = {
    {"update", [](CaseBuilder& g, const Shape& image) { update_row(g, g.input(image)); }},
    {"update_twice", [](CaseBuilder& g, const Shape& image) { update_row(g, update_row(g, g.input(image))); }},
    {"update_and_read",
     [](CaseBuilder& g, const Shape& image) { dense(g, g.output(update_row(g, g.input(image))), {.channels = 9}); }},
    {"reshape",
     [](CaseBuilder& g, const Shape& image) {
       reshape(g, g.input(image), {-1, image[3]});
     }},
};

// It has one node, so a cancelled invoke has either advanced all of its state or none.
void layer_with_state(CaseBuilder& g) {
  const List inputs{g.input({2, 7}), g.constant({6, 7}), g.constant({6, 4}), g.constant({6}), g.variable({2, 24}, {})};
  g.add(encode(ops::Svdf{1, Activation::none}), inputs, {});
}

void add_resize(const Subject& subject, const Network& network, const std::string& way,
                const std::vector<Shape>& images) {
  const auto make = [build = network.build, images](const CaseBuilder& blank) {
    std::vector<CaseBuilder> sizes(images.size(), blank);
    for (size_t i = 0; i < images.size(); ++i) build(sizes[i], images[i]);
    return CaseBuilder(sizes[0]).finish(sizes);
  };
  subject.add_made(format("{}/{}", network.name, way), make, Life::once);
}

}  // namespace

void add_life(std::vector<Case>& all) {
  const Shape usual{1, 6, 5, 8};
  const Shape large{1, 24, 24, 8};  // worth dividing between threads
  const auto on = [](const Network& network, const Shape& image) {
    return [build = network.build, image](CaseBuilder& g) { build(g, image); };
  };
  const Subject rebound(all, "life/rebind", kCommon), shared(all, "life/shared", kCommon);
  const Subject cancelled(all, "life/cancel", {kFloat32, kInt8}), steady(all, "life/steady", {kFloat32, kInt8});
  for (const Network& network : kNetworks) {
    Subject(all, "life/repeat", kCommon).add(network.name, on(network, usual), 25);
    Subject(all, "life/threads", {kFloat32, kInt8}).add(network.name, on(network, large), 3, Life::threads);
    Subject(all, "life/neighbour", {kFloat32, kInt8}).add(network.name, on(network, usual), 2, Life::neighbour);
    Subject(all, "life/cycles", {kFloat32, kInt8}).add(network.name, on(network, usual), 1, Life::cycles);
    const Subject resized(all, "life/resize", kCommon);
    add_resize(resized, network, "grow", {usual, {1, 7, 9, 8}, {1, 16, 13, 8}});
    add_resize(resized, network, "shrink", {{1, 12, 11, 8}, usual, {1, 2, 1, 8}});
    add_resize(resized, network, "return", {usual, {1, 9, 8, 8}, usual, {1, 3, 4, 8}, {1, 9, 8, 8}, usual});
    add_resize(resized, network, "batch", {usual, {3, 6, 5, 8}, {2, 6, 5, 8}, usual});
    add_resize(resized, network, "same_size", {{1, 4, 9, 8}, {1, 9, 4, 8}, {2, 6, 3, 8}});
    rebound.add(network.name, on(network, usual), 10, Life::rebind);
    cancelled.add(network.name, on(network, large), 10, Life::cancel);
    steady.add(network.name, on(network, usual), 5, Life::steady);
    if (network.keeps_size) shared.add(network.name, on(network, usual), 6, Life::shared);
  }
  for (const Network& network : kInPlaceNetworks) {
    rebound.only({kFloat32, kInt8}).add(network.name, on(network, usual), 10, Life::rebind);
    shared.only({kFloat32, kInt8}).add(network.name, on(network, usual), 6, Life::shared);
    cancelled.add(network.name, on(network, large), 10, Life::cancel);
  }
  rebound.only(kFloatOnly).add("state", layer_with_state, 10, Life::rebind);
  cancelled.only(kFloatOnly).add("state", layer_with_state, 10, Life::cancel);
}

}  // namespace deputy::cases
