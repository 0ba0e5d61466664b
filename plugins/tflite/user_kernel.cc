#include "deputy/tflite/user_kernel.h"

#include "deputy/base/abi_errors.h"
#include "deputy/tflite/kernel.h"

namespace deputy::tflite {

UserKernel::UserKernel(Host& host, const Node& example, const KernelCallbacks& callbacks)
    : DeputyOperator{.struct_size = sizeof(DeputyOperator),
                     .abi_version = DEPUTY_ABI_VERSION,
                     .name = example.op_name().data(),
                     .min_version = example.version,
                     .max_version = example.version,
                     .user_data = this,
                     .run = sdk::detail::run_program,
                     .release = sdk::detail::release_program,
                     .flags = callbacks.can_invoke() ? 0 : uint32_t{DEPUTY_OPERATOR_PLACEHOLDER}},
      host_(host),
      callbacks_(callbacks) {
  infer = [](void* self, DeputyInference* inference, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<UserKernel*>(self)->infer_shapes(*inference); });
  };
  compile = [](void* self, DeputyCompile* raw, void** program, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<UserKernel*>(self)->compile_node(*raw, program); });
  };
}

Status UserKernel::init(int graph, int node) {
  Context& context = host_.context(graph);
  auto& kernel = kernels_[{graph, node}] =
      std::make_shared<Kernel>(context, callbacks_, std::make_unique<NodeEntry>(context.graph(), node));
  return kernel->init();
}

Status UserKernel::infer_shapes(DeputyInference& inference) {
  Kernel& kernel = *kernels_.at({inference.graph->index, inference.node});
  const sdk::GraphView graph(*inference.graph);
  for (const int tensor : kernel.inputs())
    DEPUTY_TRY(show_planned(host_.context(inference.graph->index), graph, tensor, true));
  DEPUTY_TRY(kernel.prepare());
  for (size_t output = 0; output < kernel.output_shapes().size(); ++output) {
    if (const std::optional<Shape>& shape = kernel.output_shapes()[output])
      inference.set_output_shape(&inference, output, {shape->rank(), shape->begin()});
  }
  return {};
}

Status UserKernel::compile_node(DeputyCompile& raw, void** program) {
  const sdk::Partition partition(raw);
  const int graph = raw.graph->index;
  return sdk::detail::hand_over(
      program_for(kernels_.at({graph, partition.nodes()[0]}), host_.context(graph), partition), raw, program);
}

}  // namespace deputy::tflite
