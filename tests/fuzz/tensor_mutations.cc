#include <algorithm>
#include <numeric>

#include "mutator.h"

namespace deputy::fuzz {
namespace {

constexpr size_t kLargestConstant = 4096;  // bytes

class TensorMutation {
 public:
  TensorMutation(Model& model, Graph& graph, Dice& dice)
      : model_(model), graph_(graph), dice_(dice), index_(dice.below(graph.tensors.size())) {}

  void apply() {
    using M = TensorMutation;
    (this->*dice_.one_of({&M::change_dimension, &M::change_dimension_everywhere, &M::change_dimension_everywhere,
                          &M::change_rank, &M::change_type, &M::change_type_everywhere, &M::change_scale,
                          &M::change_quantization, &M::change_value, &M::change_value, &M::change_role,
                          &M::change_rare_property}))();
  }

 private:
  Tensor& tensor() { return graph_.tensors[index_]; }
  void set_data(Tensor& target, Bytes bytes) { target.data = model_.keep(bytes).value(); }

  // Gives a tensor as many values and scales as its shape and type call for.
  void repair(Tensor& target) {
    if (!Shape::checked(target.shape.dims()).ok() || dice_.one_in(32)) return;
    Quantization& quantization = target.quantization;
    if (quantization.per_channel() && quantization.axis >= 0 && quantization.axis < target.shape.rank()) {
      const size_t count = std::min(target.shape[quantization.axis], 256);
      quantization.scales.resize(count, quantization.scales[0]);
      quantization.zero_points.resize(count);
    }
    if (!target.data || target.sparsity || std::cmp_greater(target.shape.elements(), kLargestConstant)) return;
    if (target.type == ElementType::string) return set_data(target, dice_.strings(target.shape.elements()));
    std::vector<std::byte> bytes(std::min(target.byte_size(), kLargestConstant));
    for (size_t i = 0; i < bytes.size() && !target.data->empty(); ++i)
      bytes[i] = (*target.data)[i % target.data->size()];
    set_data(target, bytes);
  }

  void change_dimension() {
    if (tensor().shape.rank() > 0) tensor().shape[dice_.below(tensor().shape.rank())] = dice_.dimension();
    repair(tensor());
  }

  // Operands that agreed in a dimension still do, so the node stays valid.
  void change_dimension_everywhere() {
    if (tensor().shape.rank() == 0) return;
    const int axis = dice_.below(tensor().shape.rank());
    const int32_t from = tensor().shape[axis];
    const int32_t to = dice_.dimension();
    const bool on_any_axis = dice_.one_in(2);
    for (Tensor& other : graph_.tensors) {
      const Shape before = other.shape;
      for (int a = 0; a < before.rank(); ++a) {
        if (before[a] == from && (on_any_axis || a == axis)) other.shape[a] = to;
      }
      if (other.shape != before) repair(other);
    }
  }

  void change_rank() {
    std::vector<int32_t> dims(tensor().shape.begin(), tensor().shape.end());
    do {
      if (dims.size() == Shape::kMaxRank || (!dims.empty() && dice_.one_in(2))) {
        dims.erase(dims.begin() + dice_.below(dims.size()));
      } else {
        dims.insert(dims.begin() + dice_.below(dims.size() + 1), dice_.one_in(2) ? 1 : dice_.dimension());
      }
    } while (dice_.one_in(3));
    tensor().shape = Shape(dims);
    repair(tensor());
  }

  void retype(Tensor& target, ElementType type) {
    // Shapes, axes and indices keep their meaning in the wider type.
    if (target.data && target.type == ElementType::int32 && type == ElementType::int64) {
      const std::span narrow(reinterpret_cast<const int32_t*>(target.data->data()), target.data->size() / 4);
      const std::vector<int64_t> wide(narrow.begin(), narrow.end());
      set_data(target, std::as_bytes(std::span(wide)));
    }
    target.type = type;
    if (bit_width(type) <= 16 && target.quantization.empty() && !dice_.one_in(4)) {
      target.quantization = Quantization::per_tensor(0x1p-7f, 0);
    }
    repair(target);
  }

  void change_type() { retype(tensor(), dice_.type()); }

  void change_type_everywhere() {
    const ElementType from = tensor().type;
    const ElementType to = dice_.type();
    for (Tensor& other : graph_.tensors) {
      if (other.type == from) retype(other, to);
    }
  }

