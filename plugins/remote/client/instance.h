#pragma once

#include <list>
#include <map>

#include "deputy/graph/graph.h"
#include "deputy/worker/proxy.h"

namespace deputy::worker {

// An instance of a proxy's backend. The host's graph is gone by the time that a worker dies, so it keeps what each
// claim and compilation was told, to tell a new worker the same.
class Remote {
 public:
  static constexpr int kMostRestarts = 8;

  // One plan, with the host's answers to the worker's questions about it.
  struct Claimed {
    Claim request;
    std::vector<Partitions> previews;
    std::map<int, Result<Buffer>> constants;
  };

  struct Program {
    Remote& owner;
    std::shared_ptr<const Claimed> claimed;
    Compile request;
    Indices variables;
    Status state;  // an error if a new worker could not compile it
    Run run;       // kept for its memory
    std::chrono::steady_clock::duration last_time{};
  };

  Remote(Proxy& proxy, std::shared_ptr<const Model> model, const DeputyConfig& config);
  ~Remote();

  Status start();
  Status claim(DeputyClaim& claim);
  Result<Program*> compile(DeputyCompile& compile);
  Status run(Program& program, DeputyRun& run);
  void release(const Program& program);

 private:
  Status revive();
  Status repeat_claim(const std::shared_ptr<const Claimed>& claimed);
  template <class Request, class Reply>
  Status repeat(const Request& request, Reply& reply, const Claimed& claimed);
  Status answer_constant(const Frame& question, const WaitOptions& wait, const DeputyGraph& graph, Claimed& claimed);
  Status run_once(Program& program, DeputyRun& run);

  Proxy& proxy_;
  std::shared_ptr<const Model> model_;
  Create creation_;
  std::unique_ptr<Link> link_;
  int restarts_ = 0;
  uint64_t next_program_ = 0;
  std::shared_ptr<Claimed> latest_;           // of the host's
  std::shared_ptr<const Claimed> in_worker_;  // the one that the worker heard last
  std::list<Program> programs_;
};

}  // namespace deputy::worker
