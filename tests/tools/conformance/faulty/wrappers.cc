#include "wrappers.h"

namespace deputy::faulty {

When at(OpCode code, std::optional<ElementType> type) {
  return [=](const Site& site) { return site.is(code, type); };
}

bool has_attribute(const Site& site, const char* name, const AttributeValue& value) {
  const AttributeValue* found = site.node().attributes.find(name);
  return found != nullptr && *found == value;
}

Fault misread(const char* name, const When& when, const std::function<void(const Site&)>& change) {
  return {name, [=](const Site& site) {
            if (when(site)) change(site);
          }};
}

Fault around(const char* name, const When& when, const std::function<Status(const Call&, const Step&)>& body) {
  return {name, {}, [=](const Site& site, Step right) -> Step {
            if (!when(site)) return right;
            return [=](const Call& call) { return body(call, right); };
          }};
}

Fault after(const char* name, const When& when, const std::function<void(const Call&)>& damage) {
  return around(name, when, [=](const Call& call, const Step& right) {
    Status status = right(call);
    damage(call);
    return status;
  });
}

Fault each_result(const char* name, const When& when, float (*change)(float)) {
  return after(name, when, [=](const Call& call) {
    std::ranges::transform(call.write<float>(), call.write<float>().begin(), change);
  });
}

Status write_only_up_to(size_t first, const Call& call, const Step& right) {
  const std::span<std::byte> tail = call.write<std::byte>().subspan(std::min(first, call.output().byte_size()));
  const std::vector<std::byte> before(tail.begin(), tail.end());
  DEPUTY_TRY(right(call));
  std::ranges::copy(before, tail.begin());
  return {};
}

Status shifted_window(const Call& call, const Step& right) {
  const std::span<std::byte> image = call.state<std::byte>(0);
  const auto pixel = static_cast<ptrdiff_t>(call[0].shape.back() * bit_width(call[0].type) / 8);
  std::rotate(image.begin(), image.begin() + pixel, image.end());
  Status status = right(call);
  std::rotate(image.begin(), image.end() - pixel, image.end());
  return status;
}

void set_attribute(Node& node, const char* name, const AttributeValue& value) {
  for (Attribute& field : node.attributes.fields) {
    if (field.name == name) field.value = value;
  }
}

int position_of(const sdk::Partition& partition, int node) {
  return static_cast<int>(std::ranges::find(partition.nodes(), node) - partition.nodes().begin());
}

std::vector<sdk::NodeView> readers(const sdk::Partition& partition, int tensor) {
  std::vector<sdk::NodeView> found;
  for (const int index : partition.nodes()) {
    const sdk::NodeView node = partition.graph().node(index);
    if (std::ranges::count(node.node().inputs, tensor) > 0) found.push_back(node);
  }
  return found;
}

bool is_interior(const sdk::Partition& partition, int tensor) {
  return tensor != kAbsent && !partition.is_output(tensor) && !std::ranges::binary_search(partition.inputs(), tensor);
}

bool only_feeds(const Site& site, OpCode code) {
  const std::vector<sdk::NodeView> all = readers(site.partition, site.node().outputs[0]);
  return all.size() == 1 && all[0].node().code == code && is_interior(site.partition, site.node().outputs[0]);
}

bool has_weights(const Node& node) {
  return node.code == conv_2d || node.code == depthwise_conv_2d || node.code == fully_connected;
}

}  // namespace deputy::faulty
