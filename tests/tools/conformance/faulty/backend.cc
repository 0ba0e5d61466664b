// A backend that claims what the reference runs, and has the one fault that its option names.
#include "deputy/reference/backend.h"

#include "deputy/sdk/backend.h"
#include "faults.h"

namespace deputy::faulty {
namespace {

// As if it kept these outputs in memory of its own.
class Forgetful final : public sdk::Program {
 public:
  Forgetful(std::unique_ptr<sdk::Program> right, std::vector<int> tensors)
      : right_(std::move(right)), tensors_(std::move(tensors)) {}

  size_t scratch_size() const override { return right_->scratch_size(); }

  Status run(const sdk::Run& run) override {
    const auto bytes_of = [&](int tensor) {
      return std::span(static_cast<char*>(run.buffer(tensor).data), run.buffer(tensor).size);
    };
    std::map<int, std::string> before;
    for (const int tensor : tensors_) before[tensor].assign(bytes_of(tensor).begin(), bytes_of(tensor).end());
    DEPUTY_TRY(right_->run(run));
    for (const auto& [tensor, bytes] : before) std::ranges::copy(bytes, bytes_of(tensor).begin());
    return {};
  }

 private:
  std::unique_ptr<sdk::Program> right_;
  std::vector<int> tensors_;
};

class Faulty final : public sdk::Backend {
 public:
  Faulty(Fault fault, int threads) : fault_(std::move(fault)), threads_(threads) {}

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    std::vector<int> consumed;
    for (const int index : partition.nodes()) {
      const sdk::NodeView node = partition.graph().node(index);
      if (fault_.misread) fault_.misread({partition, node, threads_, first_sizes_});
      std::ranges::copy_if(node.node().inputs, std::back_inserter(consumed),
                           [&](int tensor) { return partition.is_output(tensor); });
    }
    auto program = DEPUTY_TRY(sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      if (fault_.wrap) kernel.run = fault_.wrap({partition, node, threads_, first_sizes_}, kernel.run);
      return kernel;
    }));
    if (fault_.name != kConsumedOutput) return program;
    return std::make_unique<Forgetful>(std::move(program), consumed);
  }

 private:
  Fault fault_;
  int threads_;
  std::map<int, size_t> first_sizes_;
};

sdk::BackendDescription describe() {
  std::string choices = "none";
  for (const Fault& fault : all_faults()) choices += "|" + fault.name;
  const auto create = [](const sdk::Config& config) -> sdk::Created {
    const auto found = std::ranges::find(all_faults(), config.text("fault"), &Fault::name);
    return std::make_unique<Faulty>(found != all_faults().end() ? *found : Fault(), config.threads());
  };
  return {.name = "faulty",
          .options = {{"fault", DEPUTY_OPTION_STRING, "none", "what it gets wrong", choices}},
          .create = create};
}

}  // namespace
}  // namespace deputy::faulty

DEPUTY_PLUGIN(deputy::faulty::describe())
