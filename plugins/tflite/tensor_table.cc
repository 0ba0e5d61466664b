#include "deputy/tflite/tensor_table.h"

#include <cstring>

namespace deputy::tflite {
namespace {

// Applications hold pointers to tensors, so there is room for those that kernels usually add. Untouched, it is free.
constexpr size_t kSparePerNode = 16;
constexpr size_t kSpare = 256;
constexpr int kMostTensors = 1 << 24;

bool is_in_arena(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteArenaRw || tensor.allocation_type == kTfLiteArenaRwPersistent;
}

// None for strings and the like.
std::optional<size_t> size_for(TfLiteType type, const Shape& shape) {
  const int bits = from_c(type) ? bit_width(*from_c(type)) : 0;
  return bits > 0 ? std::optional((static_cast<size_t>(shape.elements()) * bits + 7) / 8) : std::nullopt;
}

}  // namespace

TensorTable::TensorTable(const Graph& graph, TfLiteContext& context)
    : graph_(graph), context_(context), lent_(graph.tensors.size()) {
  reserve(graph.tensors.size() + kSparePerNode * graph.nodes.size() + kSpare);
  for (const Tensor& tensor : graph.tensors) context.tensors[context.tensors_size++] = to_c(tensor);
  for (const int index : graph.inputs) {  // what the file has for an input is only its first value
    TfLiteTensor& input = (*this)[index];
    if (input.allocation_type != kTfLiteMmapRo) continue;
    input.data.data = nullptr;
    input.allocation_type = input.type == kTfLiteString ? kTfLiteDynamic : kTfLiteArenaRw;
  }
}

TensorTable::~TensorTable() {
  for (int index = 0; index < size(); ++index) {
    if (!has_own_memory(index)) (*this)[index].data.data = nullptr;
    free_parts((*this)[index]);
  }
}

void TensorTable::reserve(size_t capacity) {
  Owned<TfLiteTensor> larger(static_cast<TfLiteTensor*>(std::malloc(capacity * sizeof(TfLiteTensor))));
  if (larger == nullptr) throw std::bad_alloc();
  std::copy_n(storage_.get(), context_.tensors_size, larger.get());
  storage_ = std::move(larger);
  capacity_ = capacity;
  context_.tensors = storage_.get();
}

Status TensorTable::check_index(int index) const {
  DEPUTY_REQUIRE(index >= 0 && index < size(), "tensor {} does not exist: the graph has {}", index,
                 count_of(size(), "tensor"));
  return {};
}

std::optional<int> TensorTable::index_of(const TfLiteTensor* tensor) const {
  const size_t index =
      (reinterpret_cast<uintptr_t>(tensor) - reinterpret_cast<uintptr_t>(context_.tensors)) / sizeof *tensor;
  return index < context_.tensors_size ? std::optional(static_cast<int>(index)) : std::nullopt;
}

Result<int> TensorTable::add(int count) {
  DEPUTY_REQUIRE(count >= 0 && count <= kMostTensors - size(), "cannot add {} tensors", count);
  const int first = size();
  if (context_.tensors_size + count > capacity_) reserve(2 * (context_.tensors_size + count));
  lent_.resize(first + count);
  std::fill_n(context_.tensors + first, count, TfLiteTensor{.buffer_handle = kTfLiteNullBufferHandle});
  context_.tensors_size += count;
  return first;
}

Status TensorTable::resize(TfLiteTensor& tensor, Owned<TfLiteIntArray> dims) {
  if (dims.get() == tensor.dims) dims.reset(new_array(items(dims.release())));
  DEPUTY_REQUIRE(tensor.allocation_type != kTfLiteMmapRo, "{} is a constant", label_of(tensor));
  const Shape shape = DEPUTY_TRY(Shape::checked(items(dims.get())).within("{}", label_of(tensor)));
  const std::optional<size_t> size = size_for(tensor.type, shape);
  if (size && is_on_heap(tensor)) {
    if (const auto index = index_of(&tensor); index && !has_own_memory(*index)) lend(*index, {});
    DEPUTY_REQUIRE(reallocate(tensor, *size), "out of memory for {} bytes", *size);
  } else if (size) {
    if (is_in_arena(tensor) && *size != tensor.bytes) tensor.data.data = nullptr;
    tensor.bytes = *size;
  }
  std::free(tensor.dims);
  tensor.dims = dims.release();
  return {};
}

Status TensorTable::allocate_temporary(int index) {
  DEPUTY_TRY(check_index(index));
  TfLiteTensor& tensor = (*this)[index];
  if (index < std::ssize(graph_.tensors) || !is_in_arena(tensor)) return {};
  AlignedBuffer& memory = memory_[index];
  if (memory.data() == nullptr || memory.size() < tensor.bytes)
    memory = DEPUTY_TRY(AlignedBuffer::allocate(tensor.bytes));
  lent_[index] = tensor.data.data = memory.data();
  return {};
}

bool TensorTable::is_settled(int index) const {
  const TfLiteTensor& tensor = (*this)[index];
  return tensor.allocation_type == kTfLiteMmapRo || (is_on_heap(tensor) && has_own_memory(index));
}

void TensorTable::set_shape(int index, const Shape& shape) {
  if (is_settled(index) || has_shape(index, shape)) return;
  TfLiteTensor& tensor = (*this)[index];
  if (tensor.dims != nullptr && tensor.dims->size == shape.rank()) {
    std::ranges::copy(shape, &tensor.dims->data[0]);
  } else {
    const Owned<TfLiteIntArray> old(std::exchange(tensor.dims, new_array(shape.dims())));
  }
  tensor.bytes = size_for(tensor.type, shape).value_or(0);
  if (tensor.allocation_type != kTfLiteCustom) lent_[index] = tensor.data.data = nullptr;
}

void TensorTable::set_dynamic(int index, bool is_dynamic) {
  TfLiteTensor& tensor = (*this)[index];
  const TfLiteAllocationType stale = is_dynamic ? kTfLiteArenaRw : kTfLiteDynamic;
  if (tensor.allocation_type != stale || has_own_memory(index) || !size_for(tensor.type, {})) return;
  tensor.allocation_type = is_dynamic ? kTfLiteDynamic : kTfLiteArenaRw;
}

void TensorTable::lend(int index, Bytes value) {
  TfLiteTensor& tensor = (*this)[index];
  if (is_settled(index) || has_own_memory(index)) return;
  lent_[index] = tensor.data.data = const_cast<std::byte*>(value.data());
  if (value.data() != nullptr) tensor.bytes = value.size();
}

void TensorTable::show(int index, Bytes value) {
  lend(index, value);
  const TfLiteTensor& tensor = (*this)[index];
  if (is_settled(index) || !has_own_memory(index) || tensor.data_is_stale || value.empty()) return;
  std::memcpy(tensor.data.data, value.data(), std::min(value.size(), tensor.bytes));
}

Status TensorTable::keep(int index, Bytes value, TfLiteAllocationType type) {
  AlignedBuffer& memory = memory_[index];  // stays where it is if it can, since a delegate may point to it
  if (memory.data() == nullptr || !std::ranges::equal(memory.bytes(), value))
    memory = DEPUTY_TRY(AlignedBuffer::copy_of(value));
  reset(index);
  (*this)[index].allocation_type = type;
  lend(index, memory.bytes());
  return {};
}

void TensorTable::reset(int index) {
  TfLiteTensor& tensor = (*this)[index];
  if (tensor.allocation_type == kTfLiteMmapRo || tensor.allocation_type == kTfLiteCustom) return;
  if (has_own_memory(index)) free_data(tensor);
  lent_[index] = tensor.data.data = nullptr;
  tensor.allocation_type = tensor.is_variable          ? kTfLiteArenaRwPersistent
                           : size_for(tensor.type, {}) ? kTfLiteArenaRw
                                                       : kTfLiteDynamic;
}

}  // namespace deputy::tflite
