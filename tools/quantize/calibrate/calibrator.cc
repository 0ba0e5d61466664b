#include "deputy/quantize/calibrator.h"

#include <cmath>

#include "deputy/data/bytes.h"
#include "deputy/data/slot.h"
#include "deputy/quantize/calibrate/recorder.h"
#include "deputy/quantize/ranges.h"
#include "deputy/quantize/sample_runner.h"
#include "deputy/quantize/write/model_file.h"

namespace deputy::quantize {
namespace {

size_t hash_of(const Sample& sample) {
  size_t hash = sample.graph;
  for (const data::Array& input : sample.inputs)
    hash = hash * 31 + std::hash<std::string_view>()(data::as_text(input.bytes));
  return hash;
}

Status check_finite(const data::Array& value) {
  if (!data::is_floating(value.type) || (value.type == ElementType::float32 && range_of(floats_in(value.bytes)).second))
    return {};
  for (size_t i = 0; i < static_cast<size_t>(value.shape.elements()); ++i) {
    const data::Number element = data::get(value, i);
    DEPUTY_REQUIRE(std::isfinite(element), "element {} is {}", i, std::isnan(element) ? "NaN" : "infinite");
  }
  return {};
}

Status fit_input(const data::Slot& slot, data::Array& value) {
  const std::optional<Shape> shape = slot.fit(value.shape);
  DEPUTY_REQUIRE(shape && value.type == slot.tensor->type, "the value is {}{}, but {} takes {}{}", value.type,
                 value.shape, slot.label(), slot.tensor->type, slot.pattern);
  DEPUTY_REQUIRE(bit_width(value.type) == 0 || value.bytes.size() == data::byte_size(value.type, value.shape),
                 "the value for {} has {}, which do not fill {}", slot.label(), count_of(value.bytes.size(), "byte"),
                 value.shape);
  value.shape = *shape;
  return check_finite(value).within("{}", slot.label());
}

Specs integer_specs(ElementType input, ElementType output, bool allow_float, ElementType activations) {
  return {.post_training_quantization = true,
          .inference_type = activations,
          .inference_input_type = input,
          .inference_output_type = output,
          .allow_float = allow_float};
}

}  // namespace

struct Calibrator::State {
  // Keeps the samples with the lowest hashes, so that the choice does not depend on their order. They stay in order.
  void keep(Sample sample) {
    if (most_kept == 0) return;
    hashes.push_back(hash_of(sample));
    calibration.samples.push_back(std::move(sample));
    if (std::ssize(hashes) <= most_kept) return;
    const auto greatest = std::ranges::max_element(hashes) - hashes.begin();
    hashes.erase(hashes.begin() + greatest);
    calibration.samples.erase(calibration.samples.begin() + greatest);
  }

  void note(const std::vector<InputPixels>& ranges) {
    for (const InputPixels& pixels : ranges) {
      if (std::ranges::count(calibration.pixel_ranges, pixels) == 0) calibration.pixel_ranges.push_back(pixels);
    }
  }

  Status reset() {
    recorder->reset_state();
    return instance->reset();
  }

