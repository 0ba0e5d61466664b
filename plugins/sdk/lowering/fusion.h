// Merges a step with the one that feeds it. The backend has its own type of step, S, which must have these members:
//
//   reads()    a range of pointers to the values that it reads; null ones are skipped
//   writes()   a pointer to the value that it writes; several steps may each write a part of one value
//   nodes      a std::vector<int32_t> of the nodes whose work it does
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "deputy/sdk/lowering/values.h"

namespace deputy::sdk::lowering {

// Removes each step for which `is_removable(step)` holds, if its result does not escape and no remaining step reads it.
template <class S, class Predicate>
void remove_unread_steps(std::vector<std::unique_ptr<S>>& steps, const Predicate& is_removable) {
  std::unordered_set<const Value*> read;
  for (auto place = steps.rbegin(); place != steps.rend(); ++place) {
    const S& step = **place;
    if (!step.writes()->escapes && !read.contains(step.writes()) && is_removable(step)) {
      place->reset();
    } else {
      for (const Value* value : step.reads()) read.insert(value);
    }
  }
  std::erase(steps, nullptr);
}

// Applies patterns to steps that are in running order. It counts each value's readers, so that no pattern can remove a
// value that is still needed. The list has null entries until the Fuser is destroyed.
template <class S>
class Fuser {
 public:
  explicit Fuser(std::vector<std::unique_ptr<S>>& steps) : steps_(steps), records_(steps.size()) {
    for (size_t place = 0; place < steps.size(); ++place) {
      record(place);
      const auto [entry, is_first] = writer_.try_emplace(steps[place]->writes(), place);
      if (!is_first) entry->second = kSeveral;
    }
  }
  Fuser(const Fuser&) = delete;
  Fuser& operator=(const Fuser&) = delete;
  ~Fuser() { std::erase(steps_, nullptr); }

  // The pattern is a Consumer that reads the result of a Producer which nobody else needs. For each match this calls
  // `rule(fuser, producer, consumer, input)`, where `input` is the position of that result in consumer.reads().
  //
  // The rule is the guard and the replacement. It returns null, having changed nothing, or else a step that does the
  // work of both and writes the consumer's result. That step runs in the consumer's place, where all its inputs exist.
  template <class Producer, class Consumer, class Rule>
  void apply(const Rule& rule) {
    for (size_t place = 0; place < steps_.size(); ++place) {
      auto* consumer = dynamic_cast<Consumer*>(steps_[place].get());
      for (int input = 0; consumer != nullptr && input < std::ssize(records_[place].reads); ++input) {
        seen_ = {place};
        Producer* producer = private_writer<Producer>(records_[place].reads[input]);
        if (producer == nullptr) continue;
        if (std::unique_ptr<S> merged = rule(*this, *producer, *consumer, input)) {
          replace(std::move(merged));
          break;
        }
      }
    }
  }

  // For a rule that looks further back. Returns the step that alone writes `value`, if it is a Kind, and if the value
  // has one reader and does not escape. Otherwise it returns null.
  template <class Kind>
  Kind* private_writer(const Value* value) {
    const auto writer = writer_.find(value);
    if (writer == writer_.end() || writer->second == kSeveral || value->escapes || readers_[value] != 1) return nullptr;
    seen_.push_back(writer->second);
    return dynamic_cast<Kind*>(steps_[writer->second].get());
  }

  // For a rule that has matched, and that reuses a step. That is the producer, the consumer, or a private_writer().
  template <class Kind>
  std::unique_ptr<Kind> take(Kind& step) {
    const size_t place = *std::ranges::find(seen_, &step, [&](size_t seen) { return steps_[seen].get(); });
    return std::unique_ptr<Kind>(static_cast<Kind*>(steps_[place].release()));
  }

 private:
  static constexpr size_t kSeveral = SIZE_MAX;

  // A rule may change or destroy a step, so this keeps what the step was when it was counted.
  struct Record {
    std::vector<const Value*> reads;
    std::vector<int32_t> nodes;
  };

  void record(size_t place) {
    const auto& reads = steps_[place]->reads();
    records_[place] = {{reads.begin(), reads.end()}, steps_[place]->nodes};
    for (const Value* value : reads) ++readers_[value];
  }

  // The consumer, the producer and every step that the rule has taken give way to `merged`.
  void replace(std::unique_ptr<S> merged) {
    const size_t consumer = seen_[0], producer = seen_[1];
    steps_[consumer].reset();
    steps_[producer].reset();
    merged->nodes.clear();
    std::ranges::sort(seen_);
    for (const size_t place : seen_) {
      if (steps_[place] != nullptr) continue;
      const Record old = std::exchange(records_[place], {});
      for (const Value* value : old.reads) --readers_[value];
      for (const int32_t node : old.nodes) {
        if (std::ranges::count(merged->nodes, node) == 0) merged->nodes.push_back(node);
      }
    }
    steps_[consumer] = std::move(merged);
    record(consumer);
  }

  std::vector<std::unique_ptr<S>>& steps_;
  std::vector<Record> records_;  // for each place in the list
  std::unordered_map<const Value*, int> readers_;
  std::unordered_map<const Value*, size_t> writer_;
  std::vector<size_t> seen_;  // the places of the current match: the consumer, the producer, and any that the rule saw
};

}  // namespace deputy::sdk::lowering
