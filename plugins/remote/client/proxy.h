// A backend that lives in another process, which holds the whole model.
#pragma once

#include "deputy/base/abi_tolerances.h"
#include "deputy/remote/client/connection.h"

namespace deputy::remote {

// The table that stands for the backend in the host. It must outlive its instances, which need DEPUTY_EXTENSION_MODEL.
// They make no in-place offers, since a run's tensors are copied to the worker and back.
class Proxy : public DeputyBackend {
 public:
  // Starts a worker, to learn what the backend is.
  static Result<std::shared_ptr<Proxy>> load(WorkerOptions worker, Failure* refusal = nullptr);

  const Welcome& welcome() const { return welcome_; }

  // If the worker checks the backend's use of memory, a run is not retried, since that could hide a crash.
  bool is_fenced() const { return worker_.hello.is_fenced != 0; }

  // One idle worker is kept for the next instance, since a command such as ssh is slow to start.
  Result<std::unique_ptr<Connection>> take_connection();
  void give_back(std::unique_ptr<Connection> connection);

 private:
  Proxy(WorkerOptions worker, std::unique_ptr<Connection> connection);

  static const void* find_extension(void* proxy, const char* extension_name);

  WorkerOptions worker_;
  Welcome welcome_;
  ToleranceTable tolerances_;
  std::unique_ptr<Connection> idle_;  // guarded by process_mutex()
};

}  // namespace deputy::remote
