#include "deputy/cpu/program.h"

#include <unordered_set>

#include "deputy/base/arena_planner.h"
#include "deputy/base/math.h"
#include "deputy/cpu/fusion.h"
#include "deputy/cpu/steps/copy.h"
#include "deputy/cpu/steps/update.h"

namespace deputy::cpu {
namespace {

size_t size_of_constants(const sdk::Partition& partition) {
  const sdk::GraphView& graph = partition.graph();
  std::unordered_set<int> counted;
  size_t size = 0;
  for (const int node : partition.nodes()) {
    if (follows_indices(graph.node(node))) continue;  // a table stays where it is
    for (const int tensor : graph.node(node).node().inputs) {
      if (tensor != kAbsent && graph.has_value(tensor) && counted.insert(tensor).second)
        size += graph.tensor(tensor).byte_size();
    }
  }
  return size;
}

std::optional<Overwrite> overwrite_of(const Step& step) {
  if (const auto* update = dynamic_cast<const Update*>(&step)) return update->overwrite();
  const auto* copy = dynamic_cast<const Copy*>(&step);
  return copy != nullptr && copy->is_plain() ? std::optional(Overwrite{}) : std::nullopt;
}

// The values along a chain of updates all live in the last one.
void share_memory(const Steps& steps, const sdk::Partition& partition) {
  using Start = UpdateChain<Step>::Start;
  for (const UpdateChain<Step>& chain : plan_in_place(steps, partition, overwrite_of)) {
    Value* const first = chain.updates.front()->inputs[0];
    Value* const last = chain.updates.back()->output;
    if (chain.start == Start::shared) first->home = last;
    for (Step* step : chain.updates) {
      if (step->output != last) step->output->home = last;
      if (chain.start == Start::offered) static_cast<Update*>(step)->announce_to_host(first, last);
    }
  }
}

class Program final : public sdk::Program {
 public:
  Program(const Options& options, ThreadPool& pool)
      : options_(options), pool_(pool), lowering_(options), scratch_contents_(pool.size()) {}

  Status compile(const sdk::Partition& partition) {
    for (const int node : partition.nodes()) DEPUTY_TRY(lowering_.lower(partition.graph().node(node)));
    DEPUTY_TRY(lowering_.values.bind_outputs(partition, [&](Value* value, int node) -> Result<Value*> {
      Copy& copy = lowering_.add<Copy>(value, lowering_.temporary(value->size), value->size);
      copy.nodes = {node};
      return copy.output;
    }));
    if (options_.fuse) fuse(lowering_.steps, *options_.kernels);
    if (options_.reuse_memory) share_memory(lowering_.steps, partition);
    std::vector<int> borrowed;
    for (const Value& value : lowering_.values) {
      if (value.tensor != kAbsent && !value.is_constant && partition.graph().has_value(value.tensor))
        borrowed.push_back(value.tensor);
    }
    const Setup setup{*options_.kernels, partition, std::make_shared<BufferPool>(size_of_constants(partition)),
                      pool_.size(), borrowed};
    for (const auto& step : lowering_.steps) DEPUTY_TRY(step->prepare(setup));
    DEPUTY_TRY(copy_constants(setup));
    plan_memory();
    return {};
  }

  size_t scratch_size() const override { return scratch_size_; }

  Status run(const sdk::Run& run) override {
    // Writing an address again would take its cache line from the other threads.
    for (const auto& [value, tensor] : boundary_) {
      auto* const data = static_cast<std::byte*>(run.buffer(tensor).data);
      if (value->data != data) value->data = data;
    }
    if (workspace_.scratch != run.scratch()) {
      workspace_.scratch = run.scratch();
      for (const auto& [value, offset] : inner_) value->data = run.scratch() + offset;
    }
    ++workspace_.run;
    for (const auto& step : lowering_.steps) {
      DEPUTY_REQUIRE(step->is_brief || !run.is_cancelled(), "cancelled");
      if (step->has_prologue) DEPUTY_TRY(step->prologue(run));
      run.timed(run.is_timed() ? step->name() : nullptr, step->nodes, [&] { step->run(workspace_); });
    }
    return {};
  }

 private:
  // The host's constants may lie at the end of a mapped file, where a kernel could not read past them.
  Status copy_constants(const Setup& setup) {
    for (Value& value : lowering_.values) {
      if (!value.is_constant) continue;
      const auto* data = static_cast<const std::byte*>(DEPUTY_TRY(setup.partition.graph().value(value.tensor)));
      value.data = constants_.emplace_back(DEPUTY_TRY(AlignedBuffer::copy_of({data, value.size}))).data();
      setup.release(value.tensor);
    }
    return {};
  }

  // Each thread uses the same scratch memory in every step, so that it stays in that thread's cache. The values are
  // placed after it.
  void plan_memory() {
    const Steps& steps = lowering_.steps;
    size_t& per_thread = workspace_.scratch_per_thread;
    for (const auto& step : steps)
      per_thread = std::max(per_thread, round_up(step->scratch_per_thread(), AlignedBuffer::kAlignment));
    const size_t first_value = per_thread * pool_.size();

    std::vector<ArenaRequest> requests;
    std::unordered_map<Value*, size_t> request_of;
    const auto use = [&](Value* value, int step) {
      if (value != nullptr && value->home != nullptr) value = value->home;
      if (value == nullptr || value->tensor != kAbsent) return;
      const auto [entry, is_new] = request_of.try_emplace(value, requests.size());
      if (is_new) requests.push_back({value->size, step});
      requests[entry->second].last_step = step;
    };
    for (int s = 0; s < std::ssize(steps); ++s) {
      for (Value* input : steps[s]->inputs) use(input, s);
      use(steps[s]->output, s);
      use(steps[s]->side_output, s);
    }

    const MemoryReuse reuse = options_.reuse_memory ? MemoryReuse::on : MemoryReuse::off;
    const ArenaLayout layout = plan_arena(requests, reuse, /*gap=*/AlignedBuffer::kAlignment);
    for (Value& value : lowering_.values) {
      Value* const home = value.home != nullptr ? value.home : &value;
      if (home->tensor != kAbsent && !home->is_constant) boundary_.emplace_back(&value, home->tensor);
      if (request_of.contains(home)) inner_.emplace_back(&value, first_value + layout.offsets[request_of[home]]);
    }
    scratch_size_ = first_value + layout.size;
  }

  Options options_;
  ThreadPool& pool_;
  Lowering lowering_;
  std::vector<ScratchContents> scratch_contents_;
  Workspace workspace_{*options_.kernels, pool_, scratch_contents_.data()};
  std::vector<AlignedBuffer> constants_;
  std::vector<std::pair<Value*, int>> boundary_;  // with the tensors whose buffers hold them
  std::vector<std::pair<Value*, size_t>> inner_;  // with their offsets in scratch memory
  size_t scratch_size_ = 0;
};

}  // namespace

sdk::Compiled compile_program(const sdk::Partition& partition, const Options& options, ThreadPool& pool) {
  auto program = std::make_unique<Program>(options, pool);
  DEPUTY_TRY(program->compile(partition));
  return program;
}

}  // namespace deputy::cpu
