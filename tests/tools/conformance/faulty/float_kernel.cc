#include "float_kernel.h"

#include <stdexcept>

#include "deputy/reference/backend.h"

namespace deputy::faulty {

bool is_fixed_point(const Tensor& tensor, int max_bits) {
  const bool has_type = tensor.type == kInt8 || tensor.type == ElementType::uint8 || tensor.type == ElementType::int16;
  return has_type && bit_width(tensor.type) <= max_bits && tensor.quantization.scales.size() == 1;
}

bool is_quantized_node(const sdk::NodeView& node, int max_bits) {
  if (node.output_count() != 1 || !is_fixed_point(node.output(), max_bits) || !is_fixed_point(node[0], max_bits))
    return false;
  if (!has_weights(node.node())) return node.size() == 1 || (node.size() == 2 && is_fixed_point(node[1], max_bits));
  return bit_width(node[1].type) == 8 && !node[1].quantization.empty();
}

double sum_scale(const ops::Operands& in, int channel) {
  return double{in[0].quantization.scale()} * in[1].quantization.scale(channel);
}

FloatKernel::FloatKernel(const Site& site) : buffers_(site.partition), output_(site.node().outputs[0]) {
  if (const AttributeValue* fused = site.node().attributes.find(kActivation))
    activation_ = ops::bounds_of(static_cast<ops::Activation>(std::get<int64_t>(*fused)));
  std::vector<int32_t> tensors = site.node().inputs;
  std::erase(tensors, kAbsent);
  tensors.push_back(output_);

  const int32_t index = site.view.index();
  sdk::Compiled compiled =
      compile_nodes(site.partition.graph(), {&index, 1}, {output_}, [&](const sdk::Partition& own) {
        const sdk::NodeView view = own.graph().node(index);
        const Site copy{own, view, site.threads, site.first_sizes};
        set_attribute(copy.node(), kActivation, 0);
        for (const int tensor : tensors) {
          copy.tensor(tensor).type = kFloat;
          copy.tensor(tensor).quantization = {};
          buffers_.allocate(tensor, copy.tensor(tensor).byte_size());
        }
        return sdk::compile_sequence(own, reference::lower);
      });
  if (!compiled.ok()) throw std::runtime_error(compiled.error().message());
  program_ = std::move(compiled).value();
  scratch_.resize(program_->scratch_size());
}

std::span<float> FloatKernel::values(int tensor) const {
  return {reinterpret_cast<float*>(buffers_[tensor].data()), buffers_[tensor].size() / sizeof(float)};
}

void FloatKernel::load(const Call& call) {
  for (int input = 0; input < call.size(); ++input) {
    if (!call.has(input)) continue;
    const Tensor& tensor = call[input];
    const Quantization& quantization = tensor.quantization;
    const std::span<float> reals = values(call.node().inputs[input]);
    const bool is_bias = input == 2;  // whose own scale does not count
    const bool has_channels = !is_bias && quantization.per_channel();
    const int64_t run_length = has_channels ? tensor.shape.elements(quantization.axis + 1, tensor.shape.rank()) : 1;
    visit_type<int8_t, uint8_t, int16_t, int32_t, int64_t>(tensor.type, [&]<class T>(T) {
      const std::span<const T> stored = call.read<T>(input);
      for (int i = 0; i < std::ssize(stored); ++i) {
        const int channel = has_channels ? i / run_length % std::ssize(quantization.scales) : 0;
        reals[i] = is_bias ? stored[i] * sum_scale(call, i)
                           : (stored[i] - quantization.zero_point(channel)) * double{quantization.scale(channel)};
      }
    });
  }
}

Status FloatKernel::run() { return buffers_.run(*program_, scratch_.data()); }

void FloatKernel::store(const Call& call, double (*round)(double)) const {
  const Quantization& quantization = call.output().quantization;
  visit_type<int8_t, uint8_t, int16_t>(call.output().type, [&]<class T>(T) {
    std::ranges::transform(results(), call.write<T>().begin(), [&](float real) {
      const double steps = round(std::clamp(real, activation_.min, activation_.max) / double{quantization.scale()});
      return static_cast<T>(std::clamp<double>(steps + quantization.zero_point(), std::numeric_limits<T>::min(),
                                               std::numeric_limits<T>::max()));
    });
  });
}

}  // namespace deputy::faulty
