// The TfLiteTensors of one subgraph, and how values pass between them and the runtime.
//
// A struct's data is normally lent: it points at the runtime's buffer. Foreign code may put memory of its own there, as
// a kernel does for a dynamic output. Values are then copied across.
#pragma once

#include <map>

#include "deputy/tflite/structs.h"

namespace deputy::tflite {

class TensorTable {
 public:
  // Keeps `context`'s `tensors` and `tensors_size` up to date.
  TensorTable(const Graph& graph, TfLiteContext& context);
  TensorTable(const TensorTable&) = delete;
  TensorTable& operator=(const TensorTable&) = delete;
  ~TensorTable();

  TfLiteTensor& operator[](int index) const { return context_.tensors[index]; }
  int size() const { return static_cast<int>(context_.tensors_size); }
  Status check_index(int index) const;
  std::optional<int> index_of(const TfLiteTensor* tensor) const;

  // For foreign code.
  Result<int> add(int count);
  Status resize(TfLiteTensor& tensor, Owned<TfLiteIntArray> dims);

  // Gives memory to a tensor from add() that is said to be in the arena.
  Status allocate_temporary(int index);

  bool has_own_memory(int index) const {
    return (*this)[index].data.data != nullptr && (*this)[index].data.data != lent_[index];
  }
  bool has_shape(int index, const Shape& shape) const { return std::ranges::equal(items((*this)[index].dims), shape); }

  // The runtime's news. These leave the file's constants alone, and tensors whose value is on the heap, and allocate
  // nothing while the rank stays.
  void set_shape(int index, const Shape& shape);
  void set_dynamic(int index, bool is_dynamic);
  void lend(int index, Bytes value);  // unless it has memory of its own
  void show(int index, Bytes value);  // lends, or else copies into that memory

  // A folded constant, with a copy of its value.
  Status keep(int index, Bytes value, TfLiteAllocationType type);

  // Takes away its data, unless that is an application's custom allocation.
  void reset(int index);

 private:
  bool is_settled(int index) const;
  void reserve(size_t capacity);

  const Graph& graph_;
  TfLiteContext& context_;
  Owned<TfLiteTensor> storage_;
  size_t capacity_ = 0;
  std::vector<const void*> lent_;
  std::map<int, AlignedBuffer> memory_;  // of folded constants and temporaries
};

}  // namespace deputy::tflite
