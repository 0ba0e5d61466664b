// A backend over a typical driver: one thread for the whole process, owned by a static object that is made on first
// use. A forked child that calls it waits for ever, and a call during exit() aborts.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "deputy/reference/backend.h"
#include "deputy/sdk/backend.h"

namespace deputy {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_closed = false;
std::atomic<int64_t> ticks = 0;

struct Driver {
  Driver() {
    std::thread([] {
      for (; !is_closed; ++ticks) std::this_thread::sleep_for(100us);
    }).detach();
  }
  ~Driver() {
    is_closed = true;
    std::this_thread::sleep_for(50ms);
  }
};

void call_driver() {
  static const Driver driver;
  for (const int64_t before = ticks; ticks == before; std::this_thread::sleep_for(100us)) {
    if (is_closed) std::abort();
  }
}

class Driven final : public sdk::Backend {
 public:
  Driven() { call_driver(); }
  ~Driven() override { call_driver(); }

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return sdk::compile_sequence(partition, [](const sdk::NodeView& node) -> Result<sdk::Kernel> {
      sdk::Kernel kernel = DEPUTY_TRY(reference::lower(node));
      kernel.run = [step = kernel.run](const sdk::Call& call) {
        call_driver();
        return step(call);
      };
      return kernel;
    });
  }
};

Result<std::vector<std::string>> devices() {
  call_driver();
  return std::vector<std::string>{"a thread"};
}

}  // namespace
}  // namespace deputy

DEPUTY_PLUGIN({.name = "driven", .devices = deputy::devices, .create = [](const deputy::sdk::Config&) {
                 return std::make_unique<deputy::Driven>();
               }})
