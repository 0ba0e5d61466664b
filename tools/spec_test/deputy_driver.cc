#include <algorithm>

#include "deputy/drivers/drivers.h"

namespace deputy::drivers {
namespace {

Port make_port(const std::string& name, const TensorView& view) {
  return {name, view.info->name, view.info->type, view.shape};
}

Output copy_output(const TensorView& view) {
  Output output{{view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}}};
  if (const Quantization& quantization = view.info->quantization; quantization.scales.size() == 1) {
    output.scale = quantization.scale();
    output.zero_point = quantization.zero_point();
  }
  return output;
}

class DeputyDriver final : public Driver {
 public:
  DeputyDriver(InterpreterOptions options, Registry registry)
      : options_(std::move(options)), registry_(std::move(registry)) {}

 private:
  Result<Loaded> load(const std::string& path, const std::string& signature) override {
    const auto model = DEPUTY_TRY(deputy::load_model(path));
    std::vector<std::string> keys;
    for (const Signature& each : model->signatures) keys.push_back(each.key);
    Loaded loaded{DEPUTY_TRY(choose_signature(keys, signature))};
    interpreter_ = DEPUTY_TRY(create_interpreter(model, options_, registry_));
    runner_ = keys.empty() ? interpreter_->subgraph_runner(0) : DEPUTY_TRY(interpreter_->signature(loaded.signature));
    for (int i = 0; i < runner_->input_count(); ++i) {
      loaded.inputs.push_back(make_port(runner_->input_name(i), runner_->input(i)));
    }
    for (int i = 0; i < runner_->output_count(); ++i) {
      loaded.outputs.push_back(make_port(runner_->output_name(i), runner_->output(i)));
    }
    return loaded;
  }

  Status resize(int input, const Shape& shape) override {
    DEPUTY_TRY(runner_->resize_input(input, shape));
    was_resized_ = true;
    return {};
  }

  Status check_runtime_limits() override { return runner_->allocate_tensors(); }

  Status feed(int input, const data::Array& value) {
    if (value.type == ElementType::string) return runner_->set_strings(input, value.bytes);
    const std::span<std::byte> target = runner_->input(input).bytes;
    // A model can list one tensor as two inputs, which were then given different shapes.
    DEPUTY_REQUIRE(target.size() == value.bytes.size(), "input '{}' has room for {} bytes, but its value has {}",
                   inputs()[input].name, target.size(), value.bytes.size());
    std::ranges::copy(value.bytes, target.begin());
    return {};
  }

  Result<std::vector<Output>> run(const std::vector<data::Array>& values) override {
    DEPUTY_TRY(runner_->allocate_tensors());
    if (std::exchange(was_resized_, false)) DEPUTY_TRY(interpreter_->reset_variable_tensors());
    for (int i = 0; i < runner_->input_count(); ++i) DEPUTY_TRY(feed(i, values[i]));
    DEPUTY_TRY(runner_->invoke());
    std::vector<Output> results;
    for (int i = 0; i < runner_->output_count(); ++i) results.push_back(copy_output(runner_->output(i)));
    return results;
  }

  InterpreterOptions options_;
  Registry registry_;
  std::unique_ptr<Interpreter> interpreter_;
  std::optional<Runner> runner_;
  bool was_resized_ = false;
};

}  // namespace

std::unique_ptr<Driver> make_deputy_driver(InterpreterOptions options, Registry registry) {
  return std::make_unique<DeputyDriver>(std::move(options), std::move(registry));
}

}  // namespace deputy::drivers
