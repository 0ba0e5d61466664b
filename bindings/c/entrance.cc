#include "entrance.h"

#include <cstring>

namespace deputy::c {

Entrance::Entrance(Runner runner, tflite::Context& context)
    : runner_(std::move(runner)), graph_(runner_.graph()), context_(context), tensors_(context.tensor_table) {
  for (const std::span<const int32_t> list : {std::span(graph_.inputs), std::span(graph_.outputs), context.variables()})
    watched_.insert(list.begin(), list.end());
  refresh();
}

// The struct of such an input is the master, since applications reallocate it with functions of their own.
bool Entrance::is_string_input(int index) const {
  return graph_.tensors[index].type == ElementType::string && std::ranges::count(graph_.inputs, index) > 0;
}

// Memory that the application or a delegate has put in place of ours.
bool Entrance::has_foreign_memory(int index) const {
  return tensors_.has_own_memory(index) && !tflite::is_on_heap(tensors_[index]) &&
         tensors_[index].allocation_type != kTfLiteMmapRo;
}

Result<TfLiteTensor*> Entrance::tensor(int index) {
  DEPUTY_TRY(tensors_.check_index(index));
  if (index < std::ssize(graph_.tensors) && watched_.insert(index).second) refresh();
  return &tensors_[index];
}

void Entrance::refresh() {
  for (const int index : watched_) {
    if (is_string_input(index)) continue;
    const TensorView view = runner_.tensor(index);
    tensors_.set_shape(index, view.shape);
    tensors_.set_dynamic(index, view.is_dynamic);
    const auto custom = custom_.find(index);
    tensors_.lend(index, custom != custom_.end() ? Bytes(custom->second.data(), tensors_[index].bytes) : view.bytes);
  }
}

Status Entrance::set_custom_allocation(int index, const TfLiteCustomAllocation& allocation, bool check_alignment) {
  DEPUTY_TRY(tensors_.check_index(index));
  TfLiteTensor& tensor = tensors_[index];
  DEPUTY_REQUIRE(tensor.allocation_type != kTfLiteMmapRo && !tflite::is_on_heap(tensor),
                 "{} is a constant or has no fixed size", tflite::label_of(tensor));
  DEPUTY_REQUIRE(allocation.data != nullptr, "the memory for {} is null", tflite::label_of(tensor));
  DEPUTY_REQUIRE(!check_alignment || reinterpret_cast<uintptr_t>(allocation.data) % DEPUTY_BUFFER_ALIGNMENT == 0,
                 "the memory for {} is not aligned to {} bytes", tflite::label_of(tensor), DEPUTY_BUFFER_ALIGNMENT);
  const TensorBuffer buffer({static_cast<std::byte*>(allocation.data), allocation.bytes});
  DEPUTY_TRY(runner_.bind_tensor(index, buffer));
  custom_.insert_or_assign(index, buffer.bytes());
  watched_.insert(index);
  tensor.data.data = nullptr;
  tensor.allocation_type = kTfLiteCustom;
  return {};
}

Status Entrance::check_custom_allocations() const {
  for (const auto& [index, memory] : custom_) {
    const TensorView view = runner_.tensor(index);
    const size_t size = tensors_[index].bytes;
    DEPUTY_REQUIRE(!view.is_dynamic, "{} has a custom allocation, but no fixed size", graph_.tensor_label(index));
    DEPUTY_REQUIRE(size <= memory.size(), "{} needs {} bytes, but its custom allocation has {}",
                   graph_.tensor_label(index), size, memory.size());
  }
  return {};
}

Status Entrance::resize_input(Runner& via, int input, const int* dims, int rank) {
  DEPUTY_REQUIRE(rank >= 0, "cannot resize input {} to rank {}", input, rank);
  DEPUTY_REQUIRE(rank == 0 || dims != nullptr, "cannot resize input {}: the dimensions are null", input);
  const Shape shape = DEPUTY_TRY(Shape::checked(std::span(dims, rank)).within("cannot resize input {}", input));
  DEPUTY_TRY(via.resize_input(input, shape));
  const int index = via.input_tensor(input);
  if (is_string_input(index) && !tensors_.has_shape(index, shape)) {
    tensors_.reset(index);
    tensors_.set_shape(index, shape);
  }
  return {};
}

Status Entrance::allocate() {
  DEPUTY_TRY(runner_.allocate_tensors());
  refresh();
  return check_custom_allocations();
}

// Writing strings may have changed the input's shape too.
Status Entrance::take_strings(int input) {
  const int index = runner_.input_tensor(input);
  const TfLiteTensor& tensor = tensors_[index];
  DEPUTY_TRY(runner_.resize_input(input, DEPUTY_TRY(Shape::checked(tflite::items(tensor.dims)))));
  if (!tensors_.has_own_memory(index)) return {};
  return runner_.set_strings(input, {static_cast<const std::byte*>(tensor.data.data), tensor.bytes});
}

Status Entrance::invoke(Profile* profile) {
  if (!runner_.is_allocated()) return runner_.invoke();  // which says so
  for (int input = 0; input < runner_.input_count(); ++input) {
    if (is_string_input(runner_.input_tensor(input))) DEPUTY_TRY(take_strings(input));
  }
  if (!runner_.is_allocated()) {
    DEPUTY_TRY(runner_.allocate_tensors());
    refresh();
  }
  DEPUTY_TRY(check_custom_allocations());

  for (const std::span<const int32_t> list : {std::span(graph_.inputs), context_.variables()}) {
    for (const int index : list) {
      DEPUTY_TRY(context_.fetch_if_needed(index));
      if (!has_foreign_memory(index)) continue;
      const std::span<std::byte> ours = runner_.tensor(index).bytes;
      std::memcpy(ours.data(), tensors_[index].data.data, ours.size());
    }
  }
  DEPUTY_TRY(runner_.invoke(profile));
  publish(graph_.outputs);
  publish_variables();
  return {};
}

void Entrance::publish_variables() { publish(context_.variables()); }

void Entrance::publish(std::span<const int32_t> indices) {
  for (const int index : indices) {
    if (has_foreign_memory(index)) tensors_.show(index, runner_.tensor(index).bytes);
  }
}

}  // namespace deputy::c
