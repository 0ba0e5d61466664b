// A backend in the test's own process that runs the reference's kernels, with whatever a test plants in it.
#pragma once

#include "deputy/conformance/conformance.h"
#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"
#include "deputy/testing/support.h"

namespace deputy::test {

// One program, as a planted run sees it.
struct PlantedProgram {
  std::unique_ptr<sdk::Program> right;
  int input = 0, output = 0;  // its first of each
  int runs = 0;
  std::byte* address = nullptr;  // these two are for the test to use
  std::vector<std::byte> bytes;
};

inline std::span<std::byte> bytes_in(const sdk::Run& run, int tensor) {
  return {static_cast<std::byte*>(run.buffer(tensor).data), run.buffer(tensor).size};
}

struct Plant {
  std::function<void(std::string_view call)> on_call = [](std::string_view) {};
  std::function<bool(const sdk::NodeView&)> takes = [](const sdk::NodeView&) { return true; };
  std::function<void(const sdk::NodeView&, sdk::Kernel&)> change_kernel = [](const sdk::NodeView&, sdk::Kernel&) {};
  std::function<Status(PlantedProgram&, const sdk::Run&)> run = [](PlantedProgram& program, const sdk::Run& given) {
    return program.right->run(given);
  };
};

class PlantedBackend {
 public:
  explicit PlantedBackend(Plant plant)
      : plant_(std::move(plant)), table_({.name = "planted", .create = [this](const sdk::Config&) -> sdk::Created {
                                            return std::make_unique<Instance>(plant_);
                                          }}) {
    must(settings.registry.add_backend(&table_));
  }

  conformance::CaseResult run_case(const std::string& name) const {
    return must(conformance::run_cases(settings, {must(conformance::select_cases({{name}})).at(0)})).at(0);
  }

  conformance::CheckSettings settings{.backends = "planted"};

 private:
  class Program final : public sdk::Program {
   public:
    Program(const Plant& plant, PlantedProgram state) : plant_(plant), state_(std::move(state)) {}
    ~Program() override { plant_.on_call("release"); }

    size_t scratch_size() const override { return state_.right->scratch_size(); }
    Status run(const sdk::Run& run) override {
      plant_.on_call("run");
      ++state_.runs;
      return plant_.run(state_, run);
    }

   private:
    const Plant& plant_;
    PlantedProgram state_;
  };

  class Instance final : public sdk::Backend {
   public:
    explicit Instance(const Plant& plant) : plant_(plant) { plant_.on_call("create"); }
    ~Instance() override { plant_.on_call("destroy"); }

    Status supports(const sdk::NodeView& node) override {
      plant_.on_call("claim");
      DEPUTY_REQUIRE(plant_.takes(node), "it is narrow");
      return reference::lower(node).status();
    }

    sdk::Compiled compile(const sdk::Partition& partition) override {
      plant_.on_call("compile");
      auto right = DEPUTY_TRY(sdk::compile_sequence(partition, [&](const sdk::NodeView& node) -> Result<sdk::Kernel> {
        sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
        plant_.change_kernel(node, kernel);
        return kernel;
      }));
      return std::make_unique<Program>(plant_,
                                       PlantedProgram{std::move(right), partition.inputs()[0], partition.outputs()[0]});
    }

   private:
    const Plant& plant_;
  };

  Plant plant_;
  sdk::BackendTable table_;
};

}  // namespace deputy::test
