// An interpreter that no order of calls from Python can crash. It knows tensors only as bytes.
#pragma once

#include <nanobind/ndarray.h>

#include <mutex>

#include "buffers.h"
#include "crossing.h"
#include "interpreter.h"

namespace deputy::python {

// Its state is guarded by the GIL. What it raises is what LiteRT does.
class Engine {
 public:
  // `model` is the file's contents or, with `is_path`, its name.
  Engine(nb::bytes model, bool is_path, const BackendList& backends, int threads, bool preserves_tensors,
         const nb::list& registerers);

  const Model& model() const { return *model_; }
  const Graph& graph(int index) const;
  const Tensor& tensor(int graph, int index) const;
  Shape shape(int graph, int index);

  // Copies, since another thread may invoke while they are being described.
  std::optional<Plan> plan(int graph);
  std::vector<Event> events(size_t first);

  // An array of uint8 over the tensor's memory. While it lives, so does this engine, and no memory moves.
  nb::object view(int graph, int index);
  nb::list read_strings(int graph, int index);
  void write_strings(int graph, int index, const std::vector<nb::bytes>& strings);

  // `owner` is kept for as long as the delegate is needed.
  void apply_delegate(uintptr_t delegate, nb::object owner);
  void resize(int graph, int index, const std::vector<int32_t>& shape);
  void allocate(int graph);
  void invoke(int graph, Profile* profile);
  // Invokes with these buffers bound, as BufferUse takes them. If tensors must first be allocated, as after a change of
  // shape, it only binds them and returns false.
  bool run(int graph, const nb::list& inputs, const nb::list& outputs);
  void reset_variables();
  void cancel() { interpreter_->runtime().cancel(); }

 private:
  struct Contents {
    Bytes bytes;
    bool is_writable;
  };

  static void hear(void* self, const char* pattern, va_list arguments);
  std::vector<std::string> take_messages();

  c::Entrance& entrance(int index);
  Result<Contents> contents(int graph, int index);
  void expect_idle() const;
  void change(const std::function<TfLiteStatus()>& work);

  std::mutex mutex_;  // for the messages, which a delegate may send from any thread
  std::vector<std::string> messages_;
  bool is_busy_ = false;
  int views_ = 0;

  // Each of these outlives those below it.
  nb::bytes source_;
  std::vector<nb::object> owners_;
  bool preserves_tensors_;
  std::map<int, BoundBuffers> bound_;  // by graph
  std::shared_ptr<const Model> model_;
  std::unique_ptr<TfLiteInterpreter> interpreter_;
};

}  // namespace deputy::python
