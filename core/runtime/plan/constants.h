// Constant folding. It is lazy: a folded node is evaluated when somebody wants its value, and the value is dropped
// when nobody does. So weights stored as float16 are float32 only for the moment in which a backend packs them.
#pragma once

#include <list>
#include <map>

#include "deputy/runtime/session.h"

namespace deputy {

// A constant that a caller passes to a subgraph, where it stays one.
struct KnownValue {
  int tensor = 0;  // the subgraph's input
  Bytes bytes;
  std::shared_ptr<const Memory> owner;  // null if the model has them
  const void* identity = nullptr;

  bool operator==(const KnownValue& other) const;
};

using KnownValues = std::vector<KnownValue>;

class Constants {
 public:
  // Marks the file's constants in `overlay`, and the known inputs. The session's last backend runs the folded nodes.
  Constants(Session& session, Overlay& overlay, KnownValues known);
  Constants(const Constants&) = delete;
  Constants& operator=(const Constants&) = delete;

  // Makes the outputs of a node constants, if the evaluator can run it.
  void fold(int node);
  void fold_as(const Constants& other);  // of the same graph and shapes
  bool is_folded(int node) const { return folded_[node]; }
  std::vector<int32_t> unfolded_nodes() const;  // in the order in which they run
  const KnownValues& known() const { return known_; }

  // Also binds the tensor's buffer, until it is released.
  Result<const void*> value(int tensor);

  // The same value, in memory that does not depend on this plan.
  Result<KnownValue> share(int tensor);

  // While that flag is set, evaluating fails. Null for none.
  void watch(const std::atomic<bool>* cancelled) { cancelled_ = cancelled; }
  Status check_cancelled() const;

  // The failure of a folded node's kernel, such as a division by zero. It is the model's, and no backend's fault.
  const Status& fault() const { return fault_; }

  // Gives the memory back until the value is next asked for, unless the last keep_only() has kept it.
  void release(int tensor);

  // Evaluates the constants that are `needed`, and releases the others.
  Status keep_only(const std::vector<bool>& needed);

 private:
  void mark_folded(int node);
  bool is_pending(int tensor) const;
  std::vector<int32_t> operands_of(int node) const;
  Status bind_stored(int tensor);
  Status evaluate_up_to(int last, int wanted);
  Status evaluate(int node);
  void add_leftover(int tensor);
  bool remove_leftover(int tensor);
  void spend_pages_of(int tensor);
  void drop_spent_pages();

  const Model& model_;
  Identities& identities_;
  Overlay& overlay_;
  Backend& evaluator_;
  KnownValues known_;
  std::vector<bool> folded_;
  std::vector<bool> is_kept_;  // by tensor
  const std::atomic<bool>* cancelled_ = nullptr;
  Status fault_;

  // Values that were evaluated only on the way to another, the oldest first. The next to be asked for often needs them.
  std::list<int> leftovers_;
  std::map<int, std::list<int>::iterator> place_of_leftover_;
  size_t leftover_size_ = 0;

  std::vector<int> read_by_backends_;  // since the last release
  Bytes spent_;                        // holds every stored constant that was released since pages were last dropped
  size_t spent_size_ = 0;              // of those constants
};

}  // namespace deputy
