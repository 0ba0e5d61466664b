#include "deputy/sdk/sequence.h"

#include "deputy/base/arena_planner.h"

namespace deputy::sdk {

// The tensors of a sequence, and where they are during the current run.
class Frame final : public ops::TensorSource {
 public:
  struct Slot {
    Tensor tensor;
    std::optional<size_t> offset;  // in scratch memory; none on the boundary
  };

  const Tensor& tensor(int index) const override { return slots.at(index).tensor; }
  bool has_value(int) const override { return true; }
  Result<const void*> value(int index) const override { return address(index); }
  size_t value_size(int index) const override {
    return bit_width(tensor(index).type) > 0 ? tensor(index).byte_size() : run->buffer(index).size;
  }

  void* address(int index) const {
    const Slot& slot = slots.at(index);
    return slot.offset ? run->scratch() + *slot.offset : run->buffer(index).data;
  }

  std::unordered_map<int, Slot> slots;
  const Run* run = nullptr;
  std::span<std::byte> kernel_scratch;
};

Call::Call(const Node& node, Frame& frame) : Operands(node, frame), frame_(&frame) {}

void* Call::address(int tensor) const { return frame_->address(tensor); }

std::span<std::byte> Call::scratch() const { return frame_->kernel_scratch; }

Status Call::will_overwrite(size_t offset, size_t size) const {
  return frame_->run->will_overwrite(node().outputs[0], offset, size);
}

Status Call::resize(int index, const Shape& shape) const {
  Tensor& tensor = frame_->slots.at(node().outputs[index]).tensor;
  if (frame_->address(node().outputs[index]) != nullptr && tensor.shape == shape) return {};
  tensor.shape = DEPUTY_TRY(Shape::checked(shape.dims()));
  return frame_->run->resize_output(node().outputs[index], shape, tensor.byte_size());
}

Status Call::write_strings(int index, const Shape& shape, std::span<const std::string_view> strings) const {
  const int tensor = node().outputs[index];
  const size_t size = DEPUTY_TRY(encoded_size(strings));
  frame_->slots.at(tensor).tensor.shape = shape;
  DEPUTY_TRY(frame_->run->resize_output(tensor, shape, size));
  encode_strings(strings, {static_cast<std::byte*>(address(tensor)), size});
  return {};
}

namespace {

class Sequence final : public Program {
 public:
  Status add(const NodeView& node, const Lowering& lower) {
    auto kernel = DEPUTY_TRY(lower(node));
    steps_.push_back({node.index(), node.node(), std::move(kernel)});
    for (const auto* tensors : {&node.node().inputs, &node.node().outputs}) {
      for (const int tensor : *tensors) add_slot(node.graph(), tensor);
    }
    // These only lend their quantization, and have no buffer.
    for (const int tensor : node.node().intermediates) {
      frame_.slots.try_emplace(tensor, Frame::Slot{node.graph().tensor(tensor)});
    }
    return {};
  }

  void add_slot(const GraphView& graph, int tensor) {
    if (tensor == kAbsent || frame_.slots.contains(tensor)) return;
    frame_.slots[tensor] = {graph.tensor(tensor)};
    if (!graph.has_static_shape(tensor)) dynamic_tensors_.push_back(tensor);
    if (const auto& blocks = graph.tensor(tensor).quantization.blocks) {
      for (const int part : {blocks->scales, blocks->zero_points}) {
        if (part != kAbsent) frame_.slots.try_emplace(part, Frame::Slot{graph.tensor(part)});
      }
    }
  }

  void plan_memory(const Partition& partition) {
    std::vector<ArenaRequest> requests;
    std::unordered_map<int, size_t> request_of;
    for (int s = 0; s < std::ssize(steps_); ++s) requests.push_back({steps_[s].kernel.scratch_size, s, s});
    for (int s = 0; s < std::ssize(steps_); ++s) {
      for (const int tensor : steps_[s].node.inputs) {
        if (request_of.contains(tensor)) requests[request_of[tensor]].last_step = s;
      }
      for (const int tensor : steps_[s].node.outputs) {
        if (partition.is_output(tensor)) continue;
        request_of[tensor] = requests.size();
        requests.push_back({frame_.tensor(tensor).byte_size(), s, s});
      }
    }
    const ArenaLayout layout = plan_arena(requests, MemoryReuse::on);
    for (size_t s = 0; s < steps_.size(); ++s) steps_[s].scratch_offset = layout.offsets[s];
    for (const auto& [tensor, request] : request_of) frame_.slots[tensor].offset = layout.offsets[request];
    scratch_size_ = layout.size;
  }

  // Only tensors on the boundary have buffers to share, and an input can be overwritten only by its last reader.
  void offer_in_place(const Partition& partition) const {
    std::unordered_map<int, int> reads_left;
    for (const Step& step : steps_) {
      for (const int tensor : step.node.inputs) ++reads_left[tensor];
    }
    for (const Step& step : steps_) {
      if (const auto& in_place = step.kernel.in_place) {
        const int input = step.node.inputs[0], output = step.node.outputs[0];
        const bool is_free = in_place->byte_count == 0 || reads_left[input] == 1;
        if (is_free && partition.is_output(output) && std::ranges::binary_search(partition.inputs(), input))
          partition.offer_in_place(input, output, in_place->range_count, in_place->byte_count);
      }
      for (const int tensor : step.node.inputs) --reads_left[tensor];
    }
  }

  size_t scratch_size() const override { return scratch_size_; }

  Status run(const Run& run) override {
    frame_.run = &run;
    for (const int tensor : dynamic_tensors_)
      frame_.slots[tensor].tensor.shape = shape_from_abi(run.buffer(tensor).shape);
    for (const Step& step : steps_) {
      frame_.kernel_scratch = {run.scratch() + step.scratch_offset, step.kernel.scratch_size};
      Status status;
      run.timed(step.node.op_name().data(), {&step.index, 1},
                [&] { status = step.kernel.run(Call(step.node, frame_)); });
      if (status.ok()) continue;
      // The host names a partition's nodes, which is enough where there is one.
      return steps_.size() == 1 ? status
                                : status.error().within(format("node {} ({})", step.index, step.node.op_name()));
    }
    return {};
  }

 private:
  struct Step {
    int32_t index;
    Node node;
    Kernel kernel;
    size_t scratch_offset = 0;
  };

  std::vector<Step> steps_;
  std::vector<int> dynamic_tensors_;
  Frame frame_;
  size_t scratch_size_ = 0;
};

}  // namespace

Compiled compile_sequence(const Partition& partition, const Lowering& lower) {
  auto sequence = std::make_unique<Sequence>();
  for (const int node : partition.nodes()) DEPUTY_TRY(sequence->add(partition.graph().node(node), lower));
  sequence->plan_memory(partition);
  sequence->offer_in_place(partition);
  return sequence;
}

}  // namespace deputy::sdk
