#include "../command.h"
#include "deputy/report/reports.h"

namespace deputy::cli {
namespace {

class BackendsCommand final : public Command {
 public:
  explicit BackendsCommand(CLI::App& app) {
    app.add_option("NAME", names_, "Backends' names or plugins' paths [all that are found]")->option_text("...");
  }

  Result<Outcome> run(const Registry& registry, OutputFiles& /*files*/) const override {
    report::BackendsReport report{.runtime_options = runtime_options()};
    for (const std::string& name : names_.empty() ? registry.backend_names() : names_) {
      if (!registry.knows(name)) DEPUTY_TRY(registry.find_backend(name));
      report.backends.push_back(registry.describe(name));
    }
    return Outcome{present(report)};
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Command> make_backends_command(CLI::App& app) { return std::make_unique<BackendsCommand>(app); }

}  // namespace deputy::cli
