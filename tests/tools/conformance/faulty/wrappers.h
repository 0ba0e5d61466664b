// What the faults are made of.
#pragma once

#include "faults.h"
#include "subprogram.h"

namespace deputy::faulty {

using enum OpCode;
using sdk::Call;
inline constexpr ElementType kFloat = ElementType::float32, kInt8 = ElementType::int8;
inline constexpr const char* kActivation = "fused_activation_function";

using When = std::function<bool(const Site&)>;

When at(OpCode code, std::optional<ElementType> type = {});

Fault misread(const char* name, const When& when, const std::function<void(const Site&)>& change);
Fault around(const char* name, const When& when, const std::function<Status(const Call&, const Step&)>& body);
Fault after(const char* name, const When& when, const std::function<void(const Call&)>& damage);
Fault each_result(const char* name, const When& when, float (*change)(float));

// Leaves the output as it was from byte `first` on.
Status write_only_up_to(size_t first, const Call& call, const Step& right);

// As if the padding lay one pixel further to the left.
Status shifted_window(const Call& call, const Step& right);

bool has_attribute(const Site& site, const char* name, const AttributeValue& value);
void set_attribute(Node& node, const char* name, const AttributeValue& value);
bool has_weights(const Node& node);  // a convolution or FULLY_CONNECTED, whose input 1 they are

int position_of(const sdk::Partition& partition, int node);
std::vector<sdk::NodeView> readers(const sdk::Partition& partition, int tensor);  // those in the partition

// For a tensor of one of the partition's nodes: whether it is not on the boundary.
bool is_interior(const sdk::Partition& partition, int tensor);

// Whether one node of that operator reads this node's output, and nobody else does.
bool only_feeds(const Site& site, OpCode code);

}  // namespace deputy::faulty
