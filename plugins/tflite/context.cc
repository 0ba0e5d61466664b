#include "deputy/tflite/context.h"

#include <cstdarg>
#include <cstring>

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"
#include "deputy/tflite/params.h"

namespace deputy::tflite {
namespace {

// Google's XNNPACK delegate reads `impl_` as a class of TFLite's, and is content if it finds zeros.
alignas(64) std::array<std::byte, 64 << 10> zeros;

// It is guarded by process_mutex().
std::set<Context*>& live_contexts() {
  return immortal([] { return std::set<Context*>(); });
}

void report_error(TfLiteContext* context, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  static_cast<void>(guarded([&]() -> Status {
    Context::of(context).host().report(format_list(pattern, arguments));
    return {};
  }));
  va_end(arguments);
}

bool is_external_context(TfLiteExternalContextType type) {
  return static_cast<unsigned>(type) < kTfLiteMaxExternalContexts;
}

}  // namespace

std::string format_list(const char* pattern, va_list arguments) {
  char* text = nullptr;
  if (pattern == nullptr || vasprintf(&text, pattern, arguments) < 0) return "";
  return Owned<char>(text).get();
}

Context::Context(Host& host, int index)
    : TfLiteContext{.impl_ = zeros.data(), .recommended_num_threads = host.threads()},
      tensor_table(host.model().graphs[index], *this),
      node_table(host.model().graphs[index]),
      host_(host),
      graph_(host.model().graphs[index]) {
  for (int tensor = 0; tensor < tensor_table.size(); ++tensor) {
    if (graph_.tensors[tensor].is_variable) variables_.push_back(tensor);
  }
  install_callbacks();
  const std::lock_guard lock(process_mutex());
  live_contexts().insert(this);
}

Context::~Context() {
  free_buffer_handles(nullptr);
  const std::lock_guard lock(process_mutex());
  live_contexts().erase(this);
}

Context* Context::owner_of(const TfLiteTensor* tensor) {
  const std::lock_guard lock(process_mutex());
  const auto found = std::ranges::find_if(
      live_contexts(), [&](Context* context) { return context->tensor_table.index_of(tensor).has_value(); });
  return found != live_contexts().end() ? *found : nullptr;
}

Status Context::check_readable() const {
  DEPUTY_REQUIRE(negotiation != nullptr || (acquisitions_ > 0 && host_.preparing > 0),
                 "only a delegate's Prepare may call it");
  return {};
}

Status Context::check_negotiating(const TfLiteIntArray* nodes) const {
  DEPUTY_REQUIRE(negotiation != nullptr, "only a delegate's Prepare may call it, for the subgraph that it was given");
  DEPUTY_REQUIRE(nodes != nullptr, "the list of nodes is null");
  for (const int node : items(nodes))
    DEPUTY_REQUIRE(node >= 0 && node < node_table.size(), "node {} does not exist", node);
  return {};
}

std::optional<int> Context::first_input_rank(int node) {
  if (node >= std::ssize(graph_.nodes) || graph_.nodes[node].inputs.empty()) return {};
  const int input = graph_.nodes[node].inputs[0];
  if (input == kAbsent) return {};
  const int rank = static_cast<int>(items(tensor_table[input].dims).size());
  const bool is_unknown = rank == 0 && tensor_table[input].allocation_type == kTfLiteDynamic;
  return is_unknown ? std::nullopt : std::optional(rank);
}

Result<NodeEntry*> Context::node_for_delegate(int index) {
  DEPUTY_TRY(check_readable());
  NodeEntry* entry = node_table.find(index);
  DEPUTY_REQUIRE(entry != nullptr, "node {} does not exist", index);
  if (const std::optional<int> rank = first_input_rank(index))
    settle_params(graph_.nodes[index], *rank, entry->node.builtin_data);
  return entry;
}

Status Context::replace(const KernelCallbacks& callbacks, const TfLiteIntArray* nodes, TfLiteDelegate* delegate) {
  DEPUTY_TRY(check_negotiating(nodes));
  DEPUTY_REQUIRE(delegate != nullptr, "the delegate is null");
  return negotiation->replace(callbacks, items(nodes), *delegate);
}

void Context::install_callbacks() {
  ReportError = report_error;
  ResizeTensor = [](TfLiteContext* self, TfLiteTensor* tensor, TfLiteIntArray* dims) {
    return of(self).serve("ResizeTensor", [&]() -> Status {
      Owned<TfLiteIntArray> owned(dims);
      DEPUTY_REQUIRE(tensor != nullptr && dims != nullptr, "an argument is null");
      return of(self).tensor_table.resize(*tensor, std::move(owned));
    });
  };
  AddTensors = [](TfLiteContext* self, int count, int* first) {
    return of(self).serve("AddTensors", [&]() -> Status {
      const std::lock_guard lock(process_mutex());  // another thread may be looking for a tensor's owner
      const int added = DEPUTY_TRY(of(self).tensor_table.add(count));
      if (first != nullptr) *first = added;
      return {};
    });
  };
  GetExternalContext = [](TfLiteContext* self, TfLiteExternalContextType type) {
    return is_external_context(type) ? of(self).host_.external_context(type) : nullptr;
  };
  SetExternalContext = [](TfLiteContext* self, TfLiteExternalContextType type, TfLiteExternalContext* external) {
    if (is_external_context(type)) of(self).host_.external_contexts[type] = external;
  };
  // Delegates ask for metadata that most models lack, so that is no cause for a message.
  GetModelMetadata = [](const TfLiteContext* self, const char* name, const char** data, size_t* size) {
    if (name == nullptr || data == nullptr || size == nullptr) return kTfLiteError;
    const std::vector<Metadata>& all = of(self).host_.model().metadata;
    const auto found = std::ranges::find(all, name, &Metadata::name);
    *data = found != all.end() ? reinterpret_cast<const char*>(found->data.data()) : nullptr;
    *size = found != all.end() ? found->data.size() : 0;
    return found != all.end() ? kTfLiteOk : kTfLiteError;
  };

  GetExecutionPlan = [](TfLiteContext* self, TfLiteIntArray** plan) {
    return of(self).serve("GetExecutionPlan", [&]() -> Status {
      DEPUTY_TRY(of(self).check_readable());
      DEPUTY_REQUIRE(plan != nullptr, "an argument is null");
      of(self).plan_.reset(new_array(of(self).node_table.execution_plan()));
      *plan = of(self).plan_.get();
      return {};
    });
  };
  GetNodeAndRegistration = [](TfLiteContext* self, int index, TfLiteNode** node, TfLiteRegistration** registration) {
    return of(self).serve("GetNodeAndRegistration", [&]() -> Status {
      DEPUTY_REQUIRE(node != nullptr && registration != nullptr, "an argument is null");
      NodeEntry* entry = DEPUTY_TRY(of(self).node_for_delegate(index));
      *node = &entry->node;
      *registration = &entry->registration;
      return {};
    });
  };
  PreviewDelegatePartitioning = [](TfLiteContext* self, const TfLiteIntArray* nodes, TfLiteDelegateParams** partitions,
                                   int* count) {
    return of(self).serve("PreviewDelegatePartitioning", [&]() -> Status {
      DEPUTY_TRY(of(self).check_negotiating(nodes));
      DEPUTY_REQUIRE(partitions != nullptr && count != nullptr, "an argument is null");
      const std::span<TfLiteDelegateParams> previewed = DEPUTY_TRY(of(self).negotiation->preview(items(nodes)));
      *partitions = previewed.empty() ? nullptr : previewed.data();
      *count = static_cast<int>(previewed.size());
      return {};
    });
  };
  ReplaceNodeSubsetsWithDelegateKernels = [](TfLiteContext* self, TfLiteRegistration registration,
                                             const TfLiteIntArray* nodes, TfLiteDelegate* delegate) {
    return of(self).serve("ReplaceNodeSubsetsWithDelegateKernels",
                          [&] { return of(self).replace(KernelCallbacks(&registration), nodes, delegate); });
  };
  AcquireSubgraphContext = [](TfLiteContext* self, int index, TfLiteContext** acquired) {
    return of(self).serve("AcquireSubgraphContext", [&]() -> Status {
      DEPUTY_TRY(of(self).check_readable());
      DEPUTY_REQUIRE(acquired != nullptr, "an argument is null");
      Context* other = DEPUTY_TRY(of(self).host_.find_context(index));
      ++other->acquisitions_;
      *acquired = other;
      return {};
    });
  };
  ReleaseSubgraphContext = [](TfLiteContext* self, int index) {
    return of(self).serve("ReleaseSubgraphContext", [&]() -> Status {
      Context* other = DEPUTY_TRY(of(self).host_.find_context(index));
      DEPUTY_REQUIRE(other->acquisitions_ > 0, "subgraph {} was not acquired", index);
      --other->acquisitions_;
      return {};
    });
  };
}

// The model may never have been a file, so the options get one of their own.
Result<int> Context::file_with_options(const TfLiteNode& node) {
  DEPUTY_REQUIRE(node.custom_initial_data != nullptr, "the node has no custom options");
  if (const auto known = option_files_.find(node.custom_initial_data); known != option_files_.end())
    return known->second.number();
  const Bytes options(static_cast<const std::byte*>(node.custom_initial_data), node.custom_initial_data_size);
  Descriptor file = DEPUTY_TRY(make_memory_file("custom options", options));
  return option_files_.emplace(node.custom_initial_data, std::move(file)).first->second.number();
}

Status Context::fetch(int index) {
  TfLiteTensor& tensor = tensor_table[index];
  if (!tensor.data_is_stale) return {};
  DEPUTY_REQUIRE(tensor.delegate != nullptr && tensor.buffer_handle != kTfLiteNullBufferHandle,
                 "{} is stale, but has no buffer handle", label_of(tensor));
  DEPUTY_REQUIRE(tensor.data.data != nullptr || is_on_heap(tensor), "{} has no memory to be read into",
                 label_of(tensor));
  const Status status = host_.call("CopyFromBufferHandle", [&] { return copy_from_buffer_handle(this, tensor); });
  if (!status.ok()) return status.error().within(format("the delegate of {}", label_of(tensor)));
  tensor.data_is_stale = false;
  return {};
}

Status Context::fetch_if_needed(int index) {
  if (!tensor_table[index].data_is_stale) return {};
  const bool is_read = (!outputs_may_be_stale && std::ranges::count(graph_.outputs, index) > 0) ||
                       node_table.is_read_outside(index, tensor_table[index].delegate);
  return is_read ? fetch(index) : Status();
}

void Context::free_buffer_handles(const TfLiteDelegate* delegate) {
  for (TfLiteTensor& tensor : std::span(tensors, tensors_size)) {
    if (tensor.delegate != nullptr && (delegate == nullptr || tensor.delegate == delegate)) {
      free_buffer_handle(tensor);
      tensor.delegate = nullptr;
    }
  }
}

void Context::free_buffer_handle(TfLiteTensor& tensor) {
  if (tensor.delegate == nullptr || tensor.buffer_handle == kTfLiteNullBufferHandle) return;
  host_.answer(host_.call("FreeBufferHandle", [&] {
    tflite::free_buffer_handle(this, tensor);
    return kTfLiteOk;
  }));
  tensor.buffer_handle = kTfLiteNullBufferHandle;
}

}  // namespace deputy::tflite
