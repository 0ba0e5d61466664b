#pragma once

#include <list>
#include <map>

#include "deputy/abi/host_extensions.h"
#include "deputy/remote/client/proxy.h"

namespace deputy::remote {

// An instance of a proxy's backend. The host's graph is valid only during a call, and a worker may die long after that.
// So the instance records each claim and compilation, and replays them to a new worker.
class Instance {
 public:
  static constexpr int kMostRestarts = 8;

  // One claim, with the host's answers to the questions that the worker has asked about its plan.
  struct ClaimRecord {
    Claim request;
    std::vector<Partitions> previews;
    std::map<int, Result<Buffer>> constants;
  };

  struct Program {
    Instance& owner;
    std::shared_ptr<const ClaimRecord> record;
    Compile request;
    Indices variables;
    Status state;  // an error if a new worker could not compile it
    Run run;       // reused, so that a run allocates nothing
    std::chrono::steady_clock::duration last_time{};
  };

  Instance(Proxy& proxy, const DeputyConfig& config);
  ~Instance();

  Status start();
  Status claim(DeputyClaim& claim);
  Result<Program*> compile(DeputyCompile& compile);
  Status run(Program& program, DeputyRun& run);
  void release(const Program& program);

 private:
  Status ensure_worker();
  Status replay_claim(const std::shared_ptr<const ClaimRecord>& record);
  template <class Request, class Reply>
  Status replay(const Request& request, Reply& reply, const ClaimRecord& record);
  Status answer_constant(const Frame& question, const WaitOptions& wait, const DeputyGraph& graph, ClaimRecord& record);
  Status run_once(Program& program, DeputyRun& run);

  Proxy& proxy_;
  const DeputyModelExtension* model_;
  Create creation_;
  std::unique_ptr<Connection> connection_;
  int restarts_ = 0;
  uint64_t next_program_ = 0;
  std::shared_ptr<ClaimRecord> latest_;           // the host's last claim
  std::shared_ptr<const ClaimRecord> in_worker_;  // the last claim that the worker was sent
  std::list<Program> programs_;
};

}  // namespace deputy::remote
