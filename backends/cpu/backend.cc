#include "deputy/cpu/backend.h"

#include "deputy/base/immortal.h"
#include "deputy/cpu/dynamic.h"
#include "deputy/cpu/isa.h"
#include "deputy/cpu/program.h"
#include "deputy/sdk/backend.h"

namespace deputy::cpu {
namespace {

class Cpu final : public sdk::Backend {
 public:
  Cpu(const Options& options, int threads) : options_(options), pool_(threads) {}

  Status supports(const NodeView& node) override {
    return node.has_static_shapes() ? Lowering(options_).lower(node) : lower_dynamic(node).status();
  }
  // A partition that fails moves to the next backend for good, so a bad index must not take the layers along.
  int group(const NodeView& node) override { return DEPUTY_GROUP_DEFAULT + (follows_indices(node) ? 1 : 0); }
  sdk::Compiled compile(const sdk::Partition& partition) override {
    if (!partition.graph().node(partition.nodes()[0]).has_static_shapes())  // such a node is a partition of its own
      return sdk::compile_sequence(partition, lower_dynamic);
    return compile_program(partition, options_, pool_);
  }

 private:
  Options options_;
  ThreadPool pool_;
};

Result<const Kernels*> choose_kernels(std::string_view wanted) {
  for (const auto& [kernels, supported] : instruction_sets()) {
    if (supported && (wanted == "auto" || wanted == kernels->name)) return kernels;
  }
  return Error("this processor lacks {}", wanted == "auto" ? "the vector instructions that the kernels need" : wanted)
      .with_code(ErrorCode::unavailable);
}

// The instruction sets that this processor has, the one that is used by default first.
Result<std::vector<std::string>> devices() {
  DEPUTY_TRY(choose_kernels("auto"));
  std::vector<std::string> names;
  for (const auto& [kernels, supported] : instruction_sets()) {
    if (supported) names.emplace_back(kernels->name);
  }
  return names;
}

sdk::Created create(const sdk::Config& config) {
  const Options options{DEPUTY_TRY(choose_kernels(config.text("isa"))), config.flag("exact"), config.flag("fuse"),
                        config.flag("winograd"), config.reuse_memory()};
  return std::make_unique<Cpu>(options, config.threads());
}

std::string isa_choices() {
  std::string choices = "auto";
  for (const InstructionSet& set : instruction_sets()) choices += format("|{}", set.kernels->name);
  return choices;
}

}  // namespace

const DeputyBackend* backend() {
  return &immortal([] {
    return sdk::BackendTable({
        .name = "cpu",
        .version = DEPUTY_VERSION,
        .description = "SIMD kernels with packed weights, fusion and a thread pool",
        .flags = DEPUTY_BACKEND_FORK_SAFE | DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_QUICK_COMPILE |
                 DEPUTY_BACKEND_INLINED_COMPOSITES,
        .options = {{"isa", DEPUTY_OPTION_STRING, "auto",
                     "the instruction set; auto is the widest that the processor has", isa_choices()},
                    {"exact", DEPUTY_OPTION_BOOL, "false",
                     "give the reference's integers, and decline the nodes for which it cannot"},
                    {"fuse", DEPUTY_OPTION_BOOL, "true", "merge padding and elementwise nodes into their neighbours"},
                    {"winograd", DEPUTY_OPTION_BOOL, "true",
                     "do 3x3 convolutions in fewer products, which rounds floats a little more"}},
        .devices = devices,
        .create = create,
    });
  });
}

}  // namespace deputy::cpu
