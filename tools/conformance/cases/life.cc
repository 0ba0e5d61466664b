// Ordinary graphs, used for long, resized, from several threads, and made again and again.
#include "deputy/cases/blocks.h"
#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

using BuildNetwork = void (*)(CaseBuilder&, const Shape& image);

struct Network {
  const char* name;
  BuildNetwork build;
};

constexpr Network kNetworks[] = {
    {"conv",
     [](CaseBuilder& g, const Shape& image) {
       conv(g, g.input(image), {9, {.stride = {2}}, Activation::relu});
     }},
    {"depthwise", [](CaseBuilder& g, const Shape& image) { depthwise(g, g.input(image), {}); }},
    {"dense", [](CaseBuilder& g, const Shape& image) { dense(g, g.input(image), {.channels = 9}); }},
    {"pool",
     [](CaseBuilder& g, const Shape& image) {
       pool(g, OpCode::average_pool_2d, g.input(image), {{3}, {2}});
     }},
    {"mean",
     [](CaseBuilder& g, const Shape& image) {
       reduce(g, OpCode::mean, g.input(image), {1, 2}, true);
     }},
    {"relu", [](CaseBuilder& g, const Shape& image) { unary(g, OpCode::relu, g.input(image)); }},
    {"add",
     [](CaseBuilder& g, const Shape& image) {
       const List terms{g.input(image), g.input(image)};
       binary(g, OpCode::add, terms[0], terms[1]);
     }},
    {"softmax",
     [](CaseBuilder& g, const Shape& image) {
       softmax(g, reshape(g, g.input(image, {-3, 3}), {-1, image[3]}));
     }},
    {"inception", [](CaseBuilder& g, const Shape& image) { inception(g, g.input(image)); }},
    {"inverted_residual", [](CaseBuilder& g, const Shape& image) { inverted_residual(g, g.input(image)); }},
};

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
  for (const Network& network : kNetworks) {
    const auto on = [&](const Shape& image) {
      return [build = network.build, image](CaseBuilder& g) { build(g, image); };
    };
    Subject(all, "life/repeat", kCommon).add(network.name, on(usual), 25);
    Subject(all, "life/threads", {kFloat32, kInt8}).add(network.name, on(large), 3, Life::threads);
    Subject(all, "life/cycles", {kFloat32, kInt8}).add(network.name, on(usual), 1, Life::cycles);
    const Subject resized(all, "life/resize", kCommon);
    add_resize(resized, network, "grow", {usual, {1, 7, 9, 8}, {1, 16, 13, 8}});
    add_resize(resized, network, "shrink", {{1, 12, 11, 8}, usual, {1, 2, 1, 8}});
    add_resize(resized, network, "return", {usual, {1, 9, 8, 8}, usual, {1, 3, 4, 8}, {1, 9, 8, 8}, usual});
    add_resize(resized, network, "batch", {usual, {3, 6, 5, 8}, {2, 6, 5, 8}, usual});
    add_resize(resized, network, "same_size", {{1, 4, 9, 8}, {1, 9, 4, 8}, {2, 6, 3, 8}});
  }
}

}  // namespace deputy::cases
