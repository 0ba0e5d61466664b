#include "deputy/cpu/lowering/joined.h"

#include "deputy/ops/layout.h"
#include "deputy/ops/resize.h"

namespace deputy::cpu {
namespace {

struct Part {
  Value* value;
  int first_channel;
  int channels;
  bool is_one_pixel;
};

// Returns the inputs of the concatenation that feeds the node, or none unless this partition has them all.
std::vector<Part> parts_of_input(const Lowering& to, const NodeView& node) {
  const std::optional<NodeView> join = node.graph().producer(node.node().inputs[0]);
  if (!join || !join->is<ops::Concatenation>()) return {};
  std::vector<Part> parts;
  for (int i = 0, first = 0; i < join->size(); first += parts.back().channels, ++i) {
    const Shape& shape = (*join)[i].shape;
    Value* value = to.known_input(*join, i);
    if (value == nullptr || shape.elements(0, 3) != node[0].shape.elements(0, 3)) return {};
    const std::optional<NodeView> resize = node.graph().producer(join->node().inputs[i]);
    const bool spreads = resize && (resize->is<ops::ResizeBilinear>() || resize->is<ops::ResizeNearestNeighbor>()) &&
                         (*resize)[0].shape.elements() == shape[3];
    Value* pixel = spreads ? to.known_input(*resize, 0) : nullptr;
    parts.push_back({pixel != nullptr ? pixel : value, first, shape[3], pixel != nullptr});
  }
  return parts;
}

}  // namespace

bool lower_over_joined_parts(Lowering& to, const Layer& layer, const NodeView& node, ops::Bounds bounds) {
  const bool is_plain = layer.in.format == Format::f32 && node[1].type == ElementType::float32 && layer.groups == 1;
  if (!to.options().fuse || !is_plain || !is_identity(layer.window.y) || !is_identity(layer.window.x)) return false;
  std::vector<Part> parts = parts_of_input(to, node);
  const auto pixels = std::ranges::count(parts, true, &Part::is_one_pixel);
  if (pixels == 0 || pixels == std::ssize(parts)) return false;
  std::stable_partition(parts.begin(), parts.end(), [](const Part& part) { return part.is_one_pixel; });

  Value* sum = nullptr;
  Shape sum_shape;
  for (const Part& part : parts) {
    const Shape shape = part.is_one_pixel ? Shape{layer.out_channels} : node.output().shape;
    const size_t size = shape.elements() * sizeof(float);
    Layer share = layer;
    if (part.is_one_pixel) share.window = {{.input = 1, .output = 1}, {.input = 1, .output = 1}};
    share.in_channels = part.channels;
    share.clamp = Encoding().clamp();
    share.weights.index = [depth = layer.in_channels, first = part.first_channel](int column, int k) {
      return int64_t{column} * depth + first + k;
    };
    if (sum != nullptr) share.weights.bias = kAbsent;
    Value* product = to.add<Convolution>(share, part.value, to.temporary(size)).output;
    if (sum != nullptr) {
      const bool is_last = &part == &parts.back();
      const Formula add(Function::add, is_last ? bounds : ops::Bounds{});
      product = to.add<Map>(add, product, shape, sum, sum_shape, is_last ? to.output(node) : to.temporary(size)).output;
    }
    sum = product;
    sum_shape = shape;
  }
  return true;
}

}  // namespace deputy::cpu
