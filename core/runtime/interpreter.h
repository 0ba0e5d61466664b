#pragma once

#include <memory>
#include <span>
#include <vector>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"
#include "deputy/graph/graph.h"
#include "deputy/runtime/device_buffer.h"
#include "deputy/runtime/limits.h"
#include "deputy/runtime/report.h"
#include "deputy/runtime/tensor_buffer.h"

namespace deputy {

class Autotuner;
class Backend;
class Session;
class Subgraph;

// An input or output. Valid until the next resize, allocation or change of delegates; where shapes depend on the data,
// until the next invoke.
struct TensorView {
  const Tensor* info = nullptr;  // name, type and quantization
  Shape shape;                   // the current one
  std::span<std::byte> bytes;    // null until tensors are allocated, or until a dynamic output is first written
  bool is_dynamic = false;       // its shape depends on the data

  // Empty unless T is the element type. For strings, see Strings::parse().
  template <class T>
  std::span<T> as() const {
    if (info->type != element_type_of<T>()) return {};
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

// What an interpreter is handed; it names no backend itself. deputy::create_interpreter() fills this in.
struct InterpreterSetup {
  std::vector<const DeputyOperator*> operators;    // a later one wins
  std::vector<std::shared_ptr<Backend>> backends;  // by priority; the last one also folds constants
  bool reuse_memory = true;                        // or else every tensor keeps its value, and none shares its memory
  Limits limits;
  EventHandler on_event;
  Observer* observer = nullptr;                // must outlive the interpreter
  std::shared_ptr<const Autotuner> autotuner;  // for the backends that `auto` chooses from
};

// One way into a model: its main graph, or a signature. A light handle, valid as long as its interpreter.
class Runner {
 public:
  const Graph& graph() const;
  int graph_index() const;

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  TensorView input(int index) const;
  TensorView output(int index) const;

  // Their indices among the graph's tensors.
  int input_tensor(int index) const { return inputs_.at(index).tensor; }
  int output_tensor(int index) const { return outputs_.at(index).tensor; }

  // A signature's names for its tensors; for the main graph, the tensors' own.
  const std::string& input_name(int index) const { return inputs_.at(index).name; }
  const std::string& output_name(int index) const { return outputs_.at(index).name; }
  Result<int> find_input(std::string_view name) const;
  Result<int> find_output(std::string_view name) const;

  // Any tensor of the graph. One that lies inside a partition has no memory, and one between two shares its memory.
  TensorView tensor(int index) const;

  // A tensor's shape in the current plan; the file's where there is no plan, or the shape depends on the data.
  Shape tensor_shape(int index) const { return tensor(index).shape; }

  // Takes effect at the next allocate_tensors(). Resizing to the current shape does nothing. A signature resizes only
  // the dimensions that the model leaves open.
  Status resize_input(int index, const Shape& shape);

  // Copies numbers into an input. It fails unless they have the input's type and fill it exactly.
  template <class Values>
  Status set_input(int index, const Values& values) {
    const std::span all(values);
    return write_input(index, element_type_of<typename decltype(all)::value_type>(), std::as_bytes(all));
  }

  // An output's numbers, where they lie. It fails unless T is their type.
  template <class T>
  Result<std::span<const T>> get_output(int index) const {
    return DEPUTY_TRY(checked_output(index, element_type_of<T>())).template as<T>();
  }

  // Gives an input of strings its value, as encode_strings() writes it.
  Status set_strings(int index, Bytes encoded);

  // From now on an invoke reads that input from a buffer on a backend's device, or writes that output there, and the
  // tensor's `bytes` mean nothing. Without a buffer, they count again. A buffer must outlive its binding.
  Status bind_input(int index, const std::optional<DeviceBuffer>& buffer);
  Status bind_output(int index, const std::optional<DeviceBuffer>& buffer);

  // The same for a buffer on the host, which then is the tensor's `bytes`. One buffer may be bound as an input and as
  // an output, and to several signatures. An invoke updates it in place where it can, and leaves it as it was if it
  // fails. The invoke refuses a buffer that is too small, and outputs that overlap each other.
  Status bind_input(int index, const TensorBuffer& buffer);
  Status bind_output(int index, const TensorBuffer& buffer);

  // The same for any tensor of the graph, such as a variable. Binding an intermediate tensor for the first time brings
  // it out of its partition, and so tensors must be allocated again.
  Status bind_tensor(int tensor, const std::optional<TensorBuffer>& buffer);

  // Validates the graph, places and compiles its nodes, and lays out memory. Does nothing if that is up to date, and
  // compiles nothing for a recent shape. Inputs keep their address and contents unless their size changes.
  Status allocate_tensors();
  bool is_allocated() const;

  // Allocates nothing while shapes are static, unless it is given a profile to append to. If a backend of the list
  // fails, its partition moves to the next ones and the invoke completes.
  Status invoke(Profile* profile = nullptr);

  const Plan& plan() const;  // empty until tensors are allocated

 protected:
  friend class Interpreter;
  Runner(Session& session, int graph_index, const Signature* signature = nullptr);

  Status check_input(int index) const;
  Status check_output(int index) const;
  Status write_input(int index, ElementType type, Bytes values);
  Result<TensorView> checked_output(int index, ElementType type) const;

  Session* session_;
  Subgraph* subgraph_;
  bool is_signature_;
  std::vector<Signature::Port> inputs_;
  std::vector<Signature::Port> outputs_;
  std::vector<int> occurrences_;  // by output: how many before it are the same tensor
};

// Runs a model. Use it and its runners from one thread at a time, whichever that is; many may share one Model.
class Interpreter : public Runner {
 public:
  static Result<std::unique_ptr<Interpreter>> create(std::shared_ptr<const Model> model, InterpreterSetup setup);
  ~Interpreter();

  const Model& model() const;

  // Signatures share the interpreter's backends and resources.
  Result<Runner> signature(std::string_view key);
  Runner subgraph_runner(int graph);  // with all of its inputs and outputs, under their tensors' names

  // Variable tensors go back to zero, and resources to what the model's CALL_ONCE makes of them.
  Status reset_variables();
  Status reset_variable_tensors();  // leaves resources as they are

  // From any thread: makes the invoke or allocation that is running, if any, fail soon with ErrorCode::cancelled.
  void cancel();

  // TFLite's ModifyGraphWithDelegate. The delegate comes after user kernels and earlier delegates, and before the
  // list of backends. If it fails, now or when a resize applies it again, all delegates are undone, the error's code
  // is ErrorCode::delegate, and the interpreter goes on with the list alone. A fault of the graph's own, which a
  // resize or another delegate may cure, is left for allocate_tensors() to report.
  Status modify_graph_with_delegate(std::shared_ptr<Backend> delegate);
  Status undo_delegates();
  bool has_delegates() const;

  // The latest plan of any subgraph; null if it has none, as when it is inlined.
  const Plan* subgraph_plan(int index) const;
  // The bytes for tensors between partitions and for the backends' scratch, in all subgraphs together. Those that
  // cannot run at the same time share theirs, so it may be less than the sum over their plans.
  size_t arena_size() const;
  const std::vector<Event>& events() const;

 private:
  explicit Interpreter(std::unique_ptr<Session> session);

  std::unique_ptr<Session> owned_session_;
};

}  // namespace deputy
