#include "engine.h"

#include "deputy/base/log.h"
#include "deputy/graph/strings.h"
#include "deputy/ops/control.h"
#include "registerers.h"
#include "waiting.h"

namespace deputy::python {
namespace {

bool has(const std::vector<int32_t>& tensors, int index) { return std::ranges::find(tensors, index) != tensors.end(); }

// Every backend writes a graph's outputs, and the arena never reuses them.
std::shared_ptr<const Model> with_every_tensor_an_output(const Model& original) {
  auto model = std::make_shared<Model>(original);
  std::set<int> entrances{0};
  for (const Signature& signature : model->signatures) entrances.insert(signature.graph);
  for (const Graph& graph : model->graphs) {  // a caller expects just the outputs that the file lists
    for (const Node& node : graph.nodes) {
      const Result<std::vector<int32_t>> callees = ops::callees_of(node);
      for (const int callee : callees.ok() ? *callees : std::vector<int32_t>()) entrances.erase(callee);
    }
  }
  for (const int index : entrances) {
    Graph& graph = model->graphs[index];
    std::set<int> outputs(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) {
      for (const int output : node.outputs) {
        const bool has_value = output != kAbsent && graph.tensors[output].type != ElementType::resource &&
                               graph.tensors[output].type != ElementType::variant;
        if (has_value && outputs.insert(output).second) graph.outputs.push_back(output);
      }
    }
  }
  return model;
}

}  // namespace

Engine::Engine(nb::bytes model, bool is_path, const BackendList& backends, int threads, bool preserves_tensors,
               const nb::list& registerers)
    : source_(std::move(model)), owners_{registerers}, preserves_tensors_(preserves_tensors) {
  const std::string_view bytes(source_.c_str(), source_.size());
  model_ = or_raise(PyExc_ValueError,
                    is_path ? load_model(std::string(bytes)) : read_model(std::as_bytes(std::span(bytes))));
  TfLiteInterpreterOptions options{.threads = threads,
                                   .reporter = {hear, this},
                                   .backends = backends,
                                   .reports_events = false,
                                   .reuse_memory = !preserves_tensors};
  call_registerers(registerers, options);
  auto created = TfLiteInterpreter::create(preserves_tensors ? with_every_tensor_an_output(*model_) : model_, options,
                                           TfLiteInterpreter::Operators::all);
  std::ranges::for_each(take_messages(), log_line);
  interpreter_ = or_raise(PyExc_ValueError, std::move(created));
}

void Engine::hear(void* self, const char* pattern, va_list arguments) {
  auto& engine = *static_cast<Engine*>(self);
  const std::lock_guard lock(engine.mutex_);
  engine.messages_.push_back(tflite::format_list(pattern, arguments));
}

std::vector<std::string> Engine::take_messages() {
  const std::lock_guard lock(mutex_);
  return std::exchange(messages_, {});
}

void Engine::expect_idle() const {
  if (is_busy_) raise(PyExc_RuntimeError, "the interpreter is in use on another thread: give each thread its own");
}

void Engine::change(const std::function<TfLiteStatus()>& work) {
  expect_idle();
  if (views_ > 0) {
    raise(PyExc_RuntimeError,
          "an array still refers to the interpreter's memory, which this call may move: keep the function that "
          "tensor() returns, not the array that it gives");
  }
  TfLiteStatus status = kTfLiteError;
  is_busy_ = true;
  without_gil([&] { status = work(); });
  is_busy_ = false;
  const std::vector<std::string> messages = take_messages();
  if (status == kTfLiteOk) return static_cast<void>(std::ranges::for_each(messages, log_line));
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  raise(PyExc_RuntimeError, join(messages, "; "));
}

const Graph& Engine::graph(int index) const {
  if (index < 0 || index >= std::ssize(model_->graphs)) {
    raise(PyExc_ValueError,
          format("subgraph {} does not exist: the model has {}", index, count_of(model_->graphs.size(), "subgraph")));
  }
  return model_->graphs[index];
}

const Tensor& Engine::tensor(int graph_index, int index) const {
  const std::vector<Tensor>& tensors = graph(graph_index).tensors;
  if (index < 0 || index >= std::ssize(tensors)) {
    raise(PyExc_ValueError,
          format("tensor {} does not exist: the graph has {}", index, count_of(tensors.size(), "tensor")));
  }
  return tensors[index];
}

c::Entrance& Engine::entrance(int index) {
  expect_idle();
  graph(index);
  return interpreter_->entrance(index);
}

Shape Engine::shape(int graph, int index) {
  tensor(graph, index);
  return entrance(graph).runner().tensor_shape(index);
}

std::optional<Plan> Engine::plan(int index) {
  expect_idle();
  graph(index);
  const Plan* latest = interpreter_->runtime().subgraph_plan(index);
  return latest != nullptr ? std::optional(*latest) : std::nullopt;
}

std::vector<Event> Engine::events(size_t first) {
  expect_idle();
  const std::vector<Event>& all = interpreter_->runtime().events();
  return {all.begin() + std::min(first, all.size()), all.end()};
}

Result<Engine::Contents> Engine::contents(int graph_index, int index) {
  const Tensor& info = tensor(graph_index, index);
  c::Entrance& way_in = entrance(graph_index);
  const Graph& graph = way_in.runner().graph();
  const bool is_kept = has(graph.inputs, index) || info.is_variable;
  if (info.data && !is_kept) return Contents{*info.data, false};
  // The inputs and outputs of a subgraph that another calls are the caller's tensors.
  const bool is_entrance =
      graph_index == 0 || std::ranges::count(model_->signatures, graph_index, &Signature::graph) > 0;
  DEPUTY_REQUIRE(info.is_variable || ((is_kept || has(graph.outputs, index)) && (is_entrance || preserves_tensors_)),
                 "{} is not kept: pass experimental_preserve_all_tensors=True to read the tensors between nodes",
                 graph.tensor_label(index));
  DEPUTY_REQUIRE(way_in.runner().is_allocated(), "{} has no memory: call allocate_tensors() first",
                 graph.tensor_label(index));
  const TfLiteTensor& live = *DEPUTY_TRY(way_in.tensor(index));
  if (live.data_is_stale) DEPUTY_TRY(way_in.context().fetch(index));
  if (live.data.data != nullptr) return Contents{{static_cast<std::byte*>(live.data.data), live.bytes}, true};
  DEPUTY_REQUIRE(is_kept || !way_in.runner().tensor(index).is_dynamic,
                 "{} has no value: its shape depends on the data, so call invoke() first", graph.tensor_label(index));
  return Contents{{}, true};
}

nb::object Engine::view(int graph, int index) {
  struct Loan {
    explicit Loan(Engine& lender) : engine(lender), owner(nb::find(&lender)) { ++engine.views_; }
    ~Loan() { --engine.views_; }
    Engine& engine;
    nb::object owner;
  };

  if (const Tensor& info = tensor(graph, index); bit_width(info.type) == 0)
    raise(PyExc_ValueError,
          format("{} is of type {}, which no array can share", this->graph(graph).tensor_label(index), info.type));
  const Contents found = or_raise(PyExc_ValueError, contents(graph, index));
  const nb::capsule loan(new Loan(*this), [](void* ended) noexcept { delete static_cast<Loan*>(ended); });
  static std::byte nothing;
  auto* data = const_cast<std::byte*>(found.bytes.empty() ? &nothing : found.bytes.data());
  if (found.is_writable) return nb::cast(nb::ndarray<nb::numpy, uint8_t>(data, {found.bytes.size()}, loan));
  return nb::cast(nb::ndarray<nb::numpy, const uint8_t>(data, {found.bytes.size()}, loan));
}

nb::list Engine::read_strings(int graph, int index) {
  nb::list list;  // first, since making one may collect garbage, and so let another thread run
  const Contents found = or_raise(PyExc_ValueError, contents(graph, index));
  const Strings strings = or_raise(PyExc_ValueError, Strings::parse(found.bytes, shape(graph, index).elements()));
  for (int i = 0; i < strings.size(); ++i) list.append(nb::bytes(strings[i].data(), strings[i].size()));
  return list;
}

void Engine::write_strings(int graph_index, int index, const std::vector<nb::bytes>& strings) {
  const Graph& chosen = graph(graph_index);
  if (tensor(graph_index, index).type != ElementType::string || !has(chosen.inputs, index))
    raise(PyExc_ValueError, format("{} is no input of strings", chosen.tensor_label(index)));
  or_raise(PyExc_ValueError, contents(graph_index, index));
  std::vector<std::string_view> views;
  for (const nb::bytes& string : strings) views.emplace_back(string.c_str(), string.size());
  const size_t size = or_raise(PyExc_ValueError, encoded_size(views));
  TfLiteTensor* live = or_raise(PyExc_ValueError, entrance(graph_index).tensor(index));
  if (TfLiteTensorResizeMaybeCopy(size, live, false) != kTfLiteOk || live->bytes != size) throw std::bad_alloc();
  encode_strings(views, {static_cast<std::byte*>(live->data.data), size});
}

void Engine::apply_delegate(uintptr_t delegate, nb::object owner) {
  owners_.push_back(std::move(owner));
  change([&] { return interpreter_->apply(reinterpret_cast<TfLiteDelegate*>(delegate)); });
}

void Engine::resize(int graph_index, int index, const std::vector<int32_t>& shape) {
  c::Entrance& way_in = entrance(graph_index);
  const std::vector<int32_t>& inputs = graph(graph_index).inputs;
  const auto input = static_cast<int>(std::ranges::find(inputs, index) - inputs.begin());
  change([&] {
    return interpreter_->change(
        [&] { return way_in.resize_input(way_in.runner(), input, shape.data(), static_cast<int>(shape.size())); });
  });
}

void Engine::allocate(int graph) {
  c::Entrance& way_in = entrance(graph);
  const CancelOnInterrupt interrupt(interpreter_->runtime());
  change([&] { return interpreter_->change([&] { return way_in.allocate(); }); });
}

void Engine::invoke(int graph, Profile* profile) {
  c::Entrance& way_in = entrance(graph);
  const CancelOnInterrupt interrupt(interpreter_->runtime());
  change([&] { return interpreter_->invoke(way_in, profile); });
}

bool Engine::run(int graph, const nb::list& inputs, const nb::list& outputs) {
  Runner& runner = entrance(graph).runner();
  const BufferUse use(runner, bound_[graph], inputs, outputs);
  if (!runner.is_allocated()) return false;
  invoke(graph, nullptr);
  return true;
}

// It moves nothing, so views may stay.
void Engine::reset_variables() {
  expect_idle();
  if (interpreter_->reset_variables() != kTfLiteOk) raise(PyExc_RuntimeError, join(take_messages(), "; "));
}

}  // namespace deputy::python
