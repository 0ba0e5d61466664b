#include "../command.h"
#include "deputy/conformance/harness/fence.h"
#include "deputy/registry/remote.h"

namespace deputy::cli {
namespace {

class WorkerCommand final : public Command {
 public:
  explicit WorkerCommand(CLI::App& app) {
    app.add_flag("--shared-memory", shares_memory_)->group("");  // hidden, since only the option isolate passes it
  }

  bool uses_standard_output() const override { return true; }

  Result<Outcome> run(const Registry& registry, OutputFiles& /*files*/) const override {
    std::optional<conformance::FencedBackend> fenced;
    const auto fence = [&](const DeputyBackend& table) { return &fenced.emplace(table, table.name); };
    DEPUTY_TRY(run_worker(registry, shares_memory_, fence));
    return Outcome{};
  }

 private:
  bool shares_memory_ = false;
};

}  // namespace

std::unique_ptr<Command> make_worker_command(CLI::App& app) { return std::make_unique<WorkerCommand>(app); }

}  // namespace deputy::cli
