// A backend that claims what the reference runs, and has the one fault and the style that its options name.
#include "deputy/reference/backend.h"

#include "deputy/sdk/backend.h"
#include "faults.h"

namespace deputy::faulty {
namespace {

class WrappedProgram final : public sdk::Program {
 public:
  WrappedProgram(std::unique_ptr<sdk::Program> right, Runner runner)
      : right_(std::move(right)), runner_(std::move(runner)) {}

  size_t scratch_size() const override { return right_->scratch_size(); }
  Status run(const sdk::Run& run) override { return runner_(run, *right_); }

 private:
  std::unique_ptr<sdk::Program> right_;
  Runner runner_;
};

class Faulty final : public sdk::Backend {
 public:
  Faulty(Style style, Fault fault, int threads) : changes_{std::move(style), std::move(fault)}, threads_(threads) {}

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    for (const int index : partition.nodes()) {
      for (const Fault& change : changes_) {
        if (change.misread) change.misread({partition, partition.graph().node(index), threads_, first_sizes_});
      }
    }
    auto program = DEPUTY_TRY(sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      for (const Fault& change : changes_) {
        if (change.name == "fp16") kernel.in_place.reset();  // it rounds all of its output, wherever that lies
        if (change.wrap) kernel.run = change.wrap({partition, node, threads_, first_sizes_}, kernel.run);
      }
      return kernel;
    }));
    for (const Fault& change : changes_) {
      if (change.wrap_program)
        program = std::make_unique<WrappedProgram>(std::move(program), change.wrap_program(partition));
    }
    return program;
  }

 private:
  std::array<Fault, 2> changes_;
  int threads_;
  std::map<int, size_t> first_sizes_;
};

std::vector<Fault> all_faults() {
  std::vector<Fault> all;
  for (const auto kind : {operator_faults, size_faults, partition_faults, life_faults, reported_faults}) {
    for (Fault& fault : kind()) all.push_back(std::move(fault));
  }
  return all;
}

std::string choices_of(const std::vector<Fault>& all) {
  std::string choices = "none";
  for (const Fault& each : all) choices += "|" + each.name;
  return choices;
}

Fault chosen(const std::vector<Fault>& all, const std::string& name) {
  const auto found = std::ranges::find(all, name, &Fault::name);
  return found != all.end() ? *found : Fault();
}

sdk::BackendDescription describe() {
  const auto create = [](const sdk::Config& config) -> sdk::Created {
    return std::make_unique<Faulty>(chosen(styles(), config.text("style")), chosen(all_faults(), config.text("fault")),
                                    config.threads());
  };
  return {.name = "faulty",
          .options = {{"fault", DEPUTY_OPTION_STRING, "none", "what it gets wrong", choices_of(all_faults())},
                      {"style", DEPUTY_OPTION_STRING, "none", "what it does in an unusual but honest way",
                       choices_of(styles())}},
          .create = create};
}

}  // namespace
}  // namespace deputy::faulty

DEPUTY_PLUGIN(deputy::faulty::describe())
