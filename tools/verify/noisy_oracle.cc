#include "deputy/verify/noisy_oracle.h"

#include <cmath>
#include <random>

#include "deputy/reference/backend.h"

namespace deputy::verify {
namespace {

// Such a node rounds its float input to 8 bits, in a way of its backend's choosing, or not at all.
bool has_dynamic_range(const ops::Operands& node) {
  if (node[0].type != ElementType::float32 || node.output().type != ElementType::float32) return false;
  for (int i = 1; i < node.size(); ++i) {
    if (node.has(i) && bit_width(node[i].type) <= 8 && (!node[i].quantization.empty() || node[i].quantization.blocks))
      return true;
  }
  return false;
}

// How much one operand may be off.
struct Noise {
  int input;
  bool is_computed;      // by an earlier node, which may be off by its bound
  int64_t terms_before;  // of that node
  double relative;       // stands for the rounding of this node's sums
  double of_range;       // a share of the largest magnitude
};

class NoisyOracle final : public sdk::Backend {
 public:
  NoisyOracle(const Accuracy& accuracy, int pattern) : accuracy_(accuracy), pattern_(pattern), random_(pattern) {}

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }
  int group(const sdk::NodeView&) override { return DEPUTY_GROUP_ALONE; }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      kernel.run = [this, plain = kernel.run, noises = noises_for(node)](const sdk::Call& call) {
        return run(plain, noises, call);
      };
      return kernel;
    });
  }

 private:
  std::vector<Noise> noises_for(const sdk::NodeView& node) const {
    const sdk::GraphView& graph = node.graph();
    const int64_t terms = node.has_static_shapes() ? terms_of(node) : 1;
    const double summing = terms > 1 ? 4 * Accuracy().roundoff() * std::sqrt(static_cast<double>(terms)) : 0;
    std::vector<Noise> noises;
    for (int i = 0; i < node.size(); ++i) {
      const int tensor = node.node().inputs[i];
      if (!node.has(i) || graph.has_value(tensor) || !io::is_numeric(node[i].type)) continue;
      const int producer = graph.raw().tensors[tensor]->producer;
      const bool is_static = producer >= 0 && graph.node(producer).has_static_shapes();
      noises.push_back({i, producer >= 0 || node[i].is_variable, is_static ? terms_of(graph.node(producer)) : 1,
                        summing + (accuracy_.half ? 2 * accuracy_.roundoff() : 0),
                        has_dynamic_range(node) ? 1.0 / 254 : 0});
    }
    return noises;
  }

  // All up and all down come third and fourth: they find what a random pattern averages away.
  int sign() { return pattern_ == 3 ? 1 : pattern_ == 4 ? -1 : (random_() & 0x100) != 0 ? 1 : -1; }

  void disturb(const Tensor& tensor, io::Array& array, const Noise& noise) {
    const bool is_float = io::is_floating(array.type);
    double range = 0;
    for (int64_t i = 0; is_float && noise.of_range > 0 && i < array.shape.elements(); ++i)
      range = std::max(range, std::abs(static_cast<double>(io::get(array, i))));
    for (int64_t i = 0; i < array.shape.elements(); ++i) {
      const io::Number value = io::get(array, i);
      const double size = std::abs(static_cast<double>(value));
      double amount = noise.is_computed ? accuracy_.bound(tensor, size, noise.terms_before) : 0;
      if (is_float) amount += noise.relative * size + noise.of_range * range;
      if (amount > 0 && std::isfinite(amount)) io::set(array, i, value + sign() * amount);
    }
  }

  Status run(const std::function<Status(const sdk::Call&)>& plain, const std::vector<Noise>& noises,
             const sdk::Call& call) {
    std::vector<std::pair<std::span<std::byte>, std::vector<std::byte>>> originals;
    for (const Noise& noise : noises) {
      const Tensor& tensor = call[noise.input];
      const std::span<std::byte> memory = call.state<std::byte>(noise.input);
      io::Array array{tensor.type, tensor.shape, {memory.begin(), memory.end()}};
      if (!tensor.is_variable) originals.emplace_back(memory, array.bytes);
      disturb(tensor, array, noise);
      std::ranges::copy(array.bytes, memory.begin());
    }
    Status status = plain(call);
    for (auto original = originals.rbegin(); original != originals.rend(); ++original)
      std::ranges::copy(original->second, original->first.begin());
    return status;
  }

  Accuracy accuracy_;
  int pattern_;
  std::minstd_rand random_;
};

}  // namespace

int64_t terms_of(const ops::Operands& node) {
  using enum OpCode;
  const auto per = [](int64_t total, int64_t parts) {
    return std::max<int64_t>(total / std::max<int64_t>(parts, 1), 2);
  };
  const auto last = [](const Tensor& tensor) { return tensor.shape.rank() > 0 ? tensor.shape.back() : 1; };
  switch (node.node().code) {
    case conv_2d:
    case depthwise_conv_2d:
    case transpose_conv:
    case conv_3d:
    case conv_3d_transpose:
    case fully_connected: return per(node[1].shape.elements(), last(node.output()));
    case batch_matmul: return per(std::max(node[1].shape[node[1].shape.rank() - 2], last(node[1])), 1);
    case mean:
    case sum:
    case reduce_prod: return per(node[0].shape.elements(), node.output().shape.elements());
    case softmax:
    case log_softmax:
    case l2_normalization:
    case local_response_normalization: return per(last(node[0]), 1);
    case average_pool_2d:
    case l2_pool_2d:
    case resize_bilinear: return per(node[0].shape.elements(), int64_t{node[0].shape[0]} * last(node[0]));
    case add_n: return per(node.size(), 1);
    case cumsum:
    case rfft2d:
    case segment_sum:
    case unsorted_segment_sum:
    case rnn:
    case svdf:
    case lstm:
    case unidirectional_sequence_rnn:
    case bidirectional_sequence_rnn:
    case unidirectional_sequence_lstm:
    case bidirectional_sequence_lstm: return per(node[0].shape.elements(), 1);
    case custom:
      return node.node().custom_name == "Convolution2DTransposeBias"
                 ? per(node[1].shape.elements(), last(node.output()))
                 : 1;
    default: return 1;
  }
}

sdk::BackendDescription noisy_oracle(const Accuracy& accuracy, int pattern) {
  return {.name = "noisy reference",
          .flags = DEPUTY_BACKEND_DYNAMIC_SHAPES,
          .create = [=](const sdk::Config&) -> sdk::Created {
            return std::make_unique<NoisyOracle>(accuracy, pattern + 1);
          }};
}

}  // namespace deputy::verify
