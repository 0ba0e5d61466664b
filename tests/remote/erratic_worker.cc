// `deputy worker`, with a backend that misbehaves as its options say. As `erratic_worker replay FILE`, it sends that
// file whatever it is asked.
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "deputy/reference/backend.h"
#include "deputy/registry/remote.h"
#include "deputy/sdk/backend.h"

namespace deputy {
namespace {

class Erratic final : public sdk::Backend {
 public:
  explicit Erratic(const sdk::Config& config)
      : when_(config.text("when")), how_(config.text("how")), op_(config.text("op")) {
    reach("create");
  }

  Status supports(const sdk::NodeView& node) override {
    reach("claim");
    return reference::lower(node).status();
  }

  int group(const sdk::NodeView&) override { return op_.empty() ? DEPUTY_GROUP_DEFAULT : DEPUTY_GROUP_ALONE; }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [this](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      if (!op_.empty() && node.node().op_name() != op_) return kernel;
      reach("compile");
      kernel.run = [this, right = kernel.run](const sdk::Call& call) {
        const Status status = right(call);  // so that any state has advanced
        reach("run");
        return status;
      };
      return kernel;
    });
  }

 private:
  void reach(std::string_view point) const {
    if (point != when_) return;
    if (how_ == "print") std::cout << "a driver's greeting" << std::endl;  // NOLINT(performance-avoid-endl)
    if (how_ == "exit") _exit(7);
    if (how_ == "abort") std::abort();
    if (how_ == "crash") std::signal(SIGSEGV, SIG_DFL), std::raise(SIGSEGV);
    while (how_ == "hang") pause();
  }

  std::string when_, how_, op_;
};

int replay(const char* path) {
  std::cout << std::ifstream(path).rdbuf() << std::flush;
  shutdown(STDOUT_FILENO, SHUT_WR);
  for (char ignored[4096]; read(STDIN_FILENO, ignored, sizeof ignored) > 0;) continue;
  return 0;
}

}  // namespace
}  // namespace deputy

int main(int count, char** words) {
  using namespace deputy;
  const std::string_view last = words[count - 1];
  if (count == 3 && words[1] == std::string_view("replay")) return replay(words[2]);
  static const sdk::BackendTable erratic(
      {.name = "erratic",
       .flags = DEPUTY_BACKEND_INLINED_COMPOSITES,
       .options = {{"when"}, {"how"}, {"op"}},
       .create = [](const sdk::Config& config) -> sdk::Created { return std::make_unique<Erratic>(config); }});
  Registry registry;
  return registry.add_backend(&erratic).ok() && run_worker(registry, last == "--shared-memory").ok() ? 0 : 2;
}
