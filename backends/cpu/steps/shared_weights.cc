#include "deputy/cpu/steps/shared_weights.h"

#include <map>

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"

namespace deputy::cpu {
namespace {

// The packed matrices that some program still uses.
class WeightCache {
 public:
  static WeightCache& instance() {
    return immortal([] { return WeightCache(); });
  }

  SharedMatrix find(const PackingKey& key) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(key);
    return found != matrices_.end() ? found->second.lock() : nullptr;
  }

  SharedMatrix find_table(const void* identity) {
    const std::lock_guard lock(process_mutex());
    const auto found = tables_.find(identity);
    return found != tables_.end() ? found->second.lock() : nullptr;
  }

  void put(const PackingKey& key, const void* identity, const SharedMatrix& matrix) {
    const std::lock_guard lock(process_mutex());
    matrices_[key] = matrix;
    if (matrix->table_layout) tables_[identity] = matrix;
  }

  // Two threads may have packed at once, and the other's copy stays.
  void forget_if_unused(const PackingKey& key, const void* identity) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(key);
    if (found != matrices_.end() && found->second.expired()) matrices_.erase(found);
    const auto table = tables_.find(identity);
    if (table != tables_.end() && table->second.expired()) tables_.erase(table);
  }

 private:
  std::map<PackingKey, std::weak_ptr<const PackedMatrix>> matrices_;
  std::map<const void*, std::weak_ptr<const PackedMatrix>> tables_;  // some of those, by their weights' identity
};

struct Holder {
  std::shared_ptr<BufferPool> memory;
  PackedMatrix matrix;
  std::optional<PackingKey> key;
  const void* identity;  // of the weights

  ~Holder() {
    if (key) WeightCache::instance().forget_if_unused(*key, identity);
  }
};

}  // namespace

Result<SharedMatrix> share_packed(const Setup& setup, std::span<const int> constants, std::optional<PackingKey> key,
                                  const std::function<Result<PackedMatrix>()>& pack) {
  if (key) key->add(setup.kernels.lanes);
  for (const int tensor : constants) {
    const void* identity = tensor != kAbsent ? setup.partition.graph().identity(tensor) : nullptr;
    if (tensor != kAbsent && identity == nullptr) key.reset();
    if (key) key->add(identity);
  }

  WeightCache& cache = WeightCache::instance();
  SharedMatrix matrix = key ? cache.find(*key) : nullptr;
  if (matrix == nullptr) {
    PackedMatrix packed = DEPUTY_TRY(pack());
    const void* const identity = setup.partition.graph().identity(constants[0]);
    const std::shared_ptr<const Holder> holder(new Holder{setup.memory, std::move(packed), std::move(key), identity});
    matrix = {holder, &holder->matrix};
    if (holder->key) cache.put(*holder->key, identity, matrix);
  }
  for (const int tensor : constants) {
    if (tensor != kAbsent) setup.release(tensor);
  }
  return matrix;
}

SharedMatrix find_packed_table(const void* identity, int rows) {
  SharedMatrix matrix = WeightCache::instance().find_table(identity);
  if (matrix != nullptr && matrix->table_layout.value_or(MatrixLayout{}).columns != rows) matrix.reset();
  return matrix;
}

}  // namespace deputy::cpu
