// An undo log for memory that is overwritten in place, so that state advances exactly once whatever fails.
#pragma once

#include <vector>

#include "deputy/runtime/host/budget.h"

namespace deputy {

// One serves all subgraphs of an interpreter: each run works above the mark at which it began.
class Journal {
 public:
  using Mark = size_t;

  struct Need {
    size_t ranges = 0;
    size_t bytes = 0;
  };

  explicit Journal(Budget& budget) : budget_(budget), saved_(budget) {}

  // Makes room for a subgraph of that height, beside those that can run meanwhile, so that saving allocates nothing.
  Status reserve(int height, Need need);

  Mark mark() const { return entries_.size(); }

  // State is what outlives the invoke: a resource variable, or a buffer that is bound as an input and an output.
  Status save(std::byte* buffer, size_t offset, size_t size, bool is_state);

  // What has been written to this state so far is to stay, even if the invoke fails.
  void commit(std::byte* buffer) { entries_.push_back({buffer, 0, 0, used(), Kind::commit}); }

  bool has_state_since(Mark since) const;

  // Each of these ends with forget().
  void undo_all(Mark since) { undo(since, /*only_state=*/false); }
  void undo_state(Mark since) { undo(since, /*only_state=*/true); }
  void forget(Mark since) { entries_.resize(since); }

 private:
  enum class Kind { temporary, state, commit };

  struct Entry {
    std::byte* buffer = nullptr;
    size_t offset = 0;
    size_t size = 0;
    size_t saved_at = 0;
    Kind kind = Kind::temporary;
  };

  size_t used() const { return entries_.empty() ? 0 : entries_.back().saved_at + entries_.back().size; }
  Status grow_to(size_t size);
  void undo(Mark since, bool only_state);

  Budget& budget_;
  std::vector<Need> needs_;  // by height
  std::vector<Entry> entries_;
  Memory saved_;
};

}  // namespace deputy
