#include "deputy/tflite/delegate.h"

#include "deputy/format/reader.h"
#include "deputy/tflite/application.h"

namespace deputy::tflite {
namespace {

class HostedDelegate final : public sdk::Backend {
 public:
  HostedDelegate(std::shared_ptr<Host> host, std::shared_ptr<TfLiteDelegate> delegate)
      : host_(std::move(host)), delegate_(std::move(delegate)) {}

  ~HostedDelegate() override {
    applications_.clear();
    // An application's delegate is only borrowed. It outlives the host, which frees its handles then.
    if (delegate_.use_count() > 0) host_->free_buffer_handles(*delegate_);
  }

  Status supports(const sdk::NodeView&) override { return Error("a TFLite delegate answers only for a whole graph"); }

  Status claim(sdk::Claim& claim) override {
    const int index = claim.graph().raw().index;
    std::unique_ptr<Application>& application = applications_[index];
    if (host_->skipped_graphs.contains(index))
      return decline_all(claim, "a delegate has marked this subgraph to be skipped");
    if (application && application->is_running())
      return decline_all(claim, "a TFLite delegate cannot be applied again while its kernels run");

    Context& context = host_->context(index);
    for (int tensor = 0; tensor < std::ssize(context.graph().tensors); ++tensor)
      DEPUTY_TRY(show_planned(context, claim.graph(), tensor, false));
    if (application && application->fits(claim)) {
      application->repeat(claim);
      return {};
    }
    application.reset();  // frees the old kernels before new ones are made
    auto fresh = std::make_unique<Application>(context, *delegate_);
    DEPUTY_TRY(fresh->prepare(claim));
    application = std::move(fresh);
    return {};
  }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    const sdk::GraphView& graph = partition.graph();
    Context& context = host_->context(graph.raw().index);
    const std::shared_ptr<Kernel> kernel = DEPUTY_TRY(applications_.at(graph.raw().index)->kernel_for(partition));
    for (const int tensor : kernel->inputs()) {
      if (tensor < std::ssize(context.graph().tensors)) DEPUTY_TRY(show_planned(context, graph, tensor, true));
    }
    kernel->forget_preparation();
    if (graph.node(partition.nodes()[0]).has_static_shapes()) DEPUTY_TRY(prepare(*kernel, graph));
    return program_for(kernel, context, partition);
  }

 private:
  static Status decline_all(sdk::Claim& claim, const std::string& reason) {
    for (const int node : claim.candidates()) claim.decline(node, reason);
    return {};
  }

  static Status prepare(Kernel& kernel, const sdk::GraphView& graph) {
    DEPUTY_TRY(kernel.prepare());
    for (size_t i = 0; i < kernel.outputs().size(); ++i) {
      const Tensor& planned = graph.tensor(kernel.outputs()[i]);
      const std::optional<Shape>& shape = kernel.output_shapes()[i];
      DEPUTY_REQUIRE(!shape || *shape == planned.shape,
                     "its prepare gives tensor {} the shape {}, where the graph has {}", kernel.outputs()[i], *shape,
                     planned.shape);
    }
    return {};
  }

  std::shared_ptr<Host> host_;
  std::shared_ptr<TfLiteDelegate> delegate_;
  std::map<int, std::unique_ptr<Application>> applications_;  // by subgraph
};

Result<std::shared_ptr<Host>> make_own_host(const sdk::Config& config) {
  const Bytes file = DEPUTY_TRY(config.model_file());
  return std::make_shared<Host>(DEPUTY_TRY(read_model(file)), config.threads());
}

}  // namespace

std::shared_ptr<const DeputyBackend> backend_for(DelegateSource source, std::shared_ptr<Host> host) {
  const auto create = [make = std::move(source.make),
                       shared = std::move(host)](const sdk::Config& config) -> sdk::Created {
    std::shared_ptr<Host> used = shared ? shared : DEPUTY_TRY(make_own_host(config));
    std::shared_ptr<TfLiteDelegate> delegate = DEPUTY_TRY(make(config.all()));
    return std::make_unique<HostedDelegate>(std::move(used), std::move(delegate));
  };
  return std::make_shared<sdk::BackendTable>(sdk::BackendDescription{
      .name = std::move(source.name),
      .version = std::move(source.version),
      .description = std::move(source.description),
      .flags = DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_ANY_OPTIONS | DEPUTY_BACKEND_ONE_PLAN,
      .create = create});
}

}  // namespace deputy::tflite
