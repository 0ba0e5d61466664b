#include "deputy/ops/scatter.h"

#include "deputy/reference/indices.h"
#include "deputy/reference/moving.h"

namespace deputy::reference {
namespace {

using namespace ops;

enum class Update { replace, add, multiply, maximum, minimum };

template <class T>
T updated(Update how, T old, T update) {
  if constexpr (std::is_same_v<T, Float16>) {
    return to_float16(updated(how, to_float(old), to_float(update)));
  } else {
    switch (how) {
      case Update::replace: break;
      case Update::add: return static_cast<T>(old + update);
      case Update::multiply: return static_cast<T>(old * update);
      case Update::maximum: return std::max(old, update);
      case Update::minimum: return std::min(old, update);
    }
    return update;
  }
}

// Combines one element of the output with one of the updates.
using Updater = void (*)(Update, void* output, int64_t to, const void* updates, int64_t from);

template <class T>
void update_element(Update how, void* output, int64_t to, const void* updates, int64_t from) {
  Stored<T>& element = static_cast<Stored<T>*>(output)[to];
  const Stored<T> update = static_cast<const Stored<T>*>(updates)[from];
  if constexpr (std::is_same_v<T, bool>) {
    element = updated<int>(how, element != 0, update != 0) != 0;
  } else {
    element = updated(how, element, update);
  }
}

// Null for a type without arithmetic.
Updater updater_for(const Operands& in) {
  Updater updater = nullptr;
  visit_type<bool, Float16, float, double, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      in.output().type, [&]<class T>(T) { updater = update_element<T>; });
  return updater;
}

bool has_updater(const Operands& in) { return updater_for(in) != nullptr; }

Status scatter_nd(const ScatterNd&, const Call& call) {
  const Updater update = updater_for(call);
  const Indices indices(call, 0);
  const Bytes updates = call.read<std::byte>(1);
  const std::span<std::byte> output = call.write<std::byte>();
  const Shape& shape = call.output().shape;
  const int axes = call[0].shape.back();
  const int64_t size = shape.elements(axes, shape.rank());
  std::ranges::fill(output, std::byte{0});
  for (int64_t i = 0; i < call[1].shape.elements() / size; ++i) {
    const int64_t first = DEPUTY_TRY(indices.slice_position(i, shape, axes));
    for (int64_t j = 0; j < size; ++j) update(Update::add, output.data(), first + j, updates.data(), i * size + j);
  }
  return {};
}

Status stablehlo_scatter(const StablehloScatter& op, Update how, const Call& call) {
  const SliceIndexing indexing = DEPUTY_TRY(op.indexing(call));
  const Updater update = updater_for(call);
  const Indices indices(call, 1);
  const Bytes updates = call.read<std::byte>(2);
  const std::span<std::byte> output = call.write<std::byte>();
  const Shape& shape = call[0].shape;
  const Shape& slices = call[2].shape;
  std::ranges::copy(call.read<std::byte>(0), output.begin());
  for (int64_t i = 0; i < slices.elements(); ++i) {
    auto [at, offset] = locate(indexing, indices, slices, i);
    for (int axis = 0; axis < shape.rank(); ++axis) at[axis] = std::min(at[axis], Shape::kMaxElements) + offset[axis];
    if (const std::optional<int64_t> to = position_of(shape, at)) update(how, output.data(), *to, updates.data(), i);
  }
  return {};
}

// A body takes an element and its update, and returns the update or one operator's result on the two.
Result<Update> read_body(const DeputyGraph* body) {
  DEPUTY_REQUIRE(body != nullptr, "its update subgraph does not exist");
  DEPUTY_REQUIRE(body->input_count == 2 && body->output_count == 1,
                 "its update subgraph must have two inputs and one output");
  if (body->outputs[0] == body->inputs[1]) return Update::replace;
  const Error unsupported("its update subgraph is not one sum, product, maximum or minimum of its inputs");
  if (body->node_count != 1) return unsupported;
  const sdk::GraphView graph(*body);
  const Node& node = graph.node(0).node();
  if (!std::ranges::is_permutation(node.inputs, std::span(body->inputs, 2))) return unsupported;
  if (!std::ranges::equal(node.outputs, std::span(body->outputs, 1))) return unsupported;
  switch (node.code) {
    case OpCode::stablehlo_add: return Update::add;
    case OpCode::stablehlo_multiply: return Update::multiply;
    case OpCode::stablehlo_maximum: return Update::maximum;
    case OpCode::stablehlo_minimum: return Update::minimum;
    default: return unsupported;
  }
}

Result<sdk::Kernel> lower_stablehlo_scatter(const sdk::NodeView& node) {
  if (!has_updater(node)) return no_kernel_for(node);
  const auto op = DEPUTY_TRY(node.as<StablehloScatter>());
  const Update how = DEPUTY_TRY(read_body(node.graph().subgraph(op.body)));
  return sdk::Kernel{[op, how](const Call& call) { return stablehlo_scatter(op, how, call); }};
}

Status sparse_to_dense(const SparseToDense&, const Call& call, Target& output) {
  const Indices indices(call, 0);
  const Source values = DEPUTY_TRY(Source::of(call, SparseToDense::kValues));
  const bool one_for_all = call[SparseToDense::kValues].shape.rank() == 0;
  output.fill(DEPUTY_TRY(Source::of(call, SparseToDense::kDefault)));
  for (int i = 0; i < SparseToDense::index_count(call); ++i) {
    const int64_t to = DEPUTY_TRY(indices.slice_position(i, output.shape(), output.shape().rank()));
    output.copy(values, one_for_all ? 0 : i, to);
  }
  return {};
}

Status dynamic_update_slice(const DynamicUpdateSlice&, const Call& call, Target& output) {
  const Indices start(call, 2);
  const Shape& update = call[1].shape;
  View place = View::dense(output.shape());
  for (int axis = 0; axis < update.rank(); ++axis) {
    place.origin += std::clamp<int64_t>(start[axis], 0, output.shape()[axis] - update[axis]) * place.strides[axis];
  }
  const int size = bit_width(call.output().type) / 8;
  const int width = update.rank() > 0 ? update.back() : 1;
  for (int row = 0; size > 0 && call.is_in_place() && row < update.elements(); row += width)
    DEPUTY_TRY(call.will_overwrite(place.at(update, row) * size, static_cast<size_t>(width) * size));
  output.copy_all(DEPUTY_TRY(Source::of(call, 0)));
  output.copy(DEPUTY_TRY(Source::of(call, 1)), update, View::dense(update), place);
  return {};
}

Status set_diagonals(const Call& call, int input, Target& output) {
  const Shape& shape = call[input].shape;
  View diagonal = View::dense(output.shape());
  diagonal.strides[shape.rank() - 1] += 1;  // a row down and a column on
  output.copy(DEPUTY_TRY(Source::of(call, input)), shape, View::dense(shape), diagonal);
  return {};
}

Status matrix_diag(const MatrixDiag&, const Call& call, Target& output) {
  output.fill_with_zero_bits();
  return set_diagonals(call, 0, output);
}

Status matrix_set_diag(const MatrixSetDiag&, const Call& call, Target& output) {
  output.copy_all(DEPUTY_TRY(Source::of(call, 0)));
  return set_diagonals(call, 1, output);
}

}  // namespace

Entries scatter_kernels() {
  return {
      entry<ScatterNd>({{has_updater, scatter_nd}}),
      {StablehloScatter::id, lower_stablehlo_scatter},
      moving<SparseToDense, sparse_to_dense>(),
      moving<DynamicUpdateSlice, dynamic_update_slice>(),
      moving<MatrixDiag, matrix_diag>(),
      moving<MatrixSetDiag, matrix_set_diag>(),
  };
}

}  // namespace deputy::reference
