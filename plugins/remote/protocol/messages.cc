#include "deputy/remote/protocol/messages.h"

namespace deputy::remote {

WireShape WireShape::of(DeputyShape shape) {
  return shape.rank < 0 ? WireShape() : WireShape{1, {shape.dims, shape.dims + shape.rank}};
}

Failure Failure::of(const Error& error) {
  return {error.code() == ErrorCode::unavailable ? kUnavailable : kFailed, error.message()};
}

Error Failure::error() const {
  return Error("{:.2000}", message).with_code(cause == kUnavailable ? ErrorCode::unavailable : ErrorCode::failed);
}

WirePartition WirePartition::of(const DeputyPartition& partition) {
  return {{partition.nodes, partition.nodes + partition.node_count},
          {partition.inputs, partition.inputs + partition.input_count},
          {partition.outputs, partition.outputs + partition.output_count}};
}

DeputyPartition WirePartition::abi() const {
  return {sizeof(DeputyPartition), nodes.size(),   nodes.data(),  inputs.size(),
          inputs.data(),           outputs.size(), outputs.data()};
}

}  // namespace deputy::remote