  AlignedBuffer file;
  Environment environment;
  std::shared_ptr<const Model> model;
  std::unique_ptr<Source> source;
  CalibrationData calibration;
  std::optional<Recorder> recorder;
  std::unique_ptr<SampleRunner> instance;
  std::map<int, std::vector<std::string>> shapes;  // by subgraph, as make_slots() takes them
  int entrance = 0;
  int64_t fed = 0;
  int most_kept = 0;
  std::vector<size_t> hashes;
};

Result<AlignedBuffer> add_intermediate_tensors(Bytes file) {
  Model model = *DEPUTY_TRY(read_model(file));
  add_lstm_intermediates(model);
  return write_with_attachments(model, file);
}

Calibrator::Calibrator(std::unique_ptr<State> state) : state_(std::move(state)) {}

Calibrator::~Calibrator() = default;

Result<std::unique_ptr<Calibrator>> Calibrator::create(Bytes file, Environment environment) {
  auto state = std::make_unique<State>();
  state->file = DEPUTY_TRY(AlignedBuffer::copy_of(file));
  state->environment = std::move(environment);
  state->model = DEPUTY_TRY(read_model(state->file.bytes()));
  state->source = DEPUTY_TRY(Source::make(*state->model));
  state->calibration.statistics.model = fingerprint(*state->model);
  state->recorder.emplace(*state->source, state->calibration.statistics, state->environment.threads);
  state->instance =
      DEPUTY_TRY(SampleRunner::open(*state->model, state->environment, [raw = state.get()](const Runner& runner) {
        return raw->recorder->record(runner, runner.graph_index() == raw->entrance);
      }));
  return std::unique_ptr<Calibrator>(new Calibrator(std::move(state)));
}

Result<std::unique_ptr<Calibrator>> Calibrator::create(Bytes file, const std::vector<std::string>& registerers_by_name,
                                                       const std::vector<Registerer>& registerers_by_function) {
  Environment environment;
  for (const std::string& name : registerers_by_name) DEPUTY_TRY(environment.registry.add_registerer_by_name(name));
  for (const Registerer& registerer : registerers_by_function)
    DEPUTY_TRY(environment.registry.add_registerer(registerer));
  return create(file, std::move(environment));
}

const Model& Calibrator::model() const { return *state_->model; }

Result<int> Calibrator::find_graph(std::string_view signature) const { return find_function(model(), signature); }

void Calibrator::keep_samples(int count) { state_->most_kept = std::max(count, 0); }

void Calibrator::reset_state_for_each_sample(bool resets) { state_->calibration.resets_state = resets; }

Status Calibrator::prepare(std::string_view signature, const std::optional<std::vector<Shape>>& shapes) {
  const int graph = DEPUTY_TRY(find_graph(signature));
  if (shapes) {
    DEPUTY_TRY(state_->instance->prepare(graph, *shapes));
    state_->shapes[graph].clear();
    for (const Shape& shape : *shapes) state_->shapes[graph].push_back(to_string(shape));
  }
  DEPUTY_TRY(state_->instance->runner(graph).allocate_tensors());
  return state_->reset();
}

Status Calibrator::feed(std::vector<data::Array> inputs, std::string_view signature,
                        const data::PictureOptions& picture) {
  const auto graph = DEPUTY_TRY(find_graph(signature));
  Sample sample{format("sample {}", state_->fed++), graph, std::move(inputs)};
  const std::vector<data::Slot> slots = DEPUTY_TRY(data::make_slots(model(), state_->shapes[graph], graph));
  const std::vector<InputPixels> ranges =
      DEPUTY_TRY(scale_pixels(slots, picture, sample.inputs).within("{}", sample.label));
  DEPUTY_TRY(feed_sample(std::move(sample)));
  state_->note(ranges);
  return {};
}

Status Calibrator::feed_sample(Sample sample) {
  State& state = *state_;
  const std::vector<data::Slot> slots = DEPUTY_TRY(data::make_slots(model(), state.shapes[sample.graph], sample.graph));
  DEPUTY_REQUIRE(sample.inputs.size() == slots.size(), "{} has {}, but the model's inputs are {}", sample.label,
                 count_of(sample.inputs.size(), "value"), list_names(slots));
  for (const data::Slot& slot : slots)
    DEPUTY_TRY(fit_input(slot, sample.inputs[slot.index]).within("{}", sample.label));
  if (state.calibration.resets_state) DEPUTY_TRY(state.reset());
  state.entrance = sample.graph;
  DEPUTY_TRY(state.instance->run(sample).within("{}", sample.label));
  ++state.calibration.statistics.samples;
  state.keep(std::move(sample));
  return {};
}

Status Calibrator::feed_files(const DataOptions& data, std::string_view signature, const SampleShard& shard) {
  const int graph = DEPUTY_TRY(find_graph(signature));
  DataOptions options = data;
  if (options.shapes.empty()) options.shapes = state_->shapes[graph];
  SampleFiles files = DEPUTY_TRY(SampleFiles::open(model(), graph, options));
  state_->shapes[graph] = options.shapes;
  const int count = std::min(files.count(), shard.limit);
  DEPUTY_REQUIRE(shard.count > 0 && shard.index >= 0 && shard.index < count,
                 "there are no samples for this shard: the data has {}", count);
  for (int64_t i = shard.index; i < count; i += shard.count) {
    const int index = static_cast<int>(i);
    // Allocating comes first, so that a sample past the limits is never read.
    const std::vector<Shape> shapes = DEPUTY_TRY(files.shapes(index));
    DEPUTY_TRY(state_->instance->prepare(graph, shapes).within("{}", files.label(index)));
    DEPUTY_TRY(feed_sample(DEPUTY_TRY(files.read(index))));
    DEPUTY_TRY(state_->environment.note("calibrating", index + 1, count));
  }
  state_->note(files.pixel_ranges());
  return {};
}

const Statistics& Calibrator::statistics() const { return state_->calibration.statistics; }

const std::vector<InputPixels>& Calibrator::pixel_ranges() const { return state_->calibration.pixel_ranges; }

Status Calibrator::merge(const Statistics& other) { return state_->calibration.statistics.merge(other); }

Result<AlignedBuffer> Calibrator::calibrate(const RangeChoice& choice) const {
  DEPUTY_REQUIRE(statistics().samples > 0, "there are no samples");
  Model calibrated = model();
  for (const auto& [place, tensor] : statistics().tensors) {
    const bool exists = place.graph >= 0 && place.graph < std::ssize(calibrated.graphs) && place.index >= 0 &&
                        place.index < std::ssize(calibrated.graphs[place.graph].tensors);
    const Range range = choose_range(tensor.values, choice);
    if (!exists || range.empty() || tensor.values.non_finite > 0) continue;
    Quantization& quantization = calibrated.graphs[place.graph].tensors[place.index].quantization;
    quantization.min = {static_cast<float>(range.min)};
    quantization.max = {static_cast<float>(range.max)};
  }
  return write_with_attachments(calibrated, state_->file.bytes());
}

Result<Quantized> Calibrator::quantize(const Request& request) const {
  return quantize::quantize(state_->file.bytes(), request, state_->calibration, state_->environment);
}

Result<AlignedBuffer> Calibrator::quantize_model(ElementType input, ElementType output, bool allow_float,
                                                 ElementType activations, ElementType bias,
                                                 bool disable_per_channel) const {
  Request request{integer_specs(input, output, allow_float, activations)};
  request.specs.bias_type = bias;
  request.specs.disable_per_channel = disable_per_channel;
  return std::move(DEPUTY_TRY(quantize(request)).file);
}

Result<AlignedBuffer> Calibrator::quantize_model(ElementType input, ElementType output, bool allow_float,
                                                 const std::string& operator_output_name) const {
  Request request{integer_specs(input, output, allow_float, ElementType::int8)};
  request.specs.only_nodes = {operator_output_name};
  return std::move(DEPUTY_TRY(quantize(request)).file);
}

}  // namespace deputy::quantize
