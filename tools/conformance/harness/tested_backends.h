// The backends that are being checked, and how a model is run on them or on the oracle.
#pragma once

#include <list>

#include "deputy/accuracy/bounds.h"
#include "deputy/conformance/harness/fence.h"
#include "deputy/data/array.h"
#include "deputy/registry/deputy.h"

namespace deputy::conformance {

using accuracy::Accuracy;
using Arrays = std::vector<data::Array>;
using Invokes = std::vector<Arrays>;  // the inputs or outputs of one invoke after another

// What to check. It loads nothing, so it is safe to hold in a process that must outlive the backends.
struct CheckSettings {
  Registry registry;
  std::string backends;
  int threads = 1;
  Accuracy accuracy;
  double timeout_seconds = 60;  // for one call into a backend
  int jobs = 1;                 // processes at a time
};

// Allocates for the model's own shapes first, so that other ones are a resize, as they would be in an application.
// The invoke is a FencedInvoke, unless the caller has made one.
Result<Arrays> invoke_on(Runner& runner, const Arrays& inputs);

Result<Invokes> run_oracle(const Registry& registry, const std::shared_ptr<const Model>& model, const Invokes& invokes);

// After a fallback the outputs are right, so only the events show that a backend failed.
std::optional<Event> first_failure(const Interpreter& interpreter);

// The backends of a list that are checked: all but a last `reference`, which only runs what the others leave.
Result<BackendList> tested_choices(const std::string& list);

// The backends that the settings name, loaded and wrapped so that they work on fenced memory.
class TestedBackends {
 public:
  // Fails if one of them does not start.
  static Result<std::unique_ptr<TestedBackends>> load(const CheckSettings& settings);

  const CheckSettings& settings() const { return settings_; }

  // The settings', with the tolerances that the backends declare.
  const Accuracy& accuracy() const { return accuracy_; }

  // Its events are kept and not logged. Its results are checked by `verifier`, or not at all.
  Result<std::unique_ptr<Interpreter>> start(std::shared_ptr<const Model> model, int threads,
                                             std::shared_ptr<Verifier> verifier = nullptr) const;

  // These two are for trying parts of a partition, and so leave out the limits on partitions. An empty name stands for
  // all of the backends.
  Result<std::unique_ptr<Interpreter>> start_part(std::shared_ptr<const Model> model, int threads,
                                                  const std::string& name) const;
  Result<std::shared_ptr<Backend>> instance_of(const std::string& name, std::shared_ptr<const Model> model,
                                               int threads) const;

  // Whether a plan's name for who runs a node is one of these backends.
  bool includes(const std::string& name) const;

 private:
  explicit TestedBackends(const CheckSettings& settings)
      : settings_(settings), accuracy_(settings.accuracy), registry_(settings.registry) {}

  Result<const DeputyBackend*> table_for(BackendChoice& choice);
  BackendList without_limits(const std::string& name) const;

  const CheckSettings& settings_;
  Accuracy accuracy_;
  std::vector<std::shared_ptr<const DeputyBackend>> remote_tables_;
  std::list<FencedBackend> fenced_;
  Registry registry_;
  BackendList list_;
};

}  // namespace deputy::conformance
