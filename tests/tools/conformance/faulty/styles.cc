// Ways in which an honest backend may differ from the reference.
#include <thread>

#include "float_kernel.h"

namespace deputy::faulty {
namespace {

Style rounded_once(const char* name, const When& when, double (*round)(double)) {
  return {.name = name, .wrap = [=](const Site& site, Step right) -> Step {
            if (!when(site)) return right;
            return [=, kernel = std::make_shared<FloatKernel>(site)](const Call& call) -> Status {
              kernel->load(call);
              DEPUTY_TRY(kernel->run());
              kernel->store(call, round);
              return {};
            };
          }};
}

bool requantizes(const Site& site) { return has_weights(site.node()) || site.is(add) || site.is(sub) || site.is(mul); }

bool has_true_value(const Site& site) {
  return (requantizes(site) || site.is(exp) || site.is(logistic) || site.is(tanh)) && is_quantized_node(site.view, 16);
}

// An int8 convolution hands its results to the ADD after it, saturated as ever but not rounded.
class AddFusion {
 public:
  Step operator()(const Site& site, Step right) {
    if (site.is(conv_2d, kInt8) && is_quantized_node(site.view) && only_feeds(site, add)) return convolution(site);
    if (!site.is(add, kInt8)) return right;
    Kernels fused;
    for (const int tensor : site.node().inputs) fused.insert(waiting_.extract(tensor));
    if (fused.empty()) return right;
    return [fused, kernel = std::make_shared<FloatKernel>(site)](const Call& call) -> Status {
      kernel->load(call);
      for (const auto& [tensor, producer] : fused)
        std::ranges::copy(producer->results(), kernel->values(tensor).begin());
      DEPUTY_TRY(kernel->run());
      kernel->store(call, to_nearest);
      return {};
    };
  }

 private:
  using Kernels = std::map<int, std::shared_ptr<FloatKernel>>;  // by their outputs

  Step convolution(const Site& site) {
    const auto kernel = waiting_[site.node().outputs[0]] = std::make_shared<FloatKernel>(site);
    const Quantization& range = site.view.output().quantization;
    const float low = (INT8_MIN - range.zero_point()) * range.scale();
    const float high = (INT8_MAX - range.zero_point()) * range.scale();
    return [=](const Call& call) -> Status {
      kernel->load(call);
      DEPUTY_TRY(kernel->run());
      const ops::Bounds activation = kernel->activation();
      for (float& real : kernel->results())
        real = std::clamp(std::clamp(real, activation.min, activation.max), low, high);
      return {};
    };
  }

  Kernels waiting_;
};

// A value that is too large for 16 bits stays as it is, since to overflow is a fault.
void round_to_16_bits(std::span<std::byte> bytes) {
  for (float& value : std::span(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float))) {
    if (std::abs(value) <= 65504) value = to_float(to_float16(value));
  }
}

Step store_results_in_16_bits(const Site&, Step right) {
  return [right = std::move(right)](const Call& call) -> Status {
    DEPUTY_TRY(right(call));
    for (int output = 0; output < call.output_count(); ++output) {
      if (call.output(output).type == kFloat) round_to_16_bits(call.write<std::byte>(output));
    }
    return {};
  };
}

// Weights are inputs too. State stays in the host's memory.
Runner store_inputs_in_16_bits(const sdk::Partition& partition) {
  const auto buffers = std::make_shared<Buffers>(partition);
  std::vector<int> floats;
  for (const int index : partition.inputs()) {
    const Tensor& tensor = partition.graph().tensor(index);
    if (tensor.type == kFloat && !tensor.is_variable) buffers->allocate(floats.emplace_back(index), tensor.byte_size());
  }
  return [=](const sdk::Run& run, sdk::Program& right) {
    for (const int tensor : floats) {
      const std::span<std::byte> copy = (*buffers)[tensor];
      std::copy_n(bytes_of(run, tensor).begin(), copy.size(), copy.begin());
      round_to_16_bits(copy);
    }
    return buffers->run(right, run);
  };
}

}  // namespace

std::vector<Style> styles() {
  return {
      rounded_once(
          "truncating", [](const Site& site) { return requantizes(site) && is_quantized_node(site.view); },
          [](double value) { return std::floor(value); }),
      rounded_once("true_value", has_true_value, to_nearest),
      {.name = "fused_add", .wrap = AddFusion()},
      {.name = "fp16", .wrap = store_results_in_16_bits, .wrap_program = store_inputs_in_16_bits},
      misread(
          "slow_compiler", [](const Site& site) { return site.view.index() == site.partition.nodes()[0]; },
          [](const Site&) { std::this_thread::sleep_for(std::chrono::seconds(1)); }),
  };
}

}  // namespace deputy::faulty
