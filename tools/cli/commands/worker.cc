#include "../command.h"
#include "deputy/serve/serve.h"

namespace deputy::cli {
namespace {

class WorkerCommand final : public Command {
 public:
  explicit WorkerCommand(CLI::App& app) {
    app.add_flag("--shared-memory", shares_memory_)->group("");  // hidden, since only the option isolate passes it
  }

  bool uses_standard_output() const override { return true; }

  Result<Outcome> run(const Registry& registry, OutputFiles& /*files*/) const override {
    DEPUTY_TRY(worker::serve_standard_streams(shares_memory_, registry));
    return Outcome{};
  }

 private:
  bool shares_memory_ = false;
};

}  // namespace

std::unique_ptr<Command> make_worker_command(CLI::App& app) { return std::make_unique<WorkerCommand>(app); }

}  // namespace deputy::cli
