// Each quantized layer beside its float twin, and beside the float model.
#include "deputy/quantize/evaluate/candidate.h"
#include "deputy/quantize/sample_runner.h"
#include "deputy/quantize/shadow.h"

namespace deputy::quantize {
namespace {

// Beyond `domain` the next layers give the same result for any value, so a difference there is not counted.
std::vector<float> clamped(std::vector<float> values, const Range& domain) {
  for (float& value : values) value = static_cast<float>(domain.clamp(value));
  return values;
}

class LayerMeter {
 public:
  LayerMeter(const Job& job, Candidate& candidate, const SampleRunner& floats)
      : job_(job), attempt_(candidate), floats_(floats) {}

  Status add_twins(const Environment& environment) {
    for (Layer& layer : attempt_.layers) {
      if (layer.form == Form::float32 || layer.written < 0) continue;
      twins_.emplace(layer.place, DEPUTY_TRY(Twin::of(job_.source.model, layer.place, environment)));
    }
    return {};
  }

  Status reset() {
    for (auto& entry : twins_) DEPUTY_TRY(entry.second.reset());
    return {};
  }

  Status watch(const Runner& quantized, bool is_entry_point) {
    for (Layer& layer : attempt_.layers) {
      if (layer.place.graph != quantized.graph_index() || layer.written < 0) continue;
      DEPUTY_TRY(measure(layer, quantized, is_entry_point)
                     .within("{}", job_.source.graphs[layer.place.graph].label(layer.place.index)));
    }
    return {};
  }

 private:
  Status measure(Layer& layer, const Runner& quantized, bool is_entry_point) {
    const FloatGraph& graph = job_.source.graphs[layer.place.graph];
    const Node& node = quantized.graph().nodes[layer.written];
    if (node.outputs.empty() || !graph.is_float(graph.node(layer.place.index).outputs[0])) return {};
    const int tensor = graph.node(layer.place.index).outputs[0];
    const Range domain = domain_of(graph, tensor, layer.form == Form::int8 || layer.form == Form::uint8 ? 8 : 16);
    const bool is_unfused =
        layer.form == Form::int4 && quantized.graph().tensors[node.outputs[0]].name != graph.tensor(tensor).name;
    const TensorView output =
        quantized.tensor(quantized.graph().nodes[layer.written + (is_unfused ? 1 : 0)].outputs[0]);
    const std::vector<float> got = clamped(real_values(output), domain);

    // A subgraph that is called may run a different number of times in the two models.
    if (is_entry_point) {
      if (!layer.accumulated) layer.accumulated.emplace();
      layer.accumulated->add(got, clamped(real_values(floats_.runner(graph.index).tensor(tensor)), domain));
    }
    const auto twin = twins_.find(layer.place);
    if (twin == twins_.end()) return {};
    std::vector<TensorView> inputs;
    for (const int position : twin->second.inputs()) inputs.push_back(quantized.tensor(node.inputs[position]));
    DEPUTY_TRY(twin->second.run(inputs));
    const Range representable = Encoding::of(*output.info).range();
    if (!layer.own) layer.own.emplace();
    layer.own->add(got, clamped(twin->second.output(), domain), representable);
    if (is_integer(layer.form) && !layer.own->seen.empty())
      layer.range_use = layer.own->seen.within(representable).width() / representable.width();
    return {};
  }

  const Job& job_;
  Candidate& attempt_;
  const SampleRunner& floats_;
  std::map<Place, Twin> twins_;
};

}  // namespace

Status measure_layers(const Job& job, const Model& original, const CalibrationData& calibration,
                      const Environment& environment, Candidate& candidate) {
  const auto floats =
      DEPUTY_TRY(SampleRunner::open(original, environment.trusted(), [](const Runner&) { return Status(); }));
  LayerMeter meter(job, candidate, *floats);
  DEPUTY_TRY(meter.add_twins(environment));
  int entrance = 0;
  const auto quantized = DEPUTY_TRY(SampleRunner::open(candidate.model, environment, [&](const Runner& runner) {
    return meter.watch(runner, runner.graph_index() == entrance);
  }));
  int done = 0;
  for (const Sample& sample : calibration.samples) {
    if (calibration.resets_state) {
      DEPUTY_TRY(floats->reset());
      DEPUTY_TRY(quantized->reset());
      DEPUTY_TRY(meter.reset());
    }
    entrance = sample.graph;
    DEPUTY_TRY(floats->run(sample).within("{}", sample.label));
    DEPUTY_TRY(quantized->run(sample).within("{}", sample.label));
    DEPUTY_TRY(environment.note("measuring layers", ++done, static_cast<int>(calibration.samples.size())));
  }
  return {};
}

}  // namespace deputy::quantize
