// The host's side of the plugin interface: instances and programs with owners, and statuses as errors.
#pragma once

#include <atomic>
#include <climits>
#include <functional>
#include <memory>
#include <optional>

#include "deputy/runtime/host/call_guard.h"
#include "deputy/runtime/host/overlay.h"
#include "deputy/runtime/host/partition.h"
#include "deputy/runtime/report.h"

namespace deputy {

class Backend;
class Verifier;

// The options that the runtime applies to any backend.
struct BackendPolicy {
  enum class Required { no, yes, all };

  Required required = Required::no;
  int max_partitions = INT_MAX;
  int min_nodes = 1;
  bool delegate_falls_back = false;    // as an explicit delegate, it may fail during an invoke as one of the list may
  std::shared_ptr<Verifier> verifier;  // null if its results are not checked
  int verify_every = 0;                // runs of a partition; 0 for the first alone
  bool is_autotuned = false;           // it is offered only the nodes that the interpreter's Autotuner gives it
  bool ends_at_exit = false;  // its library has static objects, so other threads stop calling it once exit() begins

  // Makes the instance that replaces this one in a forked child. Without it, a child calls the one that it inherits.
  std::function<Result<std::shared_ptr<Backend>>()> after_fork;
};

// Tells the host that the program being compiled has its own copy of a constant.
using ReleaseConstant = std::function<void(int tensor)>;

// An output that may have the memory of an input; see DeputyInPlace.
struct InPlaceOffer {
  enum class Kind {
    view,        // nothing is written
    update,      // what is overwritten is saved first
    destructive  // nothing is saved, so it cannot be used on state. Only loops are such
  };

  int input = 0;
  int output = 0;
  Kind kind = Kind::view;
  size_t range_count = 0;
  size_t byte_count = 0;
};

// A compiled partition.
class Program {
 public:
  // From a backend's instance or an operator's user data; the two tables have these members in common.
  template <class Table>
  static Result<Program> compile(const Table& table, void* owner, Overlay& overlay, const Partition& partition,
                                 const ReleaseConstant& release_constant, CallGuard guard = {}) {
    Program program(table.run, table.release, guard);
    DEPUTY_TRY(program.compile_with(table.compile, owner, overlay, partition, release_constant));
    return program;
  }

  size_t scratch_size() const { return scratch_size_; }
  const std::vector<InPlaceOffer>& offers() const { return offers_; }
  bool is_inherited() const { return guard_.is_inherited(); }  // from before a fork, so that it cannot run

  // What a running program can tell its host.
  class Listener {
   public:
    virtual Status will_overwrite(int tensor, size_t offset, size_t size) = 0;
    virtual void notify(std::string_view message) = 0;

   protected:
    ~Listener() = default;
  };

  struct RunContext {
    void* scratch = nullptr;
    std::span<const int32_t> sizable;  // the outputs that the program may size
    const std::atomic<bool>* cancelled = nullptr;
    DeputyTimings* timings = nullptr;  // for its kernels' times, if it can tell them
    Listener* listener = nullptr;
  };

  Status run(Overlay& overlay, const RunContext& context) const;

 private:
  friend class Backend;
  using CompileFunction = decltype(DeputyBackend::compile);
  using RunFunction = decltype(DeputyBackend::run);
  using ReleaseFunction = decltype(DeputyBackend::release);

  // A plugin's handle may be null, so the box around it is what says that there is something to release.
  struct Handle {
    void* value;
    ReleaseFunction release;
    CallGuard guard;
    ~Handle() { guard.destroy(release, value); }
  };

  Program(RunFunction run_function, ReleaseFunction release, CallGuard guard)
      : run_(run_function), release_(release), guard_(guard) {}
  Status compile_with(CompileFunction function, void* owner, Overlay& overlay, const Partition& partition,
                      const ReleaseConstant& release_constant);

  RunFunction run_;
  ReleaseFunction release_;
  CallGuard guard_;
  const DeputyTimingExtension* timing_ = nullptr;
  std::unique_ptr<Handle> handle_;
  size_t scratch_size_ = 0;
  std::vector<InPlaceOffer> offers_;
};

// A backend's answer for one node.
struct Answer {
  int group = kUnclaimed;
  std::string reason = "no reason given";
  bool is_final = false;
};

using Answers = std::vector<Answer>;  // by candidate
using Preview = std::function<std::vector<Partition>(const Answers&, bool commit)>;

// One instance of a backend. It must outlive its programs.
class Backend {
 public:
  static Result<std::shared_ptr<Backend>> create(const DeputyBackend& table, const DeputyConfig& config,
                                                 BackendPolicy policy);

  // Stands in the list for a backend that did not start, so that the plan can say why it runs nothing.
  static std::shared_ptr<Backend> absent(Event failure, BackendPolicy policy = {});

  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();

  const std::string& name() const { return name_; }
  const BackendPolicy& policy() const { return policy_; }
  const std::optional<Event>& failure() const { return failure_; }
  const DeputyBackend* table() const { return table_; }                                       // null if it is absent
  bool has(uint32_t flag) const { return table_ != nullptr && (table_->flags & flag) != 0; }  // DEPUTY_BACKEND_*

  // In a forked child, puts a new instance in place of the parent's, or becomes absent. Its programs must be compiled
  // again.
  void replace_if_inherited();

  // The kind of device buffer that it takes, if any, and copies between one and the host.
  int32_t memory() const { return memory_ != nullptr ? memory_->memory : DEPUTY_MEMORY_HOST; }
  Status read(const DeputyBuffer& from, void* to) const;
  Status write(const DeputyBuffer& to, const void* from) const;

  // `candidates` are ascending.
  Result<Answers> claim(Overlay& overlay, std::span<const int32_t> candidates, const Preview& preview);
  Result<Answers> claim_each(Overlay& overlay, std::span<const int32_t> candidates);  // as if each were alone
  Result<Answer> claim_one(Overlay& overlay, int32_t node);
  Result<Program> compile(Overlay& overlay, const Partition& partition, const ReleaseConstant& release_constant);

 private:
  Backend() = default;
  Status start(const DeputyBackend& table, const DeputyConfig& config);

  std::string name_;
  const DeputyBackend* table_ = nullptr;
  const DeputyMemoryExtension* memory_ = nullptr;
  const DeputyTimingExtension* timing_ = nullptr;
  void* instance_ = nullptr;
  std::shared_ptr<Backend> replacement_;  // owns the instance after a fork
  CallGuard guard_;
  BackendPolicy policy_;
  std::optional<Event> failure_;
};

}  // namespace deputy
