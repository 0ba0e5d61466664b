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

Subgraph::PortName port_for(const Graph& graph, int input) {
  return {input, graph.tensors[input].is_variable ? Direction::variable : Direction::input};
}

}  // namespace

Runner::Runner(Session& session, int graph_index, const Signature* signature)
    : session_(&session),
      subgraph_(&session.subgraph(graph_index)),
      is_signature_(signature != nullptr),
      inputs_(signature != nullptr ? signature->inputs : ports_of(graph(), graph().inputs)),
      outputs_(signature != nullptr ? signature->outputs : ports_of(graph(), graph().outputs)) {
  std::map<int, int> seen;
  for (const Signature::Port& port : outputs_) occurrences_.push_back(seen[port.tensor]++);
}

const Graph& Runner::graph() const { return subgraph_->graph(); }
int Runner::graph_index() const { return subgraph_->index(); }
TensorView Runner::input(int index) const { return subgraph_->view(port_for(graph(), inputs_.at(index).tensor)); }
TensorView Runner::output(int index) const {
  return subgraph_->view({outputs_.at(index).tensor, Direction::output, occurrences_[index]});
}
TensorView Runner::tensor(int index) const { return subgraph_->view(index); }
bool Runner::is_allocated() const { return subgraph_->supervisor() != nullptr; }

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
  DEPUTY_REQUIRE(view.bytes.data() != nullptr, "input {} is bound to a buffer that is too small", index);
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
  return subgraph_->set_strings(inputs_[index].tensor, encoded).within("input {}", index);
}

Status Runner::bind_input(int index, const std::optional<DeviceBuffer>& buffer) {
  DEPUTY_TRY(check_input(index));
  DEPUTY_REQUIRE(!buffer || !input(index).info->is_variable, "input {} is a variable, which the host must keep", index);
  return subgraph_->bind(port_for(graph(), inputs_[index].tensor), std::nullopt, buffer).within("input {}", index);
}

Status Runner::bind_output(int index, const std::optional<DeviceBuffer>& buffer) {
  DEPUTY_TRY(check_output(index));
  const int tensor = outputs_[index].tensor;
  DEPUTY_REQUIRE(!buffer || std::ranges::count(graph().inputs, tensor) == 0,
                 "output {} is an input too, and is bound as that", index);
  return subgraph_->bind({tensor, Direction::output, occurrences_[index]}, std::nullopt, buffer)
      .within("output {}", index);
}

Status Runner::bind_input(int index, const TensorBuffer& buffer) {
  DEPUTY_TRY(check_input(index));
  return subgraph_->bind(port_for(graph(), inputs_[index].tensor), buffer, std::nullopt).within("input {}", index);
}

Status Runner::bind_output(int index, const TensorBuffer& buffer) {
  DEPUTY_TRY(check_output(index));
  const Subgraph::PortName port{outputs_[index].tensor, Direction::output, occurrences_[index]};
  return subgraph_->bind(port, buffer, std::nullopt).within("output {}", index);
}

Status Runner::bind_tensor(int tensor, const std::optional<TensorBuffer>& buffer) {
  DEPUTY_REQUIRE(tensor >= 0 && tensor < std::ssize(graph().tensors), "tensor {} does not exist: the graph has {}",
                 tensor, count_of(graph().tensors.size(), "tensor"));
  const auto writes_it = [&](const Node& node) { return std::ranges::count(node.outputs, tensor) > 0; };
  if (graph().tensors[tensor].is_variable || std::ranges::count(graph().inputs, tensor) > 0)
    return subgraph_->bind(port_for(graph(), tensor), buffer, std::nullopt);
  DEPUTY_REQUIRE(std::ranges::any_of(graph().nodes, writes_it), "{} is a constant", graph().tensor_label(tensor));
  return subgraph_->bind({tensor, Direction::output}, buffer, std::nullopt);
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
  return subgraph_->invoke(profile);
}

const Plan& Runner::plan() const {
  return is_allocated() ? *subgraph_->report() : immortal([] { return Plan(); });
}

Result<std::unique_ptr<Interpreter>> Interpreter::create(std::shared_ptr<const Model> model, InterpreterSetup setup) {
  DEPUTY_REQUIRE(model != nullptr, "there is no model");
  DEPUTY_REQUIRE(!setup.backends.empty() && !setup.backends.back()->failure(), "there is no backend to fall back on");
  DEPUTY_TRY(check_structure(*model));  // a model that was built in code has met no reader
  auto session = std::make_unique<Session>(std::move(model), std::move(setup));
  DEPUTY_TRY(session->check_limits());
  for (const Backend* backend : session->backends()) {
    // Nobody asked for one of auto's candidates by name, so it is no news that its device is absent.
    const std::optional<Event>& failure = backend->failure();
    if (failure && !(backend->policy().is_autotuned && failure->kind == EventKind::unavailable))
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
  Subgraph* subgraph = session_->find_subgraph(index);
  return subgraph != nullptr ? subgraph->report() : nullptr;
}

size_t Interpreter::arena_size() const {
  size_t size = session_->arenas.total_size();
  for (int index = 0; index < std::ssize(model().graphs); ++index) {
    if (subgraph_plan(index) != nullptr) size += session_->subgraph(index).supervisor()->storage().outputs_size();
  }
  return size;
}

}  // namespace deputy
