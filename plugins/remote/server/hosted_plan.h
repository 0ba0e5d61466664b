#pragma once

#include <map>

#include "deputy/remote/protocol/channel.h"
#include "deputy/runtime/host/abi_graph.h"

namespace deputy::remote {

// A subgraph as one of the host's plans has it.
class HostedPlan {
 public:
  // It validates the candidates again, since a backend trusts its operands and the worker does not trust the host.
  static Result<std::shared_ptr<HostedPlan>> make(const Model& model, const Claim& claim, Channel& channel,
                                                  AbiGraph::FindSubgraph find_subgraph);

  const DeputyGraph& abi() const { return *abi_; }
  const Graph& graph() const { return graph_; }
  const Tensor& tensor(int index) const { return tensors_[index]; }
  bool has_shape(int index) const { return abi().tensors[index]->shape.rank >= 0; }
  bool is_constant(int index) const { return (abi().tensors[index]->flags & DEPUTY_TENSOR_CONSTANT) != 0; }

  // A constant that the file does not hold, such as a folded one, is fetched from the host. Its memory lasts until the
  // constant is released and no copy of `owner` is left.
  struct HeldConstant {
    Bytes bytes;
    std::shared_ptr<const AlignedBuffer> owner;
  };
  Result<HeldConstant> constant(int index);
  void release_constant(int index) { fetched_.erase(index); }

  // Validates a node whose tensors have the shapes in `tensors`. Outputs that the backend sizes need none.
  Status check_node(int node, const std::vector<Tensor>& tensors, const std::function<Result<Bytes>(int tensor)>& value,
                    const std::function<bool(int tensor)>& is_sized = {}) const;
  Status check_partition(const WirePartition& partition) const;

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  HostedPlan(const Graph& graph, Channel& channel) : graph_(graph), channel_(channel), tensors_(graph.tensors) {}

  const Graph& graph_;
  Channel& channel_;
  std::vector<Tensor> tensors_;
  std::optional<AbiGraph> abi_;
  Indices offered_;
  std::map<int, std::shared_ptr<const AlignedBuffer>> fetched_;
};

// Sends a question to the host, and reads its answer.
template <class Question, class Answer>
Status ask_host(Channel& channel, const Question& question, Answer& answer) {
  DEPUTY_TRY(channel.send(question));
  const Frame frame = DEPUTY_TRY(channel.receive());
  if (frame.kind != Kind::failure) return frame.read(answer);
  Failure failure;
  DEPUTY_TRY(frame.read(failure));
  return failure.error();
}

}  // namespace deputy::remote
