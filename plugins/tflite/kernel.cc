#include "deputy/tflite/kernel.h"

#include <cstring>

namespace deputy::tflite {
namespace {

constexpr size_t kLargestShapeValue = 256;  // bytes

Bytes bytes_of(const DeputyBuffer& buffer) { return {static_cast<const std::byte*>(buffer.data), buffer.size}; }

class KernelProgram final : public sdk::Program {
 public:
  KernelProgram(std::shared_ptr<Kernel> kernel, std::vector<int32_t> boundary)
      : kernel_(std::move(kernel)), boundary_(std::move(boundary)) {
    kernel_->entry().is_in_plan = true;
  }
  ~KernelProgram() override { kernel_->entry().is_in_plan = false; }

  Status run(const sdk::Run& run) override { return kernel_->run(run, boundary_); }

 private:
  std::shared_ptr<Kernel> kernel_;
  std::vector<int32_t> boundary_;
};

}  // namespace

Kernel::Kernel(Context& context, const KernelCallbacks& callbacks, std::unique_ptr<NodeEntry> entry)
    : context_(context),
      tensors_(context.tensor_table),
      callbacks_(callbacks),
      entry_(std::move(entry)),
      own_outputs_(outputs().begin(), outputs().end()) {}

Kernel::~Kernel() {
  if (entry_->node.user_data != nullptr) {
    context_.host().answer(context_.host().call("free", [&] {
      callbacks_.free(&context_, entry_->node.user_data);
      return kTfLiteOk;
    }));
  }
  context_.node_table.remove_kernel(*entry_);
  for (const int index : own_outputs_) {
    TfLiteTensor& tensor = tensors_[index];
    tensors_.reset(index);
    tensor.data_is_stale = false;
    if (tensor.buffer_handle == kTfLiteNullBufferHandle) tensor.delegate = nullptr;
  }
  for (const int index : inputs()) {  // it may have pointed them at memory that has gone with it
    if (index != kAbsent && tensors_[index].allocation_type == kTfLiteArenaRw && tensors_.has_own_memory(index))
      tensors_.reset(index);
  }
}

Status Kernel::init() {
  TfLiteNode& node = entry_->node;
  const void* buffer = node.builtin_data != nullptr ? node.builtin_data : node.custom_initial_data;
  return context_.host().call("init", [&] {
    void* state = callbacks_.init(&context_, static_cast<const char*>(buffer), node.custom_initial_data_size);
    if (state == init_failed()) return kTfLiteError;
    node.user_data = state;
    return kTfLiteOk;
  });
}

Status Kernel::prepare() {
  describe_situation(tensors_, inputs(), situation_);
  if (situation_ == prepared_for_) return {};
  prepared_for_.clear();
  for (const int tensor : own_outputs_) tensors_.reset(tensor);
  DEPUTY_TRY(context_.host().call("prepare", [&] { return callbacks_.prepare(&context_, &entry_->node); }));
  for (const int tensor : items(entry_->node.temporaries))
    DEPUTY_TRY(tensors_.allocate_temporary(tensor).within("its temporaries"));

  output_shapes_.clear();
  for (const int index : own_outputs_) {
    std::optional<Shape>& shape = output_shapes_.emplace_back();
    if (tensors_[index].allocation_type != kTfLiteDynamic)
      shape = DEPUTY_TRY(Shape::checked(items(tensors_[index].dims)));
    const ElementType type = context_.graph().tensors[index].type;
    DEPUTY_REQUIRE(tensors_[index].type == to_c(type), "its prepare made {} out of {}", label_of(tensors_[index]),
                   type);
  }
  prepared_for_ = situation_;
  return {};
}

Status Kernel::run(const sdk::Run& run, std::span<const int32_t> boundary) {
  DEPUTY_REQUIRE(callbacks_.can_invoke(), "its kernel has no invoke");
  for (const int tensor : boundary) {
    tensors_.set_shape(tensor, sdk::shape_from_abi(run.buffer(tensor).shape));
    tensors_.show(tensor, bytes_of(run.buffer(tensor)));
  }
  for (const int tensor : own_outputs_) {
    if (run.buffer(tensor).shape.rank >= 0) tensors_.set_shape(tensor, sdk::shape_from_abi(run.buffer(tensor).shape));
  }
  DEPUTY_TRY(prepare());
  for (size_t output = 0; output < own_outputs_.size(); ++output) DEPUTY_TRY(bind_output(run, output));

  const Status status = context_.host().call("invoke", [&] { return callbacks_.invoke(&context_, &entry_->node); });
  if (!status.ok()) {
    // Another backend may now run these nodes.
    for (const int tensor : boundary) DEPUTY_TRY(context_.fetch(tensor));
    return status;
  }
  for (const int tensor : own_outputs_) DEPUTY_TRY(collect_output(run, tensor));
  for (const int index : boundary) {
    const TfLiteTensor& tensor = tensors_[index];
    if (tensor.is_variable && tensors_.has_own_memory(index))
      std::memcpy(run.buffer(index).data, tensor.data.data, run.buffer(index).size);
  }
  return {};
}

Status Kernel::bind_output(const sdk::Run& run, size_t output) {
  const int tensor = own_outputs_[output];
  const std::optional<Shape>& shape = output_shapes_[output];
  tensors_.set_dynamic(tensor, !shape);
  if (!shape) {
    tensors_.lend(tensor, {});  // it will reallocate, and must not take the runtime's memory for its own
    return {};
  }
  tensors_.set_shape(tensor, *shape);
  DEPUTY_TRY(size_output(run, tensor));
  tensors_.lend(tensor, bytes_of(run.buffer(tensor)));
  return {};
}

Status Kernel::size_output(const sdk::Run& run, int index) {
  const TfLiteTensor& tensor = tensors_[index];
  const DeputyBuffer& buffer = run.buffer(index);
  if (buffer.data == nullptr)
    return run.resize_output(index, DEPUTY_TRY(Shape::checked(items(tensor.dims))), tensor.bytes);
  const Shape planned = sdk::shape_from_abi(buffer.shape);
  DEPUTY_REQUIRE(tensors_.has_shape(index, planned) && tensor.bytes == buffer.size,
                 "it gives {}, where the graph has shape {}", label_of(tensor), planned);
  return {};
}

Status Kernel::collect_output(const sdk::Run& run, int index) {
  DEPUTY_TRY(context_.fetch_if_needed(index));
  const TfLiteTensor& tensor = tensors_[index];
  DEPUTY_REQUIRE(tensor.data.data != nullptr || tensor.bytes == 0 || tensor.data_is_stale,
                 "its invoke left {} without data", label_of(tensor));
  DEPUTY_TRY(size_output(run, index));
  if (tensors_.has_own_memory(index) && !tensor.data_is_stale)
    std::memcpy(run.buffer(index).data, tensor.data.data, tensor.bytes);
  return {};
}

Status show_planned(Context& context, const sdk::GraphView& graph, int tensor, bool expand) {
  TensorTable& table = context.tensor_table;
  if (tensor == kAbsent || table[tensor].allocation_type == kTfLiteMmapRo) return {};
  const DeputyTensor& planned = *graph.raw().tensors[tensor];
  if (!graph.has_value(tensor) && table[tensor].allocation_type == kTfLitePersistentRo) table.reset(tensor);
  table.set_dynamic(tensor, planned.shape.rank < 0);
  if (planned.shape.rank >= 0) table.set_shape(tensor, sdk::shape_from_abi(planned.shape));
  if (!graph.has_value(tensor) || planned.producer < 0) return {};

  const auto code = static_cast<OpCode>(graph.raw().nodes[planned.producer]->code);
  const bool is_expansion = code == OpCode::dequantize || code == OpCode::densify;
  if (is_expansion && !expand) {
    table[tensor].allocation_type = kTfLiteArenaRwPersistent;
    return {};
  }
  const auto* value = static_cast<const std::byte*>(DEPUTY_TRY(graph.value(tensor)));
  return table.keep(tensor, {value, table[tensor].bytes},
                    is_expansion ? kTfLiteArenaRwPersistent : kTfLitePersistentRo);
}

void describe_situation(const TensorTable& table, std::span<const int32_t> tensors, std::vector<int32_t>& description) {
  description.assign(1, 0);
  for (const int index : tensors) {
    if (index == kAbsent || table[index].allocation_type == kTfLiteMmapRo) continue;
    const TfLiteTensor& tensor = table[index];
    description.push_back(-1);
    description.insert(description.end(), items(tensor.dims).begin(), items(tensor.dims).end());
    if (tensor.allocation_type == kTfLitePersistentRo && tensor.data.data != nullptr &&
        tensor.bytes <= kLargestShapeValue) {
      description.insert(description.end(), tensor.data.uint8, tensor.data.uint8 + tensor.bytes);
    }
  }
}

sdk::Compiled program_for(std::shared_ptr<Kernel> kernel, Context& context, const sdk::Partition& partition) {
  std::vector<int32_t> boundary;
  for (const int tensor : partition.inputs()) {
    const bool is_read = std::ranges::count(kernel->inputs(), tensor) > 0;
    if (is_read && context.tensor_table[tensor].allocation_type != kTfLiteMmapRo) {
      boundary.push_back(tensor);
    } else if (partition.graph().has_value(tensor)) {
      partition.release_constant(tensor);
    }
  }
  return std::make_unique<KernelProgram>(std::move(kernel), std::move(boundary));
}

}  // namespace deputy::tflite
