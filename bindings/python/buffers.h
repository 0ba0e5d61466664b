// The memory of deputy.TensorBuffer, and its binding to a subgraph's inputs and outputs.
#pragma once

#include <nanobind/ndarray.h>

#include "crossing.h"
#include "deputy/runtime/interpreter.h"

namespace deputy::python {

// Its memory never moves, and lasts as long as its Python object. The counts are guarded by the GIL.
struct Buffer {
  using HostBytes = nb::ndarray<nb::ro, uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  TensorBuffer memory;
  std::string type;
  Shape shape;
  bool is_writable = true;
  HostBytes array;  // holds the application's memory, if that is what this is
  int readers = 0;  // runs in progress
  int writers = 0;
};

// The buffers that one subgraph is bound to, which must outlive the bindings: its inputs' and then its outputs'.
using BoundBuffers = std::vector<nb::object>;

// Binds the buffers of one run, gives the inputs their shapes, and marks the buffers as in use while it lives. It runs
// no Python code until it ends, so no other thread can bind its own in between.
class BufferUse {
 public:
  // Each list has a Buffer, or None, for each of the runner's inputs or outputs. The lists must outlive this.
  BufferUse(Runner& runner, BoundBuffers& bound, const nb::list& inputs, const nb::list& outputs);
  ~BufferUse();
  BufferUse(const BufferUse&) = delete;
  BufferUse& operator=(const BufferUse&) = delete;

 private:
  std::vector<int*> counts_;
  std::vector<nb::object> replaced_;  // freeing one may run Python code
};

void define_buffer(nb::module_& module);

}  // namespace deputy::python
