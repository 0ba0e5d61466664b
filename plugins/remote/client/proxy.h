// A backend that lives in another process, which holds the whole model.
#pragma once

#include "deputy/worker/link.h"

namespace deputy::worker {

// The backend's table. It takes the option tflite::kHostOption, for the model, and must outlive its instances.
class Proxy : public DeputyBackend {
 public:
  // Starts a worker, to learn what the backend is.
  static Result<std::shared_ptr<Proxy>> load(Route route, Failure* refusal = nullptr);

  const Welcome& welcome() const { return welcome_; }

  // Then no second try may hide a crash.
  bool is_on_trial() const { return route_.hello.is_fenced != 0; }

  // An instance's worker serves the next one, as a command such as ssh is slow to start.
  Result<std::unique_ptr<Link>> take_link();
  void give_back(std::unique_ptr<Link> link);

 private:
  Proxy(Route route, std::unique_ptr<Link> link);

  Route route_;
  Welcome welcome_;
  std::unique_ptr<Link> idle_;  // guarded by process_mutex()
};

}  // namespace deputy::worker
