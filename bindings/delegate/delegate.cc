#include "deputy/delegate/delegate.h"

#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/delegate/host_graph.h"
#include "deputy/delegate/partition_runner.h"
#include "deputy/reference/backend.h"
#include "deputy/registry/options.h"
#include "deputy/tflite/structs.h"

namespace deputy::delegate {
namespace {

// Only its handles change, so interpreters on any threads may share it.
struct Delegate : TfLiteDelegate {
  Recipe recipe;
  SplitOptions options;
  std::string kernel_name;
  std::unique_ptr<BufferHandles> handles;
};

// What a kernel's `init` needs of the Prepare that it is called from.
struct Preparation {
  const HostGraph& graph;
  const InterpreterSetup& setup;
};
thread_local const Preparation* preparation = nullptr;

template <class Body>
TfLiteStatus answer(TfLiteContext* context, const TfLiteDelegate* delegate, const Body& body) {
  const Status status = guarded(body);
  if (status.ok()) return kTfLiteOk;
  TF_LITE_KERNEL_LOG(context, "%s: %s", static_cast<const Delegate*>(delegate)->kernel_name.c_str(),
                     status.error().message().c_str());
  return kTfLiteError;
}

// An older host takes any result of `init` for a success, so a failure is a null here and an error in `prepare`.
void* init_kernel(TfLiteContext* context, const char* buffer, size_t) {
  const auto& partition = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
  PartitionRunner* runner = nullptr;
  answer(context, partition.delegate, [&]() -> Status {
    DEPUTY_REQUIRE(preparation != nullptr, "the host called init outside Prepare");
    auto interpreter = DEPUTY_TRY(Interpreter::create(preparation->graph.extract(partition), preparation->setup));
    runner = new PartitionRunner(std::move(interpreter), preparation->graph, *partition.delegate,
                                 *static_cast<Delegate*>(partition.delegate)->handles);
    return {};
  });
  return runner;
}

template <Status (PartitionRunner::*step)(TfLiteContext&)>
TfLiteStatus call_kernel(TfLiteContext* context, TfLiteNode* node) {
  return answer(context, node->delegate, [&]() -> Status {
    DEPUTY_REQUIRE(node->user_data != nullptr, "the kernel's init failed");
    return (static_cast<PartitionRunner*>(node->user_data)->*step)(*context);
  });
}

// The partitions are the host's, so it is there that their number and size are limited.
Result<InterpreterSetup> start(const Delegate& self, int threads) {
  const Recipe& recipe = self.recipe;
  SplitOptions options = self.options;
  options.policy = {.required = options.policy.required, .verify_every = options.policy.verify_every};
  InterpreterSetup setup{.limits = DEPUTY_TRY(default_limits()),
                         .on_event = [](const Event& event) { log_line(to_string(event)); }};
  options.policy.ends_at_exit = (recipe.backend.flags & DEPUTY_BACKEND_FORK_SAFE) == 0;
  if (options.policy.ends_at_exit) options.policy.after_fork = [] { return Error("the delegate is the parent's"); };
  auto oracle = DEPUTY_TRY(instantiate(*reference::backend(), {}, 1));
  setup.backends = {DEPUTY_TRY(instantiate(recipe.backend, options, recipe.threads.value_or(threads))),
                    std::move(oracle)};
  return setup;
}

Result<std::vector<int32_t>> within_limits(TfLiteContext& context, const std::vector<int32_t>& nodes,
                                           const BackendPolicy& policy) {
  if (policy.min_nodes <= 1 && policy.max_partitions == INT_MAX) return nodes;
  TfLiteDelegateParams* partitions = nullptr;
  int count = 0;
  const tflite::Owned<TfLiteIntArray> list(tflite::new_array(nodes));
  DEPUTY_REQUIRE(context.PreviewDelegatePartitioning(&context, list.get(), &partitions, &count) == kTfLiteOk,
                 "the host gives no preview");
  std::vector<std::span<const int32_t>> by_size;
  for (const TfLiteDelegateParams& partition : std::span(partitions, count))
    by_size.push_back(tflite::items(partition.nodes_to_replace));
  std::ranges::stable_sort(by_size, std::greater(), &std::span<const int32_t>::size);
  std::vector<int32_t> kept;
  for (int rank = 0; rank < std::min(count, policy.max_partitions) && std::ssize(by_size[rank]) >= policy.min_nodes;
       ++rank) {
    kept.insert(kept.end(), by_size[rank].begin(), by_size[rank].end());
  }
  return kept;
}

Status take_nodes(TfLiteContext& context, Delegate& self) {
  const InterpreterSetup setup = DEPUTY_TRY(start(self, context.recommended_num_threads));
  HostGraph graph = DEPUTY_TRY(HostGraph::read(context));
  const std::vector<int32_t> wanted = DEPUTY_TRY(graph.claim(setup));
  const BackendPolicy& policy = self.options.policy;
  if (!graph.first_refusal().empty() && (wanted.empty() || policy.required == BackendPolicy::Required::all)) {
    return Error("it declined {}", graph.first_refusal()).with_code(ErrorCode::unresolved_op);
  }

  const TfLiteRegistration registration{
      .init = init_kernel,
      .free = [](TfLiteContext*, void* runner) { delete static_cast<PartitionRunner*>(runner); },
      .prepare = call_kernel<&PartitionRunner::prepare>,
      .invoke = call_kernel<&PartitionRunner::invoke>,
      .custom_name = self.kernel_name.c_str(),
      .version = 1};
  const tflite::Owned<TfLiteIntArray> nodes(tflite::new_array(DEPUTY_TRY(within_limits(context, wanted, policy))));
  const Preparation current{graph, setup};
  preparation = &current;
  const TfLiteStatus status = context.ReplaceNodeSubsetsWithDelegateKernels(&context, registration, nodes.get(), &self);
  preparation = nullptr;
  if (status != kTfLiteOk) return Error("the host did not replace the nodes").with_code(ErrorCode::delegate);
  return {};
}

// As in a list of backends, one that can do nothing is passed over aloud, unless it is required.
TfLiteStatus prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  auto& self = static_cast<Delegate&>(*delegate);
  return answer(context, delegate, [&]() -> Status {
    Status status = take_nodes(*context, self);
    if (status.ok() || status.error().code() == ErrorCode::delegate ||
        self.options.policy.required != BackendPolicy::Required::no)
      return status;
    log_line(
        format("backend '{}' claimed nothing in a subgraph: {}", self.recipe.backend.name, status.error().message()));
    return {};
  });
}

template <auto copy>
TfLiteStatus copy_buffer(TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle handle,
                         TfLiteTensor* tensor) {
  return answer(context, delegate, [&] { return (*static_cast<Delegate*>(delegate)->handles.*copy)(handle, *tensor); });
}

// The host calls this when a tensor's handle is replaced, but the application may set the same one again.
void let_go_of_handle(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle* handle) {
  *handle = kTfLiteNullBufferHandle;
}

}  // namespace

