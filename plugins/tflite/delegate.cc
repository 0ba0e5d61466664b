#include "deputy/tflite/delegate.h"

#include "deputy/tflite/application.h"

namespace deputy::tflite {
namespace {

class HostedDelegate final : public sdk::Backend {
 public:
  HostedDelegate(std::shared_ptr<Host> host, std::shared_ptr<TfLiteDelegate> delegate)
      : host_(std::move(host)), delegate_(std::move(delegate)) {}

  ~HostedDelegate() override {
    applications_.clear();
    if (delegate_.use_count() > 0) host_->free_buffer_handles(*delegate_);  // an application's own outlives them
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
    application.reset();  // its kernels go before the next are made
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

}  // namespace

bool needs_host(const DeputyBackend& backend) {
  const std::span options(backend.options, backend.option_count);
  return std::ranges::any_of(options, [](const DeputyOption* option) { return option->name == kHostOption; });
}

std::shared_ptr<const DeputyBackend> backend_for(DelegateSource source) {
  const auto create = [make = std::move(source.make)](const sdk::Config& config) -> sdk::Created {
    std::vector<const DeputyOptionValue*> options(config.all().begin(), config.all().end());
    std::erase_if(options, [](const DeputyOptionValue* option) { return option->name == kHostOption; });
    const auto& host = *static_cast<const std::shared_ptr<Host>*>(config.handle(kHostOption));
    return std::make_unique<HostedDelegate>(host, DEPUTY_TRY(make(options)));
  };
  return std::make_shared<sdk::BackendTable>(sdk::BackendDescription{
      .name = std::move(source.name),
      .version = std::move(source.version),
      .description = std::move(source.description),
      .flags = DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_ANY_OPTIONS | DEPUTY_BACKEND_ONE_PLAN,
      .options = {{std::string(kHostOption), DEPUTY_OPTION_HANDLE, "", "given by Deputy"}},
      .create = create});
}

}  // namespace deputy::tflite
