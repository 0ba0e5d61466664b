#include "deputy/quantize/sample_runner.h"

#include <utility>

#include "deputy/base/log.h"
#include "deputy/ops/control.h"
#include "deputy/quantize/number.h"
#include "deputy/quantize/write/rounding.h"

namespace deputy::quantize {
namespace {

constexpr std::string_view kProbe = "deputy.probe";

// A last node that reads every tensor: backends must then write them all, none is overwritten in place, and the other
// nodes keep their indices.
void add_probes(Model& model) {
  const std::vector<bool> callable = callable_graphs(model);
  for (int g = 0; g < std::ssize(model.graphs); ++g) {
    if (!callable[g]) continue;
    Graph& graph = model.graphs[g];
    const std::vector<bool> stored = stored_tensors(graph);
    const std::string index = std::to_string(g);
    Node probe{.custom_name = std::string(kProbe), .custom_options = {index.begin(), index.end()}};
    const auto read = [&](int tensor) {
      if (!stored[tensor] && bit_width(graph.tensors[tensor].type) > 0) probe.inputs.push_back(tensor);
    };
    std::ranges::for_each(graph.inputs, read);
    for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, read);
    graph.nodes.push_back(std::move(probe));
  }
}

Status write_input(Runner& runner, int index, const data::Array& value) {
  const TensorView input = runner.input(index);
  const Tensor& info = *input.info;
  if (value.type == ElementType::string && info.type == value.type) return runner.set_strings(index, value.bytes);
  DEPUTY_REQUIRE(value.bytes.size() == data::byte_size(value.type, input.shape), "the value does not fill the shape {}",
                 input.shape);
  if (value.type == ElementType::float32 && ops::is_quantized(info) && !info.quantization.empty()) {
    std::ranges::copy(round_values(floats_in(value.bytes), {info.type, info.quantization}, input.shape),
                      input.bytes.begin());
    return {};
  }
  DEPUTY_REQUIRE(value.type == info.type, "the value is {}, but must be {}", value.type, info.type);
  std::ranges::copy(value.bytes, input.bytes.begin());
  return {};
}

}  // namespace

Result<std::unique_ptr<SampleRunner>> SampleRunner::open(Model model, const Environment& environment, Watcher watcher) {
  std::unique_ptr<SampleRunner> self(new SampleRunner);
  Environment own = environment;
  if (watcher) {
    add_probes(model);
    self->watcher_ = std::move(watcher);
    const auto lower = [raw = self.get()](const sdk::NodeView& node) { return raw->probe_kernel(node); };
    DEPUTY_TRY(own.registry.add_operator(
        &self->probe_.emplace(sdk::OperatorDescription{.name = std::string(kProbe), .lower = lower})));
  }
  const auto shared = std::make_shared<const Model>(std::move(model));
  if (own.open) {
    self->interpreter_ = DEPUTY_TRY(own.open(shared, own));
  } else {
    // It is normal for `cpu` to claim nothing of a model with one node, so that event is not logged.
    const auto on_event = [](const Event& event) {
      if (event.kind != EventKind::claimed_nothing || event.backend != "cpu") log_line(to_string(event));
    };
    self->interpreter_ = DEPUTY_TRY(create_interpreter(
        shared, {.backends = own.backends, .threads = own.threads, .on_event = on_event}, own.registry));
  }
  return self;
}

Result<sdk::Kernel> SampleRunner::probe_kernel(const sdk::NodeView& node) {
  const std::vector<uint8_t>& index = node.node().custom_options;
  const int graph = DEPUTY_TRY(parse_number<int>(std::string(index.begin(), index.end())));
  return sdk::Kernel{[this, graph](const sdk::Call&) {
    if (watched_.ok())
      watched_ = watcher_(runner(graph));  // an error that this kernel returned would be blamed on the probe
    return Status();
  }};
}

Status SampleRunner::prepare(int graph, std::span<const Shape> shapes) const {
  Runner entrance = runner(graph);
  DEPUTY_REQUIRE(std::ssize(shapes) == entrance.input_count(), "the model has {}, not {}",
                 count_of(entrance.input_count(), "input"), shapes.size());
  for (int i = 0; i < entrance.input_count(); ++i) DEPUTY_TRY(entrance.resize_input(i, shapes[i]));
  return entrance.allocate_tensors();
}

Status SampleRunner::run(const Sample& sample) {
  std::vector<Shape> shapes;
  for (const data::Array& input : sample.inputs) shapes.push_back(input.shape);
  DEPUTY_TRY(prepare(sample.graph, shapes));
  Runner entrance = runner(sample.graph);
  for (int i = 0; i < entrance.input_count(); ++i)
    DEPUTY_TRY(write_input(entrance, i, sample.inputs[i]).within("input {} ('{}')", i, entrance.input_name(i)));
  const Status invoked = entrance.invoke();
  DEPUTY_TRY(std::exchange(watched_, {}));
  return invoked;
}

std::vector<bool> callable_graphs(const Model& model) {
  std::vector<bool> callable(model.graphs.size());
  std::vector<int32_t> pending{0};
  for (const Signature& signature : model.signatures) pending.push_back(signature.graph);
  while (!pending.empty()) {
    const int graph = pending.back();
    pending.pop_back();
    if (graph < 0 || graph >= std::ssize(callable) || callable[graph]) continue;
    callable[graph] = true;
    for (const Node& node : model.graphs[graph].nodes) {
      if (const auto callees = ops::callees_of(node); callees.ok())
        pending.insert(pending.end(), callees->begin(), callees->end());
    }
  }
  return callable;
}

std::vector<bool> stored_tensors(const Graph& graph) {
  std::vector<bool> stored;
  for (const Tensor& tensor : graph.tensors) stored.push_back(tensor.data && !tensor.is_variable);
  for (const int input : graph.inputs) stored[input] = false;
  for (const Node& node : graph.nodes) {
    const bool expands = node.code == OpCode::dequantize || node.code == OpCode::densify;
    if (expands && node.inputs.size() == 1 && node.outputs.size() == 1 && node.inputs[0] != kAbsent)
      stored[node.outputs[0]] = stored[node.inputs[0]];
  }
  return stored;
}

}  // namespace deputy::quantize