  // Many operators want one quantization for all their operands, so those that shared it may go on doing so.
  void change_scale() {
    const Quantization before = tensor().quantization;
    Quantization after = before.empty() ? Quantization::per_tensor(1, 0) : before;
    if (dice_.one_in(2) || after.zero_points.empty()) {
      dice_.pick(after.scales) = dice_.real();
    } else {
      dice_.pick(after.zero_points) = static_cast<int32_t>(dice_.integer());
    }
    tensor().quantization = after;
    if (before.empty() || dice_.one_in(2)) return;
    for (Tensor& other : graph_.tensors) {
      if (other.quantization == before) other.quantization = after;
    }
  }

  void change_quantization() {
    if (dice_.one_in(4)) return quantize_in_blocks();
    const size_t count = dice_.below(3);
    tensor().quantization = {std::vector(count, 0.25f), std::vector(count, 0), dice_.below(tensor().shape.rank() + 1)};
    repair(tensor());
  }

  void quantize_in_blocks() {
    const int block_size = dice_.one_in(4) ? static_cast<int32_t>(dice_.integer()) : 1 << dice_.below(6);
    Tensor scales{
        .type = dice_.one_in(4) ? dice_.type() : ElementType::float16, .shape = tensor().shape, .data = Bytes()};
    if (const int rank = scales.shape.rank(); rank > 0 && block_size > 0) scales.shape[rank - 1] /= block_size;
    repair(scales);
    const int added = static_cast<int>(graph_.tensors.size());
    graph_.tensors.push_back(scales);
    BlockQuantization blocks{added, dice_.one_in(4) ? dice_.below(graph_.tensors.size()) : kAbsent, block_size};
    if (dice_.one_in(4)) blocks.axes = std::vector(dice_.below(3), dice_.below(4));
    tensor().quantization = {.blocks = blocks};
  }

  void change_value() {
    if (!tensor().data) return;
    std::vector<std::byte> bytes(tensor().data->begin(), tensor().data->end());
    dice_.one_in(4) ? dice_.fill(tensor().type, bytes) : dice_.spoil(tensor().type, bytes);
    set_data(tensor(), bytes);
  }

  // A constant that becomes an input keeps its value, which is then fed to it. Nodes that read it become dynamic.
  void change_role() {
    if (std::erase(graph_.inputs, index_) == 0) {
      if (tensor().data || std::exchange(tensor().is_variable, false)) graph_.inputs.push_back(index_);
    } else if (dice_.one_in(4)) {
      tensor().is_variable = true;
      tensor().data.reset();
    } else if (!tensor().data) {
      tensor().data = Bytes();
      repair(tensor());
      change_value();
    }
  }

  void change_rare_property() {
    if (dice_.one_in(3)) {
      tensor().signature.assign(tensor().shape.begin(), tensor().shape.end());
      if (!tensor().signature.empty()) dice_.pick(tensor().signature) = -1;
    } else if (!tensor().sparsity) {
      make_sparse();
    } else if (Sparsity& sparsity = *tensor().sparsity; !sparsity.dimensions.empty()) {
      Sparsity::Dimension& level = dice_.pick(sparsity.dimensions);
      auto& list = *dice_.one_of({&sparsity.traversal_order, &sparsity.block_map, &level.segments, &level.indices});
      (list.empty() ? level.dense_size : dice_.pick(list)) = static_cast<int32_t>(dice_.integer());
    }
  }

  // The last axis is compressed, perhaps in blocks, and has all its values.
  void make_sparse() {
    const Shape& shape = tensor().shape;
    if (!tensor().data || shape.rank() == 0 || !Shape::checked(shape.dims()).ok()) return;
    if (shape.elements() == 0 || shape.elements() > 256) return;
    const int block = shape.back() % 2 == 0 && dice_.one_in(2) ? 2 : 1;
    Sparsity sparsity{std::vector<int32_t>(shape.rank() + block - 1)};
    std::iota(sparsity.traversal_order.begin(), sparsity.traversal_order.end(), 0);
    for (const int32_t size : shape) sparsity.dimensions.push_back({.dense_size = size});
    Sparsity::Dimension& last = sparsity.dimensions.back() = {.compressed = true, .segments = {0}};
    for (int64_t row = 0; row < shape.elements() / shape.back(); ++row) {
      for (int index = 0; index < shape.back() / block; ++index) last.indices.push_back(index);
      last.segments.push_back(static_cast<int32_t>(last.indices.size()));
    }
    if (block > 1) {
      sparsity.block_map = {shape.rank() - 1};
      sparsity.dimensions.push_back({.dense_size = block});
    }
    tensor().sparsity = sparsity;
  }

  Model& model_;
  Graph& graph_;
  Dice& dice_;
  int index_;
};

}  // namespace

void mutate_tensor(Model& model, Graph& graph, Dice& dice) {
  if (!graph.tensors.empty()) TensorMutation(model, graph, dice).apply();
}

}  // namespace deputy::fuzz
