#include "deputy/runtime/storage/journal.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace deputy {

Status Journal::reserve(int height, Need need) {
  // A plugin may overstate what it needs. Past this, the list grows only if it is really filled.
  constexpr size_t kMostRanges = size_t{1} << 20;
  needs_.resize(std::max<size_t>(needs_.size(), height + 1));
  needs_[height] = {std::max(needs_[height].ranges, need.ranges), std::max(needs_[height].bytes, need.bytes)};
  Need total;
  for (const Need& each : needs_) total = {total.ranges + each.ranges, total.bytes + each.bytes};
  entries_.reserve(std::min(total.ranges, kMostRanges));
  const Status status = grow_to(total.bytes);
  if (!status.ok()) needs_[height] = {};
  return status;
}

Status Journal::grow_to(size_t size) {
  if (size <= saved_.size()) return {};
  Memory larger(budget_);
  DEPUTY_TRY(larger.resize(size).within("the memory for undoing an update"));
  if (used() > 0) std::memcpy(larger.data(), saved_.data(), used());
  saved_ = std::move(larger);
  return {};
}

Status Journal::save(std::byte* buffer, size_t offset, size_t size, bool is_state) {
  if (size == 0) return {};
  const size_t at = used();
  if (at + size > saved_.size()) DEPUTY_TRY(grow_to(2 * at + size));
  std::memcpy(saved_.data() + at, buffer + offset, size);
  entries_.push_back({buffer, offset, size, at, is_state ? Kind::state : Kind::temporary});
  return {};
}

bool Journal::has_state_since(Mark since) const {
  return std::any_of(entries_.begin() + since, entries_.end(),
                     [](const Entry& entry) { return entry.kind != Kind::temporary; });
}

void Journal::undo(Mark since, bool only_state) {
  std::set<const std::byte*> committed;
  for (; entries_.size() > since; entries_.pop_back()) {
    const Entry& entry = entries_.back();
    if (entry.kind == Kind::commit) committed.insert(entry.buffer);
    if (committed.contains(entry.buffer) || (only_state && entry.kind != Kind::state)) continue;
    std::memcpy(entry.buffer + entry.offset, saved_.data() + entry.saved_at, entry.size);
  }
}

}  // namespace deputy
