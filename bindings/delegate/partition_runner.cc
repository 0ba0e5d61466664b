#include "deputy/delegate/partition_runner.h"

#include <algorithm>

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

// Memory that is not there is left unbound. That is right for an empty tensor, and an error for any other.
Result<std::optional<TensorBuffer>> memory_of(const TfLiteTensor& theirs, const TensorView& ours) {
  const size_t size = Tensor{.type = ours.info->type, .shape = ours.shape}.byte_size();
  if (size == 0) return std::optional<TensorBuffer>();
  DEPUTY_REQUIRE(theirs.data.data != nullptr && theirs.bytes == size, "the host has no {} bytes for {}", size,
                 tflite::label_of(theirs));
  return std::optional(TensorBuffer({static_cast<std::byte*>(theirs.data.data), size}));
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
  const std::optional<TensorBuffer> memory = DEPUTY_TRY(memory_of(tensor, interpreter_->input(input)));
  return memory ? interpreter_->bind_input(input, *memory) : interpreter_->bind_input(input, std::nullopt);
}

// The host's tensor gets the size of a dynamic output only after the run, which is then copied.
Status PartitionRunner::take_output(TfLiteContext& context, int output) {
  TfLiteTensor& tensor = context.tensors[interpreter_->output_tensor(output)];
  if (has_handle(tensor)) return interpreter_->bind_output(output, DEPUTY_TRY(handles_.find(tensor.buffer_handle)));
  const TensorView ours = interpreter_->output(output);
  if (ours.is_dynamic) return interpreter_->bind_output(output, std::nullopt);
  if (tensor.allocation_type == kTfLiteDynamic) DEPUTY_TRY(resize(context, tensor, ours.shape));
  const std::optional<TensorBuffer> memory = DEPUTY_TRY(memory_of(tensor, ours));
  return memory ? interpreter_->bind_output(output, *memory) : interpreter_->bind_output(output, std::nullopt);
}

Status PartitionRunner::invoke(TfLiteContext& context) {
  const Graph& graph = interpreter_->graph();
  for (int i = 0; i < interpreter_->input_count(); ++i) DEPUTY_TRY(take_input(context.tensors[graph.inputs[i]], i));
  for (const int index : variables_)
    DEPUTY_TRY(
        interpreter_->bind_tensor(index, DEPUTY_TRY(memory_of(context.tensors[index], interpreter_->tensor(index)))));
  for (int i = 0; i < interpreter_->output_count(); ++i) DEPUTY_TRY(take_output(context, i));

  DEPUTY_TRY(interpreter_->invoke());

  for (int i = 0; i < interpreter_->output_count(); ++i) {
    TfLiteTensor& tensor = context.tensors[graph.outputs[i]];
    tensor.data_is_stale = has_handle(tensor);
    const TensorView ours = interpreter_->output(i);
    if (!ours.is_dynamic) continue;
    if (tensor.allocation_type == kTfLiteDynamic) DEPUTY_TRY(resize(context, tensor, ours.shape));
    if (const std::optional<TensorBuffer> memory = DEPUTY_TRY(memory_of(tensor, ours)))
      std::ranges::copy(ours.bytes, memory->bytes().begin());
  }
  return {};
}

}  // namespace deputy::delegate
