// TfLiteOpaqueContext, which is one of our contexts.
#include "deputy/tflite/api/opaque.h"
#include "deputy/tflite/context.h"

using namespace deputy;
using namespace deputy::tflite;

namespace {

// Calls body(Context&), which returns a Status.
template <class Body>
TfLiteStatus serve(const TfLiteOpaqueContext* handle, const Body& body, const char* function = __builtin_FUNCTION()) {
  if (!is_present(handle, "context", function)) return kTfLiteError;
  Context& context = Context::of(plain(handle));
  return context.serve(function, [&]() -> Status { return body(context); });
}

// Calls the plain context's member.
template <class Member, class... Args>
TfLiteStatus forward(TfLiteOpaqueContext* context, Member member, Args... arguments) {
  if (!is_present(context, "context", "TfLiteOpaqueContext")) return kTfLiteError;
  return (plain(context)->*member)(plain(context), arguments...);
}

Status give_list(std::span<const int32_t> list, const int** tensors, int* count) {
  DEPUTY_TRY(give(tensors, list.data()));
  return give(count, static_cast<int>(list.size()));
}

}  // namespace

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext* context, TfLiteIntArray** plan) {
  return forward(context, &TfLiteContext::GetExecutionPlan, plan);
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context, TfLiteOpaqueTensor* tensor,
                                             TfLiteIntArray* dims) {
  return forward(context, &TfLiteContext::ResizeTensor, plain(tensor), dims);
}

TfLiteStatus TfLiteOpaqueContextGetMetadata(TfLiteOpaqueContext* context, const char* name, const char** data,
                                            size_t* bytes) {
  return forward(context, &TfLiteContext::GetModelMetadata, name, data, bytes);
}

TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(TfLiteOpaqueContext* context, int subgraph,
                                                       TfLiteOpaqueContext** acquired) {
  TfLiteContext* other = nullptr;
  const TfLiteStatus status =
      forward(context, &TfLiteContext::AcquireSubgraphContext, subgraph, acquired != nullptr ? &other : nullptr);
  if (status == kTfLiteOk) *acquired = reinterpret_cast<TfLiteOpaqueContext*>(other);
  return status;
}

TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(TfLiteOpaqueContext* context, int subgraph) {
  return forward(context, &TfLiteContext::ReleaseSubgraphContext, subgraph);
}

TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(TfLiteOpaqueContext* context, int subgraph) {
  return serve(context, [&](Context& self) -> Status {
    DEPUTY_TRY(self.host().find_context(subgraph));
    self.host().skipped_graphs.insert(subgraph);
    return {};
  });
}

TfLiteStatus TfLiteOpaqueContextGetExternalContext(TfLiteOpaqueContext* context, void** external,
                                                   TfLiteExternalContextType type) {
  return serve(context, [&](Context& self) { return give(external, self.GetExternalContext(&self, type)); });
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext* context, int index, TfLiteOpaqueNode** node,
                                                       TfLiteOperator** op) {
  return serve(context, [&](Context& self) -> Status {
    NodeEntry* entry = DEPUTY_TRY(self.node_for_delegate(index));
    DEPUTY_TRY(give(node, reinterpret_cast<TfLiteOpaqueNode*>(&entry->node)));
    return give(op, &entry->opaque);
  });
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(TfLiteOpaqueContext* context, TfLiteOperator* op,
                                                                      const TfLiteIntArray* nodes,
                                                                      TfLiteOpaqueDelegate* delegate) {
  return serve(context, [&](Context& self) -> Status {
    DEPUTY_REQUIRE(op != nullptr, "the operator is null");
    if (self.negotiation != nullptr && delegate != nullptr && builder_of(*delegate) != nullptr)
      self.negotiation->take_over(op);
    return self.replace(KernelCallbacks(*op), nodes, delegate);
  });
}

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context, int index) {
  const TfLiteStatus status = serve(context, [&](Context& self) { return self.tensor_table.check_index(index); });
  return status == kTfLiteOk ? reinterpret_cast<TfLiteOpaqueTensor*>(&plain(context)->tensors[index]) : nullptr;
}

TfLiteStatus TfLiteOpaqueContextGetInputs(const TfLiteOpaqueContext* context, const int** tensors, int* count) {
  return serve(context, [&](Context& self) { return give_list(self.graph().inputs, tensors, count); });
}

TfLiteStatus TfLiteOpaqueContextGetOutputs(const TfLiteOpaqueContext* context, const int** tensors, int* count) {
  return serve(context, [&](Context& self) { return give_list(self.graph().outputs, tensors, count); });
}

TfLiteStatus TfLiteOpaqueContextGetVariables(const TfLiteOpaqueContext* context, const int** tensors, int* count) {
  return serve(context, [&](Context& self) { return give_list(self.variables(), tensors, count); });
}

size_t TfLiteOpaqueContextGetNumNodes(const TfLiteOpaqueContext* context) {
  return is_present(context, "context") ? Context::of(plain(context)).node_table.size() : 0;
}

size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext* context) {
  return is_present(context, "context") ? plain(context)->tensors_size : 0;
}

const char* TfLiteOpaqueContextGetName(const TfLiteOpaqueContext* context) {
  return is_present(context, "context") ? Context::of(plain(context)).graph().name.c_str() : nullptr;
}

TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext* context, TfLiteOpaqueTensorBuilder* builder,
                                          int* index) {
  int added = -1;
  const auto check = [&](Context&) -> Status {
    DEPUTY_REQUIRE(builder != nullptr, "the builder is null");
    const bool is_dynamic = builder->allocation_type == kTfLiteDynamic;
    DEPUTY_REQUIRE(is_dynamic || builder->allocation_type == kTfLiteArenaRw ||
                       builder->allocation_type == kTfLiteArenaRwPersistent,
                   "the tensor must be dynamic or in the arena");
    DEPUTY_REQUIRE(is_dynamic == (builder->data.data != nullptr),
                   "a dynamic tensor needs data, and one in the arena takes none");
    return {};
  };
  if (serve(context, check) != kTfLiteOk || forward(context, &TfLiteContext::AddTensors, 1, &added) != kTfLiteOk)
    return kTfLiteError;
  builder->buffer_handle = kTfLiteNullBufferHandle;
  plain(context)->tensors[added] = *builder;
  if (index != nullptr) *index = added;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext* context, TfLiteType type, size_t* bytes) {
  return serve(context, [&](Context&) -> Status {
    const int bits = from_c(type) ? bit_width(*from_c(type)) : 0;
    DEPUTY_REQUIRE(bits > 0, "{} has no fixed size", TfLiteTypeGetName(type));
    return give(bytes, (bits + 7) / 8);
  });
}

TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(const TfLiteOpaqueContext* context,
                                                        const TfLiteOpaqueNode* node, int* fd, int64_t* offset,
                                                        int64_t* size) {
  return serve(context, [&](Context& self) -> Status {
    DEPUTY_REQUIRE(node != nullptr, "the node is null");
    DEPUTY_TRY(give(fd, DEPUTY_TRY(self.file_with_options(*plain(node)))));
    DEPUTY_TRY(give(offset, 0));
    return give(size, plain(node)->custom_initial_data_size);
  });
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  TfLiteOpaqueContextReportErrorVa(context, format, arguments);
  va_end(arguments);
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format, va_list arguments) {
  serve(context, [&](Context& self) {
    self.host().report(format_list(format, arguments));
    return Status();
  });
}
