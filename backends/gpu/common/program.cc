#include "deputy/gpu/program.h"

#include <list>

#include "deputy/gpu/fusion.h"
#include "deputy/gpu/launches.h"
#include "deputy/gpu/lowering/copies.h"
#include "deputy/gpu/memory.h"
#include "deputy/sdk/lowering/fusion.h"

namespace deputy::gpu {
namespace {

// An application that takes turns among a few buffers, as with a camera, records each turn once.
constexpr size_t kMostSubmissions = 8;

class Program final : public sdk::Program {
 public:
  explicit Program(Device& device) : device_(device), lowering_(device.limits()), memory_(device) {}

  Status compile(const sdk::Partition& partition, const Options& options) {
    for (const int node : partition.nodes()) DEPUTY_TRY(lowering_.lower(partition.graph().node(node)));
    DEPUTY_TRY(lowering_.values.bind_outputs(partition, [&](Value* value, int node) -> Result<Value*> {
      Value* copied = DEPUTY_TRY(rearrange(lowering_, value, dense_copy(value->count / value->parts)));
      lowering_.steps.back()->nodes = {node};
      return copied;
    }));
    remove_unread_steps(lowering_.steps, [](const Step&) { return true; });
    if (options.fuse) fuse(lowering_.steps);
    for (Value& value : lowering_.values) {
      if (options.half && value.type == kFloat32 && value.tensor == kAbsent && !value.is_constant)
        value.type = kFloat16;
    }
    DEPUTY_TRY(memory_.upload_constants(lowering_.steps, partition, options.half));
    DEPUTY_TRY(memory_.plan(lowering_.steps, options.reuse_memory));
    for (const int tensor : partition.inputs()) {
      if (partition.graph().has_value(tensor)) partition.release_constant(tensor);
    }
    for (Value& value : lowering_.values) {
      value.contents = nullptr;  // it refers to the graph, which lasts only for this call
      if (value.tensor != kAbsent && memory_.has(&value)) boundary_.push_back(&value);
    }
    for (const IndexCheck& check : lowering_.checks)
      extremes_.resize(extremes_.size() + 2, std::vector<int32_t>(check.lowest->count));
    wanted_.identities.resize(boundary_.size());
    return record(nullptr);  // now, so that a kernel that does not compile fails the partition before any invoke
  }

  Status run(const sdk::Run& run) override {
    sources_.clear();
    destinations_.clear();
    for (size_t i = 0; i < boundary_.size(); ++i) {
      const DeputyBuffer& buffer = run.buffer(boundary_[i]->tensor);
      wanted_.identities[i] = buffer.memory == DEPUTY_MEMORY_HOST ? 0 : buffer.identity;
      if (buffer.memory != DEPUTY_MEMORY_HOST) continue;
      boundary_[i]->escapes ? destinations_.push_back(buffer.data) : sources_.push_back(buffer.data);
    }
    for (std::vector<int32_t>& words : extremes_) destinations_.push_back(words.data());
    wanted_.timing = run.is_timed() && device_.has_clock() ? Timing::on : Timing::off;
    intervals_.resize(wanted_.timing == Timing::on ? lowering_.steps.size() : 0);

    const auto found = std::ranges::find(submissions_, wanted_, &Submission::key);
    if (found == submissions_.end()) {
      DEPUTY_TRY(record(&run));
    } else {
      submissions_.splice(submissions_.begin(), submissions_, found);
    }
    const int64_t start = run.elapsed();
    DEPUTY_TRY(submissions_.front().recording->run(sources_, destinations_, intervals_));
    for (size_t s = 0; s < intervals_.size(); ++s) {
      const Step& step = *lowering_.steps[s];
      run.book(name_of(step.variant.kernel), step.nodes, start + intervals_[s].begin, start + intervals_[s].end);
    }
    return check_indices();
  }

 private:
  // What a recording depends on.
  struct RecordingKey {
    std::vector<uint64_t> identities;  // of the application's buffer for each value of the boundary, or 0
    Timing timing = Timing::off;

    bool operator==(const RecordingKey&) const = default;
  };

  struct Submission {
    RecordingKey key;
    std::vector<std::unique_ptr<Buffer>> borrowed;
    std::unique_ptr<Recording> recording;
  };

  // Records the commands for `wanted_`. `run` is null at compile time, when the application has bound no buffers.
  Status record(const sdk::Run* run) {
    Submission submission{wanted_};
    Schedule schedule;
    std::unordered_map<const Value*, Slice> bound;
    for (size_t i = 0; i < boundary_.size(); ++i) {
      const Value* value = boundary_[i];
      if (wanted_.identities[i] == 0) {
        (value->escapes ? schedule.downloads : schedule.uploads).push_back(memory_.slice_of(value));
        continue;
      }
      Slice& slice = bound[value] = {.size = value->size()};
      void* handle = run->buffer(value->tensor).data;
      slice.buffer = submission.borrowed.emplace_back(DEPUTY_TRY(device_.borrow(handle, slice.size_in_words()))).get();
    }
    for (const IndexCheck& check : lowering_.checks)
      schedule.downloads.insert(schedule.downloads.end(),
                                {memory_.slice_of(check.lowest), memory_.slice_of(check.highest)});
    schedule.launches = launches_for(lowering_.steps, [&](const Value* value) {
      return bound.contains(value) ? bound.at(value) : memory_.slice_of(value);
    });
    submission.recording = DEPUTY_TRY(device_.record(schedule, wanted_.timing));
    if (submissions_.size() == kMostSubmissions) submissions_.pop_back();
    submissions_.push_front(std::move(submission));
    return {};
  }

  Status check_indices() const {
    for (size_t c = 0; c < lowering_.checks.size(); ++c) {
      const IndexCheck& check = lowering_.checks[c];
      const size_t words = check.lowest->count / check.sizes.size();
      for (size_t i = 0; i < extremes_[2 * c].size(); ++i) {
        const int32_t end = i % words == 0 ? check.sizes[i / words] : 1;  // the high word of an int64 must be 0
        DEPUTY_REQUIRE(extremes_[2 * c][i] >= 0 && extremes_[2 * c + 1][i] < end,
                       "node {} has an index outside an axis of {}", check.node, check.sizes[i / words]);
      }
    }
    return {};
  }

  Device& device_;
  Lowering lowering_;
  Memory memory_;
  std::vector<const Value*> boundary_;
  std::vector<std::vector<int32_t>> extremes_;  // the lowest and the highest of each check
  std::list<Submission> submissions_;           // the most recently used first

  // Kept between runs, so that a run allocates nothing.
  RecordingKey wanted_;
  std::vector<const void*> sources_;
  std::vector<void*> destinations_;
  std::vector<Interval> intervals_;
};

}  // namespace

sdk::Compiled compile_program(const sdk::Partition& partition, const Options& options, Device& device) {
  const int group_size = device.limits().group_size;
  auto program = std::make_unique<Program>(device);
  const Status status = program->compile(partition, options);
  if (status.ok()) return program;
  program.reset();
  if (device.limits().group_size < group_size) return compile_program(partition, options, device);
  return status.error();
}

}  // namespace deputy::gpu
