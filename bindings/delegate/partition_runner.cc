#include "deputy/delegate/partition_runner.h"

#include <cstring>

#include "deputy/tflite/structs.h"

namespace deputy::delegate {
namespace {

Status resize(TfLiteContext& context, TfLiteTensor& tensor, const Shape& shape) {
  const bool has_memory = tensor.allocation_type != kTfLiteDynamic || tensor.data.data != nullptr;
  if (has_memory && std::ranges::equal(tflite::items(tensor.dims), shape)) return {};
  DEPUTY_REQUIRE(context.ResizeTensor(&context, &tensor, tflite::new_array(shape.dims())) == kTfLiteOk,
                 "the host does not resize {}", tflite::label_of(tensor));
  return {};
}

enum class Direction { from_host, to_host };

Status copy(const TfLiteTensor& theirs, const TensorView& ours, Direction direction) {
  if (ours.bytes.empty()) return {};
  DEPUTY_REQUIRE(theirs.data.data != nullptr && theirs.bytes == ours.bytes.size(), "the host has no {} bytes for {}",
                 ours.bytes.size(), tflite::label_of(theirs));
  if (direction == Direction::from_host) {
    std::memcpy(ours.bytes.data(), theirs.data.data, theirs.bytes);
  } else {
    std::memcpy(theirs.data.data, ours.bytes.data(), theirs.bytes);
  }
  return {};
}

}  // namespace

PartitionRunner::PartitionRunner(std::unique_ptr<Interpreter> interpreter, const HostGraph& whole,
                                 const TfLiteDelegate& delegate, const BufferHandles& handles)
    : interpreter_(std::move(interpreter)), delegate_(delegate), handles_(handles) {
  for (const int tensor : interpreter_->graph().inputs) is_applications_.push_back(!whole.is_written(tensor));
  const std::vector<Tensor>& tensors = interpreter_->graph().tensors;
  for (int tensor = 0; tensor < std::ssize(tensors); ++tensor) {
    if (tensors[tensor].is_variable) variables_.push_back(tensor);
  }
}

Status PartitionRunner::prepare(TfLiteContext& context) {
  const Graph& graph = interpreter_->graph();
  for (int i = 0; i < interpreter_->input_count(); ++i) {
    DEPUTY_TRY(interpreter_->resize_input(
        i, DEPUTY_TRY(Shape::checked(tflite::items(context.tensors[graph.inputs[i]].dims)))));
  }
  DEPUTY_TRY(interpreter_->allocate_tensors());
  for (const int index : graph.outputs) {
    TfLiteTensor& output = context.tensors[index];
    const TensorView ours = interpreter_->tensor(index);
    // The host's own kernel, which we replace, may have made it a constant or dynamic.
    const TfLiteAllocationType wanted = ours.is_dynamic ? kTfLiteDynamic : kTfLiteArenaRw;
    if (output.allocation_type == kTfLitePersistentRo ||
        (ours.is_dynamic && output.allocation_type == kTfLiteArenaRw)) {
      tflite::free_data(output);
      output.allocation_type = wanted;
    }
    if (!ours.is_dynamic) DEPUTY_TRY(resize(context, output, ours.shape));
  }
  return {};
}

bool PartitionRunner::has_handle(const TfLiteTensor& tensor) const {
  return tensor.delegate == &delegate_ && tensor.buffer_handle != kTfLiteNullBufferHandle;
}

// What another node has written is in a buffer only if the host's copy is stale.
Status PartitionRunner::take_input(const TfLiteTensor& tensor, int input) {
  if (has_handle(tensor) && (tensor.data_is_stale || is_applications_[input]))
    return interpreter_->bind_input(input, DEPUTY_TRY(handles_.find(tensor.buffer_handle)));
  DEPUTY_TRY(interpreter_->bind_input(input, std::nullopt));
  return copy(tensor, interpreter_->input(input), Direction::from_host);
}

Status PartitionRunner::give_back(TfLiteContext& context, int index) const {
  const TensorView ours = interpreter_->tensor(index);
  if (context.tensors[index].allocation_type == kTfLiteDynamic)
    DEPUTY_TRY(resize(context, context.tensors[index], ours.shape));
  return copy(context.tensors[index], ours, Direction::to_host);
}

Status PartitionRunner::invoke(TfLiteContext& context) {
  const Graph& graph = interpreter_->graph();
  for (int i = 0; i < interpreter_->input_count(); ++i) DEPUTY_TRY(take_input(context.tensors[graph.inputs[i]], i));
  for (const int index : variables_)
    DEPUTY_TRY(copy(context.tensors[index], interpreter_->tensor(index), Direction::from_host));
  for (int i = 0; i < interpreter_->output_count(); ++i) {
    const TfLiteTensor& tensor = context.tensors[graph.outputs[i]];
    std::optional<DeviceBuffer> buffer;
    if (has_handle(tensor)) buffer = DEPUTY_TRY(handles_.find(tensor.buffer_handle));
    DEPUTY_TRY(interpreter_->bind_output(i, buffer));
  }

  DEPUTY_TRY(interpreter_->invoke());

  for (const int index : graph.outputs) {
    TfLiteTensor& tensor = context.tensors[index];
    tensor.data_is_stale = has_handle(tensor);
    if (!tensor.data_is_stale) DEPUTY_TRY(give_back(context, index));
  }
  for (const int index : variables_) DEPUTY_TRY(give_back(context, index));
  return {};
}

}  // namespace deputy::delegate
