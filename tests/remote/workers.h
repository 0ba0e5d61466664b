#pragma once

#include "deputy/testing/support.h"

namespace deputy::test {

// While it lives, `isolate` starts erratic_worker.
class Workers : public testing::Test {
 protected:
  Workers() { setenv("DEPUTY_WORKER", ERRATIC_WORKER, 1); }

  static std::unique_ptr<Interpreter> start(std::shared_ptr<const Model> model, const std::string& backends);
};

// An RNN whose sum of all inputs so far decays, then TANH, then NEG. Its weights are float16, so the host folds them.
std::shared_ptr<const Model> remembering();

// WHERE of an input, as floats: its shapes depend on the data.
std::shared_ptr<const Model> searching();

std::vector<pid_t> children_of(pid_t parent);
bool is_running(pid_t process);

}  // namespace deputy::test
