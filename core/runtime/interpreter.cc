#include "deputy/runtime/interpreter.h"

#include <algorithm>
#include <cstring>

#include "deputy/base/immortal.h"
#include "deputy/graph/check.h"
#include "deputy/platform/denormals.h"
#include "deputy/runtime/subgraph.h"

namespace deputy {
namespace {

using Ports = std::vector<Signature::Port>;

Ports ports_of(const Graph& graph, const std::vector<int32_t>& tensors) {
  Ports ports;
  for (const int tensor : tensors) ports.push_back({graph.tensors[tensor].name, tensor});
  return ports;
}

template <class Item>
Result<int> find_named(const std::vector<Item>& items, std::string Item::*name, std::string_view wanted,
                       std::string_view noun) {
  std::vector<std::string> known;
  for (const Item& item : items) {
    if (item.*name == wanted) return static_cast<int>(known.size());
    known.push_back(format("'{}'", item.*name));
  }
  return Error("there is no {} '{}'; the model has {}", noun, wanted, known.empty() ? "none" : join(known));
}

Status check_open_dimensions(const Tensor& tensor, const Shape& shape) {
  const std::span<const int32_t> pattern = tensor.signature.empty() ? tensor.shape.dims() : tensor.signature;
  const auto fits = [](int32_t allowed, int32_t size) { return allowed == -1 || allowed == size; };
  DEPUTY_REQUIRE(std::ranges::equal(pattern, shape, fits), "shape {} does not fit [{}], of which only a -1 can change",
                 shape, join(pattern));
  return {};
}

}  // namespace

Runner::Runner(Session& session, int graph_index, const Signature* signature)
    : session_(&session),
      subgraph_(&session.subgraph(graph_index)),
      is_signature_(signature != nullptr),
      inputs_(signature != nullptr ? signature->inputs : ports_of(graph(), graph().inputs)),
      outputs_(signature != nullptr ? signature->outputs : ports_of(graph(), graph().outputs)) {}

const Graph& Runner::graph() const { return subgraph_->graph(); }
int Runner::graph_index() const { return subgraph_->index(); }
TensorView Runner::input(int index) const { return subgraph_->view(inputs_.at(index).tensor); }
TensorView Runner::output(int index) const { return subgraph_->view(outputs_.at(index).tensor); }
TensorView Runner::tensor(int index) const { return subgraph_->view(index); }
bool Runner::is_allocated() const { return subgraph_->execution() != nullptr; }

Result<int> Runner::find_input(std::string_view name) const {
  return find_named(inputs_, &Signature::Port::name, name, "input");
}
Result<int> Runner::find_output(std::string_view name) const {
  return find_named(outputs_, &Signature::Port::name, name, "output");
}

Status Runner::check_input(int index) const {
  DEPUTY_REQUIRE(index >= 0 && index < input_count(), "input {} does not exist: the model has {}", index,
                 count_of(input_count(), "input"));
  return {};
}

Status Runner::resize_input(int index, const Shape& shape) {
  DEPUTY_TRY(check_input(index));
  if (is_signature_)
    DEPUTY_TRY(check_open_dimensions(*input(index).info, shape).within("input '{}'", input_name(index)));
  return subgraph_->resize(inputs_[index].tensor, shape).within("input {}", index);
}

Status Runner::check_output(int index) const {
  DEPUTY_REQUIRE(index >= 0 && index < output_count(), "output {} does not exist: the model has {}", index,
                 count_of(output_count(), "output"));
  return {};
}

Status Runner::write_input(int index, ElementType type, Bytes values) {
  DEPUTY_TRY(check_input(index));
  const TensorView view = input(index);
  DEPUTY_REQUIRE(view.info->type == type, "input {} is {}, not {}", index, view.info->type, type);
  DEPUTY_REQUIRE(is_allocated(), "tensors must be allocated before an input is set, and again after a resize");
  DEPUTY_REQUIRE(values.size() == view.bytes.size(), "input {} has shape {}, and so takes {}, not {}", index,
                 view.shape, count_of(view.shape.elements(), "value"), values.size() * 8 / bit_width(type));
  if (!values.empty()) std::memmove(view.bytes.data(), values.data(), values.size());
  return {};
}

Result<TensorView> Runner::checked_output(int index, ElementType type) const {
  DEPUTY_TRY(check_output(index));
  const TensorView view = output(index);
  DEPUTY_REQUIRE(view.info->type == type, "output {} is {}, not {}", index, view.info->type, type);
  DEPUTY_REQUIRE(view.bytes.data() != nullptr, "output {} has no memory yet: allocate tensors and invoke first", index);
  return view;
}

Status Runner::set_strings(int index, Bytes encoded) {
  DEPUTY_TRY(check_input(index));
  const TensorView current = input(index);
  DEPUTY_REQUIRE(current.info->type == ElementType::string, "input {} is {}, not string", index, current.info->type);
  return subgraph_->feed(inputs_[index].tensor, current.shape, encoded).within("input {}", index);
}

Status Runner::bind_input(int index, const std::optional<DeviceBuffer>& buffer) {
  DEPUTY_TRY(check_input(index));
  DEPUTY_REQUIRE(!input(index).info->is_variable, "input {} is a variable, which the host must keep", index);
  return subgraph_->bindings().bind(inputs_[index].tensor, true, buffer).within("input {}", index);
}

Status Runner::bind_output(int index, const std::optional<DeviceBuffer>& buffer) {
  DEPUTY_TRY(check_output(index));
  const int tensor = outputs_[index].tensor;
  DEPUTY_REQUIRE(std::ranges::count(graph().inputs, tensor) == 0, "output {} is an input too, and is bound as that",
                 index);
  return subgraph_->bindings().bind(tensor, false, buffer).within("output {}", index);
}

Status Runner::allocate_tensors() {
  session_->begin_call();
  const auto prepare = [&] {
    session_->planning = {};
    return subgraph_->prepare(Role::entry);
  };
  Status status = prepare();
  if (status.ok() || status.error().code() != ErrorCode::delegate) return status;
  session_->drop_plans();
  session_->delegates.clear();
  const Status without_delegates = prepare();
  const std::string outcome = without_delegates.ok() ? "" : ", and without them " + without_delegates.error().message();
  return Error("{}; all delegates were undone{}", status.error().message(), outcome).with_code(ErrorCode::delegate);
}

Status Runner::invoke(Profile* profile) {
  const FlushDenormals flush;
  session_->begin_call();
  return subgraph_->run(profile);
}

const Plan& Runner::plan() const {
  return is_allocated() ? subgraph_->execution()->plan() : immortal([] { return Plan(); });
}

Result<std::unique_ptr<Interpreter>> Interpreter::create(std::shared_ptr<const Model> model, InterpreterSetup setup) {
  DEPUTY_REQUIRE(model != nullptr, "there is no model");
  DEPUTY_REQUIRE(!setup.backends.empty() && !setup.backends.back()->failure(), "there is no backend to fall back on");
  DEPUTY_TRY(check_structure(*model));  // a model that was built in code has met no reader
  auto session = std::make_unique<Session>(std::move(model), std::move(setup));
  DEPUTY_TRY(session->check_limits());
  for (const Backend* backend : session->backends()) {
    // Nobody asked for a contestant by name, so it is no news that its device is absent.
    const std::optional<Event>& failure = backend->failure();
    if (failure && !(backend->policy().is_contestant && failure->kind == EventKind::unavailable))
      session->report(*failure);
  }
  return std::unique_ptr<Interpreter>(new Interpreter(std::move(session)));
}

Interpreter::Interpreter(std::unique_ptr<Session> session) : Runner(*session, 0), owned_session_(std::move(session)) {}

Interpreter::~Interpreter() = default;

const Model& Interpreter::model() const { return *session_->model; }
const std::vector<Event>& Interpreter::events() const { return session_->events; }
bool Interpreter::has_delegates() const { return !session_->delegates.empty(); }
void Interpreter::cancel() { session_->cancelled = true; }
Status Interpreter::reset_variable_tensors() { return session_->reset_variable_tensors(); }

Status Interpreter::reset_variables() {
  session_->resources.clear();
  std::ranges::fill(session_->initialized, 0);
  return reset_variable_tensors();
}

Result<Runner> Interpreter::signature(std::string_view key) {
  const int index = DEPUTY_TRY(find_named(model().signatures, &Signature::key, key, "signature"));
  const Signature& found = model().signatures[index];
  const Graph& target = model().graphs[found.graph];
  for (const auto& [ports, tensors] :
       {std::pair(&found.inputs, &target.inputs), std::pair(&found.outputs, &target.outputs)}) {
    for (const Signature::Port& port : *ports) {
      DEPUTY_REQUIRE(std::ranges::count(*tensors, port.tensor) > 0,
                     "signature '{}': '{}' is {}, which lies inside its subgraph", key, port.name,
                     target.tensor_label(port.tensor));
    }
  }
  return Runner(*session_, found.graph, &found);
}

Runner Interpreter::subgraph_runner(int graph) { return Runner(*session_, graph); }

Status Interpreter::modify_graph_with_delegate(std::shared_ptr<Backend> delegate) {
  if (delegate == nullptr) return Error("the delegate is null").with_code(ErrorCode::delegate);
  session_->drop_plans();
  session_->delegates.push_back(std::move(delegate));
  const Status status = allocate_tensors();
  return !status.ok() && status.error().code() == ErrorCode::delegate ? status : Status();
}

Status Interpreter::undo_delegates() {
  if (session_->delegates.empty()) return {};
  session_->drop_plans();
  session_->delegates.clear();
  return allocate_tensors();
}

const Plan* Interpreter::subgraph_plan(int index) const {
  const Subgraph* subgraph = session_->find_subgraph(index);
  return subgraph != nullptr && subgraph->execution() != nullptr ? &subgraph->execution()->plan() : nullptr;
}

}  // namespace deputy