Result<TfLiteDelegate*> create(const DeputyBackend& backend, const std::vector<BackendOption>& options,
                               std::optional<int> threads) {
  auto split = DEPUTY_TRY(split_options(options));
  auto delegate = std::make_unique<Delegate>(Delegate{{.Prepare = prepare,
                                                       .CopyFromBufferHandle = copy_buffer<&BufferHandles::copy_from>,
                                                       .CopyToBufferHandle = copy_buffer<&BufferHandles::copy_to>,
                                                       .FreeBufferHandle = let_go_of_handle,
                                                       .flags = kTfLiteDelegateFlagsAllowDynamicTensors},
                                                      {backend, options, threads},
                                                      std::move(split),
                                                      format("deputy.{}", backend.name)});
  // A wrong option or a missing device is best heard of now.
  delegate->handles = std::make_unique<BufferHandles>(DEPUTY_TRY(start(*delegate, 1)).backends.front());
  return delegate.release();
}

void destroy(TfLiteDelegate* delegate) { delete static_cast<Delegate*>(delegate); }

const Recipe* recipe_of(const TfLiteDelegate& delegate) {
  return delegate.Prepare == prepare ? &static_cast<const Delegate&>(delegate).recipe : nullptr;
}

Result<BufferHandles*> buffer_handles_of(TfLiteDelegate* delegate) {
  DEPUTY_REQUIRE(delegate != nullptr && recipe_of(*delegate) != nullptr, "this plugin did not make that delegate");
  return static_cast<Delegate*>(delegate)->handles.get();
}

}  // namespace deputy::delegate
