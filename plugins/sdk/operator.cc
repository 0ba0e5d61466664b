#include "deputy/sdk/operator.h"

#include "deputy/base/abi_errors.h"

namespace deputy::sdk {
namespace {

const OperatorDescription& operator_at(void* user_data) { return *static_cast<OperatorDescription*>(user_data); }

DeputyStatus infer_shapes(void* user_data, DeputyInference* inference, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    const GraphView graph(*inference->graph);
    const Result<ops::Shapes> shapes = operator_at(user_data).infer(graph.node(inference->node));
    if (!shapes.ok()) return shapes.error().code() == ErrorCode::data_dependent ? Status() : shapes.status();
    size_t output = 0;
    for (const Shape& shape : *shapes) inference->set_output_shape(inference, output++, {shape.rank(), shape.begin()});
    return {};
  });
}

DeputyStatus compile_node(void* user_data, DeputyCompile* raw, void** program, DeputyError* error) {
  return answer_across(error, [&] {
    return detail::hand_over(compile_sequence(Partition(*raw), operator_at(user_data).lower), *raw, program);
  });
}

}  // namespace

OperatorTable::OperatorTable(OperatorDescription source) : DeputyOperator{}, source_(std::move(source)) {
  static_cast<DeputyOperator&>(*this) = {.struct_size = sizeof(DeputyOperator),
                                         .abi_version = DEPUTY_ABI_VERSION,
                                         .name = source_.name.c_str(),
                                         .min_version = source_.min_version,
                                         .max_version = source_.max_version,
                                         .user_data = &source_,
                                         .infer = source_.infer ? infer_shapes : nullptr,
                                         .compile = compile_node,
                                         .run = detail::run_program,
                                         .release = detail::release_program};
}

}  // namespace deputy::sdk
